"""Compiling a change into a patch, against the graph as it is."""

from contextlib import suppress
from dataclasses import replace

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.changes import Change, Patch
from kgtool.store.graph import Node, subject_of
from kgtool.store.predictions import Operation
from kgtool.terms import folded
from kgtool.vocabulary import concept_edits
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import change_key, triple_key
from kgtool.vocabulary.labels import PLAIN, holds, roles_of
from kgtool.vocabulary.links import INVERSES, canonical
from kgtool.vocabulary.patch_writer import PatchWriter
from kgtool.vocabulary.preconditions import Bound, bind
from kgtool.vocabulary.term_matching import StaleError


def apply_change(
    graph: CuratedGraph, change: Change, number: int, when: str, *, settled: bool = False
) -> tuple[Change, Patch]:
    """Make a change as the graph's next step, or raise `StaleError` and leave the graph as it is.

    Gives the change with the IRIs that its new terms have got, and its patch.
    """
    bound = bind(graph, change, settled=settled)
    writer = PatchWriter(graph, number, plain=change.plain)
    if change.kind == "verbatim":
        _verbatim(writer, bound)
    else:
        _state(writer, change, bound)
    pinned = _pinned(graph, change, bound)
    for place, (triple, removes) in enumerate(bound.operations if change.kind != "verbatim" else ()):
        if removes and place and change.lead == Triple(triple.subject, SKOS.prefLabel, triple.object):
            continue  # A synonym that becomes the preferred label is not retracted.
        if removes and not holds(graph, triple):
            # A term that is still new has no concept to bar the statement for.
            added = Change((Operation(change.operations[place].triple),), new_terms=change.new_terms)
            writer.rule(
                change_key(graph, added) if bound.to_make else triple_key(triple), (number, "retracted")
            )
        elif (
            (place or change.key)
            and not removes
            and (triple.predicate in INVERSES or triple.predicate in PLAIN)
        ):
            writer.rule(triple_key(triple), (number, "accepted"))
    writer.rule(change_key(graph, pinned, settled=settled), (number, "accepted"))
    return pinned, writer.finish(None if change.kind == "verbatim" else when)


def apply_rejection(
    graph: CuratedGraph, change: Change, number: int, when: str, *, settled: bool = False
) -> Patch:
    """Bar a statement as the graph's next step. If decisions have brought it in, it goes."""
    writer = PatchWriter(graph, number, plain=change.plain)
    key = change_key(graph, change, settled=settled)
    if change.kind != "verbatim" and not change.removes:
        with suppress(StaleError):
            for triple, _ in bind(graph, change, settled=settled).operations[:1]:
                if triple.predicate != RDF.type and holds(graph, triple) and not holds(graph.source, triple):
                    concept_edits.unlink(writer, triple)
    writer.rule(key, (number, "rejected"))
    return writer.finish(when)


def _verbatim(writer: PatchWriter, bound: Bound) -> None:
    for triple, removes in sorted(bound.operations, key=lambda each: not each.removes):
        (writer.remove if removes else writer.add)(triple)


def _state(writer: PatchWriter, change: Change, bound: Bound) -> None:
    links = [canonical(triple) for triple, removes in bound.operations if not removes]
    for concept, label in bound.to_make.items() if not change.removes else ():
        concept_edits.create(writer, concept, label, links)
    if change.kind == "rename":
        concept_edits.rename(writer, bound.operations[0].triple)
    elif change.kind == "deprecate":
        heirs = [triple.object for triple, _ in bound.operations[1:] if isinstance(triple.object, Node)]
        concept_edits.deprecate(writer, subject_of(bound.operations[0].triple), heirs[0] if heirs else None)
    else:
        for triple, removes in sorted(bound.operations, key=lambda each: not each.removes):
            if removes:
                concept_edits.unlink(writer, triple)
                if not change.removes and triple.predicate == change.lead.predicate == SKOS.prefLabel:
                    concept_edits.update_copies(writer, bound.operations[0].triple, triple.object)
            elif triple.predicate == KG.synonym and isinstance(merged := triple.object, Node):
                is_term = bool(change.new_terms.keys() & {change.lead.subject, change.lead.object})
                concept_edits.merge(writer, subject_of(triple), merged, dissolve=is_term)
            elif not _is_label_already(writer.graph, change, triple):
                concept_edits.link(writer, triple)


def _is_label_already(graph: CuratedGraph, change: Change, triple: Triple) -> bool:
    """A proposed synonym that the concept has in another role asks for nothing more."""
    return change.lead.predicate == KG.synonym and triple.object in roles_of(graph, triple.subject)


def _pinned(graph: CuratedGraph, change: Change, bound: Bound) -> Change:
    """A term keeps the IRI that it has got. A mere synonym stays a term, should that be undone."""
    own: dict[Node, NamedNode] = {
        node: concept
        for node, label in change.new_terms.items()
        if type(concept := bound.concepts.get(node)) is NamedNode
        and concept != node
        and concept not in change.new_terms
        and _prefers(graph, concept, label)
    }
    if not own:
        return change
    terms = {own.get(node, node): label for node, label in change.new_terms.items()}
    return replace(change.substituted(own), new_terms=terms)


def _prefers(graph: CuratedGraph, concept: Node, label: Literal) -> bool:
    return any(each.concept == concept and each.preferred for each in graph.labels(folded(label.value)))
