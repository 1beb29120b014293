"""Chooses how a language model is made to classify pairs."""

from collections.abc import Callable

from kgtool.errors import ModelError
from kgtool.relations.verdicts import PairClassifier, Verdict, check_terms

__all__ = ["STRATEGIES", "PairClassifier", "Verdict", "check_terms", "open_classifier"]

STRATEGIES = ("probe", "logits", "two-way", "one-way")


def open_classifier(
    *, llm: str | None = None, strategy: str | None = None, progress: Callable[[str], None] = lambda _: None
) -> PairClassifier:
    """The strategy defaults to the best that the model allows. Weights load with the first pairs."""
    if strategy is not None and strategy not in STRATEGIES:
        raise ModelError(f"There is no strategy {strategy!r}. Choose one of {', '.join(STRATEGIES)}.")
    from kgtool.models.protocol import LocalModel
    from kgtool.models.spec import open_model
    from kgtool.relations.asking import AskingClassifier
    from kgtool.relations.reading import logits_classifier, probe_classifier

    model = open_model(llm, progress=progress)
    if strategy in (None, "probe") and isinstance(model, LocalModel):
        return probe_classifier(model, progress)
    if strategy in (None, "logits") and model.scores_options:
        return logits_classifier(model, progress)
    if strategy == "probe":
        raise ModelError("A server gives no hidden states to probe. Use the strategy logits or two-way.")
    if strategy == "logits":
        raise ModelError("This server gives no token probabilities. Use the strategy two-way.")
    return AskingClassifier(model, both_ways=strategy != "one-way")
