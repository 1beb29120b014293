"""The two kinds of model: a classifier of single rows, and a ranker of candidates. Both are saved as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logit

from kgtool.models.encoders import Vectors
from kgtool.models.trees import BoostedTrees, Tree, from_lightgbm
from kgtool.relations.taxonomy.features import Candidates

Truth = NDArray[np.bool_]
Probabilities = NDArray[np.float64]

_TREES = {"learning_rate": 0.05, "min_samples_leaf": 40, "l2_regularization": 20, "max_bins": 63}
_PENALTY = 3.0
#: With fewer terms to learn from, trees only add noise, and the linear model needs more restraint.
_ENOUGH_FOR_TREES, _PENALTY_OF_FEW = 1000, 10.0
#: The trees are spared the candidates whose log-probability is lower, which are most of them.
_HOPELESS = -5.5
#: About so often is a parent among the candidates at all.
_SHORTLISTED = 0.95
#: Trees over every feature learn their vocabulary's habits. These few only turn a rank into a probability.
_GENERAL_FEATURES = ["meaning", "likeness", "shortlist", "covers_with_head", "is_covered"]


@dataclass(frozen=True)
class TreeClassifier:
    """Gradient-boosted trees that give the probability that a row is a true example."""

    trees: BoostedTrees

    @classmethod
    def fit(
        cls, rows: Vectors, truth: Truth, *, rounds: int, leaves: int, **settings: Any
    ) -> "TreeClassifier":
        return cls(
            BoostedTrees.fit(rows, truth, 2, max_iter=rounds, max_leaf_nodes=leaves, **_TREES | settings)
        )

    @classmethod
    def from_json(cls, saved: str | list[list[Tree]]) -> "TreeClassifier":
        return cls(from_lightgbm(saved) if isinstance(saved, str) else BoostedTrees(saved))

    def to_json(self) -> list[list[Tree]]:
        return self.trees.forests

    def __call__(self, rows: Vectors) -> Probabilities:
        return self.trees(rows.reshape(-1, rows.shape[-1]))[:, 1].reshape(rows.shape[:-1])


@dataclass(frozen=True)
class Ranker:
    """A linear model weighs a term's candidates against each other; trees then give each its probability."""

    weights: Vectors
    judge: TreeClassifier | None
    #: The features that the trees see, beside the linear model's scores.
    columns: list[int]

    @classmethod
    def fit(cls, examples: Sequence[tuple[Candidates, Truth]], *, general: bool) -> "Ranker":
        """A `general` ranker is for other vocabularies than those of the examples."""
        names = examples[0][0].names
        are_few = not general and sum(len(truth) for _, truth in examples) < _ENOUGH_FOR_TREES
        squashed = [(_squashed(each.values), truth) for each, truth in examples]
        weights = _fit_linear(squashed, _PENALTY_OF_FEW if are_few else _PENALTY)
        if are_few:
            return cls(weights, None, [])
        columns = [names.index(name) for name in (_GENERAL_FEATURES if general else names)]
        rows = np.vstack([_rows(each, weights, columns).reshape(truth.size, -1) for each, truth in examples])
        truth = np.concatenate([truth.ravel() for _, truth in examples])
        plausible = rows[:, 0] > _HOPELESS
        rows, truth = rows[plausible], truth[plausible]
        if general:
            rising = [1, 1] + [0] * len(columns)
            judge = TreeClassifier.fit(
                rows, truth, rounds=60, leaves=8, learning_rate=0.15, monotonic_cst=rising
            )
        else:
            judge = TreeClassifier.fit(
                rows, truth, rounds=250, leaves=20, max_features=0.2, learning_rate=0.04
            )
        return cls(weights, judge, columns)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Ranker":
        return cls(
            np.array(saved["weights"], np.float32), TreeClassifier.from_json(saved["judge"]), saved["columns"]
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "judge": self.judge and self.judge.to_json(),
            "columns": self.columns,
        }

    def __call__(self, candidates: Candidates) -> Probabilities:
        rows = _rows(candidates, self.weights, self.columns)
        chances, plausible = np.exp(rows[..., 0], dtype=np.float64), rows[..., 0] > _HOPELESS
        if not self.judge:
            return _SHORTLISTED * chances
        # Trees give equal scores to near rivals. The linear model breaks the tie.
        chances[plausible] = shifted(self.judge(rows[plausible]), 1 + chances[plausible] / 20)
        return chances


def shifted(probabilities: Probabilities, factor: Any) -> Probabilities:
    """The probabilities once their odds are multiplied by `factor`, as another prior requires."""
    scaled: Probabilities = expit(logit(probabilities) + np.log(factor))
    return scaled


def _squashed(values: Vectors) -> Vectors:
    """Counts grow without bound with a vocabulary's size; their logarithms carry over to another."""
    squashed: Vectors = np.sign(values) * np.log1p(np.abs(values))
    return squashed


def _rows(candidates: Candidates, weights: Vectors, columns: list[int]) -> Vectors:
    scores = _squashed(candidates.values) @ weights
    relative = np.stack([log_softmax(scores, axis=1), scores - scores.max(axis=1, keepdims=True)], axis=2)
    return np.concatenate([relative, candidates.values[..., columns]], axis=2, dtype=np.float32)


def _fit_linear(examples: list[tuple[Vectors, Truth]], penalty: float) -> Vectors:
    """Softmax regression over each term's candidates."""
    from scipy.optimize import minimize

    answered = [(values[truth.any(axis=1)], truth[truth.any(axis=1)]) for values, truth in examples]
    centred = [(values - values.mean(axis=1, keepdims=True), truth) for values, truth in answered]
    squares = sum(np.einsum("tcf,tcf->f", values, values) for values, _ in centred)
    spread = (np.sqrt(squares / max(1, sum(truth.size for _, truth in centred))) + 0.02).astype(np.float32)

    def loss(standardised: Probabilities) -> tuple[float, Probabilities]:
        total, slope = penalty * standardised @ standardised, 2 * penalty * standardised
        weights = (standardised / spread).astype(np.float32)
        for values, truth in centred:
            rows = values.reshape(-1, len(weights))
            chances = log_softmax((rows @ weights).reshape(truth.shape), axis=1)
            total -= chances[truth].sum(dtype=np.float64)
            errors = np.exp(chances) * truth.sum(axis=1, keepdims=True) - truth
            slope += errors.ravel().astype(np.float32) @ rows / spread
        return float(total), slope

    fitted = minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options={"maxiter": 80})
    weights: Vectors = (fitted.x / spread).astype(np.float32)
    return weights
