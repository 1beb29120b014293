"""Scoring runs against gold graphs, with the queries in `sparql/evaluation/`."""

from collections.abc import Sequence

from pyoxigraph import Store

from kgtool.errors import KgtoolError
from kgtool.evaluation.pairs import PairEvaluation, evaluate_pairs
from kgtool.evaluation.steps import GOLD, RUN, Steps
from kgtool.graphs.inputs import GraphInput
from kgtool.graphs.opening import open_graph
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import quads


def evaluate(runs: str | Sequence[str], *, gold: GraphInput, store: StorePath = None) -> list[PairEvaluation]:
    """Score each finished run against a stored source or a file. A missing prediction counts as wrong."""
    database = Store()
    evaluations = []
    with StoreFolder(store).read() as snapshot:
        entries = [snapshot.catalogue.whole_run(run) for run in ([runs] if isinstance(runs, str) else runs)]
        with open_graph(gold, store=store) as opened:
            database.bulk_extend(quads(opened.written(), GOLD))
        for entry in entries:
            if entry.content != "relations":
                raise KgtoolError(f"The run {entry.name!r} holds {entry.content}, which cannot be evaluated.")
            database.clear_graph(RUN)
            database.bulk_extend(quads(snapshot.graph(entry).match(), RUN))
            evaluations.append(evaluate_pairs(entry.name, Steps(database)))
    return evaluations
