"""One version of the store: to read, or as a writer's private draft of the next."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from copy import copy
from functools import cached_property
from pathlib import Path

from pyoxigraph import DefaultGraph, NamedNode, Quad, Store, Triple

from kgtool.store.catalogue import DECISIONS, Catalogue, Entry, new_journal_name
from kgtool.store.damage import checksum, damaged, explaining_corruption, unpacking
from kgtool.store.graph import Graph
from kgtool.store.journal import Journal
from kgtool.store.locks import patiently
from kgtool.store.ntriples import chunks_in, chunks_of, in_loads, load, triples_of
from kgtool.store.prediction_files import PredictionFiles, RunGraph

_LOADERS = 2
# Removing a triple costs about as much as bulk-loading this many. Neither way will do alone: of 660,000
# triples, copying takes 140 times as long to drop six, and removing 16 times as long to drop nine tenths.
_REMOVAL_COST = 4


class Snapshot:
    """A committed version, which no writer will touch.

    Its database may lack what only SPARQL reads: see `query_index`.
    """

    def __init__(self, store: Path, folder: Path, catalogue: Catalogue) -> None:
        self.store, self.folder, self.catalogue = store, folder, catalogue
        #: Decisions that are logged later lie beyond this offset, and are not part of the snapshot.
        self.journal_size = self.journal.size()

    @property
    def journal(self) -> Journal:
        return Journal(self.store / self.catalogue.journal)

    def logged(self) -> bytes:
        """The journal's lines."""
        self.journal.require(self.catalogue.logged)
        return self.journal.read(0, self.journal_size)

    @cached_property
    def database(self) -> Store:
        if not self.catalogue.version:
            return Store()
        if self.catalogue.manifest_checksum not in ("", _manifest_checksum(self.folder)):
            raise damaged(self.store, "the database's MANIFEST is missing or changed")
        try:
            with explaining_corruption(self.store):
                return Store.read_only(str(self.folder / "graphs"))
        except OSError as error:
            if "No such file" not in str(error):
                raise
            raise damaged(self.store, error) from error

    @property
    def files(self) -> Path:
        """Files that belong to this version. Versions share them by hard links: replace, never edit."""
        return self.folder / "files"

    def graph(self, entry: Entry) -> Graph:
        if entry.kind == "run":
            return RunGraph(self.database, self.prediction_files(entry))
        return Graph(self.database, entry.graph)

    def prediction_files(self, run: Entry) -> PredictionFiles:
        indexed = self.catalogue.deferred.get(run.name, run.predictions)
        return PredictionFiles(run, indexed, self.predictions(run.name), self.store)

    def original(self, name: str) -> Path:
        """A source's triples as they were written, before Oxigraph respelt their literals."""
        return self.files / "originals" / f"{_file_name(name)}.nt.gz"

    def written(self, name: str) -> Iterator[Triple]:
        return triples_of(self.written_text(name))

    def written_text(self, name: str) -> Iterator[bytes]:
        """As chunks of N-Triples. Their checksum stands at the end, and is compared first."""
        with unpacking(self.original(name), self.store) as file:
            while file.read(2**20):
                pass
            file.seek(0)
            yield from chunks_in(file)

    def model(self, name: str) -> Path:
        return self.files / "models" / _file_name(name)

    def predictions(self, name: str) -> Path:
        """The folder in which each commit of a run leaves a file of its predictions."""
        return self.files / "predictions" / _file_name(name)

    def columns(self, name: str) -> Path:
        """The folder in which each commit of a run leaves a file of columns."""
        return self.files / "columns" / _file_name(name)


