"""Links between concepts, which either end may state."""

from collections.abc import Iterable, Mapping
from functools import partial

from pyoxigraph import NamedNode, Quad, Store, Triple

from kgtool.namespaces import DCTERMS, GND, KG, OLD_GND, OWL, RDFS, SKOS, Namespace
from kgtool.reachability import between
from kgtool.reachability import reach as reach
from kgtool.store.graph import Graph, Node, Statements, Term, text_of

#: Each property's inverse, the canonical direction first. A symmetric one is its own.
_CANONICAL_FIRST = [
    (SKOS.broader, SKOS.narrower),
    (SKOS.broadMatch, SKOS.narrowMatch),
    (SKOS.topConceptOf, SKOS.hasTopConcept),
    *((each, each) for each in (SKOS.related, SKOS.exactMatch, SKOS.closeMatch, SKOS.relatedMatch)),
    *((each, each) for each in (KG.synonym, KG.noRelation)),
]
INVERSES = dict(_CANONICAL_FIRST) | {second: first for first, second in _CANONICAL_FIRST}
_TURNED = {second for first, second in _CANONICAL_FIRST if first != second}
#: The properties that put one concept under another, and whether each names the parent first.
UPWARD = {
    SKOS[f"{way}{kind}"]: way == "narrow"
    for kind in ("er", "erTransitive", "Match")
    for way in ("broad", "narrow")
}
ACROSS = (SKOS.related, SKOS.relatedMatch)
#: Both ends of these are concepts of one vocabulary.
BETWEEN_CONCEPTS = frozenset({SKOS.broader, SKOS.narrower, SKOS.related, KG.synonym, KG.noRelation})
_ISO_THES = Namespace("http://purl.org/iso25964/skos-thes#")
#: Vocabularies use ISO 25964's properties without declaring them.
_UNDECLARED: dict[NamedNode, list[NamedNode]] = {
    SKOS[way]: [_ISO_THES[way + kind] for kind in ("Generic", "Partitive", "Instantial")]
    for way in ("broader", "narrower")
} | {SKOS.related: []}


def sub_properties(graph: Statements, link: NamedNode) -> list[NamedNode]:
    """The other properties by which a graph states `skos:broader`, `narrower` or `related`."""
    if link not in _UNDECLARED:
        return []

    def below(predicate: NamedNode) -> list[NamedNode]:
        found = (
            each
            for way in (RDFS.subPropertyOf, OWL.equivalentProperty)
            for each in graph.subjects(way, predicate)
        )
        # A file may hold SKOS's own schema, and its mappings are no links of the hierarchy.
        return [each for each in found if type(each) is NamedNode and SKOS.iri not in each.value]

    if (known := graph.remembered.get(link)) is None:
        declared = reach([link, *_UNDECLARED[link]], below) - {link}
        known = graph.remembered[link] = sorted((each for each in declared if graph.has(None, each)), key=str)
    return known


def with_plain_links(triples: Iterable[Triple]) -> list[Triple]:
    """These, and as SKOS's own link each that a sub-property states."""
    stated, graph = list(triples), Graph(Store())
    # To tell the sub-properties takes only their declarations, and one use of each.
    sample = list({each.predicate: each for each in stated}.values())
    sample += (each for each in stated if each.predicate in (RDFS.subPropertyOf, OWL.equivalentProperty))
    graph.database.extend(Quad(*each) for each in sample)
    subs = [(sub, link) for link in _UNDECLARED for sub in sub_properties(graph, link)]
    return stated + [Triple(s, link, o) for sub, link in subs for s, p, o in stated if p == sub]


def all_forms(graph: Statements, triple: Triple) -> list[Triple]:
    """Each triple by which a graph might state this."""
    forms = both_directions(triple)
    if triple.predicate == DCTERMS.subject and (iri := text_of(triple.object)).startswith(GND):
        forms.append(Triple(triple.subject, DCTERMS.subject, NamedNode(iri.replace(GND, OLD_GND))))
    return forms + [
        Triple(each.subject, sub, each.object)
        for each in forms
        for sub in sub_properties(graph, each.predicate)
    ]


def both_directions(triple: Triple) -> list[Triple]:
    if (inverse := INVERSES.get(triple.predicate)) and isinstance(value := triple.object, Node):
        return [triple, Triple(value, inverse, triple.subject)]
    return [triple]


def canonical(triple: Triple) -> Triple:
    """One form for a link, whichever way round it was stated."""
    forms = both_directions(triple)
    if forms[0].predicate == forms[-1].predicate:
        return min(forms, key=str) if len(forms) > 1 else triple
    return forms[triple.predicate in _TURNED]


def linked(graph: Statements, node: Term, predicate: NamedNode) -> list[Node]:
    """The other ends of a node's links of one kind."""
    inverse = INVERSES[predicate]
    found = [
        other for each in (predicate, *sub_properties(graph, predicate)) for other in graph.nodes(node, each)
    ]
    found += [
        other for each in (inverse, *sub_properties(graph, inverse)) for other in graph.subjects(each, node)
    ]
    return list(dict.fromkeys(found))


def upward(graph: Statements) -> dict[NamedNode, bool]:
    """`UPWARD`, and the graph's own sub-properties of those."""
    return UPWARD | {sub: turned for each, turned in UPWARD.items() for sub in sub_properties(graph, each)}


def along(graph: Statements, properties: Mapping[NamedNode, bool], node: Term) -> list[Node]:
    """One step from a node by any of these properties, each backwards if it is marked so."""
    return [
        other
        for each, turned in properties.items()
        for other in (graph.subjects(each, node) if turned else graph.nodes(node, each))
    ]


def parents(graph: Statements, concept: Term) -> list[Node]:
    return linked(graph, concept, SKOS.broader)


def children(graph: Statements, concept: Term) -> list[Node]:
    return linked(graph, concept, SKOS.narrower)


def superiors(graph: Statements, node: Term) -> list[Node]:
    """A concept's parents, or a class's named superclasses."""
    return parents(graph, node) or [
        each for each in graph.nodes(node, RDFS.subClassOf) if type(each) is NamedNode
    ]


def ancestors(graph: Statements, concepts: Iterable[Node]) -> set[Node]:
    """These concepts, and all above them."""
    return reach(concepts, partial(parents, graph))


def is_under(graph: Statements, concept: Node, other: Node) -> bool:
    """Whether the other is the concept or one of its ancestors."""
    return bool(between([concept], [other], partial(parents, graph), partial(children, graph)))


def schemes_of(graph: Statements, concept: Term) -> list[Node]:
    return graph.nodes(concept, SKOS.inScheme) or linked(graph, concept, SKOS.topConceptOf)
