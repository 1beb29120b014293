"""A linear head: from what a model makes of a pair, read both ways, to the relations' probabilities."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kgtool.models.protocol import Floats, log_softmax
from kgtool.terms import Relation

RELATIONS = tuple(Relation)
INVERSES = [RELATIONS.index(relation.inverse) for relation in RELATIONS]
_FOLDS = 5

#: Places in RELATIONS.
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Head:
    """Features are given by pair, direction (as given, then swapped if that was read) and channel."""

    weights: Floats
    bias: Floats
    #: What the head was fitted for and on.
    facts: dict[str, str] = field(default_factory=dict)

    def directed_logits(self, features: Floats) -> Floats:
        """By pair, direction and relation: what each reading says of the pair as given."""
        directed: Floats = features.astype(np.float64) @ self.weights + self.bias
        directed[:, 1:] = directed[:, 1:][:, :, INVERSES]
        return directed

    def logits(self, features: Floats) -> Floats:
        averaged: Floats = self.directed_logits(features).mean(axis=1)
        return averaged

    def probabilities(self, features: Floats) -> Floats:
        return np.exp(log_softmax(self.logits(features)))

    def to_bytes(self) -> bytes:
        facts = np.frombuffer(json.dumps(self.facts, sort_keys=True).encode(), dtype=np.uint8)
        weights, bias = (np.ascontiguousarray(part, dtype=np.float32) for part in (self.weights, self.bias))
        return save({"weights": weights, "bias": bias, "facts": facts})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Head":
        """Raises ValueError if the content is damaged."""
        try:
            parts = load(content)
            return cls(parts["weights"], parts["bias"], json.loads(parts["facts"].tobytes()))
        except (SafetensorError, KeyError) as error:
            raise ValueError("not a head") from error

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]


def labels_of(relations: Iterable[Relation | None]) -> Labels:
    return np.array([RELATIONS.index(relation) for relation in relations])


def balancing_weights(labels: Labels) -> Floats:
    """A weight for each pair, under which all relations are equally common once pairs count both ways."""
    counts = np.bincount(np.concatenate([labels, np.take(INVERSES, labels)]))
    weights: Floats = counts.sum() / len(RELATIONS) / counts[labels]
    return weights


def cross_fit(features: Floats, labels: Labels, weights: Floats, strength: float) -> tuple[Head, Floats]:
    """A calibrated head, and each pair's `directed_logits` from a head that was fitted without it.

    `strength` is the inverse of the penalty on the weights, times the number of channels.
    """
    from scipy.optimize import minimize_scalar

    # Dealt out by relation, so that no fold holds all the pairs of a rare one.
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    held_out = np.empty((len(labels), 2, len(RELATIONS)))
    for fold in range(_FOLDS):
        kept = folds != fold
        without = _fit_linear(features[kept], labels[kept], weights[kept], strength)
        held_out[~kept] = without.directed_logits(features[~kept])
    # Softened targets (Platt, 1999) keep a few pairs without an error from being taken for certainty.
    doubt = len(RELATIONS) / (len(labels) + len(RELATIONS))
    targets = (np.eye(len(RELATIONS))[labels] * (1 - doubt) + doubt / len(RELATIONS)) * weights[:, None]
    logits = held_out.mean(axis=1)
    sharpness = minimize_scalar(
        lambda scale: -(targets * log_softmax(logits * scale)).sum(), bounds=(0.01, 100)
    ).x
    head = _fit_linear(features, labels, weights, strength)
    return Head(head.weights * sharpness, head.bias * sharpness), held_out * sharpness


def _fit_linear(features: Floats, labels: Labels, weights: Floats, strength: float) -> Head:
    from sklearn.linear_model import LogisticRegression

    rows = np.concatenate([features[:, 0], features[:, 1]]).astype(np.float32)
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    regression = LogisticRegression(C=strength / rows.shape[1], max_iter=500)
    regression.fit(
        (rows - centre) / spread, np.concatenate([labels, np.take(INVERSES, labels)]), np.tile(weights, 2)
    )
    scaled = (regression.coef_ / spread).T.astype(np.float64)
    return Head(scaled, regression.intercept_ - centre @ scaled)
