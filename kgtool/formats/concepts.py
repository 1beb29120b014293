"""Which of a graph's nodes are concepts, and from which of them a tree starts."""

from collections.abc import Callable, Iterable, Sequence

from pyoxigraph import NamedNode, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import DCTERMS, OWL, RDF, RDFS, SKOS, SKOSXL
from kgtool.reachability import Item
from kgtool.store.graph import Node, Term

LINKS = (SKOS.broader, SKOS.narrower, SKOS.related, DCTERMS.isReplacedBy)
#: A later class overrides an earlier one.
_KINDS = {
    SKOS.Collection: "collection",
    SKOS.OrderedCollection: "collection",
    SKOS.ConceptScheme: "scheme",
    SKOS.Concept: "concept",
}
_NOT_CONCEPTS = [RDF.Property, OWL.Class, OWL.Ontology]
_NOT_CONCEPTS += [OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty]


def kinds_in(stated: Callable[[NamedNode], Iterable[Triple]]) -> dict[Node, str]:
    """Each `concept`, `scheme` and `collection`, given the statements of any property.

    Many vocabularies leave the class out, or take it from a concept that they deprecate. So whatever has a
    name and is used as a concept is one. A parent of which nothing else is said is not.
    """

    def subjects(*predicates: NamedNode) -> set[Term]:
        return {each.subject for predicate in predicates for each in stated(predicate)}

    instances: dict[Term, set[Term]] = {}
    for triple in stated(RDF.type):
        instances.setdefault(triple.object, set()).add(triple.subject)
    preferred = subjects(SKOS.prefLabel, SKOSXL.prefLabel)
    kinds = dict.fromkeys(preferred.difference(*instances.values()), "concept")
    doubtful = (preferred | subjects(RDFS.label)).difference(
        kinds, *(instances.get(each, ()) for each in (*_KINDS, *_NOT_CONCEPTS))
    )
    if doubtful:
        used = subjects(SKOS.inScheme)
        used.update(end for link in LINKS for each in stated(link) for end in (each.subject, each.object))
        used.update(deprecated_by(stated))
        kinds |= dict.fromkeys(doubtful & used, "concept")
    subclasses = list(stated(RDFS.subClassOf))
    for upper, kind in _KINDS.items():
        for each in [upper, *(triple.subject for triple in subclasses if triple.object == upper)]:
            kinds |= dict.fromkeys(instances.get(each, ()), kind)
    return {node: kind for node, kind in kinds.items() if isinstance(node, Node)}


def deprecated_by(stated: Callable[[NamedNode], Iterable[Triple]]) -> set[Term]:
    return {
        each.subject for mark, values in DEPRECATION.items() for each in stated(mark) if each.object in values
    }


def parents_by(stated: Callable[[NamedNode], Iterable[Triple]]) -> dict[Term, list[Node]]:
    links: list[tuple[Term, Term]] = [(each.subject, each.object) for each in stated(SKOS.broader)]
    links += ((each.object, each.subject) for each in stated(SKOS.narrower))
    parents: dict[Term, list[Node]] = {}
    for child, parent in links:
        if isinstance(parent, Node):
            parents.setdefault(child, []).append(parent)
    return parents


def tree_roots(concepts: Sequence[Item], parents: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """The fewest concepts from which all can be reached: those without a parent among them, and the first
    of each cycle that hangs under nothing."""
    import rustworkx

    places = {concept: place for place, concept in enumerate(concepts)}
    links = [(place, places[up]) for each, place in places.items() for up in parents(each) if up in places]
    graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    graph.add_nodes_from(range(len(places)))
    graph.add_edges_from_no_data(links)
    first = {
        place: least
        for cycle in rustworkx.strongly_connected_components(graph)
        for least in [min(cycle)]
        for place in cycle
    }
    hanging = {first[child] for child, parent in links if first[child] != first[parent]}
    return [concepts[place] for place in sorted(set(first.values()) - hanging)]
