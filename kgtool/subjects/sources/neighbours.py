"""The subjects of the most similar training records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgtool.subjects.arrays import Floats, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Query
from kgtool.subjects.sparse import place_of_each, row_of_each, row_sums, strongest, strongest_products, tally

NEIGHBOURS = 60
_PROPOSED = 100
_TERMS_SEARCHED = 60
# A term leads only to the records in which it weighs most, so a search costs the same in any corpus.
_RECORDS_A_TERM = 1000


@dataclass(frozen=True)
class Catalogue:
    """The training records' titles and subjects."""

    #: Empty in a model that is to be passed on without them.
    titles: list[str]
    subjects: Rows

    def opinion(
        self, name: str, similar: Rows, *, sharpness: float = 1, always_explains: bool = False
    ) -> Opinion:
        """The votes of each record's neighbours, which `similar` lists best first."""
        given = self.subjects[similar.indices]
        voters, subjects = row_of_each(given), given.indices
        owners = row_of_each(similar)
        records = owners[voters]
        similarity = np.maximum(similar.data, 1e-3) ** sharpness
        nearest = np.zeros(similar.shape[0], np.float32)
        np.maximum.at(nearest, owners, similarity)

        def votes(power: float) -> Floats:
            weights = (similarity / nearest[owners]) ** power
            shares: Floats = (weights / row_sums(similar, weights)[owners])[voters]
            return shares

        shape = similar.shape[0], self.subjects.shape[1]
        proposed = strongest(tally(records, subjects, votes(2), shape), _PROPOSED)

        def features(candidates: Candidates) -> dict[str, Floats]:
            slots = candidates.slots(records, subjects)
            found = {
                "votes": np.sqrt(candidates.total(slots, votes(1))),
                "close votes": np.sqrt(candidates.total(slots, votes(3))),
                "closest votes": np.sqrt(candidates.total(slots, votes(8))),
                "shared votes": np.sqrt(candidates.total(slots, votes(2) / np.diff(given.indptr)[voters])),
                "nearest with it": candidates.best(slots, similarity[voters]),
                "first with it": candidates.best(slots, 1 / np.sqrt(1 + place_of_each(similar)[voters])),
                "nearest": np.broadcast_to(nearest[:, None], candidates.subjects.shape),
            }
            return {f"{name}: {feature}": values for feature, values in found.items()}

        def reasons(chosen: Candidates) -> Iterator[tuple[int, str]]:
            slots = chosen.slots(records, subjects)
            counts, examples = np.bincount(slots).tolist(), similar.indices[voters]
            for slot, vote in chosen.firsts(slots):
                if self.titles:
                    others = f" and {counts[slot] - 1} more" if counts[slot] > 1 else ""
                    yield slot, f'Given to the similar record "{self.titles[examples[vote]]}"{others}.'
                else:
                    yield slot, f"Given to {counts[slot]} of the most similar records."

        return Opinion({name: proposed}, features, reasons, always_explains)


def postings(vectors: Rows) -> Rows:
    return strongest(vectors.T.tocsr(), _RECORDS_A_TERM, ranked=False)


@dataclass(frozen=True)
class Neighbours:
    postings: Rows
    catalogue: Catalogue

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        terms = strongest(query.vectors["text"], _TERMS_SEARCHED)
        similar = strongest_products(terms, self.postings, NEIGHBOURS)
        return self.catalogue.opinion("neighbours", similar, always_explains=True)
