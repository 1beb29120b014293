"""Subjects whose names stand in the record, whole or in part."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Corpus, Query
from kgtool.subjects.names import every_run_in, runs_in
from kgtool.subjects.sparse import row_of_each, strongest, strongest_products, tally, wanted_products

_WHOLE, _IN_PART = 50, 30
# How often a name in the title, and one elsewhere, is taken to be right until training shows otherwise.
_PRIORS = np.array([[0.4], [0.1]], np.float32)
_PRIOR_MATCHES = 2


@dataclass(frozen=True)
class WholeNames:
    """Weighs a name by how often it was the right subject where training records used it."""

    #: For titles and for abstracts, by subject: the records that named it, and those that also had it.
    named: Floats
    right: Floats

    @classmethod
    def untrained(cls, subjects: int) -> "WholeNames":
        return cls(np.zeros((2, subjects), np.float32), np.zeros((2, subjects), np.float32))

    @classmethod
    def fit(cls, corpus: Corpus) -> "WholeNames":
        width = corpus.subjects.shape[1]
        halves = [corpus.matched[:, :width], corpus.matched[:, width:]]
        return cls(
            np.array([half.sum(axis=0) for half in halves], np.float32),
            np.array([half.multiply(corpus.subjects).sum(axis=0) for half in halves], np.float32),
        )

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        index = query.lexicon.names
        matches = index.find(query)
        records, subjects = query.owners[matches.starts], index.subjects[matches.names]
        in_title, places = query.in_title[matches.starts], query.places[matches.starts]
        reliability = (self.right + _PRIORS * _PRIOR_MATCHES) / (self.named + _PRIOR_MATCHES)
        trust = reliability[(~in_title).astype(int), subjects] * np.where(matches.nested, 0.3, 1)
        proposed = strongest(tally(records, subjects, trust, (len(query), self.named.shape[1])), _WHOLE)

        def features(candidates: Candidates) -> dict[str, Floats]:
            slots, chosen = candidates.slots(records, subjects), candidates.subjects
            title_words = np.array([len(words) for words in query.titles])[records]
            traits = zip(("preferred", "qualified", "capitals", "shared"), index.traits.T, strict=True)
            found = {
                "in title": candidates.best(slots, in_title * np.where(matches.nested, 0.5, 1)),
                "share of title": candidates.best(slots, in_title * matches.lengths / (title_words + 1)),
                "early in title": candidates.best(slots, in_title / np.sqrt(1 + places)),
                "in abstract": np.log1p(candidates.total(slots, ~in_title & ~matches.nested)),
                "nested": np.log1p(candidates.total(slots, matches.nested)),
                "early in abstract": candidates.best(slots, ~in_title / np.log(3 + places)),
                "words": np.log1p(candidates.best(slots, matches.lengths)),
                "trust": np.sqrt(candidates.best(slots, trust)),
                **{name: candidates.best(slots, values[matches.names]) for name, values in traits},
            }
            for half, place in enumerate(("title", "abstract")):
                found[f"reliability in {place}"] = np.log(reliability[half, chosen])
                found[f"named in {place}"] = np.log1p(self.named[half, chosen])
                found[f"right in {place}"] = np.log1p(self.right[half, chosen])
            return {f"names: {name}": values for name, values in found.items()}

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            for slot, match in chosen.firsts(chosen.slots(records, subjects)):
                start = matches.starts[match]
                words = " ".join(query.words[start : start + matches.lengths[match]])
                titled = in_title[match] and query.records[records[match]].title
                yield slot, f'The {"title" if titled else "text"} has "{words}".'

        return Opinion({"names": proposed}, features, reasons)


@dataclass(frozen=True)
class PartsOfNames:
    """Finds a name inside a compound, in an inflected form, or spelt as another language spells it."""

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        index = query.lexicon.names
        openings = [title + words[:40] for title, words in zip(query.titles, query.abstracts, strict=True)]
        texts = [title + words for title, words in zip(query.titles, query.abstracts, strict=True)]
        runs = {"title": runs_in(query.titles), "opening": runs_in(openings), "text": every_run_in(texts)}
        lengths = np.diff(index.runs.indptr)

        def proposed(place: str) -> Rows:
            names = strongest_products(runs[place], index.run_postings, 2 * _IN_PART)
            # A short name is covered by chance.
            values = (names.data * lengths[names.indices] / (lengths[names.indices] + 3)) ** 4
            shape = len(query), len(index.groups) - 1
            return strongest(
                tally(row_of_each(names), index.subjects[names.indices], values, shape), _IN_PART
            )

        def covered(place: str, subjects: Integers) -> Floats:
            return wanted_products(runs[place], index.runs, subjects, index.groups)[0]

        def features(candidates: Candidates) -> dict[str, Floats]:
            return {
                **{f"parts: in {place}": covered(place, candidates.subjects) for place in runs},
                "parts: length": np.log1p(lengths[index.groups[:-1][candidates.subjects]]),
            }

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            shares = covered("text", chosen.subjects).ravel()
            for slot in np.flatnonzero(shares > 0).tolist():
                yield slot, f"Parts of its name ({shares[slot]:.0%}) are in the text."

        proposals = {f"parts, {place}": proposed(place) for place in ("title", "opening")}
        return Opinion(proposals, features, reasons)
