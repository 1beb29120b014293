"""A curated vocabulary as a tree, a level at a time, with what was decided and what a run still proposes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal as OneOf

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.checks.findings import term_id
from kgtool.curation.queue import Queue
from kgtool.curation.statements import relation_in_words
from kgtool.errors import KgtoolError
from kgtool.graphs.following import FollowedGraph
from kgtool.namespaces import DCTERMS, KG, RDF, SKOS, SKOSXL
from kgtool.store.graph import Term

#: How something stands: as loaded, changed by a decision, or proposed for adding or removing.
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


def node_from(text: str) -> Term:
    """The inverse of `term_id`."""
    try:
        return BlankNode(text[2:]) if text.startswith("_:") else NamedNode(text)
    except ValueError:
        raise KgtoolError(f"{text!r} is not an IRI.") from None


class Browser:
    def __init__(self, vocabulary: FollowedGraph, queue: Queue | None, language: str | None) -> None:
        self._vocabulary, self._edits, self._queue = vocabulary, vocabulary.edits, queue
        self._language = language

    def label(self, node: Term) -> str:
        proposed = self._queue.new_concepts.get(node) if self._queue else None
        return str(proposed.value) if proposed else self._vocabulary.label(node, self._language)

    def branch(self, node: Term, state: State = "", number: int = 0) -> Branch:
        retired = node in self._vocabulary.concepts.deprecated or self._edits.survivor(node) != node
        has_children = bool(self._vocabulary.upward.backward(node))
        return Branch(term_id(node), self.label(node), state, has_children, number, deprecated=retired)

    def level(self, parent: Term, start: int, size: int) -> tuple[list[Branch], int]:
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

    def parents(self, concept: Term) -> list[Branch]:
        return [self.branch(node, *how) for node, how in self._linked(concept, upward=True).items()]

    def lineage(self, concept: Term, most: int = _DEEPEST) -> tuple[list[Branch], bool]:
        """One way down to a concept, by pending links if need be; and whether it starts at the top."""
        path: dict[Term, Branch] = {}
        while concept is not None and concept not in path and len(path) < most:
            parent = min(self._vocabulary.parents(concept), key=str, default=None)
            state, number = self._link_state(concept, parent) if parent else self._own_state(concept), 0
            if parent is None:
                proposed = self._pending(concept, SKOS.broader, None)
                for each, triple, _ in islice((each for each in proposed if not each[2]), 1):
                    parent, state, number = self._edits.survivor(triple.object), "pending", each
            path[concept] = self.branch(concept, state or "", number)
            concept = parent
        return list(path.values())[::-1], concept is None

    def search(self, text: str, size: int) -> list[Branch]:
        wanted = text.strip().casefold()
        new = self._vocabulary.resolver.new_concepts | (self._queue.new_concepts if self._queue else {})
        labels: list[Term] = [each for each in self._edits.added if each.predicate == SKOS.altLabel]
        added = ((each.subject, each.object) for each in labels)
        hits: list[tuple[Term, Term]] = list(islice(self._vocabulary.concepts.search(text), 3 * size))
        hits += (hit for hit in (*new.items(), *added) if wanted in hit[1].value.casefold())
        hits.sort(key=lambda hit: (not hit[1].value.casefold().startswith(wanted), len(hit[1].value)))
        found: dict[Term, Branch] = {}
        for node, label in hits[: 3 * size]:
            if (node := self._edits.survivor(node)) not in found:
                branch = self.branch(node, self._own_state(node))
                found[node] = replace(branch, matched="" if label.value == branch.label else label.value)
        return list(found.values())[:size]

    def facts(self, concept: Term) -> list[Fact]:
        """What is said of a concept besides its place in the hierarchy."""
        source = self._vocabulary.source
        said = (*source.match(concept), *self._edits.added_like(concept, None, None))
        facts = []
        for triple in islice((each for each in said if each.predicate not in _UNLISTED), _FACTS_SHOWN):
            value: Term = triple.object
            value = next(iter(source.objects(value, SKOSXL.literalForm)), value) if _is_node(value) else value
            relation, state = relation_in_words(triple.predicate), self._state(triple)
            if isinstance(value, Literal):
                facts.append(Fact(relation, value.value, state, value.language or ""))
            elif _is_node(value):
                known = triple.predicate in (SKOS.related, DCTERMS.isReplacedBy)
                facts.append(Fact(relation, self.label(value), state, iri=term_id(value) if known else ""))
        return sorted(facts, key=lambda fact: ("pref" not in fact.relation, fact.relation, fact.text))

    def _linked(self, node: Term, *, upward: bool) -> dict[Term, tuple[State, int]]:
        links, found = self._vocabulary.upward, {}
        for other in links.forward(node) if upward else links.backward(node):
            child, parent = (node, other) if upward else (other, node)
            if (state := self._link_state(child, parent)) is not None:
                found[other] = state, 0
        pattern = (node, SKOS.broader, None) if upward else (None, SKOS.broader, node)
        for number, triple, removes in self._pending(*pattern):
            other = self._edits.survivor(triple.object if upward else triple.subject)
            is_there = other in found and found[other][0] in ("", "added")
            if is_there == removes and other != node:
                found[other] = "doubted" if removes else "pending", number
        return found

    def _tops(self) -> dict[Term, tuple[State, int]]:
        vocabulary = self._vocabulary
        orphaned = (end for each in self._edits.removed for end in (each.subject, each.object))
        known = [
            *vocabulary.source_tops,
            *(each for each in orphaned if each in vocabulary.concepts.preferred),
        ]
        tops: dict[Term, tuple[State, int]] = {
            node: (self._own_state(node), 0)
            for node in (*known, *vocabulary.resolver.new_concepts)
            if self._edits.survivor(node) == node and not vocabulary.parents(node)
        }
        if self._queue:
            new = [node for node in self._queue.new_concepts if self._own_state(node) == "pending"]
            counts: Iterable[tuple[Term, int, int, int, int]] = zip(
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

    def _pending(
        self, subject: Term, predicate: NamedNode, value: Term
    ) -> Iterator[tuple[int, Triple, bool]]:
        proposed = self._queue.pending(subject, predicate, value) if self._queue else []
        return ((number, *change) for number, change in proposed)

    def _link_state(self, child: Term, parent: Term) -> State | None:
        """None if they are linked only by a mapping or transitively."""
        stated = self._vocabulary.upward.triples(child, parent)
        states = [self._state(each) for each in stated if each.predicate in (SKOS.broader, SKOS.narrower)]
        return min(states, default=None)

    def _state(self, triple: Triple) -> State:
        return "added" if triple in self._edits.added else "removed" if triple in self._edits.removed else ""

    def _own_state(self, node: Term) -> State:
        if node in self._vocabulary.resolver.new_concepts:
            return "added"
        return "pending" if self._queue and node in self._queue.new_concepts else ""


def _is_node(term: Term) -> bool:
    return isinstance(term, NamedNode | BlankNode)
