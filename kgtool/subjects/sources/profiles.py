"""The words that are typical of each subject's training records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgtool.subjects.arrays import Floats, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Corpus, Query
from kgtool.subjects.sparse import scaled, strongest, strongest_products, wanted_products
from kgtool.subjects.tfidf import Space

_PROPOSED = 60
_SUBJECTS_A_TERM = 300
_LEAST_RARITY = 0.2


@dataclass(frozen=True)
class Profiles:
    """The strongest terms of each subject's mean record."""

    space: str
    centroids: Rows
    postings: Rows

    @classmethod
    def fit(cls, corpus: Corpus, space: str) -> "Profiles":
        terms = np.minimum(600, 60 + 30 * np.sqrt(corpus.frequencies)).astype(int) * (corpus.frequencies > 0)
        sums = strongest_products(corpus.records_by_subject, corpus.vectors[space], terms, ranked=False)
        centroids = scaled(sums, 2)
        return cls(space, centroids, strongest(centroids.T.tocsr(), _SUBJECTS_A_TERM, ranked=False))

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        vectors, name = query.vectors[self.space], f"{self.space} profiles"

        def features(candidates: Candidates) -> dict[str, Floats]:
            total, peak, _ = wanted_products(vectors, self.centroids, candidates.subjects)
            return {
                f"{name}: similarity": np.sqrt(total),
                f"{name}: of the best": total / (total.max(axis=1, keepdims=True) + 1e-6),
                f"{name}: strongest term": np.sqrt(peak),
            }

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            if self.space != "text":
                return
            _, peaks, terms = wanted_products(vectors, self.centroids, chosen.subjects)
            space = query.lexicon.spaces[0]
            assert isinstance(space, Space)
            # A word that very many records have, such as an article, tells a reviewer nothing.
            slots = np.flatnonzero(peaks > 0)
            slots = slots[space.weights[terms.ravel()[slots]] > _LEAST_RARITY * space.weights.max(initial=0)]
            words = space.wording(query, slots // peaks.shape[1], terms.ravel()[slots])
            for slot, text in zip(slots.tolist(), words, strict=True):
                if not text.isdecimal():
                    yield slot, f'"{text}" is typical of its records.'

        return Opinion({name: strongest_products(vectors, self.postings, _PROPOSED)}, features, reasons)
