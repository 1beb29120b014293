"""Answering one query, in the process that is made for it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, QueryResultsFormat, QueryTriples, RdfFormat, Store

from kgtool.errors import KgtoolError
from kgtool.graphs.open_graph import OpenGraph, open_graph
from kgtool.namespaces import PREFIXES
from kgtool.store.catalogue import DECISIONS, GRAPHS, graph_node, name_from
from kgtool.store.decisions import DecisionLog, describe_decision
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import apart, quads
from kgtool.store.query_index import reading_indexed
from kgtool.store.scratch import writing_temporary_files

QUERY_PREFIXES = PREFIXES | {"graph": GRAPHS}
INFERRED = NamedNode("urn:kgtool:inferred")


def answer_query(
    text: str, graphs: list[str], curated: bool, infer: bool, store: str, logged: int, answer: Path
) -> bool:
    """Write the results to a file. True if they are triples."""
    with (
        opened_dataset(text, graphs, curated, infer, store, logged) as (database, dataset),
        explaining_failures(),
        writing_temporary_files(),
        answer.open("wb") as file,
    ):
        results = database.query(text, prefixes=QUERY_PREFIXES, **dataset)
        if isinstance(results, QueryTriples):
            results.serialize(file, RdfFormat.N_TRIPLES)
            return True
        results.serialize(file, QueryResultsFormat.JSON)
        return False


@contextmanager
def opened_dataset(
    text: str, graphs: list[str], curated: bool, infer: bool, store: str, logged: int
) -> Iterator[tuple[Store, dict[str, Any]]]:
    """The database for a query, and the keywords that choose its graphs."""
    with ExitStack() as stack:
        opened = [stack.enter_context(open_graph(graph, store=store)) for graph in dict.fromkeys(graphs)]
        default: NamedNode | None = None
        named: list[NamedNode | BlankNode] | None = None
        # Beside named graphs, the decisions are there only for a query that asks for them by name.
        decided = logged > 0 and DECISIONS.value in text
        if not opened:
            database = stack.enter_context(reading_indexed(store, None, logged)).database
        elif len(opened) == 1 and opened[0].entry and not (curated or infer):
            database = stack.enter_context(
                reading_indexed(store, [opened[0].name], logged * decided)
            ).database
            default = opened[0].entry.graph
            named = [default, *[DECISIONS] * decided]
        else:
            database = _merged(opened, curated, infer)
            if decided:
                with StoreFolder(store).read() as snapshot:
                    for decision in DecisionLog.of(snapshot).entries:
                        database.extend(quads(describe_decision(decision), DECISIONS))
        yield database, {"default_graph": default, "named_graphs": named}


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise KgtoolError(
            f"Not a valid SELECT, ASK, CONSTRUCT or DESCRIBE query: {syntax_fault(error)}"
        ) from None
    except (RuntimeError, ValueError) as error:
        raise KgtoolError(str(error)) from None


def syntax_fault(error: SyntaxError) -> str:
    """Without the parser's list of every character that it would have taken."""
    placed = re.sub(r"^error at (\d+):(\d+)", r"line \1, column \2", str(error))
    return re.sub(r"(?s),? \[['^].*", " …", placed)[:300]


def _merged(graphs: list[OpenGraph], curated: bool, infer: bool) -> Store:
    """Each graph under its name, and all of them in the default graph, where no triple counts twice."""
    database = Store()
    for number, graph in enumerate(graphs):
        name = graph.entry.graph if graph.entry else graph_node(name_from(graph.name))
        triples = graph.curated_as_written() if curated else graph.written()
        database.bulk_extend(quads(apart(triples, f"g{number}"), name))
        database.bulk_extend(
            quads(quad.triple for quad in database.quads_for_pattern(None, None, None, name))
        )
    if infer:
        from kgtool.checks.reasoner import infer as entail

        entail(database, DefaultGraph(), INFERRED)
        database.extend(quads(quad.triple for quad in database.quads_for_pattern(None, None, None, INFERRED)))
    return database
