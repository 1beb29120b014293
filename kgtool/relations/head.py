"""A linear head: from what a model makes of a pair, read both ways, to the relations' probabilities."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kgtool.models.protocol import Floats, log_softmax
from kgtool.terms import Relation

RELATIONS = tuple(Relation)
_INVERSES = [RELATIONS.index(relation.inverse) for relation in RELATIONS]
_FOLDS = 5


@dataclass(frozen=True)
class Head:
    """Features are given by pair, direction (as given, then swapped if that was read) and channel."""

    weights: Floats
    bias: Floats
    #: What the head was fitted for and on.
    facts: dict[str, str] = field(default_factory=dict)

    def logits(self, features: Floats) -> Floats:
        directed = features.astype(np.float64) @ self.weights + self.bias
        directed[:, 1:] = directed[:, 1:][:, :, _INVERSES]
        averaged: Floats = directed.mean(axis=1)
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


def fit_head(
    features: Floats, relations: Sequence[Relation], *, strength: float, facts: dict[str, str]
) -> Head:
    """Fits on all the pairs, then sets the confidence by how heads fitted without a pair did on it.

    `strength` is the inverse of the penalty on the weights, times the number of channels.
    """
    from scipy.optimize import minimize_scalar

    labels = np.array([RELATIONS.index(relation) for relation in relations])
    folds = np.arange(len(labels)) % _FOLDS
    held_out = np.empty((len(labels), len(RELATIONS)))
    for fold in range(_FOLDS):
        without = _fit_linear(features[folds != fold], labels[folds != fold], strength)
        held_out[folds == fold] = without.logits(features[folds == fold])
    # Softened targets (Platt, 1999) keep a few pairs without an error from being taken for certainty.
    doubt = len(RELATIONS) / (len(labels) + len(RELATIONS))
    targets = np.eye(len(RELATIONS))[labels] * (1 - doubt) + doubt / len(RELATIONS)
    sharpness = minimize_scalar(
        lambda scale: -(targets * log_softmax(held_out * scale)).sum(), bounds=(0.01, 100)
    ).x
    head = _fit_linear(features, labels, strength)
    accuracy = f"{(held_out.argmax(axis=1) == labels).mean():.3f}"
    calibrated = Head(
        head.weights * sharpness, head.bias * sharpness, {**facts, "held_out_accuracy": accuracy}
    )
    # Rounded as on disk, so that the run that fits a head and those that find it cached agree.
    return Head.from_bytes(calibrated.to_bytes())


def _fit_linear(features: Floats, labels: "np.ndarray", strength: float) -> Head:
    from sklearn.linear_model import LogisticRegression

    rows = np.concatenate([features[:, 0], features[:, 1]]).astype(np.float32)
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    regression = LogisticRegression(C=strength / rows.shape[1], class_weight="balanced", max_iter=500)
    regression.fit((rows - centre) / spread, np.concatenate([labels, np.take(_INVERSES, labels)]))
    weights = (regression.coef_ / spread).T.astype(np.float64)
    return Head(weights, regression.intercept_ - centre @ weights)
