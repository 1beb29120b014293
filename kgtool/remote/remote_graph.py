"""A remote graph as a source, and users' queries of an endpoint."""

import re
from collections.abc import Iterator, Sequence

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kgtool.errors import EndpointError, KgtoolError
from kgtool.formats.blank_nodes import renamed, stable_names
from kgtool.formats.contents import recognised
from kgtool.formats.parsed_source import Reading
from kgtool.namespaces import PREFIXES, XSD
from kgtool.packaged import packaged_query
from kgtool.remote import answers
from kgtool.remote.endpoint import GRAPH_FORMS, Endpoint
from kgtool.remote.pagination import all_rows, may_be_cut
from kgtool.store.graph import Term

_DECLARATION = r"""\s | \#[^\n\r]* | BASE\s*<[^>]*> | PREFIX\s[^<]*<[^>]*> | DEFINE\s+\S+\s+(?:"[^"]*"|\S+)"""
_DECLARATIONS = re.compile(_DECLARATION, re.IGNORECASE | re.VERBOSE)
_QUERY = re.compile(
    rf"(?P<prologue>(?:{_DECLARATION})*+) (?P<body>(?P<form>SELECT|ASK|CONSTRUCT|DESCRIBE)\b.*)",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)

Table = tuple[tuple[str, ...], list[tuple[Term | None, ...]]]


def graph_iri(text: str) -> NamedNode:
    try:
        return NamedNode(text)
    except ValueError:
        raise KgtoolError(f"A remote graph is named by an absolute IRI, which {text!r} is not.") from None


def open_endpoint(address: str, graphs: Sequence[str], timeout: float | None = None) -> Endpoint:
    return Endpoint(address, [graph_iri(graph).value for graph in graphs], timeout)


def read_graph(endpoint: Endpoint) -> Reading:
    """The endpoint's default graph."""
    reading = Reading("graph", f"the SPARQL endpoint {endpoint.name}", ())
    reading.triples = _all_triples(endpoint, reading)
    return recognised(reading)


def _all_triples(endpoint: Endpoint, reading: Reading) -> Iterator[Triple]:
    total = answers.count(endpoint, "?s ?p ?o")
    if not total:
        raise EndpointError(f"{endpoint.name} has no triples there. Name one of its graphs with --graph.")
    with_blank: dict[Triple, None] = {}
    for row in all_rows(endpoint, packaged_query("remote/triples"), columns=[], total=total):
        subject, predicate, value = row["s"], row["p"], _with_digits(row["o"], row.get("digits"))
        if isinstance(subject, Literal) or not isinstance(predicate, NamedNode):
            raise EndpointError(f"{endpoint.name} holds what is not RDF: {subject} {predicate} {value}")
        triple = Triple(subject, predicate, value)
        if BlankNode in (type(triple.subject), type(value)):
            with_blank[triple] = None
        else:
            yield triple
    reading.repairs += endpoint.repairs.sentences()
    names = stable_names(with_blank)
    yield from (renamed(triple, names) for triple in with_blank)


def ask(endpoint: Endpoint, text: str) -> bool | list[Triple] | Table:
    """The whole answer to a query, in which kgtool's usual prefixes need no declaration."""
    parts = _QUERY.match(text)
    if not parts:
        # Virtuoso would carry out an update that came as a query.
        raise KgtoolError("Not a SELECT, ASK, CONSTRUCT or DESCRIBE query.")
    prologue, body, form = parts["prologue"], parts["body"], parts["form"].upper()
    declared = [
        each.split()[1] for each in _DECLARATIONS.findall(prologue) if each.upper().startswith("PREFIX")
    ]
    for prefix, iri in PREFIXES.items():
        if f"{prefix}:" in body and not any(each.startswith(f"{prefix}:") for each in declared):
            prologue += f"PREFIX {prefix}: <{iri}>\n"
    if form == "ASK":
        return answers.truth(endpoint, prologue + body)
    if form in GRAPH_FORMS:
        triples = answers.triples(endpoint, prologue + body, form)
        if triples and may_be_cut(endpoint, len(triples)):
            raise EndpointError(
                f"{endpoint.name} gives no more than these {len(triples):,} triples at a time, so some may "
                "be missing. Ask with SELECT, which is paged, or `kgtool load` the graph."
            )
        return triples
    columns: list[str] = []
    rows = list(all_rows(endpoint, body, prologue, columns=columns))
    inexact = [name for name in columns if any(_is_floating(row.get(name)) for row in rows)]
    if inexact and _rounds_numbers(endpoint):
        asked = [f"?{name}" for name in columns]
        asked += (f'(IF(isNumeric(?{name}), STR(?{name}), "") AS ?kgtool_{name})' for name in inexact)
        rows = list(all_rows(endpoint, f"SELECT {' '.join(asked)} {{ {{ {body}\n}} }}", prologue, columns=[]))
    return tuple(columns), [
        tuple(_with_digits(row[name], row.get(f"kgtool_{name}")) if name in row else None for name in columns)
        for row in rows
    ]


def _is_floating(term: Term | None) -> bool:
    return type(term) is Literal and term.datatype in (XSD.double, XSD.float)


def _rounds_numbers(endpoint: Endpoint) -> bool:
    """Virtuoso sends six digits of a number, but all of its text."""
    rows = list(answers.rows(endpoint, packaged_query("remote/number")))
    return any(len(row["number"].value) < len("0.123456789") for row in rows)


def _with_digits(value: Term, digits: Term | None) -> Term:
    if isinstance(value, Literal) and isinstance(digits, Literal) and digits.value:
        return Literal(digits.value, datatype=value.datatype)
    return value
