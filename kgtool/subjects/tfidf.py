"""Records as TF-IDF vectors: of the stems in the whole text, and of the runs of letters in the title."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kgtool.subjects.analysis import GAP, Batch, joined, letter_runs
from kgtool.subjects.arrays import Flags, Floats, Integers, Rows
from kgtool.subjects.sparse import places_in, row_of_each, row_sums, tally, with_values

Kind = Literal["text", "title"]

_TITLE_WEIGHT = 4.0
_PAIR_WEIGHT = 0.6
_PAIR_MIN_RECORDS = 4
# Pairs of stems have odd keys, and all other terms even ones.
_IS_PAIR = np.uint32(1)


@dataclass(frozen=True)
class Space:
    kind: Kind
    #: The terms' keys in ascending order, and their weights.
    keys: Integers
    weights: Floats

    @staticmethod
    def census(kind: Kind, batch: Batch) -> Integers:
        return once_a_record(*_terms(kind, batch)[:2])

    @classmethod
    def fit(cls, kind: Kind, censuses: Sequence[Integers], records: int) -> "Space":
        keys, counts = np.unique(np.concatenate(censuses), return_counts=True)
        is_pair = keys & _IS_PAIR == 1
        weights = np.log((records + 1) / counts) * np.where(is_pair, _PAIR_WEIGHT, 1)
        kept = ~is_pair | (counts >= _PAIR_MIN_RECORDS)
        return cls(kind, keys[kept], weights[kept].astype(np.float32))

    @property
    def is_pair(self) -> Flags:
        pairs: Flags = self.keys & _IS_PAIR == 1
        return pairs

    def wording(self, batch: Batch, records: Integers, columns: Integers) -> list[str]:
        """How each of these records first spells a term of the text space, which it must have."""
        places, keys = _stems_and_pairs(batch)
        cells = batch.owners[places].astype(np.int64) << 32 | keys
        order = np.argsort(cells, kind="stable")
        found = order[np.searchsorted(cells[order], records.astype(np.int64) << 32 | self.keys[columns])]
        starts, ends = places[found], places[found] + 1 + (keys[found] & _IS_PAIR)
        return [" ".join(batch.words[start:end]) for start, end in zip(starts, ends, strict=True)]

    def vectors(self, batch: Batch) -> Rows:
        owners, keys, counts = _terms(self.kind, batch)
        columns = places_in(self.keys, keys)
        known = columns >= 0
        rows = tally(owners[known], columns[known], counts[known], (len(batch), len(self.keys)))
        values = np.log2(1 + rows.data) * self.weights[rows.indices]
        # A new word lengthens the vector as it would have in training, or new records would seem more alike.
        new = ~known & (keys & _IS_PAIR == 0)
        unseen = np.bincount(
            owners[new], (np.log2(1 + counts[new]) * self.weights.max(initial=0)) ** 2, len(batch)
        )
        lengths = np.sqrt(row_sums(rows, values**2) + unseen)
        return with_values(rows, values / lengths[row_of_each(rows)])


def once_a_record(owners: Integers, keys: Integers) -> Integers:
    cells = np.sort(owners.astype(np.int64) << 32 | keys)
    distinct: Integers = cells[np.diff(cells, prepend=-1) != 0]
    return distinct.astype(np.uint32)


def _terms(kind: Kind, batch: Batch) -> tuple[Integers, Integers, Floats]:
    """Each occurrence of a term, by record: its record, its key and how much it counts."""
    if kind == "title":
        owners, keys = letter_runs(batch.titles)
        return owners, keys & ~_IS_PAIR, np.ones(len(keys), np.float32)
    places, keys = _stems_and_pairs(batch)
    return batch.owners[places], keys, np.where(batch.in_title[places], _TITLE_WEIGHT, 1).astype(np.float32)


def _stems_and_pairs(batch: Batch) -> tuple[Integers, Integers]:
    """The word at which each term starts, and its key."""
    stems, following = batch.stems, np.roll(batch.stems, -1)
    keys = np.stack([stems & ~_IS_PAIR, joined(stems, following) | _IS_PAIR], axis=1).ravel()
    real = np.stack([stems != GAP, (stems != GAP) & (following != GAP)], axis=1).ravel()
    return np.flatnonzero(real) // 2, keys[real]
