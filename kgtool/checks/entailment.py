"""What a vocabulary says in other words than the shapes ask for: sub-properties, and marks of deprecation."""

from collections.abc import Iterator

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Store, Triple

from kgtool.deprecation import DEPRECATION
from kgtool.namespaces import OWL, SKOS
from kgtool.store.graph import Graph
from kgtool.vocabulary.links import sub_properties

_LINKS = (SKOS.broader, SKOS.narrower, SKOS.related)


def entailed(graph: Store) -> dict[Triple, Triple]:
    """Each link or deprecation that the graph only implies, with a statement that implies it."""
    implied = {}
    for link in _LINKS:
        for predicate in sub_properties(Graph(graph), link):
            for triple in _match(graph, predicate, None):
                implied[Triple(triple.subject, link, triple.object)] = triple
    for predicate, marks in DEPRECATION.items():
        for triple in (each for mark in marks for each in _match(graph, predicate, mark)):
            implied[Triple(triple.subject, OWL.deprecated, Literal(True))] = triple
    return {triple: stated for triple, stated in implied.items() if Quad(*triple) not in graph}


def _match(graph: Store, predicate: NamedNode, value: Literal | NamedNode | None) -> Iterator[Triple]:
    return (quad.triple for quad in graph.quads_for_pattern(None, predicate, value, DefaultGraph()))
