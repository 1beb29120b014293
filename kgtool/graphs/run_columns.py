"""A whole run as arrays, which is all that sorting, filtering and counting its proposals need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyoxigraph import NamedNode

from kgtool.errors import StoreError
from kgtool.graphs.child_process import in_child_process
from kgtool.graphs.run_reader import read_column
from kgtool.namespaces import KG, RDF
from kgtool.store.catalogue import Entry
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
    start = len(run.graph.value) + 1

    def column(predicate: NamedNode) -> tuple[NDArray[np.int64], list[Term]]:
        """A statement's IRI ends in its number; that of a companion has a dot in it."""
        stated = [(node.value[start:], value) for node, value in read_column(graph, predicate)]
        leads = [pair for pair in stated if pair[0].isdecimal()]
        return np.array([int(number) for number, _ in leads], np.int64), [value for _, value in leads]

    def flags(predicate: NamedNode) -> NDArray[np.bool_]:
        return np.isin(np.arange(run.predictions + 1), column(predicate)[0])

    links = dict(read_column(graph, KG.denotes))
    places: dict[Term, int] = {}
    triples = np.full((run.predictions + 1, 3), -1, np.int32)
    for side, position in enumerate((RDF.subject, RDF.predicate, RDF.object)):
        numbers, values = column(position)
        triples[numbers, side] = [places.setdefault(links.get(value, value), len(places)) for value in values]
    scores = np.full(run.predictions + 1, np.nan)
    numbers, values = column(KG.score)
    scores[numbers] = [float(value.value) for value in values]
    kept = (triples[:, 1] >= 0) & (triples[:, 1] != places.get(KG.unparsed, -1)) & ~flags(KG.droppedBecause)
    return RunColumns(
        np.flatnonzero(kept),
        scores[kept],
        triples[kept],
        flags(KG.removes)[kept],
        flags(KG.alternative)[kept],
        list(places),
        dict(read_column(graph, KG.newLabel)),
    )