class Draft(Snapshot):
    """The next version. Nobody sees it before it is committed, and a failure discards it."""

    def __init__(self, folder: Path, current: Snapshot) -> None:
        catalogue = copy(current.catalogue)
        catalogue.version += 1
        catalogue.entries, catalogue.deferred = dict(catalogue.entries), dict(catalogue.deferred)
        super().__init__(current.store, folder, catalogue)
        self._databases = 0
        #: Locks that last until the draft is committed or discarded.
        self.held = ExitStack()
        folder.mkdir(parents=True)
        if current.catalogue.version:
            current.database.backup(str(folder / "graphs"))
            shutil.copytree(current.files, self.files, copy_function=_link_or_copy)
        else:
            self.files.mkdir()
        self.database = Store(str(folder / "graphs"))

    def add(self, triples: Iterable[Triple] | Iterable[bytes], *graphs: NamedNode | DefaultGraph) -> None:
        """Add triples, or chunks of N-Triples, to each of the graphs."""
        # The bulk loader keeps one core busy, and lets other threads run.
        with ThreadPoolExecutor(_LOADERS) as loaders:
            running: list[Future[None]] = []
            for chunk, graph in ((text, each) for text in in_loads(chunks_of(triples)) for each in graphs):
                if len(running) == _LOADERS:
                    running.pop(0).result()
                running.append(loaders.submit(load, self.database, chunk, graph))
            for each in running:
                each.result()

    def remove(self, name: str) -> None:
        entry = self.catalogue.entries.pop(name)
        size, others = self._indexed(entry), sum(map(self._indexed, self.catalogue.entries.values()))
        self.catalogue.deferred.pop(name, None)
        self.original(name).unlink(missing_ok=True)
        for folder in (self.model(name), self.predictions(name), self.columns(name)):
            # Anything that stayed would become part of the next entry of this name.
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
        if size * _REMOVAL_COST > others:
            old = self.database
            self._start_database()
            for other in self.catalogue.entries.values():
                self.add(Graph(old, other.graph).match(), other.graph)
                self.catalogue.deferred.setdefault(other.name, other.predictions)
            self.add(Graph(old, DECISIONS).match(), DECISIONS, DefaultGraph())
            return
        for quad in self.database.quads_for_pattern(None, None, None, entry.graph):
            self.database.remove(quad)
            if (merged := Quad(quad.subject, quad.predicate, quad.object)) in self.database:
                holders = self.database.quads_for_pattern(quad.subject, quad.predicate, quad.object)
                if not any(isinstance(holder.graph_name, NamedNode) for holder in holders):
                    self.database.remove(merged)
        self.database.remove_graph(entry.graph)

    def clear(self) -> None:
        """Discard everything. The journal gets a new name, so that the commit discards the decisions too."""
        self.catalogue.entries.clear()
        self.catalogue.deferred.clear()
        self.catalogue.journal, self.catalogue.mirrored, self.catalogue.logged = new_journal_name(), 0, 0
        shutil.rmtree(self.files)
        self.files.mkdir()
        self._start_database()

    def save_as(self, folder: Path) -> None:
        """Write the version that readers will open: a checkpoint, which no writer ever has open."""
        folder.mkdir()
        self.database.flush()
        self.database.backup(str(folder / "graphs"))
        self.catalogue.manifest_checksum = _manifest_checksum(folder)
        patiently(lambda: self.files.rename(folder / "files"))

    def close(self) -> None:
        self.held.close()
        # Oxigraph closes a database when its last reference goes.
        del self.database

    def _indexed(self, entry: Entry) -> int:
        """How many of its triples the database has."""
        return entry.triples - self.prediction_files(entry).unindexed_triples

    def _start_database(self) -> None:
        self._databases += 1
        self.database = Store(str(self.folder / f"graphs-{self._databases}"))


def _manifest_checksum(version: Path) -> str:
    return checksum(b"".join(path.read_bytes() for path in sorted(version.glob("graphs/MANIFEST-*"))))


def _file_name(name: str) -> str:
    # Names differ by case, which some file systems ignore.
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _link_or_copy(source: str, target: str) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:  # FAT and some network shares have no hard links
        shutil.copyfile(source, target)
