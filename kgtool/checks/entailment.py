"""What a vocabulary says in other words than the shapes ask for: sub-properties, and marks of deprecation."""

from collections.abc import Iterator

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Store, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import OWL, RDFS, SKOS, Namespace

_ISO_THES = Namespace("http://purl.org/iso25964/skos-thes#")
_KINDS = ("Generic", "Partitive", "Instantial")
#: Vocabularies use ISO 25964's properties without declaring them.
_UNDECLARED = {SKOS[way]: [_ISO_THES[way + kind] for kind in _KINDS] for way in ("broader", "narrower")}
_LINKS = (SKOS.broader, SKOS.narrower, SKOS.related)


def entailed(graph: Store) -> dict[Triple, Triple]:
    """Each link or deprecation that the graph only implies, with a statement that implies it."""
    implied = {}
    for link in _LINKS:
        for predicate in sorted(_sub_properties(graph, link), key=str):
            for triple in _match(graph, predicate, None):
                implied[Triple(triple.subject, link, triple.object)] = triple
    for predicate, marks in DEPRECATION.items():
        for triple in (each for mark in marks for each in _match(graph, predicate, mark)):
            implied[Triple(triple.subject, OWL.deprecated, Literal(True))] = triple
    return {triple: stated for triple, stated in implied.items() if Quad(*triple) not in graph}


def _sub_properties(graph: Store, link: NamedNode) -> set[NamedNode]:
    found, waiting = set(), [link, *_UNDECLARED.get(link, ())]
    while waiting:
        if (predicate := waiting.pop()) not in found:
            found.add(predicate)
            below = [each.subject for each in _match(graph, RDFS.subPropertyOf, predicate)]
            below += [each.subject for each in _match(graph, OWL.equivalentProperty, predicate)]
            # A file may hold SKOS's own schema, and its mappings are no links of the hierarchy.
            waiting += [each for each in below if isinstance(each, NamedNode) and SKOS.iri not in each.value]
    return found - {link}


def _match(graph: Store, predicate: NamedNode, value: Literal | NamedNode | None) -> Iterator[Triple]:
    return (quad.triple for quad in graph.quads_for_pattern(None, predicate, value, DefaultGraph()))
