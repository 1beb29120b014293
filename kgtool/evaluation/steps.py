"""Chaining evaluation queries, so that a join which several figures rest on is written and run once."""

from collections.abc import Iterable
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad, Store, Triple

from kgtool.evaluation.spellings import with_straight_terms
from kgtool.namespaces import RDF, Namespace
from kgtool.store.graph import Graph, plain_value, quads

GOLD = NamedNode("urn:kgtool:evaluation:gold")
RUN = NamedNode("urn:kgtool:evaluation:run")
STEP = Namespace("urn:kgtool:evaluation:step:")


def fill(database: Store, graph: NamedNode, triples: Iterable[Triple]) -> None:
    """Make these the triples of `GOLD` or `RUN`, with their terms spelt so that they join."""
    database.clear_graph(graph)
    database.bulk_extend(quads(with_straight_terms(triples), graph))


class Steps:
    """Runs queries over the graphs `gold:` and `run:`.

    Each row of a query named `q` stays in the default graph as `[] a step:q ; step:column value`, for the
    queries after it.
    """

    def __init__(self, database: Store) -> None:
        self._database = database
        database.update("CLEAR DEFAULT")

    def run(self, name: str) -> list[dict[str, Any]]:
        solutions = Graph(self._database).select(f"evaluation/{name}", gold=GOLD.value, run=RUN.value)
        columns = [variable.value for variable in solutions.variables]
        rows = [{key: term for key, term in zip(columns, row, strict=True) if term} for row in solutions]
        for row in rows:
            node = BlankNode()
            self._database.add(Quad(node, RDF.type, STEP[name]))
            self._database.extend(Quad(node, STEP[column], term) for column, term in row.items())
        return [{column: plain_value(term) for column, term in row.items()} for row in rows]
