"""What an editorial act does to a concept and to those around it."""

from collections.abc import Sequence
from itertools import chain, islice

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import DCTERMS, OWL, RDF, SKOS
from kgtool.store.graph import Node, Term, subject_of
from kgtool.vocabulary.decision_keys import triple_key
from kgtool.vocabulary.labels import XL, holds, labels_of, roles_of
from kgtool.vocabulary.links import (
    INVERSES,
    ancestors,
    canonical,
    children,
    is_under,
    linked,
    parents,
    reach,
    schemes_of,
)
from kgtool.vocabulary.patch_writer import PatchWriter

_MODELS = 3


def create(writer: PatchWriter, concept: Node, label: Literal, links: Sequence[Triple]) -> None:
    """A top concept, in the schemes of those that it is about to be linked with."""
    graph = writer.graph
    pairs = ((each.subject, each.object) for each in links if each.predicate in (SKOS.broader, SKOS.related))
    near = (end for pair in pairs if concept in pair for end in pair)
    schemes = sorted({scheme for each in near for scheme in schemes_of(graph, each)}, key=str)
    writer.state(Triple(concept, RDF.type, SKOS.Concept))
    writer.state(Triple(concept, SKOS.prefLabel, label))
    above = [each.object for each in links if (each.subject, each.predicate) == (concept, SKOS.broader)]
    if above and not writer.plain:
        _resemble(writer, concept, label, above[0])
        if not graph.may_use(SKOS.inScheme):
            return
    for scheme in schemes or filter(None, [graph.main_scheme]):
        writer.state(Triple(concept, SKOS.inScheme, scheme))
        if not above:
            writer.state(Triple(concept, SKOS.topConceptOf, scheme))


def _resemble(writer: PatchWriter, concept: Node, label: Literal, parent: Term) -> None:
    """It gets the classes, and the copies of its label, that its siblings or else its parent have."""
    graph = writer.graph

    def traits(other: Term) -> set[Triple]:
        stated = list(graph.match(other))
        own = {each.object for each in stated if each.predicate == SKOS.prefLabel}
        return {
            Triple(concept, predicate, value if predicate == RDF.type else label)
            for _, predicate, value in stated
            if (predicate == RDF.type and value not in DEPRECATION[RDF.type])
            or (value in own and not predicate.value.startswith(SKOS.iri))
        }

    siblings = chain(
        (each.subject for each in graph.source.match(None, SKOS.broader, parent)),
        (each.object for each in graph.source.match(parent, SKOS.narrower)),
    )
    models = list(islice(filter(graph.describes, siblings), _MODELS)) or [parent]
    for triple in sorted(set.intersection(*map(traits, models)), key=str):
        writer.add(triple)


def link(writer: PatchWriter, triple: Triple) -> None:
    """State anything. A concept that gets a parent is no longer a top concept of that parent's schemes."""
    graph, up = writer.graph, canonical(triple)
    is_new = not holds(graph, triple)
    writer.state(triple)
    if not is_new or up.predicate != SKOS.broader:
        return
    child = subject_of(up)
    if not (tops := linked(graph, child, SKOS.topConceptOf)):
        return
    schemes, is_born = schemes_of(graph, up.object), graph.is_born(child)
    for scheme in tops:
        if is_born or (not writer.plain and (scheme in schemes or not schemes)):
            writer.retract(Triple(child, SKOS.topConceptOf, scheme))
    if is_born and schemes and set(schemes).isdisjoint(tops):
        # Its scheme was a guess, which the new concepts under it have followed.
        for each in sorted(
            reach([child], lambda node: filter(graph.is_born, children(graph, node))), key=str
        ):
            for scheme in tops:
                writer.retract(Triple(each, SKOS.inScheme, scheme))
            for scheme in schemes:
                writer.state(Triple(each, SKOS.inScheme, scheme))


def unlink(writer: PatchWriter, triple: Triple) -> None:
    """Retract anything. A new concept that is left without a parent is a top concept, as it began."""
    graph, up = writer.graph, canonical(triple)
    writer.retract(triple)
    if up.predicate == SKOS.broader and graph.is_born(child := subject_of(up)) and not parents(graph, child):
        for scheme in schemes_of(graph, child):
            writer.state(Triple(child, SKOS.topConceptOf, scheme))


def rename(writer: PatchWriter, preferred: Triple) -> None:
    """The label that is replaced stays as a synonym."""
    graph, concept, label = writer.graph, preferred.subject, preferred.object
    language = label.language if isinstance(label, Literal) else None
    for old in labels_of(graph, concept, SKOS.prefLabel):
        if old.language == language and old != label:
            writer.retract(Triple(concept, SKOS.prefLabel, old))
            update_copies(writer, preferred, old)
            if old not in roles_of(graph, concept):
                writer.state(Triple(concept, SKOS.altLabel, old))
    for role in (SKOS.altLabel, SKOS.hiddenLabel):
        writer.retract(Triple(concept, role, label))
    writer.state(preferred)


