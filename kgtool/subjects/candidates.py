"""The subjects that are in the running for each record of a batch, and what a source says about them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from kgtool.subjects.arrays import Flags, Floats, Integers, Rows
from kgtool.subjects.sparse import cells_in, place_of_each, row_of_each, scaled, strongest, tally, with_values

NONE = -1
_RANK_OFFSET = 5


class Candidates:
    """A table with a row of subject numbers for each record. A slot is a place in the flattened table."""

    def __init__(self, subjects: Integers) -> None:
        self.subjects = subjects
        self.present: Flags = subjects != NONE

    @classmethod
    def from_rows(cls, ranked: Rows, width: int) -> "Candidates":
        subjects = np.full((ranked.shape[0], width), NONE, np.int64)
        subjects[row_of_each(ranked), place_of_each(ranked)] = ranked.indices
        return cls(subjects)

    def slots(self, records: Integers, subjects: Integers) -> Integers:
        """The slot of each record's subject, or one past the last if it is no candidate. `records` ascend."""
        return cells_in(self.subjects, records, subjects)

    def total(self, slots: Integers, values: Floats | Flags | Integers) -> Floats:
        return self._table(np.bincount(slots, values, self.subjects.size + 1))

    def best(self, slots: Integers, values: Floats | Flags | Integers) -> Floats:
        """The largest value for each slot, and at least 0."""
        largest = np.zeros(self.subjects.size + 1, np.float32)
        np.maximum.at(largest, slots, values.astype(np.float32))
        return self._table(largest)

    def values(self, rows: Rows) -> Floats:
        return self.total(self.slots(row_of_each(rows), rows.indices), rows.data)

    def firsts(self, slots: Integers) -> Iterable[tuple[int, int]]:
        """Each slot that occurs, with the place where it first does."""
        distinct, places = np.unique(slots, return_index=True)
        real = distinct < self.subjects.size
        return zip(distinct[real].tolist(), places[real].tolist(), strict=True)

    def _table(self, flat: Floats | Integers) -> Floats:
        return flat[:-1].reshape(self.subjects.shape).astype(np.float32)


@dataclass(frozen=True)
class Opinion:
    """What one source makes of a batch."""

    #: Lists of subjects for each record, best first. Their union makes the candidates.
    proposals: Mapping[str, Rows]
    #: Named tables of numbers in the candidates' shape, for the ranker.
    features: Callable[[Candidates], Mapping[str, Floats]]
    #: A sentence for each slot that the source can explain.
    reasons: Callable[[Candidates], Iterable[tuple[int, str]]] = field(default=lambda _: ())
    #: Whether those sentences are given even where an earlier source has explained the slot.
    always_explains: bool = False
    #: How much its proposals count in the choice of candidates.
    weight: int = 1


def reciprocal_ranks(ranked: Rows) -> Floats:
    return (_RANK_OFFSET / (_RANK_OFFSET + place_of_each(ranked))).astype(np.float32)


def fused(proposals: Iterable[Rows], limit: int, allowed: Flags | None = None) -> Rows:
    """The subjects that stand highest in the most lists."""
    lists = list(proposals)
    records = np.concatenate([row_of_each(each) for each in lists])
    subjects = np.concatenate([each.indices for each in lists])
    values = np.concatenate([reciprocal_ranks(each) for each in lists]) / len(lists)
    order = np.argsort(records, kind="stable")
    order = order if allowed is None else order[allowed[subjects[order]]]
    return strongest(tally(records[order], subjects[order], values[order], lists[0].shape), limit)


def consensus(proposals: Iterable[Rows], limit: int) -> Rows:
    """The same as shares that sum to one, most of which goes to the first few."""
    best = fused(proposals, limit)
    return scaled(with_values(best, best.data**3), 1)
