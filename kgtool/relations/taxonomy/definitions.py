"""What a definition tells of a term's place. It usually begins with the parent: `a galaxy with arms`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from kgtool.relations.lexical import wording
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy

#: Only so much of a definition is read.
_OPENING = 200
#: What it counts for in a vector, beside the name.
_WEIGHT = 0.8
_LONGEST_NAME = 5


def definition_texts(concepts: Sequence[Concept]) -> list[tuple[int, str, float]]:
    """As `TermReader.blend` takes them."""
    return [(at, each.definition[:_OPENING], _WEIGHT) for at, each in enumerate(concepts) if each.definition]


class NameFinder:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._by_stems: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for concept, name in enumerate(hierarchy.names):
            self._by_stems[self._stems(name)].append(concept)

    def named_in_definition(self, concept: int) -> dict[int, int]:
        """Each other concept, and how many content words come before it. The longest name wins."""
        defined = self._hierarchy.concepts[concept]
        stems, own = (
            self._stems(re.sub(r"[()]", ",", defined.definition[:_OPENING])),
            self._stems(defined.name),
        )
        stems = stems[len(own) :] if stems[: len(own)] == own else stems
        found: dict[int, int] = {}
        at = 0
        while at < len(stems):
            starts = (stems[at : at + length] for length in range(_LONGEST_NAME, 0, -1))
            name = next((each for each in starts if each in self._by_stems), ())
            found = dict.fromkeys(self._by_stems[name] if name else (), at) | found
            at += len(name) or 1
        found.pop(concept, None)
        return found

    def _stems(self, text: str) -> tuple[str, ...]:
        return wording(text, self._hierarchy.language).stems
