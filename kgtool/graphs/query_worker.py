"""The process that answers one query: a JSON request on stdin, results in a file, the outcome on stdout."""

import json
import os
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, QueryResultsFormat, QueryTriples, RdfFormat, Store

from kgtool.errors import KgtoolError
from kgtool.graphs.opening import OpenGraph, open_graph
from kgtool.namespaces import PREFIXES
from kgtool.store.catalogue import GRAPHS, graph_node, name_from
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import apart, quads

INFERRED = NamedNode("urn:kgtool:inferred")


def answer_query(text: str, graphs: list[str], curated: bool, infer: bool, store: str, answer: str) -> str:
    with ExitStack() as stack:
        opened = [stack.enter_context(open_graph(graph, store=store)) for graph in dict.fromkeys(graphs)]
        default: NamedNode | None = None
        named: list[NamedNode | BlankNode] | None = None
        if not opened:
            database = stack.enter_context(StoreFolder(store).read()).database
        elif len(opened) == 1 and opened[0].entry and not (curated or infer):
            database, default = opened[0].source.database, opened[0].entry.graph
            named = [default]
        else:
            database = _merged(opened, curated, infer)
        prefixes = PREFIXES | {"graph": GRAPHS}
        results = database.query(text, prefixes=prefixes, default_graph=default, named_graphs=named)
        with Path(answer).open("wb") as file:
            if isinstance(results, QueryTriples):
                results.serialize(file, RdfFormat.N_TRIPLES)
                return "triples"
            results.serialize(file, QueryResultsFormat.JSON)
            return "table"


def _merged(graphs: list[OpenGraph], curated: bool, infer: bool) -> Store:
    """Each graph under its name, and all of them in the default graph, where no triple counts twice."""
    database = Store()
    for number, graph in enumerate(graphs):
        name = graph.entry.graph if graph.entry else graph_node(name_from(Path(graph.name).stem))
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


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    # Ctrl-C reaches the parent too, which kills this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    request = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        outcome = {"kind": answer_query(**request)}
    except SyntaxError as error:
        outcome = {"error": f"Not a valid SELECT, ASK, CONSTRUCT or DESCRIBE query: {str(error)[:300]}"}
    except (KgtoolError, OSError, RuntimeError) as error:
        outcome = {"error": str(error)[:2000]}
    print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
