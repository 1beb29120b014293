"""Chooses how a language model is made to classify pairs."""

from kgtool.errors import ModelError
from kgtool.models.model_files import is_adapter
from kgtool.relations.verdicts import PairClassifier
from kgtool.store.folder import StoreFolder, StorePath

STRATEGIES = ("probe", "judge", "logits", "two-way", "one-way")


def open_classifier(
    *,
    model: str | None = None,
    llm: str | None = None,
    encoder: str | None = None,
    strategy: str | None = None,
    language: str | None = None,
    store: StorePath = None,
) -> PairClassifier:
    """A trained `model`; else the `llm` alone, by the best strategy that it allows; else the built-in model.

    `language` chooses among the built-in models. Weights load with the first pairs.
    """
    if strategy is not None and strategy not in STRATEGIES:
        raise ModelError(f"There is no strategy {strategy!r}. Choose one of {', '.join(STRATEGIES)}.")
    if model is not None and strategy:
        raise ModelError("A trained model is a strategy of its own. Give --model or --strategy, not both.")
    if model and is_adapter(StoreFolder(store), model):
        from kgtool.relations.tuned import tuned_classifier

        if encoder:
            raise ModelError("A model that was trained with --lora uses no encoder. Leave out --encoder.")
        return tuned_classifier(model, StoreFolder(store), llm)
    if model is not None or not (llm or strategy):
        from kgtool.relations.trained import TrainedClassifier, built_in_model

        name = str(built_in_model(language)) if model is None else model
        return TrainedClassifier(name, StoreFolder(store), llm=llm, encoder=encoder)
    if encoder:
        raise ModelError("Only a trained model uses an encoder. Leave out --encoder.")
    return _open_strategy(llm, strategy)


def _open_strategy(llm: str | None, strategy: str | None) -> PairClassifier:
    from kgtool.models.large_model import LargeModel
    from kgtool.models.protocol import LocalModel
    from kgtool.models.spec import open_llm
    from kgtool.relations.generation import AskingClassifier
    from kgtool.relations.judge import JudgeClassifier
    from kgtool.relations.probe import logits_classifier, probe_classifier

    model = open_llm(llm)
    if strategy in (None, "probe") and isinstance(model, LocalModel):
        return probe_classifier(model)
    if strategy in (None, "judge"):
        return JudgeClassifier(LargeModel(model))
    if strategy == "logits" and model.scores_options:
        return logits_classifier(model)
    if strategy == "probe":
        raise ModelError("A server gives no hidden states to probe. Use the strategy judge.")
    if strategy == "logits":
        raise ModelError("This server gives no token probabilities. Use the strategy judge.")
    return AskingClassifier(model, both_ways=strategy != "one-way")
