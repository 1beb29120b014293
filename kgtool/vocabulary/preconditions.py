"""Binding a change to today's concepts, and telling whether it still makes sense."""

from dataclasses import dataclass
from functools import partial

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, SKOS, SKOSXL
from kgtool.store.changes import Change
from kgtool.store.graph import Node, Term, subject_of
from kgtool.store.predictions import Operation
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import synonym_ends
from kgtool.vocabulary.labels import PLAIN, XL, holds, labels_of
from kgtool.vocabulary.links import (
    ACROSS,
    BETWEEN_CONCEPTS,
    along,
    canonical,
    parents,
    reach,
    sub_properties,
    upward,
)
from kgtool.vocabulary.term_matching import StaleError, WaitingError, concept_for, is_free, new_node
from kgtool.vocabulary.verbatim import located


@dataclass(frozen=True)
class Bound:
    #: With a concept in place of each term, and of each merged concept.
    operations: tuple[Operation, ...]
    #: What each new term stands for, and the concepts among those that must be made, with their labels.
    concepts: dict[Node, Node]
    to_make: dict[Node, Literal]


def bind(graph: CuratedGraph, change: Change, *, settled: bool = False) -> Bound:
    """Raises `StaleError`. A `settled` change was decided earlier, and is being compiled again."""
    if change.kind == "verbatim":
        bound = Bound(located(graph, change.operations), {}, {})
    elif change.lead.predicate == KG.noRelation:
        return Bound((), {}, {})
    else:
        bound = _with_concepts(graph, change, settled)
        _require_concepts(graph, change, bound)
    is_stated = partial(holds, graph)
    removals = [triple for triple, removes in bound.operations if removes]
    additions = [triple for triple, removes in bound.operations if not removes]
    if removals and not any(map(is_stated, removals)) and not all(map(is_stated, additions)):
        raise StaleError("what it would replace is no longer there")
    if change.kind == "prune" and is_stated(removals[0]) and not is_redundant(graph, removals[0]):
        raise StaleError("what made it redundant is gone, so it would be lost")
    return bound


def is_redundant(graph: CuratedGraph, triple: Triple) -> bool:
    """Whether other statements say as much: a longer way up, or the same label in a more visible role."""
    subject, predicate, value = subject_of(link := canonical(triple)), link.predicate, link.object
    if role := PLAIN.get(predicate):
        texts = graph.objects(value, SKOSXL.literalForm) or [value]
        visible = list(XL)[: list(XL).index(role)]
        return any(text in labels_of(graph, subject, each) for each in visible for text in texts)
    if not isinstance(value, Node):
        return False
    if upward(graph).get(predicate):
        subject, value = value, subject
    if predicate in (*ACROSS, *sub_properties(graph, SKOS.related)):
        above = partial(along, graph, upward(graph))
        return value in reach([subject], above) or subject in reach([value], above)
    others = [each for each in parents(graph, subject) if each not in (value, subject)]
    return value in reach(others, lambda node: [each for each in parents(graph, node) if each != subject])


def _with_concepts(graph: CuratedGraph, change: Change, settled: bool) -> Bound:
    concepts: dict[Node, Node] = {}
    to_make: dict[Node, Literal] = {}
    kept, synonym = synonym_ends(change) if change.lead.predicate == KG.synonym else (None, None)
    for node, label in change.new_terms.items():
        own = (change.kind == "add" and node == change.lead.subject) or (node == synonym and node != kept)
        concept = concept_for(graph, node, label, settled=settled, own_concept=own)
        if concept is None and node == synonym != kept:
            continue
        if concept is None:
            concept = node if is_free(graph, node) else _other_node(graph, node, label, change, to_make)
            to_make[concept] = label
        concepts[node] = concept
    # What is said of a term that becomes a label is said of its concept.
    labelled = (
        {synonym: concepts.get(kept, kept)}
        if isinstance(kept, Node) and isinstance(synonym, Node) and change.new_label(synonym)
        else {}
    )
    operations = []
    for triple, removes in change.substituted(concepts | labelled).operations:
        follows = triple.predicate in BETWEEN_CONCEPTS or (triple.predicate == SKOS.altLabel and not removes)
        if follows and not (removes and holds(graph, triple)):
            value = graph.survivor(triple.object) if isinstance(triple.object, Node) else triple.object
            triple = Triple(graph.survivor(subject_of(triple)), triple.predicate, value)
        operations.append(Operation(triple, removes))
    if isinstance(kept, Node) and isinstance(synonym, Node):
        operations[0] = _synonym(graph, change, graph.survivor(concepts.get(kept, kept)), synonym, concepts)
    return Bound(tuple(operations), concepts, to_make)


def _synonym(
    graph: CuratedGraph, change: Change, kept: Node, synonym: Node, concepts: dict[Node, Node]
) -> Operation:
    """A label to add, or two concepts to merge."""
    label, merged = change.new_label(synonym), graph.survivor(concepts.get(synonym, synonym))
    if label and synonym not in concepts:
        return Operation(Triple(kept, SKOS.altLabel, label))
    if label and merged != kept and not graph.is_born(merged):
        raise StaleError(f"{label.value!r} is now a concept of its own")
    if graph.is_deprecated(kept) and not graph.is_deprecated(merged) and not label:
        kept, merged = merged, kept
    return Operation(Triple(kept, KG.synonym, merged))


def _other_node(
    graph: CuratedGraph, node: NamedNode, label: Literal, change: Change, to_make: dict[Node, Literal]
) -> NamedNode:
    """Another concept has taken the IRI that a term was to get."""
    base = node.value[: max(map(node.value.rfind, "/#:")) + 1]
    own_base = not node.value.startswith(graph.conventions.stem or " ")
    return new_node(graph, label, base, {*change.new_terms, *to_make}, own_base=own_base)


def _require_concepts(graph: CuratedGraph, change: Change, bound: Bound) -> None:
    described: set[Term] = {triple.subject for triple, removes in bound.operations[1:] if not removes}
    for place, (triple, removes) in enumerate(bound.operations):
        if removes:
            continue
        ends: list[Term] = []
        if triple.predicate in BETWEEN_CONCEPTS or (place and change.kind == "deprecate"):
            ends = [triple.subject, triple.object]
        elif not place and (triple.subject not in described or change.kind != "state"):
            ends = [triple.subject]
        for end in ends:
            if not (end in bound.to_make or graph.describes(end) or graph.has(None, None, end)):
                raise StaleError(f"the vocabulary lacks {end}")
        link = canonical(triple)
        if link.predicate in (SKOS.broader, SKOS.related) and link.subject == link.object:
            raise StaleError("its two terms name the same concept")
        if (
            change.kind in ("place", "add")
            and link.predicate == SKOS.broader
            and link.object in bound.to_make
        ):
            raise WaitingError("its parent is a new term, which must be accepted first")
