"""The first stage of a relation model: kernel ridge regression on a pair's features.

Two pairs are alike if their terms are worded alike and lie near each other. The kernel is split into what
stays the same when a pair is swapped and what changes sign, so the model needs no swapped copies to learn.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgtool.models.protocol import Floats
from kgtool.relations.head import Labels
from kgtool.relations.pair_features import PairFeatures

#: For each relation: whether it is hierarchy, same-as or other, and the hierarchy's direction.
_TARGETS = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, 1, 0, 0], [0, 0, 1, 0]], dtype=np.float32)
_PENALTY = 1.0
_WORDING_WIDTH = 3.0
#: Keeps a measure that hardly ever varies from dominating when it does.
_LEAST_SPREAD = 0.2
_BLOCK = 64
#: At most so many pairs that share a term with a pair are held out with it.
_MOST_HELD_OUT = 150


@dataclass(frozen=True)
class KernelRidge:
    centre: Floats
    #: The main directions of the training terms' vectors.
    axes: Floats
    measure_centre: Floats
    measure_spread: Floats
    #: The training pairs' features, reduced.
    vectors: Floats
    measures: Floats
    #: By training pair and column of `_TARGETS`.
    weights: Floats

    def scores(self, features: PairFeatures) -> Floats:
        """By pair: its scores for hierarchy, same-as and other, and for its first term as the parent."""
        parts = [
            np.column_stack([same @ self.weights[:, :3], opposite @ self.weights[:, 3]])
            for _, same, opposite in _kernel_blocks(self._reduced(features), self._examples)
        ]
        return np.concatenate(parts)

    @cached_property
    def _examples(self) -> PairFeatures:
        # In 64 bits, the size of a batch has no effect on the digits that are shown.
        return PairFeatures(self.vectors.astype(np.float64), self.measures.astype(np.float64))

    def _reduced(self, features: PairFeatures) -> PairFeatures:
        vectors = (features.vectors.astype(np.float64) - self.centre).reshape(-1, len(self.axes)) @ self.axes
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        measures = (features.measures.astype(np.float64) - self.measure_centre) / self.measure_spread
        return PairFeatures(vectors.reshape(len(measures), 2, -1), measures)


def fit_ridge(
    features: PairFeatures, labels: Labels, terms: Sequence[Sequence[str]]
) -> tuple[KernelRidge, Floats]:
    """A first stage, and the scores that it would have for each pair had it not been trained on it.

    Each pair is held out together with the other pairs that share one of its `terms`.
    """
    from scipy.linalg import lapack

    points = features.vectors.reshape(2 * len(labels), -1)
    centre = points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points, rowvar=False))[1][:, -(len(centre) // 3) :].astype(np.float16)
    measure_centre, spread = (
        features.measures.mean(axis=(0, 1)),
        features.measures.std(axis=(0, 1)) + _LEAST_SPREAD,
    )
    spread *= np.sqrt(
        2 * _WORDING_WIDTH * np.square((features.measures - measure_centre) / spread).mean((0, 1)).sum()
    )
    blank = np.empty(0)
    reduced = KernelRidge(centre, axes, measure_centre, spread, blank, blank, blank)._reduced(features)
    vectors, measures = reduced.vectors.astype(np.float16), reduced.measures.astype(np.float16)
    examples = PairFeatures(vectors.astype(np.float32), measures.astype(np.float32))

    kernels = np.empty((2, len(labels), len(labels)), dtype=np.float32)
    for rows, *blocks in _kernel_blocks(examples, examples):
        kernels[:, rows] = blocks
    targets = _TARGETS[labels]
    targets[:, :3] -= targets[:, :3].mean(axis=0)
    weights, held_out = np.empty_like(targets), targets.copy()
    groups = _held_out_together(terms)
    for kernel, columns in zip(kernels, (slice(0, 3), slice(3, 4)), strict=True):
        kernel[np.diag_indices(len(labels))] += _PENALTY
        # LAPACK works in place on the transpose, and leaves one triangle of the inverse.
        inverse = lapack.spotri(lapack.spotrf(kernel.T, overwrite_a=True)[0], overwrite_c=True)[0]
        inverse += np.triu(inverse, 1).T
        weights[:, columns] = inverse @ targets[:, columns]
        # What leaving a group out would change follows from the inverse, with no need to fit again.
        for pair, group in enumerate(groups):
            held_out[pair, columns] -= np.linalg.solve(
                inverse[np.ix_(group, group)], weights[group, columns]
            )[0]
    return KernelRidge(centre, axes, measure_centre, spread, vectors, measures, weights), held_out


def _held_out_together(terms: Sequence[Sequence[str]]) -> list[list[int]]:
    """For each pair: itself, then the pairs that share one of its terms."""
    pairs_of = defaultdict(list)
    for pair, own in enumerate(terms):
        for term in own:
            pairs_of[term].append(pair)
    return [
        list(dict.fromkeys([pair, *(other for term in own for other in pairs_of[term][:_MOST_HELD_OUT])]))
        for pair, own in enumerate(terms)
    ]


def _kernel_blocks(asked: PairFeatures, examples: PairFeatures) -> Iterator[tuple[slice, Floats, Floats]]:
    """For some rows at a time, the parts of the kernel that a swap keeps and that it negates."""
    firsts, seconds = (np.ascontiguousarray(examples.vectors[:, side].T) for side in (0, 1))
    steps = np.linalg.norm(firsts - seconds, axis=0) + 0.01
    worded = examples.measures.reshape(len(steps), -1)
    sizes = np.square(worded).sum(axis=1)
    for start in range(0, len(asked.vectors), _BLOCK):
        rows = slice(start, start + _BLOCK)
        first, second, measures = asked.vectors[rows, 0], asked.vectors[rows, 1], asked.measures[rows]
        straight, crossed = (first @ firsts, second @ seconds), (second @ firsts, first @ seconds)
        step = np.linalg.norm(first - second, axis=1, keepdims=True) + 0.01
        parallel = np.square((straight[0] + straight[1] - crossed[0] - crossed[1]) / (step * steps))
        kernels = []
        for (one, two), ordered in ((straight, measures), (crossed, measures[:, ::-1])):
            own = ordered.reshape(len(ordered), -1)
            wording = np.exp(2 * own @ worded.T - np.square(own).sum(axis=1, keepdims=True) - sizes)
            meaning = 1 + (one + two + one * two + parallel) / 2 + (one * one * one + two * two * two) / 4
            kernels.append(wording * meaning)
        yield rows, kernels[0] + kernels[1], kernels[0] - kernels[1]
