"""What changed between two versions of a vocabulary, and which decisions that touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode

from kgtool.errors import KgtoolError
from kgtool.graphs.concepts import folded
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.opening import OpenGraph, open_graph
from kgtool.store.decisions import Decision
from kgtool.store.folder import StorePath
from kgtool.store.graph import Term

Kind = OneOf["added", "gone", "deprecated", "moved", "relabelled", "synonyms"]
KINDS: tuple[Kind, ...] = ("added", "gone", "deprecated", "moved", "relabelled", "synonyms")


@dataclass(frozen=True)
class Difference:
    change: Kind
    concept: str
    label: str
    #: The parents or labels that only the old version has, and those that only the new one has.
    old: str = ""
    new: str = ""
    #: The numbers of the decisions in force that name this concept.
    decisions: tuple[int, ...] = ()


@dataclass
class _Concept:
    preferred: set[Term] = field(default_factory=set)
    alternative: set[Term] = field(default_factory=set)
    parent: set[Term] = field(default_factory=set)
    deprecated: bool = False

    @property
    def labels(self) -> set[Term]:
        return self.preferred | self.alternative


def diff(old: GraphInput, new: GraphInput, *, store: StorePath = None) -> list[Difference]:
    """Compare two vocabularies as they were loaded, before any decision.

    Concepts are matched by IRI. Where IRIs derive from labels, one that went and one that came are the same
    concept if the preferred label of either is a label of the other.
    """
    with open_graph(old, store=store) as first, open_graph(new, store=store) as second:
        before, after = _concepts(first), _concepts(second)
        renamed = _renamed(before, after)
        citing = _citing({each.number: each for each in (*first.decisions, *second.decisions)}.values())
        owners = _owners(after) if before.keys() - after.keys() else {}

        def difference(change: Kind, was: Term, now: Term, old: str = "", new: str = "") -> Difference:
            node, version = (now, second) if now else (was, first)
            texts = [label.value for label in after[now].labels] if change == "added" else []
            numbers = {number for key in (was, now, *map(folded, texts)) for number in citing.get(key, ())}
            return Difference(
                change, node.value, version.concepts.label(node), old, new, tuple(sorted(numbers))
            )

        def compare(was: Term, now: Term) -> Iterator[Difference]:
            a, b = before[was], after[now]
            if b.deprecated and not a.deprecated:
                yield difference("deprecated", was, now)
            parents = {renamed.get(parent, parent): parent for parent in a.parent}
            if parents.keys() != b.parent:
                left = _names(first, (parents[parent] for parent in parents.keys() - b.parent))
                yield difference("moved", was, now, left, _names(second, b.parent - parents.keys()))
            if a.preferred != b.preferred:
                yield difference("relabelled", was, now, *_exchanged(a.preferred, b.preferred))
            elif was != now:
                yield difference("relabelled", was, now, was.value, now.value)
            if a.alternative != b.alternative:
                yield difference("synonyms", was, now, *_exchanged(a.alternative, b.alternative))

        differences = [
            difference("added", None, now, new=_names(second, after[now].parent))
            for now in after.keys() - before.keys() - set(renamed.values())
        ]
        for was, concept in before.items():
            if (now := renamed.get(was, was)) in after:
                differences += compare(was, now)
            else:
                heirs = {heir for label in concept.preferred for heir in owners.get(folded(label.value), ())}
                merged = f"now a label of {_names(second, heirs)}" if heirs else ""
                differences.append(difference("gone", was, None, _names(first, concept.parent), merged))
    return sorted(
        differences, key=lambda each: (KINDS.index(each.change), each.label.casefold(), each.concept)
    )


def _concepts(graph: OpenGraph) -> dict[Term, _Concept]:
    concepts: dict[Term, _Concept] = defaultdict(_Concept)
    for node, aspect, value in graph.source.select("vocabulary/outline"):
        # Not in the query, where a FILTER would look each term up a second time.
        if type(node) is not NamedNode:
            continue
        if not aspect:
            concepts.setdefault(node, _Concept())
        elif type(value) is (NamedNode if aspect.value == "parent" else Literal):
            getattr(concepts[node], aspect.value).add(value)
    for node in graph.concepts.deprecated & concepts.keys():
        concepts[node].deprecated = True
    if not concepts:
        raise KgtoolError(f"{graph.name} has no SKOS concepts to compare.")
    return dict(concepts)


def _owners(concepts: dict[Term, _Concept]) -> dict[str, set[Term]]:
    owners = defaultdict(set)
    for node, concept in concepts.items():
        for label in concept.labels:
            owners[folded(label.value)].add(node)
    return owners


def _renamed(before: dict[Term, _Concept], after: dict[Term, _Concept]) -> dict[Term, Term]:
    gone = {node: concept for node, concept in before.items() if node not in after}
    added = {node: concept for node, concept in after.items() if node not in before}
    in_gone, in_added = _owners(gone), _owners(added)
    forward = {(was, now) for was in gone for now in _sharing(gone[was], in_added)}
    backward = {(was, now) for now in added for was in _sharing(added[now], in_gone)}
    renamed: dict[Term, Term] = {}
    taken = set()
    # Pairs that fit both ways are matched first.
    for was, now in sorted(
        forward | backward, key=lambda pair: (pair not in forward or pair not in backward, str(pair))
    ):
        if was not in renamed and now not in taken:
            renamed[was] = now
            taken.add(now)
    return renamed


def _sharing(concept: _Concept, owners: dict[str, set[Term]]) -> set[Term]:
    """The concepts that alone have one of this concept's preferred labels."""
    found = (owners.get(folded(label.value), set()) for label in concept.preferred)
    return {node for nodes in found if len(nodes) == 1 for node in nodes}


def _citing(decisions: Iterable[Decision]) -> dict[Term, set[int]]:
    """Decisions by the concepts that they name, and by the labels of those that they introduce."""
    citing: dict[Term, set[int]] = defaultdict(set)
    for decision in decisions:
        nodes = [node for triple, _ in decision.changes for node in (triple.subject, triple.object)]
        for key in (*nodes, *(folded(label.value) for label in decision.new_concepts.values())):
            citing[key].add(decision.number)
    return citing


def _names(graph: OpenGraph, nodes: Iterable[Term]) -> str:
    return "; ".join(sorted(graph.concepts.label(node) for node in nodes))


def _exchanged(old: set[Term], new: set[Term]) -> tuple[str, str]:
    def texts(labels: set[Term]) -> str:
        return "; ".join(
            sorted(f"{each.value}@{each.language}" if each.language else each.value for each in labels)
        )

    return texts(old - new), texts(new - old)
