"""A hierarchy's concepts, made ready for terms to be compared with all of them at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from kgtool.models.encoders import Encoder, Vectors
from kgtool.relations.lexical import Wording
from kgtool.relations.taxonomy.definitions import DefinedTerms, definition_texts
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.term_vectors import (
    Indices,
    TermReader,
    Terms,
    incidence,
    joined,
    likeness,
    pick,
    top,
    unit,
)

#: Embedding takes most of the time. Every concept's first synonym counts before any concept's second.
_MOST_SYNONYMS = 10_000
_DEFINITION_LENGTH = 400
_NEIGHBOURS = 40
_NEIGHBOUR_RIDGE = 0.5
#: Terms are compared in blocks, so that no matrix has more cells than this.
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Comparison:
    """A block of terms against every concept. A term that is itself a concept has 0 in its own column."""

    terms: Terms
    #: Each term's own concept, or -1.
    own: Indices
    #: A row for each term and a column for each concept.
    scores: dict[str, Vectors]
    neighbours: Indices
    #: The mix of neighbours that comes closest to the term. Near-copies share a weight, and don't pile up.
    weights: Vectors

    @property
    def own_cells(self) -> tuple[Indices, Indices]:
        rows = np.flatnonzero(self.own >= 0)
        return rows, self.own[rows]

    def spread(self, weights: Vectors) -> sparse.csr_array:
        """Weights for the neighbours, as a row over all concepts."""
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        shape = self.scores["meaning"].shape
        return sparse.csr_array((weights.ravel(), self.neighbours.ravel(), starts), shape=shape, copy=True)


class ConceptIndex:
    def __init__(self, hierarchy: Hierarchy, encoder: Encoder, *, defined: bool = False) -> None:
        """With `defined`, a name's vector takes in its definition, which is slow to embed."""
        self.hierarchy, concepts = hierarchy, hierarchy.concepts
        self.reader = TermReader(encoder, hierarchy.language, hierarchy.names)
        self.names = self.reader.read(hierarchy.names)
        if defined:
            blended = self.reader.blend(self.names, definition_texts(concepts))
            self.names = DefinedTerms.of(blended, hierarchy, 0, len(concepts), self.reader)
        turns = (
            (turn, at, text) for at, each in enumerate(concepts) for turn, text in enumerate(each.synonyms)
        )
        synonyms = sorted(turns)[:_MOST_SYNONYMS]
        self.synonyms = self.reader.read([text for *_, text in synonyms])
        owned = [(at, place) for place, (_, at, _) in enumerate(synonyms)]
        self.synonyms_of = incidence(owned, (len(concepts), len(synonyms)))
        self.definitions = self.reader.spell([each.definition[:_DEFINITION_LENGTH] for each in concepts])
        other_words = unit(self.synonyms_of @ self.synonyms.spelling + 0.5 * self.definitions)
        self._meaning = unit(self.names.meaning + 0.5 * unit(self.synonyms_of @ self.synonyms.meaning))
        self._spelling = unit(self.names.spelling + 0.5 * other_words)
        self._has_only_names = not (synonyms or self.definitions.any())
        self.vectors = joined(self._meaning, self._spelling)

        stems = sorted({stem for name in self.names.wordings for stem in name.stems})
        self._stem_number = {stem: number for number, stem in enumerate(stems)}
        self._stems = self._stem_matrix(self.names.wordings, in_compounds=False)
        self._rarity = np.log((len(concepts) + 1) / self._stems.sum(axis=0)).astype(np.float32)
        self._ends = self._head_and_first(self.names.wordings)

    def __len__(self) -> int:
        return len(self.hierarchy)

    def blocks(self, count: int) -> Iterator[Indices]:
        size = min(256, max(16, _BLOCK_CELLS // len(self)))
        return (np.arange(start, min(start + size, count)) for start in range(0, count, size))

    def compare(self, terms: Terms, own: Indices) -> Comparison:
        meaning, spelling = terms.meaning @ self.names.meaning.T, terms.spelling @ self.names.spelling.T
        held = self._stem_matrix(terms.wordings, in_compounds=True) * self._rarity
        same_head, same_first = self._head_and_first(terms.wordings)[:, :, None] == self._ends[:, None, :]
        scores = {
            "meaning": meaning,
            "spelling": spelling,
            "all_meaning": meaning if self._has_only_names else terms.meaning @ self._meaning.T,
            "all_spelling": spelling if self._has_only_names else terms.spelling @ self._spelling.T,
            "cover": (held @ self._stems.T).toarray() / np.maximum(self._stems @ self._rarity, 1e-6),
            "head": same_head.astype(np.float32),
            "first": same_first.astype(np.float32),
        }
        if isinstance(terms, DefinedTerms) and isinstance(self.names, DefinedTerms):
            scores |= terms.scores(self.names)
        scores["likeness"] = likeness(scores["all_meaning"], scores["all_spelling"])
        rows = np.flatnonzero(own >= 0)
        scores["likeness"][rows, own[rows]] = -np.inf
        neighbours = top(scores["likeness"], min(_NEIGHBOURS, len(self) - bool(len(rows))))
        for matrix in scores.values():
            matrix[rows, own[rows]] = 0
        near = self.vectors[neighbours]
        gram = near @ near.transpose(0, 2, 1) + _NEIGHBOUR_RIDGE * np.eye(near.shape[1], dtype=np.float32)
        weights = np.linalg.solve(gram, pick(scores["likeness"], neighbours)[..., None])[..., 0]
        return Comparison(terms, own, scores, neighbours, weights.astype(np.float32))

    def breadth(self, terms: Terms) -> dict[str, Vectors]:
        """Signs that a term is a general one."""
        words = terms.wordings
        signs = {
            "words": [len(each.words) for each in words],
            "letters": [len(each.text) for each in words],
            "conjuncts": [len(each.conjuncts) for each in words],
            "plural": [each.text.endswith("s") for each in words],
            "acronym": [bool(each.acronym) for each in words],
            "centrality": terms.meaning @ self._centre,
        }
        return {name: np.asarray(values, np.float32) for name, values in signs.items()}

    @cached_property
    def standing(self) -> dict[str, Vectors]:
        """Signs that a concept is a general one among the others: many contain its name, or lie close."""
        count, heads = len(self), self._ends[0]
        held = self._stem_matrix(self.names.wordings, in_compounds=True)
        sizes = np.maximum(self._stems.sum(axis=1), 1)
        within, ending, containing, hub, wide_hub, crowding = np.zeros((6, count), np.float32)
        for block in self.blocks(count):
            contains = (held[block] @ self._stems.T).toarray() >= sizes
            cosines = self.names.meaning[block] @ self.names.meaning.T
            contains[np.arange(len(block)), block], cosines[np.arange(len(block)), block] = False, 0
            within += contains.sum(axis=0)
            ending += (contains & (heads[block, None] == heads)).sum(axis=0)
            containing[block] = contains.sum(axis=1)
            nearest = top(cosines, 30)
            hub += np.bincount(nearest[:, :5].ravel(), minlength=count)
            wide_hub += np.bincount(nearest.ravel(), minlength=count)
            crowding[block] = pick(cosines, nearest).mean(axis=1)
        commonest = np.bincount(heads + 1)[heads + 1].astype(np.float32)
        rarest = [
            max((self._rarity[self._stem_number[s]] for s in w.stems), default=0) for w in self.names.wordings
        ]
        return {
            "within": within,
            "ending": ending,
            "containing": containing,
            "hub": hub,
            "wide_hub": wide_hub,
            "crowding": crowding,
            "head_count": commonest,
            "rarest": np.array(rarest, np.float32),
        }

    @cached_property
    def name_breadth(self) -> dict[str, Vectors]:
        return self.breadth(self.names)

    @cached_property
    def _centre(self) -> Vectors:
        centre: Vectors = unit(self.names.meaning.mean(axis=0, keepdims=True))[0]
        return centre

    def _stem_matrix(self, wordings: Sequence[Wording], *, in_compounds: bool) -> sparse.csr_array:
        cells = {
            (row, self._stem_number[part])
            for row, each in enumerate(wordings)
            for stem in each.stems
            for part in (_parts(stem) if in_compounds else [stem])
            if part in self._stem_number
        }
        return incidence(sorted(cells), (len(wordings), len(self._stem_number)))

    def _head_and_first(self, wordings: Sequence[Wording]) -> Indices:
        ends = [[each.head for each in wordings], [next(iter(each.stems), "") for each in wordings]]
        return np.array([[self._stem_number.get(stem, -1) for stem in stems] for stems in ends])


def _parts(stem: str) -> list[str]:
    """A stem, and what may be the first or last word of it as a compound."""
    starts = [stem[:end] for end in range(4, len(stem) - 2)]
    return [stem, *starts, *(stem[start:] for start in range(3, len(stem) - 3))]
