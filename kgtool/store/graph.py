"""One graph of an Oxigraph database, on disk or in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from pyoxigraph import (
    BlankNode,
    DefaultGraph,
    Literal,
    NamedNode,
    Quad,
    QueryResultsFormat,
    QuerySolutions,
    RdfFormat,
    Store,
    Triple,
    parse,
)

from kgtool.namespaces import XSD
from kgtool.packaged import packaged_query
from kgtool.parallel import in_order
from kgtool.store.ntriples import chunks_of
from kgtool.store.ntriples import parsed as parsed

Node = NamedNode | BlankNode
Term = NamedNode | BlankNode | Literal | Triple


class Statements(ABC):
    """Triples that can be looked up by any of their parts. None matches anything."""

    @abstractmethod
    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]: ...

    def objects(self, subject: Term, predicate: NamedNode) -> list[Term]:
        return [triple.object for triple in self.match(subject, predicate)]

    def literals(self, subject: Term, predicate: NamedNode) -> list[Literal]:
        return [value for value in self.objects(subject, predicate) if type(value) is Literal]

    def nodes(self, subject: Term, predicate: NamedNode) -> list[Node]:
        return [value for value in self.objects(subject, predicate) if isinstance(value, Node)]

    def subjects(self, predicate: NamedNode, value: Term | None = None) -> list[Node]:
        return [subject_of(triple) for triple in self.match(None, predicate, value)]

    def has(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> bool:
        return next(self.match(subject, predicate, value), None) is not None

    def __contains__(self, triple: Triple) -> bool:
        return self.has(triple.subject, triple.predicate, triple.object)

    @cached_property
    def remembered(self) -> dict[object, Any]:
        """For what is asked of a graph at every step, and hardly ever changes."""
        return {}


class Graph(Statements):
    def __init__(self, database: Store, name: NamedNode | None = None) -> None:
        self.database, self.name = database, name or DefaultGraph()

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        if isinstance(subject, Literal | Triple):
            return iter(())
        return (quad.triple for quad in self.database.quads_for_pattern(subject, predicate, value, self.name))

    def __contains__(self, triple: Triple) -> bool:
        return Quad(triple.subject, triple.predicate, triple.object, self.name) in self.database

    def select(self, query: str, **graphs: str) -> QuerySolutions:
        """Run a packaged query on this graph. Each keyword binds a prefix, and so a graph's IRI."""
        solutions = self.database.query(packaged_query(query), default_graph=self.name, prefixes=graphs)
        assert isinstance(solutions, QuerySolutions)
        return solutions

    def columns(self, query: str, **graphs: str) -> list[list[str]]:
        """The same by variable, each term spelt as in Turtle. Other threads run while Oxigraph answers."""
        table = self.select(query, **graphs).serialize(format=QueryResultsFormat.TSV) or b""
        head, _, body = table.decode().partition("\n")
        width, cells = head.count("\t") + 1, body.replace("\n", "\t").split("\t")[:-1]
        return [cells[column::width] for column in range(width)]


def subject_of(triple: Triple) -> Node:
    """pyoxigraph's type also allows a triple there, which RDF does not."""
    return cast(Node, triple.subject)


def text_of(term: Term) -> str:
    """An IRI or a literal's text, without brackets or quotes."""
    return str(term) if isinstance(term, Triple) else term.value


def in_memory(triples: Iterable[Triple] | Iterable[bytes]) -> Graph:
    """A second thread indexes each chunk while the next is being read."""
    database = Store()

    def index(chunk: bytes) -> None:
        blank, named = _by_blank_nodes(chunk)
        database.extend(parse(blank, RdfFormat.N_TRIPLES, lenient=True))
        # This loader lets other threads run, but would rename blank nodes.
        database.load(named, RdfFormat.N_TRIPLES, lenient=True)

    with ThreadPoolExecutor(1) as loader:
        for loaded in in_order(lambda chunk: loader.submit(index, chunk), chunks_of(triples), lambda: 4):
            loaded.result()
    return Graph(database)


def _by_blank_nodes(chunk: bytes) -> tuple[bytes, bytes]:
    """The lines that may hold a blank node, and the others."""
    if b"_" not in chunk:  # One byte is found far more quickly than two.
        return b"", chunk
    blank, named, done = [], [], 0
    while (found := chunk.find(b"_:", done)) >= 0:
        start, end = chunk.rfind(b"\n", 0, found) + 1, chunk.index(b"\n", found) + 1
        named.append(chunk[done:start])
        blank.append(chunk[start:end])
        done = end
    return b"".join(blank), b"".join([*named, chunk[done:]])


def is_typed(term: Term) -> bool:
    """Whether it is a literal that Oxigraph may respell."""
    return type(term) is Literal and not term.language and term.datatype != XSD.string


def as_stored(triple: Triple) -> Triple:
    """With its literal as Oxigraph spells it."""
    if not is_typed(triple.object):
        return triple
    scratch = Store()
    scratch.extend(quads([triple]))
    return next(Graph(scratch).match())


def quads(triples: Iterable[Triple], graph: NamedNode | None = None) -> Iterator[Quad]:
    return (Quad(triple.subject, triple.predicate, triple.object, graph) for triple in triples)


def apart(triples: Iterable[Triple], prefix: str) -> Iterator[Triple]:
    """The triples with their blank nodes renamed, so that they meet no other graph's."""

    for triple in triples:
        subject, value = triple.subject, triple.object
        if type(subject) is BlankNode:
            triple = Triple(BlankNode(prefix + subject.value), triple.predicate, value)
        if type(value) is BlankNode:
            triple = Triple(triple.subject, triple.predicate, BlankNode(prefix + value.value))
        yield triple


def plain_value(term: Term | None) -> str | int | float | None:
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
