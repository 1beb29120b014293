"""A linear classifier for each subject, which tells its records from the most similar ones without it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from kgtool.parallel import in_batches, in_threads
from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Corpus, Query
from kgtool.subjects.sources.profiles import Profiles
from kgtool.subjects.sparse import (
    Parts,
    append_strongest,
    as_rows,
    blank_parts,
    compiled,
    parts,
    strongest,
    strongest_products,
    wanted_products,
)

_SUBJECTS_A_BLOCK = 250
_COST = 1.0
_PASSES = 4
_BIAS_FEATURE = 0.5


@dataclass(frozen=True)
class Classifiers:
    space: str
    weights: Rows
    biases: Floats

    @classmethod
    def fit(cls, corpus: Corpus, postings: Rows, profiles: Profiles) -> "Classifiers":
        vectors, positives = corpus.vectors[profiles.space], corpus.records_by_subject
        # Subjects that have the same records, as many rare ones do, have the same classifier.
        fingerprints = positives @ np.random.default_rng(0).random(len(corpus)) % 1
        _, distinct, which = np.unique(fingerprints, return_index=True, return_inverse=True)
        frequencies = corpus.frequencies
        rival_counts = np.minimum(40 + 8 * frequencies, 2000 + 2 * frequencies)
        terms = np.minimum(1500, 60 + 60 * np.sqrt(frequencies)).astype(np.int64)

        def fit_block(block: list[int]) -> tuple[Rows, Floats]:
            typical = strongest(profiles.centroids[block], 50, ranked=False)
            rivals = strongest_products(typical, postings, rival_counts[block], ranked=False)
            # Twice the positives, less one for each example: positive for the former, negative for the rest.
            rivals.data[:] = -1
            return _fit_machines(vectors, 2 * positives[block] + rivals, terms[block])

        blocks = in_threads(fit_block, in_batches(distinct.tolist(), _SUBJECTS_A_BLOCK))
        weights, biases = zip(*blocks, strict=True)
        return cls(profiles.space, vstack(weights, "csr")[which], np.concatenate(biases)[which])

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        def features(candidates: Candidates) -> dict[str, Floats]:
            total, peak, _ = wanted_products(query.vectors[self.space], self.weights, candidates.subjects)
            margin = np.where(candidates.present, total + self.biases[candidates.subjects], -1)
            found = {
                "margin": margin,
                "behind the best": margin - margin.max(axis=1, keepdims=True),
                "terms": total,
                "strongest term": np.sqrt(peak),
            }
            return {f"{self.space} classifiers: {name}": values for name, values in found.items()}

        return Opinion({}, features)


def _fit_machines(records: Rows, examples: Rows, limits: Integers) -> tuple[Rows, Floats]:
    """A support vector machine with squared hinge loss for each row of examples, cut to its largest weights.

    LIBLINEAR solves the same problem, but a call costs as much as the space is wide, for each of tens of
    thousands of small problems.
    """
    width, kept, biases = records.shape[1], blank_parts(limits), np.full(len(limits), -1, np.float32)
    weights, sizes, signed = np.zeros((3, width + 1), np.float32)
    scratch = weights, sizes, signed, np.zeros(width + 1, np.uint32), np.arange(width, dtype=np.uint32)
    _descend(
        parts(records), parts(examples), limits, np.zeros(examples.nnz, np.float32), scratch, kept, biases
    )
    return as_rows(*kept, width), biases


@compiled
def _descend(
    records: Parts,
    examples: Parts,
    limits: Integers,
    duals: Floats,
    scratch: tuple[Floats, Floats, Floats, Integers, Integers],
    kept: Parts,
    biases: Floats,
) -> None:
    """Dual coordinate descent."""
    (values, columns, starts), (signs, members, member_starts) = records, examples
    (weights, sizes, signed, touched, places), (kept_weights, kept_columns, ends) = scratch, kept
    damping = 0.5 / _COST
    for subject in range(len(limits)):
        first = np.int64(member_starts[subject])
        count = np.int64(member_starts[subject + 1]) - first
        for turn in range(_PASSES * count):
            # A prime stride visits each example once a pass, far from the order of the corpus.
            example = first + turn * 1_000_003 % count
            start, end = starts[members[example]], starts[members[example] + 1]
            sign, score = 1 if signs[example] > 0 else -1, biases[subject]
            for at in range(start, end):
                score += weights[columns[at]] * values[at]
            slope = sign * score - 1 + damping * duals[example]
            step = max(-duals[example], -slope / (1 + _BIAS_FEATURE**2 + damping))
            if step != 0:
                duals[example] += step
                change = np.float32(step * sign)
                biases[subject] += change * _BIAS_FEATURE**2
                for at in range(start, end):
                    weights[columns[at]] += change * values[at]
        found = np.uint32(0)
        for member in members[first : first + count]:
            for at in range(starts[member], starts[member + 1]):
                column = touched[found] = columns[at]
                weight, weights[column] = weights[column], 0
                signed[found], sizes[found] = weight, abs(weight)
                found = np.uint32(found + (weight != 0))
        # For a plain False, Numba would compile that function a second time.
        append_strongest(sizes[:found], places, limits[subject], np.bool_(False), kept, subject)
        for at in range(ends[subject], ends[subject + 1]):
            kept_weights[at], kept_columns[at] = signed[kept_columns[at]], touched[kept_columns[at]]
