"""One graph of an Oxigraph database, on disk or in memory."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, QuerySolutions, Store, Triple

from kgtool.namespaces import XSD
from kgtool.packaged import packaged_query

#: Any RDF term. pyoxigraph's own unions differ by position, and would need a cast at every use.
Term = Any


@dataclass(frozen=True)
class Graph:
    database: Store
    name: NamedNode | DefaultGraph = field(default_factory=DefaultGraph)

    def match(self, subject: Term = None, predicate: Term = None, value: Term = None) -> Iterator[Triple]:
        return (quad.triple for quad in self.database.quads_for_pattern(subject, predicate, value, self.name))

    def objects(self, subject: Term, predicate: NamedNode) -> list[Term]:
        return [triple.object for triple in self.match(subject, predicate)]

    def has(self, subject: Term = None, predicate: Term = None, value: Term = None) -> bool:
        return next(self.match(subject, predicate, value), None) is not None

    def __contains__(self, triple: Triple) -> bool:
        return Quad(triple.subject, triple.predicate, triple.object, self.name) in self.database

    def select(self, query: str, **graphs: str) -> QuerySolutions:
        """Run a packaged query on this graph. Each keyword binds a prefix, and so a graph's IRI."""
        solutions = self.database.query(packaged_query(query), default_graph=self.name, prefixes=graphs)
        assert isinstance(solutions, QuerySolutions)
        return solutions


def quads(triples: Iterable[Triple], graph: NamedNode | None = None) -> Iterator[Quad]:
    return (Quad(triple.subject, triple.predicate, triple.object, graph) for triple in triples)


def apart(triples: Iterable[Triple], prefix: str) -> Iterator[Triple]:
    """The triples with their blank nodes renamed, so that they meet no other graph's."""

    def own(term: Term) -> Term:
        return BlankNode(prefix + term.value) if type(term) is BlankNode else term

    for triple in triples:
        subject, value = triple.subject, triple.object
        blank = type(subject) is BlankNode or type(value) is BlankNode
        yield Triple(own(subject), triple.predicate, own(value)) if blank else triple


def plain_value(term: Term) -> str | int | float | None:
    """A number as a number, an IRI or any other literal as its text."""
    if isinstance(term, Literal):
        with suppress(ValueError):
            if term.datatype == XSD.integer:
                return int(term.value)
            if term.datatype in (XSD.double, XSD.float):
                return float(term.value)
    if isinstance(term, Literal | NamedNode):
        return term.value
    return None if term is None else str(term)
