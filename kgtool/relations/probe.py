"""The strategies that generate nothing: a head reads a model's state (`probe`) or options (`logits`)."""

import csv
import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kgtool.errors import ModelError
from kgtool.models.cache import recall, remember
from kgtool.models.protocol import LanguageModel, LocalModel
from kgtool.relations.answers import Chances, verdicts_for
from kgtool.relations.features import Reader, both_ways, read_options, read_states
from kgtool.relations.head import Head, balancing_weights, cross_fit, labels_of
from kgtool.relations.short_prompt import PROMPT_HASH
from kgtool.relations.verdicts import Verdict
from kgtool.terms import Pair, Relation

BUILT_IN_HEAD = Path(__file__).parent / "data" / "head.safetensors"
PACKAGED_PAIRS = BUILT_IN_HEAD.with_name("pairs.csv")
PROBE_STRENGTH = 0.5
# On development pairs, the second direction changes next to nothing above this probability.
_SURE = 0.95
_PROBE_PAIRS = 400
_LOGITS_STRENGTH = 4.0
_LOGITS_PAIRS = 96
_TELLING_PAIRS = 4

log = logging.getLogger(__name__)


def packaged_pairs() -> list[Pair]:
    """Our own model-labelled pairs, in random order."""
    with PACKAGED_PAIRS.open(encoding="utf-8", newline="") as file:
        return [
            Pair(row["subject"], row["object"], Relation(row["relation"])) for row in csv.DictReader(file)
        ]


def probe_classifier(model: LocalModel) -> "ReadingClassifier":
    head = Head.from_bytes(BUILT_IN_HEAD.read_bytes())
    fits = (head.facts["weights"], head.facts["prompt_hash"]) == (
        model.provenance.get("weights"),
        PROMPT_HASH,
    )
    layers = json.loads(head.facts["layers"]) if fits else list(model.probe_layers)
    provenance = {**model.provenance, "strategy": "probe", "layers": json.dumps(layers)}
    source = head if fits else (packaged_pairs()[:_PROBE_PAIRS], PROBE_STRENGTH)
    return ReadingClassifier(partial(read_states, model, layers), source, provenance, sure_above=_SURE)


def logits_classifier(model: LanguageModel) -> "ReadingClassifier":
    """The model's bias towards some answers is learnt from our own pairs, and so never from the input."""
    source = (packaged_pairs()[:_LOGITS_PAIRS], _LOGITS_STRENGTH)
    provenance = {**model.provenance, "strategy": "logits"}
    return ReadingClassifier(partial(read_options, model), source, provenance)


class ReadingClassifier:
    """`source` is a head, or the pairs and strength with which to fit one when it is first needed.

    A pair is read in the other direction too, unless the first makes the head surer than `sure_above`.
    """

    def __init__(
        self,
        read: Reader,
        source: Head | tuple[list[Pair], float],
        provenance: dict[str, str],
        *,
        sure_above: float = 1.0,
    ) -> None:
        self._read, self._source, self._sure_above = read, source, sure_above
        self.batch_size = 96 if isinstance(source, Head) else 24
        if isinstance(source, Head):
            head = f"built-in {source.digest}"
        else:
            head = f"fitted on packaged pairs {hashlib.sha256(repr(source).encode()).hexdigest()[:16]}"
        self.provenance = {
            **provenance,
            "prompt_hash": PROMPT_HASH,
            "head": head,
            "sure_above": str(sure_above),
        }

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        return verdicts_for(pairs, self._answers)

    def _answers(self, pairs: list[Pair]) -> list[Chances]:
        head, forward = self._head, self._read(pairs)
        probabilities = head.probabilities(forward[:, None])
        doubtful = np.flatnonzero(~(probabilities.max(axis=1) > self._sure_above))
        if len(doubtful):
            backward = self._read([Pair(pairs[place].object, pairs[place].subject) for place in doubtful])
            probabilities[doubtful] = head.probabilities(np.stack([forward[doubtful], backward], axis=1))
        return [(row, ()) for row in probabilities]

    def _sample_of_answers(self, pairs: list[Pair]) -> str:
        return str((self._read(pairs[:_TELLING_PAIRS]).round() + 0.0).tolist())

    @cached_property
    def _head(self) -> Head:
        if isinstance(self._source, Head):
            return self._source
        # A file is known by its content, wherever it lies. A server may run another model tomorrow.
        is_local = self.provenance["backend"] != "server"
        pairs, strength = self._source
        known_by = {"model": ""} if is_local else {"answers": self._sample_of_answers(pairs)}
        key = json.dumps(self.provenance | known_by, sort_keys=True)
        with suppress(ValueError):
            return Head.from_bytes(recall("heads", key) or b"")
        features = both_ways(self._read, pairs)
        answered = np.isfinite(features).all(axis=(1, 2))
        if answered.mean() < 0.75:
            raise ModelError("The model does not answer with one of the options. Use the strategy two-way.")
        labels = labels_of(pair.relation for pair in pairs)[answered]
        head, held_out = cross_fit(features[answered], labels, balancing_weights(labels), strength)
        right = held_out.mean(axis=1).argmax(axis=1) == labels
        log.info("The head is right on %.0f%% of held-out pairs", 100 * right.mean())
        remember("heads", key, saved := head.to_bytes())
        # Rounded as on disk, so that the run that fits a head and those that find it cached agree.
        return Head.from_bytes(saved)
