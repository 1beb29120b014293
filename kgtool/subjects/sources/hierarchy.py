"""Subjects above, below and beside those on which the other sources agree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion, consensus
from kgtool.subjects.corpus import Query
from kgtool.subjects.sparse import strongest, wanted_products
from kgtool.subjects.vocabulary import Vocabulary

_SEEDS, _PROPOSED = 30, 10
#: Ancestors are followed so far, which also ends a cycle.
_LEVELS = 8


def parent_rows(vocabulary: Vocabulary) -> Rows:
    """A one for each concept directly above a subject."""
    numbers = vocabulary.subjects.numbers
    links = [
        (numbers[child], numbers[parent])
        for child, parents in vocabulary.parents.items()
        for parent in parents
        if child in numbers
    ]
    cells = np.array(links, np.int32).reshape(-1, 2).T
    return csr_array((np.ones(len(links), np.float32), cells), shape=2 * (len(vocabulary.subjects),))


def ancestor_rows(parents: Rows) -> Rows:
    ancestors = parents
    for _ in range(_LEVELS - 1):
        ancestors = (parents + ancestors @ parents).sign()
    return ancestors


@dataclass(frozen=True)
class Hierarchy:
    parents: Rows
    ancestors: Rows
    #: For each subject: its ancestors, its descendants, and the records of its descendants and its parents.
    counts: Floats

    @classmethod
    def fit(cls, parents: Rows, frequencies: Integers) -> "Hierarchy":
        above = ancestor_rows(parents)
        counts = above.sum(axis=1), above.sum(axis=0), frequencies @ above, parents @ frequencies
        return cls(parents, above, np.log1p(counts).astype(np.float32))

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        seeds = consensus(earlier.values(), _SEEDS)
        over, far_over = seeds @ self.parents, seeds @ self.ancestors

        def features(candidates: Candidates) -> dict[str, Floats]:
            def above(rows: Rows, links: Rows) -> Floats:
                return wanted_products(rows, links, candidates.subjects)[0]

            own, below = candidates.values(seeds), candidates.values(far_over)
            votes = {
                "parents": above(seeds, self.parents),
                "ancestors": above(seeds, self.ancestors),
                "children": candidates.values(over),
                "descendants": below,
                "siblings": above(over, self.parents) - own,
                "branch": above(far_over, self.parents) - own - below,
            }
            found = {name: np.sqrt(values.clip(0)) for name, values in votes.items()}
            kinds = "depth", "size", "records below", "records above"
            found |= zip(kinds, self.counts[:, candidates.subjects], strict=True)
            return {f"hierarchy: {name}": values for name, values in found.items()}

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            for slot in np.flatnonzero(chosen.values(over) > 0).tolist():
                yield slot, "It is the broader concept of a likely subject."

        return Opinion({"hierarchy": strongest(over, _PROPOSED)}, features, reasons)