def update_copies(writer: PatchWriter, preferred: Triple, old: Term) -> None:
    """Many vocabularies repeat a preferred label, under `rdfs:label` or a property of their own."""
    for copy in list(writer.graph.match(preferred.subject, None, old)):
        if not copy.predicate.value.startswith(SKOS.iri):
            writer.remove(copy)
            writer.add(Triple(preferred.subject, copy.predicate, preferred.object))


def merge(writer: PatchWriter, kept: Node, merged: Node, *, dissolve: bool = False) -> None:
    """Labels, links, mappings and memberships move. With `dissolve` all does, and no concept is left."""
    if kept == merged:
        return
    graph = writer.graph
    writer.inherit(merged, kept)
    languages = {label.language for label in labels_of(graph, kept, SKOS.prefLabel)}
    for role in XL:
        for label in sorted(labels_of(graph, merged, role), key=str):
            if dissolve or role != SKOS.prefLabel:
                writer.retract(Triple(merged, role, label))
            fills_gap = role == SKOS.prefLabel and not dissolve and label.language not in languages
            given = SKOS.altLabel if role == SKOS.prefLabel and not fills_gap else role
            if label not in roles_of(graph, kept):
                writer.state(Triple(kept, given, label))
                languages |= {label.language} if fills_gap else set()
    tops = linked(graph, merged, SKOS.topConceptOf)
    for predicate, other in _cut_loose(
        writer, merged, [each for each in INVERSES if each != SKOS.hasTopConcept]
    ):
        moved = Triple(kept, predicate, other)
        # What lay between the two would become a loop.
        closes = other == kept or (predicate == SKOS.broader and is_under(graph, other, kept))
        if predicate != SKOS.topConceptOf and not closes and not _is_rejected(writer, moved):
            link(writer, moved)
    _take_top(writer, kept, tops)
    for collection in graph.subjects(SKOS.member, merged):
        writer.remove(Triple(collection, SKOS.member, merged))
        writer.add(Triple(collection, SKOS.member, kept))
    if dissolve:
        for triple in list(graph.match(merged)):
            if triple.predicate not in (RDF.type, SKOS.inScheme, DCTERMS.created, DCTERMS.modified):
                writer.add(Triple(kept, triple.predicate, triple.object))
            writer.remove(triple)
    else:
        _retire(writer, merged, kept)


def deprecate(writer: PatchWriter, concept: Node, heir: Node | None) -> None:
    """It leaves the hierarchy. Its children go to its replacement, or else to its parents."""
    graph = writer.graph
    above, below = parents(graph, concept), children(graph, concept)
    tops = linked(graph, concept, SKOS.topConceptOf)
    if heir:
        writer.inherit(concept, heir)
    _cut_loose(writer, concept, [SKOS.broader, SKOS.narrower, SKOS.related, SKOS.topConceptOf])
    above_heir = ancestors(graph, [heir]) if heir else set()
    for child in below:
        # The replacement, or the branch that it is in, takes the concept's own place.
        for parent in [heir] if heir and child not in above_heir else above:
            if concept not in (child, parent) and not _is_rejected(
                writer, Triple(child, SKOS.broader, parent)
            ):
                link(writer, Triple(child, SKOS.broader, parent))
        if child in above_heir:
            _take_top(writer, child, tops)
    _retire(writer, concept, heir)


def _cut_loose(
    writer: PatchWriter, concept: Node, predicates: Sequence[NamedNode]
) -> list[tuple[NamedNode, Node]]:
    """Take out a concept's links of these kinds, and give those to other nodes."""
    links = [(each, other) for each in predicates for other in linked(writer.graph, concept, each)]
    for predicate, other in links:
        writer.retract(Triple(concept, predicate, other))
    return sorted((each for each in links if each[1] != concept), key=str)


def _is_rejected(writer: PatchWriter, triple: Triple) -> bool:
    """A retraction is of a statement as it stood, and does not bar what a merge or a move comes to."""
    ruling = writer.graph.rulings.get(triple_key(triple))
    return bool(ruling and ruling[1] == "rejected")


def _take_top(writer: PatchWriter, concept: Node, schemes: Sequence[Node]) -> None:
    for scheme in () if parents(writer.graph, concept) else schemes:
        writer.state(Triple(concept, SKOS.topConceptOf, scheme))


def _retire(writer: PatchWriter, concept: Node, heir: Node | None) -> None:
    if not writer.graph.is_deprecated(concept):
        # A publisher's own tools read only its own mark.
        own = (mark for mark, value in writer.graph.deprecation_marks if value == Literal(True))
        for mark in dict.fromkeys([OWL.deprecated, *own]):
            writer.remove(Triple(concept, mark, Literal(False)))
            writer.add(Triple(concept, mark, Literal(True)))
    if heir:
        writer.add(Triple(concept, DCTERMS.isReplacedBy, heir))
