"""Classifying with a trained relation model: the user's own, or one that is built in."""

from collections.abc import Sequence
from pathlib import Path

from kgtool.relations.answers import Chances, verdicts_for
from kgtool.relations.cascade import Cascade
from kgtool.relations.lexical import compare, in_words, wording
from kgtool.relations.parts import reopen_parts
from kgtool.relations.verdicts import Verdict
from kgtool.store.folder import StoreFolder
from kgtool.store.models import open_model
from kgtool.terms import Pair, primary_language

TASK = "relations"
BUILT_IN_MODELS = Path(__file__).parent / "data"


def built_in_model(language: str | None) -> Path:
    return BUILT_IN_MODELS / ("english" if primary_language(language) == "en" else "multilingual")


class TrainedClassifier:
    batch_size = 512

    def __init__(
        self,
        model: str,
        store: StoreFolder,
        *,
        llm: str | None = None,
        encoder: str | None = None,
    ) -> None:
        with open_model(store, model, TASK) as folder:
            self.cascade = Cascade.load(folder.path)
        self.parts = reopen_parts(folder.provenance, encoder=encoder, llm=llm)
        name = f"built-in {folder.name}" if folder.path.parent == BUILT_IN_MODELS else folder.name
        self.provenance = {
            # Without a language model, the trained model is all that there is to name.
            "model": name,
            "revision": folder.digest,
            **self.parts.provenance,
            "strategy": "trained",
            "trained_model": name,
            "trained_model_digest": folder.digest,
        }

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        return verdicts_for(pairs, self._answers)

    def _answers(self, pairs: list[Pair]) -> list[Chances]:
        probabilities, _ = self.cascade.decide(pairs, self.parts.features(pairs), self.parts.read)
        return [(row, [self._wording(pair)]) for pair, row in zip(pairs, probabilities, strict=True)]

    def _wording(self, pair: Pair) -> str:
        longer, shorter = (wording(term, self.parts.language) for term in (pair.subject, pair.object))
        reason = in_words(compare(longer, shorter))
        return reason and f"wording: {reason}"
