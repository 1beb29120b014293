"""Users' SPARQL queries. Oxigraph cannot cancel one, so each runs in a process that can be killed."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pyoxigraph import (
    Literal,
    NamedNode,
    QueryBoolean,
    QueryResultsFormat,
    RdfFormat,
    Triple,
    parse,
    parse_query_results,
)

from kgtool.child_process import Limits, in_child_process
from kgtool.errors import KgtoolError
from kgtool.formats.files import read_text
from kgtool.formats.input_file import data_of
from kgtool.graphs.inputs import PathLike, one_or_more, to_rdflib
from kgtool.namespaces import PREFIXES, XSD
from kgtool.packaged import packaged_path
from kgtool.querying.query_worker import answer_query
from kgtool.store.decisions import logged_bytes
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Term, plain_value
from kgtool.store.query_index import update_index
from kgtool.store.scratch import scratch_folder

if TYPE_CHECKING:
    import rdflib

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QueryResult:
    """The answer to a SELECT (`columns`, `rows`), an ASK (`boolean`) or a CONSTRUCT (`triples`).

    A row holds pyoxigraph terms, and None where a variable is unbound. Triples are also given as rows.
    """

    columns: tuple[str, ...] = ()
    rows: Sequence[tuple[Term | None, ...]] = ()
    boolean: bool | None = None
    triples: Sequence[Triple] | None = None

    def values(self) -> list[list[str | int | float | None]]:
        """The rows as plain Python values."""
        return [[plain_value(term) for term in row] for row in self.rows]

    def to_json(self) -> dict[str, object]:
        """The answer in the SPARQL 1.1 Query Results JSON Format."""
        if self.boolean is not None:
            return {"head": {}, "boolean": self.boolean}
        bindings = [
            {column: _binding(term) for column, term in zip(self.columns, row, strict=True) if term}
            for row in self.rows
        ]
        return {"head": {"vars": self.columns}, "results": {"bindings": bindings}}

    def to_rdflib(self) -> "rdflib.Graph":
        if self.triples is None:
            raise KgtoolError("Only a CONSTRUCT or DESCRIBE query gives a graph.")
        return to_rdflib(self.triples, PREFIXES)


def packaged_queries() -> dict[str, Path]:
    return {path.stem: path for path in sorted(packaged_path("sparql/examples").glob("*.rq"))}


def query(
    query: PathLike,
    *,
    graphs: PathLike | Sequence[PathLike] = (),
    curated: bool = False,
    infer: bool = False,
    timeout: float | None = None,
    endpoint: str | None = None,
    store: StorePath = None,
) -> QueryResult:
    """Answer a query given as text, a file, or the name of a packaged one. It cannot change the store.

    `graphs` are the stored names or files to query, by default everything in the store. `curated` applies
    review decisions to them first, and `infer` adds what SKOS entails. `timeout` is in seconds.
    `endpoint` asks a SPARQL endpoint in place of the store; `graphs` are then IRIs there.
    """
    given = one_or_more(graphs)
    names = [os.fspath(each) for each in given]
    if endpoint:
        if curated or infer:
            raise KgtoolError("An endpoint's graphs cannot be curated or reasoned over. Load them first.")
        return _ask_endpoint(endpoint, _query_text(query), names, timeout)
    if (curated or infer) and not names:
        raise KgtoolError("Name the vocabulary to curate or reason over, with --graph.")
    for entry in () if names else StoreFolder(store).catalogue().entries.values():
        if entry.state == "unfinished":
            log.warning("The run %s is unfinished: the query sees its predictions so far.", entry.name)
    with scratch_folder() as scratch:
        answer = Path(scratch, "answer")
        folder = StoreFolder(store)
        logged = logged_bytes(folder)
        if len(names) < 2 and not (curated or infer):
            update_index(store, names or None, 0 if names else logged)
        if logged and not curated:
            _note_unapplied(names, folder)
        for at, each in enumerate(given):
            if (data := data_of(each)) is not None:  # A data frame, which the child process cannot see.
                Path(scratch, names[at]).write_bytes(data)
                names[at] = str(Path(scratch, names[at]))
        asked = _query_text(query), names, curated, infer
        is_graph = in_child_process(
            answer_query, *asked, str(folder.path), logged, answer, limits=Limits(timeout), job="The query"
        )
        with answer.open("rb") as file:
            if is_graph:
                return _graph_result([quad.triple for quad in parse(file, RdfFormat.N_TRIPLES)])
            results = parse_query_results(file, QueryResultsFormat.JSON)
            if isinstance(results, QueryBoolean):
                return QueryResult(boolean=bool(results))
            return QueryResult(
                tuple(each.value for each in results.variables), [tuple(row) for row in results]
            )


def _note_unapplied(names: list[str], folder: StoreFolder) -> None:
    entries = folder.catalogue().entries
    targets = {each.target for each in entries.values() if each.kind == "run"}
    if reviewed := [name for name in names if name in targets]:
        log.info("This is %s as it was loaded. --curated applies your decisions.", " and ".join(reviewed))


def _ask_endpoint(endpoint: str, text: str, graphs: list[str], timeout: float | None) -> QueryResult:
    from kgtool.remote.remote_graph import ask, open_endpoint

    answer = ask(open_endpoint(endpoint, graphs, timeout), text)
    if isinstance(answer, bool):
        return QueryResult(boolean=answer)
    return _graph_result(answer) if isinstance(answer, list) else QueryResult(tuple(answer[0]), answer[1])


def _graph_result(triples: list[Triple]) -> QueryResult:
    return QueryResult(("subject", "predicate", "object"), list(map(tuple, triples)), None, triples)


def _binding(term: Term) -> dict[str, str]:
    if not isinstance(term, Literal):
        return {
            "type": "uri" if isinstance(term, NamedNode) else "bnode",
            "value": getattr(term, "value", str(term)),
        }
    if term.language:
        return {"type": "literal", "value": term.value, "xml:lang": term.language}
    typed = {} if term.datatype == XSD.string else {"datatype": term.datatype.value}
    return {"type": "literal", "value": term.value, **typed}


def _query_text(query: PathLike) -> str:
    text = os.fspath(query)
    # os.path, because Path.is_file raises on text that is too long to be a path.
    path = Path(text) if os.path.isfile(text) else packaged_queries().get(text)  # noqa: PTH113
    if path:
        return read_text(path)
    if "{" not in text and "describe" not in text.lower():
        raise KgtoolError(
            f"{text!r} is not a query, a file, or one of these: {', '.join(packaged_queries())}."
        )
    return text
