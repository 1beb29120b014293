"""Labelled pairs drawn from a SKOS vocabulary."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice

import networkx as nx
from pyoxigraph import Literal, Quad, Triple

from kgtool.namespaces import SKOS
from kgtool.terms import Pair, Relation


class Kind(StrEnum):
    HIERARCHY = "hierarchy"
    SYNONYM = "synonym"
    RANDOM = "random"
    SIBLING = "sibling"
    RELATED = "related"


class PairSampler:
    """Draws from the labels in one language. A larger draw with the same seed extends a smaller one."""

    def __init__(self, statements: Iterable[Triple | Quad], *, language: str = "en") -> None:
        names: dict[object, str] = {}
        values = defaultdict(list)
        for statement in statements:
            subject, predicate, value = statement.subject, statement.predicate, statement.object
            if isinstance(value, Literal) and value.language != language:
                continue
            if predicate == SKOS.prefLabel and isinstance(value, Literal):
                names[subject] = value.value
            values[predicate].append((subject, value))

        def named(links: Iterable[tuple[object, object]]) -> list[tuple[str, str]]:
            return sorted({(names[a], names[b]) for a, b in links if a in names and b in names})

        self._terms = sorted(set(names.values()))
        self._links = named([*values[SKOS.narrower], *((b, a) for a, b in values[SKOS.broader])])
        self._related = sorted({(min(link), max(link)) for link in named(values[SKOS.related])})
        self._synonyms = sorted(
            (names[concept], label.value)
            for concept, label in values[SKOS.altLabel]
            if concept in names and isinstance(label, Literal)
        )
        self._hierarchy: nx.DiGraph[str] = nx.DiGraph(self._links)
        self._hierarchy.add_nodes_from(self._terms)

    def draw(self, kind: Kind, count: int, *, seed: int = 0) -> list[Pair]:
        """Up to `count` pairs. In those of the hierarchy, the parent comes first."""
        relation = {Kind.HIERARCHY: Relation.BROADER, Kind.SYNONYM: Relation.SAME_AS}.get(
            kind, Relation.OTHER
        )
        candidates = self._candidates(kind, random.Random(f"{kind} {seed}"))
        pairs = (
            Pair(first, second, relation)
            for first, second in candidates
            if first != second and (relation != Relation.OTHER or not self._in_line(first, second))
        )
        return list(islice(pairs, count))

    def _candidates(self, kind: Kind, generator: random.Random) -> Iterator[tuple[str, str]]:
        def shuffled(terms: Iterable[str]) -> Iterator[tuple[str, str]]:
            ordered = sorted(terms)
            generator.shuffle(ordered)
            return zip(ordered[::2], ordered[1::2], strict=False)

        match kind:
            case Kind.RANDOM:
                return shuffled(self._terms)
            case Kind.SIBLING:
                pool = [pair for parent in self._terms for pair in shuffled(self._hierarchy[parent])]
            case Kind.HIERARCHY:
                pool = self._links
            case Kind.SYNONYM:
                pool = self._synonyms
            case Kind.RELATED:
                pool = self._related
        return iter(generator.sample(pool, len(pool)))

    def _in_line(self, first: str, second: str) -> bool:
        return bool(
            nx.has_path(self._hierarchy, first, second) or nx.has_path(self._hierarchy, second, first)
        )
