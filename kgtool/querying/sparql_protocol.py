"""Queries from strangers: within limits, in the format that they ask for, and with no way to the network."""

import io
import re
import secrets
import string
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyoxigraph import NamedNode, QueryResultsFormat, QuerySolutions, QueryTriples, RdfFormat, Store

from kgtool.child_process import LimitError, Limits, in_child_process
from kgtool.errors import KgtoolError
from kgtool.formats.table_writer import write_delimited
from kgtool.querying.query_worker import QUERY_PREFIXES, explaining_failures, opened_dataset, syntax_fault
from kgtool.store.decisions import logged_bytes
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import plain_value
from kgtool.store.query_index import is_behind, update_index

#: By media type. The first of each is the default.
TABLE_FORMATS = {
    "application/sparql-results+json": QueryResultsFormat.JSON,
    "application/sparql-results+xml": QueryResultsFormat.XML,
    "text/csv": QueryResultsFormat.CSV,
    "text/tab-separated-values": QueryResultsFormat.TSV,
    "application/json": QueryResultsFormat.JSON,
    "application/xml": QueryResultsFormat.XML,
}
GRAPH_FORMATS = {
    "text/turtle": RdfFormat.TURTLE,
    "application/n-triples": RdfFormat.N_TRIPLES,
    "application/rdf+xml": RdfFormat.RDF_XML,
    "application/ld+json": RdfFormat.JSON_LD,
}


def _any_spelling(letter: str) -> str:
    escapes = "|".join(f"{ord(each):02x}" for each in (letter, letter.upper()))
    return rf"({letter}|\\u00(?:{escapes})|\\U000000(?:{escapes}))"


_SERVICE = re.compile("".join(map(_any_spelling, "service")), re.IGNORECASE | re.ASCII)
_INDEXING = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str
    #: IRIs. If either is given, they are the whole dataset.
    default_graphs: Sequence[str] = ()
    named_graphs: Sequence[str] = ()
    #: In their place, a stored source or run as the `query` command sees it.
    stored: str = ""
    curated: bool = False
    #: Whether a table comes as that command writes CSV, in which no text can pass for a formula.
    for_spreadsheet: bool = False
    #: The media types for a table or a truth value, and for a graph.
    table_type: str = next(iter(TABLE_FORMATS))
    graph_type: str = next(iter(GRAPH_FORMATS))


def answer(question: Question, folder: StoreFolder, limits: Limits, most_bytes: int) -> tuple[str, bytes]:
    """The media type and the whole result. Past a limit it raises `LimitError`: nothing is cut short."""
    logged = logged_bytes(folder)
    needed = [question.stored] if question.stored else None, logged
    if is_behind(folder.catalogue(), *needed):
        # Queries that wait together share one commit.
        with _INDEXING:
            if is_behind(folder.catalogue(), *needed):
                in_child_process(update_index, str(folder.path), *needed)
    return in_child_process(
        _answer, question, str(folder.path), logged, most_bytes, limits=limits, job="The query"
    )


def refuse_service(text: str) -> None:
    """Oxigraph cannot switch SERVICE off, nor show what it parsed. So its own parser is asked another way.

    Wherever the letters of that word occur, they are replaced by others that the sender cannot know. In a
    string, comment, IRI or name, the query then parses as before. As the keyword, it cannot.
    """
    if not _SERVICE.search(text):
        return None
    letters = [secrets.choice(string.ascii_lowercase) for _ in "service"]

    def renamed(word: re.Match[str]) -> str:
        found = (chr(int(each[2:], 16)) if len(each) > 1 else each for each in word.groups())
        return "".join(new.upper() if old.isupper() else new for old, new in zip(found, letters, strict=True))

    disarmed = _SERVICE.sub(renamed, text)
    if _SERVICE.search(disarmed):
        return refuse_service(text)
    try:
        Store().query(disarmed, prefixes=QUERY_PREFIXES)
    except SyntaxError as error:
        raise KgtoolError(
            f"The query uses SERVICE, which is not allowed here, or is not valid: {syntax_fault(error)}"
        ) from None


class _Bounded(io.BytesIO):
    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._most_bytes:
            raise LimitError(
                f"The result is over {self._most_bytes / 2**20:g} MiB. Ask for less, with LIMIT."
            )
        return super().write(data)


def _answer(question: Question, store: str, logged: int, most_bytes: int) -> tuple[str, bytes]:
    graphs = [question.stored] if question.stored else []
    opening = opened_dataset(question.text, graphs, question.curated, False, store, logged)
    with explaining_failures(), opening as (database, dataset):
        refuse_service(question.text)
        if question.default_graphs or question.named_graphs:
            dataset["default_graph"] = [NamedNode(iri) for iri in dict.fromkeys(question.default_graphs)]
            dataset["named_graphs"] = [NamedNode(iri) for iri in dict.fromkeys(question.named_graphs)]
        results = database.query(question.text, prefixes=QUERY_PREFIXES, **dataset)
        output = _Bounded(most_bytes)
        if isinstance(results, QueryTriples):
            results.serialize(output, GRAPH_FORMATS[question.graph_type])
            return question.graph_type, output.getvalue()
        if question.for_spreadsheet and isinstance(results, QuerySolutions):
            text = io.TextIOWrapper(output, encoding="utf-8", newline="", write_through=True)
            rows = (list(map(plain_value, row)) for row in results)
            write_delimited(text, [each.value for each in results.variables], rows)
            return "text/csv", output.getvalue()
        results.serialize(output, TABLE_FORMATS[question.table_type])
        return question.table_type, output.getvalue()
