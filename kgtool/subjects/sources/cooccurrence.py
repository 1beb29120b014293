"""The catalogue's habits: which subjects it uses, for what kind of record, and which go together."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion, consensus
from kgtool.subjects.corpus import Corpus, Query
from kgtool.subjects.sparse import (
    as_rows,
    row_of_each,
    strongest,
    strongest_products,
    wanted_products,
    with_values,
)

_KINDS = 6
_PRIOR_RECORDS = 3
_SEEDS, _COMPANIONS, _PROPOSED = 10, 50, 40


@dataclass(frozen=True)
class Usage:
    """How often each subject was given: in all, and to records of the commonest types and languages."""

    frequencies: Integers
    #: The mean number of subjects on the records that have each.
    company: Floats
    types: list[str]
    languages: list[str]
    #: A row for each type, then each language: how much likelier than usual each subject is there.
    lifts: Floats

    @classmethod
    def fit(cls, corpus: Corpus, types: list[str], languages: list[str]) -> "Usage":
        members = _members(types, corpus.types, languages, corpus.languages)
        counts = (corpus.records_by_subject @ members).T
        shares = np.maximum(members.sum(axis=0), 1)[:, None] / len(corpus)
        lifts = np.log(
            (counts / shares + _PRIOR_RECORDS / shares) / (corpus.frequencies + _PRIOR_RECORDS / shares)
        )
        sizes = np.log(np.maximum(np.diff(corpus.subjects.indptr), 1))
        company = (corpus.records_by_subject @ sizes + sizes.mean()) / (corpus.frequencies + 1)
        return cls(corpus.frequencies, company.astype(np.float32), types, languages, lifts.astype(np.float32))

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        records = query.records
        members = _members(
            self.types, [each.type for each in records], self.languages, [each.language for each in records]
        )

        def features(candidates: Candidates) -> dict[str, Floats]:
            subjects = candidates.subjects
            lifts = self.lifts[:, subjects] * members.T[:, :, None]
            by_record = {
                "title words": np.log1p([len(words) for words in query.titles]),
                "abstract words": np.log1p([len(words) for words in query.abstracts]),
                **{f"kind {number}": column for number, column in enumerate(members.T)},
            }
            found = {
                "frequency": np.log1p(self.frequencies[subjects]),
                "unseen": self.frequencies[subjects] == 0,
                "company": self.company[subjects],
                "lift by type": lifts[: len(self.types)].sum(axis=0),
                "lift by language": lifts[len(self.types) :].sum(axis=0),
                **{name: np.broadcast_to(each[:, None], subjects.shape) for name, each in by_record.items()},
            }
            return {f"usage: {name}": values for name, values in found.items()}

        return Opinion({}, features)


def commonest(values: list[str]) -> list[str]:
    return [value for value, _ in Counter(filter(None, values)).most_common(_KINDS)]


def _members(types: list[str], their_types: list[str], languages: list[str], spoken: list[str]) -> Floats:
    columns = [[each == kind for each in their_types] for kind in types]
    columns += [[each == language for each in spoken] for language in languages]
    return np.array(columns, np.float32).reshape(len(columns), len(spoken)).T


@dataclass(frozen=True)
class Companions:
    """Subjects that go with those on which the other sources agree, or are named like them."""

    #: For each subject, the share of its records that have each other one.
    shares: Rows

    @classmethod
    def fit(cls, corpus: Corpus) -> "Companions":
        limits = np.where(corpus.frequencies > 0, _COMPANIONS + 1, 0)
        counts = strongest_products(corpus.records_by_subject, corpus.subjects, limits)
        owners = row_of_each(counts)
        shares = with_values(
            counts, (owners != counts.indices) * counts.data / (corpus.frequencies[owners] + 2)
        )
        shares.eliminate_zeros()
        return cls(shares)

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        seeds = consensus(earlier.values(), _SEEDS)
        following = strongest_products(seeds, self.shares, _SEEDS * _COMPANIONS)
        index = query.lexicon.names
        first_names = index.runs[index.groups[seeds.indices]]
        first_names.data[:] = 1
        spread = as_rows(seeds.data, np.arange(seeds.nnz), seeds.indptr, seeds.nnz)
        wording = strongest_products(spread, first_names, 300)

        def features(candidates: Candidates) -> dict[str, Floats]:
            alike = wanted_products(wording, index.runs, candidates.subjects, index.groups)[0]
            return {
                "companions: given together": np.sqrt(candidates.values(following)),
                "companions: leads to": np.sqrt(wanted_products(seeds, self.shares, candidates.subjects)[0]),
                "companions: named alike": np.sqrt(np.maximum(alike - candidates.values(seeds), 0)),
            }

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            _, peaks, leaders = wanted_products(seeds, self.shares, chosen.subjects)
            for slot in np.flatnonzero(peaks > 0).tolist():
                leader, _language = query.lexicon.subjects.label(int(leaders.flat[slot]))
                yield slot, f'It is often given with "{leader}".'

        return Opinion({"companions": strongest(following, _PROPOSED)}, features, reasons)
