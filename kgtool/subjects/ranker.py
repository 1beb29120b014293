"""Turning the sources' features into the probability that a candidate is right.

A small network, since boosted trees cost more for a record's candidates than all the sources together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgtool.subjects.arrays import Flags, Floats, Integers

_HIDDEN = 64, 32
_LEADERS = 10
_RECORDS_A_STEP = 32
_PASSES = 8
_RATE, _DECAY = 6e-3, 0.05
_RANKING_SHARE = 0.7
_CALIBRATED_RANKS = 20

#: The log odds before any training. With few training records, the network stays close to these.
_PRIOR = {
    "fused": 3.0,
    "names: trust": 2.0,
    "names: in title": 1.0,
    "parts: in title": 1.0,
    "meanings: name": 4.0,
    "meanings: subject": 4.0,
}
_PRIOR_BIAS = -7.0
#: Every 16-bit float. Looking them up is three times as quick as NumPy's conversion.
_WIDENED = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@dataclass(frozen=True)
class Examples:
    """Records that the sources had not seen, by candidates."""

    names: list[str]
    #: In 16 bits, to spare memory.
    features: Floats
    present: Flags
    right: Flags
    #: How many subjects each record has, among the candidates or not.
    subjects: Integers

    @classmethod
    def gathered(cls, pieces: Iterable["Examples"], count: int) -> "Examples":
        """`count` records from a stream of pieces, which are too large to be held twice."""
        columns: list[NDArray[Any]] = []
        start = 0
        for piece in pieces:
            arrays = piece.features, piece.present, piece.right, piece.subjects
            columns = columns or [np.empty((count, *each.shape[1:]), each.dtype) for each in arrays]
            for column, array in zip(columns, arrays, strict=True):
                column[start : start + len(array)] = array
            start += len(piece.subjects)
        return cls(piece.names, *columns)

    def __getitem__(self, rows: slice | Integers) -> "Examples":
        return Examples(
            self.names, self.features[rows], self.present[rows], self.right[rows], self.subjects[rows]
        )

    def ndcg(self, scores: Floats, k: int) -> float:
        order = np.argsort(np.where(self.present, -scores, np.inf), axis=1)[:, :k]
        discounts = 1 / np.log2(np.arange(2, k + 2))
        gains = np.take_along_axis(self.right, order, axis=1) @ discounts[: order.shape[1]]
        return float(np.mean(gains / np.cumsum(discounts)[np.minimum(self.subjects, k) - 1]))


@dataclass(frozen=True)
class Ranker:
    names: list[str]
    #: Empty for a ranker that has not been trained.
    layers: tuple[Floats, ...] = ()
    #: The slope and offset that make the log odds true.
    calibration: tuple[float, float] = (1.0, 0.0)

    def log_odds(self, names: list[str], features: Floats) -> Floats:
        if self.layers and names != self.names:
            raise ValueError("The ranker was trained on other features.")
        slope, offset = self.calibration
        learnt = _network(self.layers, features)[-1] if self.layers else 0
        odds: Floats = slope * (_prior(names, features) + learnt) + offset
        return odds

    def log_odds_of(self, examples: Examples) -> Floats:
        blocks = np.array_split(examples.features, len(examples.features) // 200 + 1)
        return np.concatenate([self.log_odds(examples.names, block.astype(np.float32)) for block in blocks])

    @classmethod
    def fit(cls, examples: Examples, calibrating: Examples) -> "Ranker":
        rough = cls(examples.names, _trained_layers(examples))
        return cls(rough.names, rough.layers, _calibration(rough.log_odds_of(calibrating), calibrating))


def probabilities(log_odds: Floats) -> Floats:
    scores: Floats = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    return scores


def _prior(names: list[str], features: Floats) -> Floats:
    return features @ np.array([_PRIOR.get(name, 0) for name in names], np.float32) + np.float32(_PRIOR_BIAS)


def _network(layers: Sequence[Floats], features: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each layer's values, the output last. Each candidate is judged beside the record's leading ones."""
    first, first_bias, second, beside, second_bias, last, last_bias = layers
    shape = features.shape[:2]
    hidden = features.reshape(-1, len(first)) @ first
    np.maximum(np.add(hidden, first_bias, out=hidden), 0, out=hidden)
    leaders = hidden.reshape(*shape, len(second))[:, :_LEADERS].mean(1)
    deeper = (hidden @ second).reshape(*shape, len(last))
    deeper += (leaders @ beside + second_bias)[:, None]
    return hidden, leaders, deeper, np.maximum(deeper, 0, out=deeper) @ last + last_bias


