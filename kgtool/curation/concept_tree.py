"""A curated vocabulary as a tree, a level at a time, with what was decided and what a run still proposes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Literal as OneOf

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.checks.findings import term_id
from kgtool.curation.review_queue import Queue
from kgtool.curation.tree_roots import Outline
from kgtool.errors import KgtoolError
from kgtool.namespaces import DCTERMS, KG, RDF, RDFS, SKOS
from kgtool.store.changes import Change
from kgtool.store.graph import Node
from kgtool.terms import folded, searchable, unaccented
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import holds
from kgtool.vocabulary.links import children, parents, superiors
from kgtool.vocabulary.term_matching import StaleError, concept_for

#: How something stands: as loaded, added or removed by a decision, or proposed for adding or removing.
State = OneOf["", "added", "removed", "pending", "doubted"]
Level = dict[Node, State]

#: A search stops after this many labels, so that a single letter does not hold up other reviewers.
MOST_MATCHES = 5000
_DEEPEST = 60
_MOST_ANCESTORS = 1000


@dataclass(frozen=True)
class Branch:
    iri: str
    label: str
    state: State = ""
    has_children: bool = False
    #: How many pending proposals would change its children.
    pending: int = 0
    deprecated: bool = False


@dataclass(frozen=True)
class Match:
    concept: Branch
    #: The label that matched, if that is another.
    matched: str
    parents: list[str]
    replacements: list[Branch]


def node_from(text: str) -> Node:
    """The inverse of `term_id`."""
    try:
        return BlankNode(text[2:]) if text.startswith("_:") else NamedNode(text)
    except ValueError:
        raise KgtoolError(f"{text!r} is not an IRI.") from None


class Browser:
    """Names concepts, and finds the way down to them."""

    def __init__(self, vocabulary: CuratedGraph, queue: Queue | None, language: str | None) -> None:
        self.graph, self._queue, self.language = vocabulary, queue, language
        self._proposed = queue.new_concepts if queue else {}

    def label(self, node: Node) -> str:
        return new.value if (new := self._proposed.get(node)) else self.graph.label(node, self.language)

    def is_concept(self, node: Node) -> bool:
        return node in self._proposed or self.graph.has(node, RDF.type) or self.label(node) != node.value

    def concept(self, change: Change, node: Node) -> Node:
        """What one of a change's nodes stands for today."""
        if label := change.new_label(node):
            with suppress(StaleError):
                return concept_for(self.graph, node, label) or node
        return self.graph.survivor(node)

    def branch(self, node: Node, state: State = "") -> Branch:
        return Branch(term_id(node), self.label(node), state, deprecated=self.graph.is_deprecated(node))

    def relatives(self, node: Node, *, upward: bool) -> Level:
        """A concept's parents or children, the proposed ones included."""
        found: Level = {
            other: self._link_state(node, other) if upward else self._link_state(other, node)
            for other in (parents if upward else children)(self.graph, node)
        }
        for other, removes in self._pending(node, upward=upward):
            if (found.get(other) in ("", "added")) == removes and other != node:
                found[other] = "doubted" if removes else "pending"
        return found

    def lineage(self, concept: Node, most: int = _DEEPEST) -> tuple[list[Branch], bool]:
        """A shortest way down to a concept, by pending links if need be; and whether it starts at the top."""
        paths = [[concept]]
        seen = {concept}
        for path in islice(paths, _MOST_ANCESTORS):
            above = self._above(path[0])
            if (from_top := not above) or len(path) == most:
                break
            paths += ([each, *path] for each in above if each not in seen)
            seen.update(above)
        states = [self._own_state(path[0])]
        states += (self._link_state(child, parent) for parent, child in pairwise(path))
        return list(map(self.branch, path, states)), from_top

    def _above(self, node: Node) -> list[Node]:
        stated = sorted(filter(self.is_concept, superiors(self.graph, node)), key=str)
        return stated or [other for other, removes in self._pending(node, upward=True) if not removes][:1]

    def _pending(self, node: Node, *, upward: bool) -> list[tuple[Node, bool]]:
        return self._queue.pending_links(node, upward=upward) if self._queue else []

    def _link_state(self, child: Node, parent: Node) -> State:
        is_class = self.graph.has(child, RDFS.subClassOf, parent)
        link = Triple(child, RDFS.subClassOf if is_class else SKOS.broader, parent)
        return "pending" if not holds(self.graph, link) else "" if holds(self.graph.source, link) else "added"

    def _own_state(self, node: Node) -> State:
        return "pending" if node in self._proposed else "added" if self.graph.is_born(node) else ""


