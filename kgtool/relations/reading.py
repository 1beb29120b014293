"""The strategies that generate nothing: a head reads a model's state (`probe`) or options (`logits`)."""

import csv
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kgtool.errors import ModelError
from kgtool.models.cache import recall, remember
from kgtool.models.protocol import Floats, LanguageModel, LocalModel
from kgtool.relations.features import option_features, state_features
from kgtool.relations.head import RELATIONS, Head, fit_head
from kgtool.relations.short_prompt import PROMPT_HASH, plain_term
from kgtool.relations.verdicts import Verdict, check_terms
from kgtool.terms import Pair, Relation

BUILT_IN_HEAD = Path(__file__).parent / "data" / "head.safetensors"
PACKAGED_PAIRS = BUILT_IN_HEAD.with_name("pairs.csv")
PROBE_STRENGTH = 10.0
_LOGITS_STRENGTH = 4.0
_LOGITS_PAIRS = 96
_BATCH = 64

Features = Callable[[Sequence[Pair]], Floats]
Progress = Callable[[str], None]


def packaged_pairs() -> list[Pair]:
    """Our own model-labelled pairs, in random order."""
    with PACKAGED_PAIRS.open(encoding="utf-8", newline="") as file:
        return [
            Pair(row["subject"], row["object"], Relation(row["relation"])) for row in csv.DictReader(file)
        ]


def probe_classifier(model: LocalModel, progress: Progress) -> "ReadingClassifier":
    head = Head.from_bytes(BUILT_IN_HEAD.read_bytes())
    fits = (head.facts["weights"], head.facts["prompt_hash"]) == (
        model.provenance.get("weights"),
        PROMPT_HASH,
    )
    layers = json.loads(head.facts["layers"]) if fits else list(model.probe_layers)
    provenance = {**model.provenance, "strategy": "probe", "layers": json.dumps(layers)}
    source = head if fits else (packaged_pairs(), PROBE_STRENGTH)
    return ReadingClassifier(partial(state_features, model, layers), source, provenance, progress)


def logits_classifier(model: LanguageModel, progress: Progress) -> "ReadingClassifier":
    """The model's leaning towards some answers is learnt from our own pairs, and so never from the input."""
    source = (packaged_pairs()[:_LOGITS_PAIRS], _LOGITS_STRENGTH)
    provenance = {**model.provenance, "strategy": "logits"}
    return ReadingClassifier(partial(option_features, model), source, provenance, progress)


def features_in_batches(features: Features, pairs: Sequence[Pair], progress: Progress) -> Floats:
    batches = []
    for start in range(0, len(pairs), _BATCH):
        progress(f"Fitting a head for this model, which is done once: {start} of {len(pairs)} pairs read")
        batches.append(features(pairs[start : start + _BATCH]))
    return np.concatenate(batches)


class ReadingClassifier:
    """`source` is a head, or the pairs and strength with which to fit one when it is first needed."""

    def __init__(
        self,
        features: Features,
        source: Head | tuple[list[Pair], float],
        provenance: dict[str, str],
        progress: Progress,
    ) -> None:
        self._features, self._source, self._progress = features, source, progress
        self.batch_size = _BATCH if isinstance(source, Head) else _BATCH // 4
        if isinstance(source, Head):
            head = f"built-in {source.digest}"
        else:
            head = f"fitted on packaged pairs {hashlib.sha256(repr(source).encode()).hexdigest()[:16]}"
        self.provenance = {**provenance, "prompt_hash": PROMPT_HASH, "head": head}

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        check_terms(pairs)
        # A pair and its reverse are one question, always put in the same order, so even a tie is inverted.
        given = [(plain_term(pair.subject), plain_term(pair.object)) for pair in pairs]
        questions = list(
            dict.fromkeys(Pair(min(terms), max(terms)) for terms in given if terms[0] != terms[1])
        )
        rows: list[Floats] = list(self._head.probabilities(self._features(questions))) if questions else []
        answers = dict(zip(questions, rows, strict=True))
        return [
            _verdict(answers[Pair(min(first, second), max(first, second))], swapped=first > second)
            if first != second
            else _SAME_SPELLING
            for first, second in given
        ]

    @cached_property
    def _head(self) -> Head:
        if isinstance(self._source, Head):
            return self._source
        # A file is known by its content, wherever it lies. A server has only its address.
        is_local = self.provenance["backend"] != "server"
        key = json.dumps({**self.provenance, **({"model": ""} if is_local else {})}, sort_keys=True)
        with suppress(ValueError):
            return Head.from_bytes(recall("heads", key) or b"")
        pairs, strength = self._source
        features = features_in_batches(self._features, pairs, self._progress)
        answered = np.array([np.isfinite(each).all() for each in features])
        if answered.mean() < 0.75:
            raise ModelError("The model does not answer with one of the options. Use the strategy two-way.")
        relations = [
            pair.relation for pair, kept in zip(pairs, answered, strict=True) if kept and pair.relation
        ]
        head = fit_head(features[answered], relations, strength=strength, facts={})
        self._progress(f"The head is right on {float(head.facts['held_out_accuracy']):.0%} of held-out pairs")
        remember("heads", key, head.to_bytes())
        return head


_SAME_SPELLING = Verdict(
    Relation.SAME_AS,
    1.0,
    "the terms are spelt alike",
    {relation: float(relation == Relation.SAME_AS) for relation in RELATIONS},
)


def _verdict(row: Floats, *, swapped: bool) -> Verdict:
    if not np.isfinite(row).all():
        return Verdict(None, evidence="none of the options was among the model's likely answers")
    by_relation = {
        relation.inverse if swapped else relation: round(float(probability), 6)
        for relation, probability in zip(RELATIONS, row, strict=True)
    }
    best = max(by_relation, key=by_relation.__getitem__)
    probabilities = {relation: by_relation[relation] for relation in RELATIONS}
    evidence = ", ".join(f"{relation} {probability:.3f}" for relation, probability in probabilities.items())
    return Verdict(best, probabilities[best], evidence, probabilities)
