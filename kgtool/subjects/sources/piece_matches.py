"""Late interaction: each word piece of a name is matched with the record's nearest one in meaning."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgtool.subjects.arrays import Floats, Integers, Rows
from kgtool.subjects.candidates import Candidates, Opinion
from kgtool.subjects.corpus import Query
from kgtool.subjects.sparse import as_rows, row_of_each, scaled, strongest, wanted_products, with_values
from kgtool.subjects.tuned_encoder import TunedEncoder

_TEXT_PIECES = 40


@dataclass(frozen=True)
class PieceMatches:
    """Finds `Polyurethanelastomere` in `polyurethane elastomers`, and sees when half a name is missing."""

    encoder: TunedEncoder
    #: The length of each piece's vector.
    lengths: Floats
    #: Each name's pieces, which sum to one.
    names: Rows
    #: Each subject's pieces, of all its names.
    subjects: Rows

    @classmethod
    def fit(cls, encoder: TunedEncoder, names: Rows, groups: Integers) -> "PieceMatches":
        lengths = np.sqrt(np.einsum("ij,ij->i", encoder.pieces, encoder.pieces)) + np.float32(1e-6)
        owners = as_rows(np.ones(groups[-1]), np.arange(groups[-1]), groups, names.shape[0])
        weighted = scaled(with_values(names, names.data * lengths[names.indices]), 1)
        return cls(encoder, lengths, weighted, owners @ names)

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        def features(candidates: Candidates) -> dict[str, Floats]:
            space, groups = self.encoder.space, query.lexicon.names.groups
            chosen = candidates.subjects[candidates.present]
            starts = np.cumsum([0, *candidates.present.sum(axis=1)])
            wanted = as_rows(np.ones(len(chosen)), chosen, starts, len(groups) - 1) @ self.subjects
            titles = space.name_vectors([[" ".join(words)] for words in query.titles])
            nearest = self._nearest(wanted, titles, strongest(query.vectors[space.kind], _TEXT_PIECES))
            return {
                f"piece matches: {place}, to the power of {power}": wanted_products(
                    with_values(wanted, values**power), self.names, candidates.subjects, groups
                )[0]
                for place, values in zip(("title", "text"), nearest, strict=True)
                for power in (1, 3)
            }

        return Opinion({}, features)

    def _nearest(self, wanted: Rows, titles: Rows, texts: Rows) -> Floats:
        """For each wanted piece, its highest cosine with one of the record's title, and of its text."""
        found, vectors = np.zeros((2, wanted.nnz), np.float32), self.encoder.pieces
        for record in np.unique(row_of_each(wanted)).tolist():
            title, text = (
                rows.indices[rows.indptr[record] : rows.indptr[record + 1]] for rows in (titles, texts)
            )
            own, cells = np.concatenate([title, text]), slice(*wanted.indptr[record : record + 2])
            products = (vectors[own] / self.lengths[own, None]) @ vectors[wanted.indices[cells]].T
            found[:, cells] = [part.max(axis=0, initial=0) for part in np.split(products, [len(title)])]
        found /= self.lengths[wanted.indices]
        return found