def _gradients(layers: Sequence[Floats], batch: Examples) -> list[Floats]:
    """Of a softmax loss over each record's candidates, mixed with a logistic loss on each.

    Written out, since importing PyTorch takes longer than fitting the ranker of a small catalogue.
    """
    _, _, second, beside, _, last, _ = layers
    features = batch.features
    hidden, leaders, deeper, learnt = _network(layers, features)
    odds = np.where(batch.present, _prior(batch.names, features) + learnt, -30)
    shares = np.exp(odds - odds.max(axis=1, keepdims=True))
    ranking = shares * (batch.right.sum(axis=1) / shares.sum(axis=1))[:, None] - batch.right
    at_output = _RANKING_SHARE * ranking / (len(odds) * batch.subjects[:, None])
    at_output += (1 - _RANKING_SHARE) * (probabilities(odds) - batch.right) / batch.subjects.sum()
    at_output = (at_output * batch.present).astype(np.float32)
    at_deeper = at_output[:, :, None] * last * (deeper > 0)
    by_record, by_candidate = at_deeper.sum(axis=1), at_deeper.reshape(-1, len(last))
    at_hidden = by_candidate @ second.T
    leading = at_hidden.reshape(*odds.shape, -1)[:, :_LEADERS]
    leading += (by_record @ beside.T)[:, None] / leading.shape[1]
    at_hidden *= hidden > 0
    return [
        features.reshape(len(hidden), -1).T @ at_hidden,
        at_hidden.sum(axis=0),
        hidden.T @ by_candidate,
        leaders.T @ by_record,
        by_record.sum(axis=0),
        at_output.ravel() @ deeper.reshape(-1, len(last)),
        at_output.sum().reshape(1),
    ]


def _trained_layers(examples: Examples) -> tuple[Floats, ...]:
    """AdamW. The first layer is learnt for standardised features, and used on them as they are."""
    sample = examples[:: len(examples.subjects) // 1000 + 1]
    values = sample.features[sample.present].astype(np.float32)
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 0.05)
    random = np.random.default_rng(0)
    wide, narrow = _HIDDEN

    def weights(inputs: int, outputs: int) -> Floats:
        return random.normal(0, 0.6 / inputs**0.5, (inputs, outputs))

    def unstandardised() -> tuple[Floats, ...]:
        return layers[0] / spread[:, None], layers[1] - (mean / spread) @ layers[0], *layers[2:]

    start = [weights(len(mean), wide), np.zeros(wide), weights(wide, narrow), weights(wide, narrow)]
    start += [np.zeros(narrow), np.zeros(narrow), np.zeros(1)]
    layers = [each.astype(np.float32) for each in start]
    moments = [np.zeros((2, *each.shape), np.float32) for each in layers]
    count = len(examples.subjects)
    order = np.concatenate([random.permutation(count) for _ in range(_PASSES)])
    steps = np.array_split(order, len(order) // _RECORDS_A_STEP + 1)
    for step, rows in enumerate(steps, 1):
        batch = examples[rows]
        batch = replace(batch, features=_WIDENED.take(batch.features.view(np.uint16)))
        slopes = _gradients(unstandardised(), batch)
        slopes[0] = (slopes[0] - np.outer(mean, slopes[1])) / spread[:, None]
        rate = _RATE * min(step / 50, 1 - (step - 1) / len(steps))
        for layer, slope, (drift, square) in zip(layers, slopes, moments, strict=True):
            drift += 0.1 * (slope - drift)
            square += 0.001 * (slope**2 - square)
            change = drift / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
            layer -= rate * (change + _DECAY * layer)
    return unstandardised()


def _calibration(log_odds: Floats, examples: Examples) -> tuple[float, float]:
    """Platt scaling on the ranks that users see."""
    from scipy.optimize import minimize

    shown = np.argsort(np.where(examples.present, -log_odds, np.inf), axis=1)[:, :_CALIBRATED_RANKS]
    cells = np.arange(len(shown))[:, None], shown
    present = examples.present[cells]
    odds, right = log_odds[cells][present].astype(np.float64), examples.right[cells][present]

    def loss(line: Floats) -> float:
        fitted = line[0] * odds + line[1]
        # The pull towards no change matters only where there are few records.
        return float(
            (np.logaddexp(0, fitted) - right * fitted).sum() + 4 * (line[0] - 1) ** 2 + line[1] ** 2 / 4
        )

    slope, offset = minimize(loss, np.array([1.0, 0.0]), method="L-BFGS-B", bounds=[(0.1, 5), (-9, 9)]).x
    return float(slope), float(offset)
