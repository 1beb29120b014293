"""Turning the sources' features into the probability that a candidate is right.

A small network, since boosted trees cost more for a record's candidates than all the sources together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgtool.subjects.arrays import Flags, Floats, Integers

_HIDDEN = 64, 32
_LEADERS = 10
_RECORDS_A_STEP = 32
_PASSES = 8
_RATE = 6e-3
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


@dataclass(frozen=True)
class Examples:
    """Records that the sources had not seen, by candidates."""

    names: list[str]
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
        learnt = _network(self.layers, features) if self.layers else 0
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


def _network(layers: Sequence[Any], features: Any, rectified: Any = lambda each: each.clip(0)) -> Any:
    """For NumPy's arrays and PyTorch's alike. Each candidate is judged beside the record's leading ones."""
    first, first_bias, second, beside, second_bias, last, last_bias = layers
    shape = features.shape[:2]
    hidden = rectified(features.reshape(-1, len(first)) @ first + first_bias)
    leaders = hidden.reshape(*shape, len(second))[:, :_LEADERS].mean(1) @ beside + second_bias
    deeper = rectified((hidden @ second).reshape(*shape, len(last)) + leaders[:, None])
    return deeper @ last + last_bias


def _trained_layers(examples: Examples) -> tuple[Floats, ...]:
    import torch

    sample = examples[:: len(examples.subjects) // 1000 + 1]
    values = sample.features[sample.present].astype(np.float32)
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 0.05)
    random = np.random.default_rng(0)
    wide, narrow = _HIDDEN

    def weights(inputs: int, outputs: int) -> Floats:
        return random.normal(0, 0.6 / inputs**0.5, (inputs, outputs))

    start = [weights(len(mean), wide), np.zeros(wide), weights(wide, narrow), weights(wide, narrow)]
    start += [np.zeros(narrow), np.zeros(narrow), np.zeros(1)]
    layers = [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in start]
    optimiser = torch.optim.AdamW(layers, _RATE, weight_decay=0.05, fused=True)
    count = len(examples.subjects)
    order = np.concatenate([random.permutation(count) for _ in range(_PASSES)])
    steps = np.array_split(order, len(order) // _RECORDS_A_STEP + 1)
    threads = torch.get_num_threads()
    # The steps are too small to share, and one thread gives the same model on any machine.
    torch.set_num_threads(1)
    try:
        for step, rows in enumerate(steps):
            batch = examples[rows]
            features = torch.from_numpy(batch.features).float()
            prior = torch.from_numpy(_prior(batch.names, features.numpy()))
            standard = features.sub_(torch.from_numpy(mean)).div_(torch.from_numpy(spread))
            odds = (prior + _network(layers, standard, torch.relu_)).masked_fill(
                torch.from_numpy(~batch.present), -30
            )
            right = torch.from_numpy(batch.right).float()
            ranking = -((odds.log_softmax(1) * right).sum(1) / torch.from_numpy(batch.subjects)).mean()
            deciding = torch.nn.functional.binary_cross_entropy_with_logits(odds, right, reduction="sum")
            loss = _RANKING_SHARE * ranking + (1 - _RANKING_SHARE) * deciding / int(batch.subjects.sum())
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 50, 1 - step / len(steps))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    finally:
        torch.set_num_threads(threads)
    first, first_bias, *rest = (layer.detach().numpy() for layer in layers)
    return first / spread[:, None], first_bias - (mean / spread) @ first, *rest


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
