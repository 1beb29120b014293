"""A whole run as arrays, which is all that sorting, filtering and counting its proposals need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kgtool.child_process import in_child_process
from kgtool.errors import StoreError
from kgtool.graphs.run_reader import read_column
from kgtool.namespaces import KG, RDF
from kgtool.store.catalogue import Entry
from kgtool.store.columns import statement_columns
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph, Term

#: A larger run is read by another process, so that this one's threads are not slowed meanwhile.
_READ_HERE = 20_000


@dataclass(frozen=True)
class RunColumns:
    """A row for each proposal, in the order of their numbers."""

    numbers: NDArray[np.int64]
    #: NaN where there is none.
    scores: NDArray[np.float64]
    #: Subject, predicate and object, as places in `nodes`. Terms have given way to what they denote.
    triples: NDArray[np.int32]
    removes: NDArray[np.bool_]
    alternative: NDArray[np.bool_]
    nodes: list[Term]
    #: The label of each concept that the target did not have.
    new_labels: dict[Term, Term]


def read_columns(run: Entry, graph: Graph, folder: StoreFolder) -> RunColumns:
    if run.predictions <= _READ_HERE:
        return _read(run, graph)
    return in_child_process(_open_and_read, run, str(folder.path))


def _open_and_read(run: Entry, store: str) -> RunColumns:
    with StoreFolder(store).read() as snapshot:
        if snapshot.catalogue.whole_run(run.name) != run:
            raise StoreError(f"Another command has replaced the run {run.name!r}.")
        return _read(run, snapshot.graph(run))


def _read(run: Entry, graph: Graph) -> RunColumns:
    *ends, stated_scores, removes, alternative, dropped = statement_columns(
        graph, RDF.subject, RDF.predicate, RDF.object, KG.score, KG.removes, KG.alternative, KG.droppedBecause
    )

    def flags(column: dict[int, Term]) -> NDArray[np.bool_]:
        return np.isin(np.arange(run.predictions + 1), list(column))

    links = dict(read_column(graph, KG.denotes))
    places: dict[Term, int] = {}
    triples = np.full((run.predictions + 1, 3), -1, np.int32)
    for side, column in enumerate(ends):
        triples[list(column), side] = [
            places.setdefault(links.get(value, value), len(places)) for value in column.values()
        ]
    scores = np.full(run.predictions + 1, np.nan)
    scores[list(stated_scores)] = [float(value.value) for value in stated_scores.values()]
    kept = (triples[:, 1] >= 0) & (triples[:, 1] != places.get(KG.unparsed, -1)) & ~flags(dropped)
    return RunColumns(
        np.flatnonzero(kept),
        scores[kept],
        triples[kept],
        flags(removes)[kept],
        flags(alternative)[kept],
        list(places),
        dict(read_column(graph, KG.newLabel)),
    )