class Tree(Browser):
    """Knows every concept, so that it hides none under a cycle or under a parent that is no concept."""

    def __init__(
        self, vocabulary: CuratedGraph, outline: Outline, queue: Queue | None, language: str | None
    ) -> None:
        super().__init__(vocabulary, queue, language)
        self._outline = outline
        outline.follow(vocabulary)

    def label(self, node: Node) -> str:
        if node not in self._outline.concepts:
            return super().label(node)
        known = self._outline.labels.setdefault(node, {})
        if self.language not in known:
            known[self.language] = super().label(node)
        return known[self.language]

    def is_concept(self, node: Node) -> bool:
        return node in self._outline.concepts or node in self._proposed

    def is_retired(self, node: Node) -> bool:
        """Whether it is deprecated and has no place in the hierarchy. Those are listed apart."""
        return node in self._outline.roots and self.graph.is_deprecated(node) and not self._has_children(node)

    def children(self, parent: Node) -> Level:
        return {
            node: state
            for node, state in self.relatives(parent, upward=False).items()
            if self.is_concept(node)
        }

    def tops(self) -> tuple[Level, Level]:
        """Those in use or proposed, and the retired ones."""
        tops: Level = {}
        retired: Level = {}
        for node in self._outline.roots:
            (retired if self.is_retired(node) else tops)[node] = self._own_state(node)
        if self._queue:
            new = list(self._proposed)
            counts: Iterable[tuple[Node, int, int, int, int]] = zip(
                new,
                self._queue.pending_at(RDF.type, new, as_subject=True),
                self._queue.pending_at(SKOS.broader, new),
                self._queue.pending_at(SKOS.broader, new, as_subject=True),
                self._queue.pending_at(KG.synonym, new),
                strict=True,
            )
            for node, as_term, as_parent, as_child, as_synonym in counts:
                if (as_term or as_parent) and not (as_child or as_synonym):
                    tops[node] = "pending"
        return tops, retired

    def branches(self, level: Level, start: int, size: int) -> list[Branch]:
        """Part of a level, in alphabetical order."""
        shown = sorted(level, key=lambda node: (self.label(node).casefold(), node.value))[
            start : start + size
        ]
        waiting = self._queue.pending_at(SKOS.broader, shown) if self._queue else [0] * len(shown)
        return [
            replace(
                self.branch(node, level[node]),
                pending=count,
                has_children=bool(count) or self._has_children(node),
            )
            for node, count in zip(shown, waiting, strict=True)
        ]

    def search(self, text: str) -> tuple[list[tuple[Node, Literal]], bool]:
        """Each concept with the label that fits best, best first; and whether those are all."""
        typed, wanted = folded(text), unaccented(folded(text))
        hits: list[tuple[Node, Literal]] = [
            each[:2] for each in islice(self.graph.search(text), MOST_MATCHES)
        ]
        named = ((node, name) for key, node, name in self._outline.names if wanted in key)
        hits += islice(named, MOST_MATCHES)
        is_whole = len(hits) < MOST_MATCHES
        hits += (hit for hit in self._proposed.items() if wanted in searchable(folded(hit[1].value)))

        def rank(hit: tuple[Node, Literal]) -> tuple[bool, ...]:
            forms = searchable(key := folded(hit[1].value)).split("\n")
            starts = any(each.startswith(wanted) for each in forms)
            return key != typed, wanted not in forms, not starts, hit[1].language not in (self.language, None)

        best: dict[Node, Literal] = {}
        for node, label in sorted(hits, key=lambda hit: (rank(hit), len(hit[1].value))):
            if self.is_concept(node):
                best.setdefault(node, label)
        return list(best.items()), is_whole

    def matches(self, hits: Sequence[tuple[Node, Literal]]) -> list[Match]:
        return [
            Match(
                branch := self.branch(node, self._own_state(node)),
                "" if label.value == branch.label else label.value,
                [self.label(each) for each in self._above(node)],
                list(map(self.branch, self.replacements(node))),
            )
            for node, label in hits
        ]

    def replacements(self, node: Node) -> list[Node]:
        heirs = self.graph.nodes(node, DCTERMS.isReplacedBy) if self.graph.is_deprecated(node) else []
        return list(filter(self.is_concept, map(self.graph.survivor, heirs)))

    def _above(self, node: Node) -> list[Node]:
        return [] if node in self._outline.roots else super()._above(node)

    def _has_children(self, node: Node) -> bool:
        below = (each.object for each in self.graph.match(node, SKOS.narrower))
        others = (each.subject for each in self.graph.match(None, SKOS.broader, node))
        return any(each in self._outline.concepts for each in chain(below, others))
