"""What only SPARQL reads is written when a query first needs it: predictions, decisions, the default graph.

The default graph is the merge of the named ones. It is stored, and not left to the query engine, because
Oxigraph's union repeats a triple for each graph that holds it.
"""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

from pyoxigraph import DefaultGraph

from kgtool.errors import StoreError
from kgtool.store.catalogue import Catalogue, Entry
from kgtool.store.decisions import mirror_into
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph
from kgtool.store.scratch import scratch_folder
from kgtool.store.snapshots import Draft, Snapshot

#: The graphs that a query reads. None is the whole store.
Names = Collection[str] | None

_SILENT_TRIPLES = 200_000

log = logging.getLogger(__name__)


def is_behind(catalogue: Catalogue, names: Names, logged: int) -> bool:
    """`logged` is how many bytes of the journal the query must see."""
    return catalogue.mirrored < logged or bool(_lacking(catalogue, names))


def update_index(store: StorePath, names: Names, logged: int) -> None:
    """Commit what a query needs, unless somebody is writing."""
    folder = StoreFolder(store)
    if is_behind(folder.catalogue(), names, logged):
        with suppress(StoreError), folder.write(wait=False) as draft:
            _catch_up(draft, names)


@contextmanager
def reading_indexed(store: StorePath, names: Names, logged: int) -> Iterator[Snapshot]:
    """The current version or, if that could not be updated, a copy that has the rest."""
    with StoreFolder(store).read() as snapshot:
        if not is_behind(snapshot.catalogue, names, logged):
            yield snapshot
            return
        # Inside the version, the copy is made of hard links.
        with (
            scratch_folder(snapshot.folder if os.access(snapshot.folder, os.W_OK) else None) as scratch,
            closing(Draft(scratch / "copy", snapshot)) as draft,
        ):
            _catch_up(draft, names)
            yield draft


def _lacking(catalogue: Catalogue, names: Names) -> list[Entry]:
    deferred = ((catalogue.entries[name], indexed) for name, indexed in catalogue.deferred.items())
    return [
        entry
        for entry, indexed in deferred
        if (entry.triples if names is None else entry.name in names and indexed < entry.predictions)
    ]


def _catch_up(draft: Draft, names: Names) -> None:
    for entry in _lacking(draft.catalogue, names):
        if entry.triples > _SILENT_TRIPLES:
            log.info("Indexing the %s triples of %s for SPARQL, once.", f"{entry.triples:,}", entry.name)
        if entry.kind == "source":
            draft.add(draft.written_text(entry.name), DefaultGraph())
        else:
            draft.add(Graph(draft.database, entry.graph).match(), DefaultGraph())
            draft.add(draft.prediction_files(entry).unindexed(), entry.graph, DefaultGraph())
        del draft.catalogue.deferred[entry.name]
    mirror_into(draft)
