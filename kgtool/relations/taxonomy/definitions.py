"""What a definition tells of a term's place. It usually begins with the parent: `a galaxy with arms`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kgtool.models.encoders import Vectors
from kgtool.relations.lexical import wording
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy
from kgtool.relations.taxonomy.term_vectors import Indices, TermReader, Terms

#: Only so much of a definition is read.
_OPENING = 200
#: What it counts for in a vector, beside the name.
_WEIGHT = 0.8
_LONGEST_NAME = 5
#: A name in a definition counts for so much less with each word before it.
_FADING = 0.75


def definition_texts(concepts: Sequence[Concept]) -> list[tuple[int, str, float]]:
    """As `TermReader.blend` takes them."""
    return [(at, each.definition[:_OPENING], _WEIGHT) for at, each in enumerate(concepts) if each.definition]


@dataclass(frozen=True)
class DefinedTerms(Terms):
    """Terms whose `meaning` blends name and definition, with the two apart as well."""

    name: Vectors
    definition: Vectors
    #: A column for each concept, with its weight in the term's definition.
    named: sparse.csr_array

    @classmethod
    def of(
        cls, terms: Terms, whole: Hierarchy, first: int, concepts: int, reader: TermReader
    ) -> "DefinedTerms":
        """The terms are those of `whole` from `first` on. Its first `concepts` may be named."""
        own, finder = whole.concepts[first : first + len(terms)], NameFinder(whole)
        named = sparse.dok_array((len(own), len(whole)), dtype=np.float32)
        for row in range(len(own)):
            for concept, weight in finder.named_in_definition(first + row).items():
                named[row, concept] = weight
        name = reader.meanings([each.name for each in own])
        definition = reader.meanings([each.definition[:_OPENING] or each.name for each in own])
        return cls(
            terms.meaning, terms.spelling, terms.wordings, name, definition, named.tocsr()[:, :concepts]
        )

    def take(self, places: Indices) -> "DefinedTerms":
        parts = self.name[places], self.definition[places], self.named[places]
        taken = super().take(places)
        return DefinedTerms(taken.meaning, taken.spelling, taken.wordings, *parts)

    def scores(self, concepts: "DefinedTerms") -> dict[str, Vectors]:
        """A row for each term, and a column for each concept."""
        return {
            "named": self.named.toarray(),
            "names": self.name @ concepts.name.T,
            "definitions": self.definition @ concepts.definition.T,
            "definition_to_name": self.definition @ concepts.name.T,
            "name_to_definition": self.name @ concepts.definition.T,
            "names_the_same": (self.named @ concepts.named.T).toarray(),
        }


class NameFinder:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._by_stems: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for concept, name in enumerate(hierarchy.names):
            self._by_stems[self._stems(name)].append(concept)

    def named_in_definition(self, concept: int) -> dict[int, float]:
        """Each other concept, with a weight that is 1 for the first word. The longest name wins."""
        defined = self._hierarchy.concepts[concept]
        stems, own = (
            self._stems(re.sub(r"[()]", ",", defined.definition[:_OPENING])),
            self._stems(defined.name),
        )
        stems = stems[len(own) :] if stems[: len(own)] == own else stems
        found: dict[int, float] = {}
        at = 0
        while at < len(stems):
            starts = (stems[at : at + length] for length in range(_LONGEST_NAME, 0, -1))
            name = next((each for each in starts if each in self._by_stems), ())
            found = dict.fromkeys(self._by_stems[name] if name else (), _FADING**at) | found
            at += len(name) or 1
        found.pop(concept, None)
        return found

    def _stems(self, text: str) -> tuple[str, ...]:
        return wording(text, self._hierarchy.language).stems
