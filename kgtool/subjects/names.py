"""Finding the vocabulary's names in text: whole, stem by stem, or in part, by their runs of letters."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kgtool.subjects.analysis import GAP, Analyser, Batch, joined, letter_runs, words_of
from kgtool.subjects.arrays import Flags, Floats, Integers, Rows
from kgtool.subjects.sparse import as_rows, row_of_each, scaled, strongest, tally, with_values
from kgtool.subjects.vocabulary import Vocabulary

_QUALIFIER = re.compile(r"\s*(?:\([^()]*\)|<[^<>]*>)\s*$")
_LONGEST_NAME = 8
_LONGEST_ACRONYM, _CAPITALS = 6, 2
_RUN_BITS = 20
_RUN_LENGTH = 4
_NAMES_A_RUN = 200


@dataclass(frozen=True)
class Matches:
    """Occurrences of names, in the order of the batch's words."""

    starts: Integers
    lengths: Integers
    names: Integers
    #: Whether the words are part of a longer name's occurrence.
    nested: Flags


@dataclass(frozen=True)
class NameIndex:
    """Names are numbered subject by subject, and lose their qualifiers: `Bank` for `Bank (Möbel)`."""

    subjects: Integers
    #: Where each subject's names start.
    groups: Integers
    #: For each name: whether it is preferred, qualified or all capitals, and how many subjects share it.
    traits: Floats
    #: The keys of all names in ascending order, the name behind each, and the keys of their beginnings.
    keys: Integers
    by_key: Integers
    beginnings: Integers
    #: Each name's runs of letters, rare ones weighing more and all summing to one; and the same turned over.
    runs: Rows
    run_postings: Rows

    @classmethod
    def build(cls, vocabulary: Vocabulary, analyser: Analyser) -> "NameIndex":
        sizes = [len(names) for names in vocabulary.names]
        full = list(chain.from_iterable(vocabulary.names))
        bare = list(map(bare_name, full))
        words = [words_of(name) for name in bare]
        lengths = np.array([len(each) for each in words])
        stems, starts = analyser.stems([*chain.from_iterable(words)]), np.cumsum(lengths) - lengths
        keys = np.zeros(len(words), np.uint32)
        beginnings = []
        for place in range(_LONGEST_NAME):
            longer = lengths > place
            keys[longer] = joined(keys[longer], stems[starts[longer] + place])
            beginnings.append(keys[lengths > place + 1])
        _, which, sharers = np.unique(keys, return_inverse=True, return_counts=True)
        traits = [
            [preferred for names in vocabulary.names for preferred in names.values()],
            [len(short) < len(name) for short, name in zip(bare, full, strict=True)],
            [name.isupper() for name in bare],
            np.log(sharers[which]),
        ]
        runs = runs_in(words)
        rarity = np.log((len(words) + 1) / np.bincount(runs.indices)[runs.indices])
        runs = scaled(with_values(runs, rarity), 1)
        by_key = np.argsort(keys, kind="stable")
        return cls(
            subjects=np.repeat(np.arange(len(sizes)), sizes),
            groups=np.cumsum([0, *sizes]),
            traits=np.array(traits, np.float32).T,
            keys=keys[by_key],
            by_key=by_key,
            beginnings=np.unique(np.concatenate(beginnings)),
            runs=runs,
            run_postings=strongest(runs.T.tocsr(), _NAMES_A_RUN, ranked=False),
        )

    def find(self, batch: Batch) -> Matches:
        starts: Integers = np.flatnonzero(batch.stems != GAP)
        keys: Integers = np.zeros(len(starts), np.uint32)
        found = []
        for length in range(1, _LONGEST_NAME + 1):
            keys = joined(keys, batch.stems[starts + length - 1])
            order = np.argsort(keys)
            starts, keys = starts[order], keys[order]
            first, after = (np.searchsorted(self.keys, keys, side) for side in ("left", "right"))
            sharers = after - first
            places = np.arange(sharers.sum()) + np.repeat(after - np.cumsum(sharers), sharers)
            found.append([starts.repeat(sharers), np.full(len(places), length), self.by_key[places]])
            begun = np.searchsorted(self.beginnings, keys, "right") > np.searchsorted(self.beginnings, keys)
            go_on = begun & (batch.stems[starts + length] != GAP)
            starts, keys = starts[go_on], keys[go_on]
        starts, lengths, names = np.concatenate(found, axis=1)
        order = np.lexsort((names, starts))
        order = order[~self._only_stem_alike(batch, starts, lengths, names)[order]]
        starts, lengths, names = starts[order], lengths[order], names[order]
        reach = np.zeros(len(batch.stems) + 1, np.int64)
        np.maximum.at(reach, starts + 1, ends := starts + lengths)
        nested = (reach[starts + 1] > ends) | (np.maximum.accumulate(reach)[starts] >= ends)
        return Matches(starts, lengths, names, nested)

    def _only_stem_alike(self, batch: Batch, starts: Integers, lengths: Integers, names: Integers) -> Flags:
        """An acronym is not inflected, but for a plural: `Hive` has the stem of `HIV`, not its letters."""
        is_short = self.runs.indptr[names + 1] - self.runs.indptr[names] < _LONGEST_ACRONYM
        alike: Flags = (self.traits[names, _CAPITALS] > 0) & (lengths == 1) & is_short
        if alike.any():
            words = (batch.words[start] for start in starts[alike].tolist())
            runs = runs_in([[word.removesuffix("s") if word[:-1].isupper() else word] for word in words])
            alike[alike] = (self.runs[names[alike]] * runs).sum(axis=1) < 0.999
        return alike

    def matched(self, batch: Batch) -> Rows:
        """Which subjects each record names: in its title, and in a second set of columns, only elsewhere."""
        matches, width = self.find(batch), len(self.groups) - 1
        strengths = np.where(batch.in_title[matches.starts], 1e6, 1) * ~matches.nested
        rows = tally(
            batch.owners[matches.starts], self.subjects[matches.names], strengths, (len(batch), width)
        )
        columns = rows.indices + np.where(rows.data >= 1e6, 0, width)
        kept = rows.data > 0
        return tally(row_of_each(rows)[kept], columns[kept], np.ones(kept.sum()), (len(batch), 2 * width))


def bare_name(name: str) -> str:
    return _QUALIFIER.sub("", name) or name


def runs_in(texts: list[list[str]]) -> Rows:
    """A one for each run of letters that a text has."""
    every = every_run_in(texts)
    rows = tally(row_of_each(every), every.indices, every.data, every.shape)
    return with_values(rows, np.ones(rows.nnz, np.float32))


def every_run_in(texts: list[list[str]]) -> Rows:
    """With repeats, which `wanted_products` counts once, and which are slow to find in a long text."""
    owners, keys = letter_runs(texts, _RUN_LENGTH)
    columns = joined(keys, np.uint32(0)) >> (32 - _RUN_BITS)  # type: ignore[arg-type]
    starts = np.searchsorted(owners, np.arange(len(texts) + 1, dtype=np.int32))
    return as_rows(np.ones(len(keys), np.float32), columns, starts, 2**_RUN_BITS)
