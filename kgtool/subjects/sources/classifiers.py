"""A linear classifier for each subject, which tells its records from the most similar ones without it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from kgtool.parallel import in_threads
from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Corpus, Query
from kgtool.subjects.sources.profiles import Profiles
from kgtool.subjects.sparse import (
    Parts,
    as_rows,
    compiled,
    parts,
    select,
    strongest,
    strongest_products,
    wanted_products,
)

_SUBJECTS_A_BLOCK = 1000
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
        frequencies, width = corpus.frequencies, vectors.shape[1]
        rival_counts = np.minimum(40 + 8 * frequencies, 2000 + 2 * frequencies) * (frequencies > 0)
        terms = np.minimum(1500, 60 + 60 * np.sqrt(frequencies)).astype(np.int64) * (frequencies > 0)
        records = parts(vectors)

        def fit_block(start: int) -> tuple[Rows, Floats]:
            block = slice(start, start + _SUBJECTS_A_BLOCK)
            typical = strongest(profiles.centroids[block], 50)
            rivals = strongest_products(typical, postings, rival_counts[block])
            # Twice the positives, less one for each example: positive for the former, negative for the rest.
            rivals.data[:] = -1
            examples = 2 * positives[block] + rivals
            weights, biases = _fit_machines(records, parts(examples), terms[block], width)
            return as_rows(*weights, width), biases

        blocks = list(in_threads(fit_block, range(0, len(frequencies), _SUBJECTS_A_BLOCK)))
        weights, biases = zip(*blocks, strict=True)
        return cls(profiles.space, vstack(weights, "csr"), np.concatenate(biases))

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


@compiled
def _fit_machines(records: Parts, examples: Parts, limits: Integers, width: int) -> tuple[Parts, Floats]:
    """A support vector machine with squared hinge loss for each row of examples, by dual coordinate descent.

    LIBLINEAR solves the same problem, but a call costs as much as the space is wide, for each of tens of
    thousands of small problems.
    """
    values, columns, starts = records
    signs, members, member_starts = examples
    kept, kept_columns = np.empty(limits.sum(), np.float32), np.zeros(limits.sum(), np.uint32)
    ends, biases = np.zeros_like(member_starts), np.full(len(limits), -1, np.float32)
    weights, sizes = np.zeros(width, np.float32), np.empty(width, np.float32)
    touched, duals = np.empty(width, np.uint32), np.zeros(len(members), np.float32)
    damping = 0.5 / _COST
    for subject in range(len(limits)):
        first, count = np.int64(member_starts[subject]), member_starts[subject + 1] - member_starts[subject]
        for turn in range(_PASSES * np.int64(count)):
            # A prime stride visits each example once a pass, far from the order of the corpus.
            example = first + turn * 1_000_003 % np.int64(count)
            start, end = starts[members[example]], starts[members[example] + 1]
            sign, score = np.sign(signs[example]), biases[subject]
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
        found = 0
        for member in members[first : first + np.int64(count)]:
            for at in range(starts[member], starts[member + 1]):
                if weights[columns[at]] != 0:
                    sizes[found], touched[found] = weights[columns[at]], columns[at]
                    weights[columns[at]] = 0
                    found += 1
        ends[subject + 1] = ends[subject] + min(limits[subject], found)
        own = slice(ends[subject], ends[subject + 1])
        places = np.arange(found).astype(np.uint32)
        select(np.abs(sizes[:found]), places, kept[own], kept_columns[own])
        for at in range(ends[subject], ends[subject + 1]):
            kept[at], kept_columns[at] = sizes[kept_columns[at]], touched[kept_columns[at]]
    return (kept[: ends[-1]], kept_columns[: ends[-1]], ends), biases
