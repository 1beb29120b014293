"""A curated vocabulary as a tree, a level at a time, with what was decided and what a run still proposes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal as OneOf

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.checks.findings import term_id
from kgtool.curation.queue import Queue
from kgtool.errors import KgtoolError
from kgtool.namespaces import DCTERMS, KG, RDF, SKOS, SKOSXL
from kgtool.store.changes import Change
from kgtool.store.graph import Node, parsed
from kgtool.tasks.protocol import Task
from kgtool.terms import folded
from kgtool.vocabulary.labels import holds, labels_of
from kgtool.vocabulary.links import children, parents
from kgtool.vocabulary.rebase import StoredVocabulary
from kgtool.vocabulary.term_matching import StaleError, concept_for

#: How something stands: as loaded, added or removed by a decision, or proposed for adding or removing.
State = OneOf["", "added", "removed", "pending", "doubted"]

_DEEPEST = 60
_FACTS_SHOWN = 200
# The tree shows the hierarchy.
_UNLISTED = (SKOS.broader, SKOS.narrower, SKOS.topConceptOf, RDF.type)


@dataclass(frozen=True)
class Branch:
    iri: str
    label: str
    state: State = ""
    has_children: bool = False
    #: The number of the proposal that makes it pending or doubted.
    number: int = 0
    #: How many pending proposals would change its children.
    pending: int = 0
    deprecated: bool = False
    #: For a search result, the label that matched, if that is another.
    matched: str = ""


@dataclass(frozen=True)
class Fact:
    relation: str
    text: str
    state: State
    language: str = ""
    #: Given where the value is a concept of this vocabulary.
    iri: str = ""


def node_from(text: str) -> Node:
    """The inverse of `term_id`."""
    try:
        return BlankNode(text[2:]) if text.startswith("_:") else NamedNode(text)
    except ValueError:
        raise KgtoolError(f"{text!r} is not an IRI.") from None


class Browser:
    def __init__(self, vocabulary: StoredVocabulary, queue: Queue | None, language: str | None) -> None:
        self._graph, self._queue, self._language = vocabulary, queue, language
        self._proposed = queue.new_concepts if queue else {}

    def label(self, node: Node) -> str:
        return new.value if (new := self._proposed.get(node)) else self._graph.label(node, self._language)

    def concept(self, change: Change, node: Node) -> Node:
        """What one of a change's nodes stands for today."""
        if label := change.new_label(node):
            with suppress(StaleError):
                return concept_for(self._graph, node, label) or node
        return self._graph.survivor(node)

    def branch(self, node: Node, state: State = "", number: int = 0) -> Branch:
        graph = self._graph
        has_children = bool(children(graph, node))
        return Branch(
            term_id(node), self.label(node), state, has_children, number, deprecated=graph.is_deprecated(node)
        )

    def level(self, parent: Node | None, start: int, size: int) -> tuple[list[Branch], int]:
        """Some children of a concept, or some top concepts, in alphabetical order; and how many there are."""
        found = self._tops() if parent is None else self._linked(parent, upward=False)
        ordered = sorted(found, key=lambda node: (self.label(node).casefold(), str(node)))
        shown = ordered[start : start + size]
        waiting = self._queue.pending_at(SKOS.broader, shown) if self._queue else [0] * len(shown)
        branches = [self.branch(node, *found[node]) for node in shown]
        return [
            replace(each, pending=count, has_children=each.has_children or bool(count))
            for each, count in zip(branches, waiting, strict=True)
        ], len(ordered)

    def parents(self, concept: Node) -> list[Branch]:
        return [self.branch(node, *how) for node, how in self._linked(concept, upward=True).items()]

    def lineage(self, concept: Node, most: int = _DEEPEST) -> tuple[list[Branch], bool]:
        """One way down to a concept, by pending links if need be; and whether it starts at the top."""
        path: dict[Node, Branch] = {}
        node: Node | None = concept
        while node is not None and node not in path and len(path) < most:
            parent = min(parents(self._graph, node), key=str, default=None)
            state, number = self._link_state(node, parent) if parent else self._own_state(node), 0
            if parent is None:
                proposed = (each for each in self._pending(node, upward=True) if not each[2])
                for each, other, _ in islice(proposed, 1):
                    parent, state, number = other, "pending", each
            path[node] = self.branch(node, state, number)
            node = parent
        return list(path.values())[::-1], node is None

    def search(self, text: str, size: int) -> list[Branch]:
        wanted = folded(text)
        hits: list[tuple[Node, Literal]] = [each[:2] for each in islice(self._graph.search(text), 3 * size)]
        hits += (hit for hit in self._proposed.items() if wanted in folded(hit[1].value))
        hits.sort(key=lambda hit: (not folded(hit[1].value).startswith(wanted), len(hit[1].value)))
        found: dict[Node, Branch] = {}
        for node, label in hits[: 3 * size]:
            if (node := self._graph.survivor(node)) not in found:
                branch = self.branch(node, self._own_state(node))
                found[node] = replace(branch, matched="" if label.value == branch.label else label.value)
        return list(found.values())[:size]

    def facts(self, concept: Node) -> list[Fact]:
        """What is said of a concept besides its place in the hierarchy."""
        graph, facts = self._graph, []
        for triple in islice(
            (each for each in graph.match(concept) if each.predicate not in _UNLISTED), _FACTS_SHOWN
        ):
            value = next(iter(graph.objects(triple.object, SKOSXL.literalForm)), triple.object)
            relation = Task().relation(triple.predicate)
            state: State = "added" if str(triple) in graph.added else ""
            if isinstance(value, Literal):
                facts.append(Fact(relation, value.value, state, value.language or ""))
            elif isinstance(value, Node):
                known = triple.predicate in (SKOS.related, DCTERMS.isReplacedBy)
                facts.append(Fact(relation, self.label(value), state, iri=term_id(value) if known else ""))
        return sorted(facts, key=lambda fact: ("pref" not in fact.relation, fact.relation, fact.text))

    def _linked(self, node: Node, *, upward: bool) -> dict[Node, tuple[State, int]]:
        found: dict[Node, tuple[State, int]] = {
            other: (self._link_state(node, other) if upward else self._link_state(other, node), 0)
            for other in (parents if upward else children)(self._graph, node)
        }
        for number, other, removes in self._pending(node, upward=upward):
            if (other in found and found[other][0] in ("", "added")) == removes and other != node:
                found[other] = "doubted" if removes else "pending", number
        return found

    def _tops(self) -> dict[Node, tuple[State, int]]:
        graph = self._graph
        changed = {
            end for each in parsed((*graph.removed, *graph.added)) for end in (each.subject, each.object)
        }
        touched = (each for each in changed if isinstance(each, Node) and str(each) not in graph.containers)
        known = [node for node in graph.source_tops if node not in changed]
        known += [
            node for node in touched if labels_of(graph, node, SKOS.prefLabel) and not parents(graph, node)
        ]
        tops: dict[Node, tuple[State, int]] = {
            node: (self._own_state(node), 0) for node in known if graph.survivor(node) == node
        }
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
                    tops[node] = "pending", 0
        return tops

    def _pending(self, node: Node, *, upward: bool) -> Iterator[tuple[int, Node, bool]]:
        """The number, the other end and whether it is a removal, of each proposed parent or child."""
        pattern = (node, SKOS.broader, None) if upward else (None, SKOS.broader, node)
        for number, (triple, removes) in self._queue.pending(*pattern) if self._queue else ():
            if isinstance(other := triple.object if upward else triple.subject, Node):
                yield number, other, removes

    def _link_state(self, child: Node, parent: Node) -> State:
        return "" if holds(self._graph.source, Triple(child, SKOS.broader, parent)) else "added"

    def _own_state(self, node: Node) -> State:
        return "pending" if node in self._proposed else "added" if self._graph.is_born(node) else ""
