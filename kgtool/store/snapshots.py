"""One version of the store: to read, or as a writer's private draft of the next."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from pyoxigraph import NamedNode, Quad, RdfFormat, Store, Triple, parse, serialize

from kgtool.store.catalogue import DECISIONS, Catalogue, Entry, new_journal_name
from kgtool.store.damage import checksum, damaged, explaining_corruption, unpacking
from kgtool.store.graph import Graph
from kgtool.store.journal import Journal

# Oxigraph holds a whole call's triples in memory.
TRIPLES_A_CALL = 250_000
# Below this, a transaction is quicker than the bulk loader and leaves fewer files to compact.
_BULK_FROM = 5_000
# Removing a triple costs about as much as bulk-loading this many.
_REMOVAL_COST = 4


class Snapshot:
    """A committed version, which no writer will touch.

    Its default graph is the merge of its named graphs. That is stored, and not left to the query engine,
    because Oxigraph's union repeats a triple for each graph that holds it.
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
        self.journal.require(self.catalogue.mirrored)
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
        return Graph(self.database, entry.graph)

    def original(self, name: str) -> Path:
        """A source's triples as they were written, before Oxigraph respelt their literals."""
        return self.files / "originals" / f"{_file_name(name)}.nt.gz"

    def written(self, name: str) -> Iterator[Triple]:
        with unpacking(self.original(name), self.store) as file:
            # Checked when it was first read.
            for quad in parse(file, RdfFormat.N_TRIPLES, lenient=True):  # type: ignore[arg-type]
                yield quad.triple

    def model(self, name: str) -> Path:
        return self.files / "models" / _file_name(name)

    def columns(self, name: str) -> Path:
        """The folder in which each commit of a run leaves a file of columns."""
        return self.files / "columns" / _file_name(name)

    def graphs(self) -> list[NamedNode]:
        return [*(entry.graph for entry in self.catalogue.entries.values()), DECISIONS]


class Draft(Snapshot):
    """The next version. Nobody sees it before it is committed, and a failure discards it."""

    def __init__(self, folder: Path, current: Snapshot) -> None:
        earlier = current.catalogue
        catalogue = replace(earlier, version=earlier.version + 1, entries=dict(earlier.entries))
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

    def add(self, graph: NamedNode, triples: Iterable[Triple]) -> None:
        """Add triples to a graph, and so to the default graph."""
        pending = iter(triples)
        # Through text, which takes half the time of making each quad in Python.
        while text := serialize(islice(pending, TRIPLES_A_CALL), format=RdfFormat.N_TRIPLES):
            self.add_text(graph, text)

    def add_text(self, graph: NamedNode, text: bytes) -> None:
        """As `add`, for valid N-Triples with one triple a line, as Oxigraph writes them."""
        is_small = text.count(b"\n") < _BULK_FROM
        if is_small or b"_:" in text:
            both = text + text.replace(b" .\n", f" {graph} .\n".encode())
            extend = self.database.extend if is_small else self.database.bulk_extend
            extend(parse(both, RdfFormat.N_QUADS, lenient=True))
            return
        # This loader would rename blank nodes. It keeps one core busy, and lets other threads run.
        load = partial(self.database.bulk_load, text, RdfFormat.N_TRIPLES, lenient=True)
        with ThreadPoolExecutor(1) as beside:
            merged = beside.submit(load)
            load(to_graph=graph)
            merged.result()

    def remove(self, name: str) -> None:
        entry = self.catalogue.entries.pop(name)
        self.original(name).unlink(missing_ok=True)
        for folder in (self.model(name), self.columns(name)):
            shutil.rmtree(folder, ignore_errors=True)
        if entry.triples * _REMOVAL_COST > sum(other.triples for other in self.catalogue.entries.values()):
            old = self.database
            self._start_database()
            for graph in self.graphs():
                self.add(graph, Graph(old, graph).match())
            return
        for quad in self.database.quads_for_pattern(None, None, None, entry.graph):
            self.database.remove(quad)
            holders = self.database.quads_for_pattern(quad.subject, quad.predicate, quad.object)
            if not any(isinstance(holder.graph_name, NamedNode) for holder in holders):
                self.database.remove(Quad(quad.subject, quad.predicate, quad.object))
        self.database.remove_graph(entry.graph)

    def clear(self) -> None:
        """Discard everything. The journal gets a new name, so that the commit discards the decisions too."""
        self.catalogue.entries.clear()
        self.catalogue.journal, self.catalogue.mirrored = new_journal_name(), 0
        shutil.rmtree(self.files)
        self.files.mkdir()
        self._start_database()

    def save_as(self, folder: Path) -> None:
        """Write the version that readers will open: a checkpoint, which no writer ever has open."""
        folder.mkdir()
        self.database.flush()
        self.database.backup(str(folder / "graphs"))
        self.catalogue.manifest_checksum = _manifest_checksum(folder)
        self.files.rename(folder / "files")

    def close(self) -> None:
        self.held.close()
        # Oxigraph closes a database when its last reference goes.
        del self.database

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
