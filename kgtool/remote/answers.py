"""An endpoint's answers as terms, read as they arrive."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ijson
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse

from kgtool.errors import EndpointError
from kgtool.formats.iris import mended_iri
from kgtool.remote.endpoint import Endpoint
from kgtool.store.graph import Node

#: The bound variables of one solution.
Row = dict[str, Node | Literal]


def rows(endpoint: Endpoint, text: str, columns: list[str] | None = None) -> Iterator[Row]:
    """What one request gives for a SELECT, which may not be all. Its variables are added to `columns`."""
    # Oxigraph's reader of this format refuses Virtuoso's blank nodes.
    with endpoint.query(text) as response, _understood(endpoint):
        found, named = ijson.sendable_list(), ijson.sendable_list()
        readers = [
            ijson.items_coro(found, "results.bindings.item", use_float=True),
            ijson.items_coro(named, "head.vars", use_float=True),
        ]
        while chunk := response.read(1 << 16):
            for reader in readers[: 1 if named else 2]:
                reader.send(chunk)
            yield from ({name: _term(term, endpoint) for name, term in row.items()} for row in found)
            found.clear()
        readers[0].close()
        if not named:
            raise ValueError("it names no variables")
        if columns is not None:
            columns += named[0]


def count(endpoint: Endpoint, pattern: str, prologue: str = "") -> int:
    with _understood(endpoint):
        [row] = rows(endpoint, f"{prologue}SELECT (COUNT(*) AS ?kgtool_count) WHERE {{ {pattern}\n}}")
        return int(row["kgtool_count"].value)


def truth(endpoint: Endpoint, text: str) -> bool:
    with endpoint.query(text, "ASK") as response, _understood(endpoint):
        answer = next(ijson.items(response, "", use_float=True))
        response.read()
        # Some versions of Virtuoso answer with one row for true, and none for false.
        return bool(answer["boolean"] if "boolean" in answer else answer["results"]["bindings"])


def triples(endpoint: Endpoint, text: str, form: str) -> list[Triple]:
    with endpoint.query(text, form) as response, _understood(endpoint):
        return list(dict.fromkeys(quad.triple for quad in parse(response.read(), RdfFormat.TURTLE)))


def _term(term: dict[str, Any], endpoint: Endpoint) -> Node | Literal:
    value = term["value"]
    if term["type"] == "uri":
        try:
            node = mended_iri(value)
        except ValueError as error:
            raise ValueError(f"{value[:200]!r} is not an absolute IRI ({error})") from None
        if node.value != value:
            endpoint.repairs.note("Invalid IRIs trimmed or percent-encoded", value)
        return node
    if term["type"] == "bnode":
        return BlankNode("b" + hashlib.sha256(value.encode()).hexdigest()[:24])
    if language := term.get("xml:lang"):
        return Literal(value, language=language)
    return Literal(value, datatype=NamedNode(term["datatype"]) if "datatype" in term else None)


@contextmanager
def _understood(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except (ijson.JSONError, SyntaxError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise EndpointError(f"The answer of {endpoint.name} is not a whole SPARQL result: {cause}") from None
