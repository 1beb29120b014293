"""What reviewing keeps at hand between decisions. A command has a desk for a moment, a server for good."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from kgtool.curation.queue import Queue
from kgtool.errors import KgtoolError
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.opening import open_target
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.run_columns import RunColumns, read_columns
from kgtool.graphs.run_reader import RunReader
from kgtool.store.catalogue import Entry
from kgtool.store.damage import explaining_corruption
from kgtool.store.decisions import DecisionLog, mirror_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.snapshots import Snapshot

_RUNS_KEPT = 8
#: Reading one prediction by its number costs about as much as this many of a whole run.
_LOOKUP_COST = 4


@dataclass
class OpenRun:
    entry: Entry
    reader: RunReader
    vocabulary: FollowedGraph
    queue: Queue | None = None

    @property
    def language(self) -> str | None:
        return self.entry.provenance.get("language")

    def proposals(self, numbers: Sequence[int] | None = None) -> list[Proposal]:
        few = numbers is not None and len(numbers) <= max(self.entry.predictions / _LOOKUP_COST, 100)
        reader = self.reader if few else RunReader(self.entry.name, self.reader.graph, whole=True)
        return self.vocabulary.proposals(reader, numbers)


class Desk:
    """Follows whatever other processes do to the store. Threads take turns, in `reading` or `deciding`."""

    def __init__(self, store: StorePath = None) -> None:
        self.folder = StoreFolder(store)
        self.folder.require()
        self.catalogue = self.folder.catalogue()
        self.log = DecisionLog(self.folder, self.catalogue)
        self._turn = threading.RLock()
        self._vocabularies: dict[str, FollowedGraph] = {}
        self._runs: dict[str, OpenRun] = {}
        self._leases: dict[str, ExitStack] = {}

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._turn, explaining_corruption(self.folder.path):
            self._follow()
            yield

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Decisions are checked under a lock, so that two reviewers cannot close a cycle between them."""
        # In this order, readers go on while another process has the journal.
        with self.log.journal.locked(), self.reading():
            yield

    def vocabulary(self, name: str) -> FollowedGraph:
        if name not in self._vocabularies:
            if (kind := self.catalogue.entry(name).kind) != "source":
                raise KgtoolError(f"{name!r} is a {kind}, not a vocabulary.")
            vocabulary = FollowedGraph(name, self._hold(name), self.log)
            vocabulary.follow()
            self._vocabularies[name] = vocabulary
        return self._vocabularies[name]

    def run(self, name: str) -> OpenRun:
        if (opened := self._runs.pop(name, None)) is None:
            self.catalogue.whole_run(name)
            snapshot = self._hold(name)
            vocabulary = self.vocabulary(open_target(snapshot, name).name)
            entry = snapshot.catalogue.entry(name)
            opened = OpenRun(entry, RunReader(name, snapshot.graph(entry)), vocabulary)
        self._runs[name] = opened
        if len(self._runs) > _RUNS_KEPT:
            self._forget(next(iter(self._runs)))
        return opened

    def queue(self, name: str, columns: RunColumns | None = None) -> Queue:
        opened = self.run(name)
        if opened.queue is None:
            columns = columns or read_columns(opened.entry, opened.reader.graph, self.folder)
            opened.queue = Queue(columns, opened.reader, opened.vocabulary)
        return opened.queue

    def prepare(self, name: str) -> bool:
        """Read a run or a vocabulary before it is needed, without holding up others. False if it was read."""
        with self.reading():
            opened = self.run(name) if self.catalogue.entry(name).kind == "run" else None
            vocabulary = opened.vocabulary if opened else self.vocabulary(name)
        if vocabulary.is_prepared and (opened is None or opened.queue):
            return False
        with vocabulary.preparing, ThreadPoolExecutor(1) as beside:
            if opened is None or opened.queue:
                vocabulary.prepare()
                return True
            reading = beside.submit(read_columns, opened.entry, opened.reader.graph, self.folder)
            vocabulary.prepare()
            columns = reading.result()
            with self.reading():
                if self._runs.get(name) is opened:
                    self.queue(name, columns)
        return True

    def close(self) -> None:
        with self._turn:
            for name in list(self._leases):
                self._forget(name)

    def _follow(self) -> None:
        self.catalogue = self.folder.catalogue()
        if not self.log.continues_in(self.catalogue):
            self.close()
            self.log = DecisionLog(self.folder, self.catalogue)
        for name, held in [*self._vocabularies.items(), *self._runs.items()]:
            if self.catalogue.entries.get(name) != held.entry:  # type: ignore[attr-defined]
                self._forget(name)
        self.log.follow()
        for name, vocabulary in list(self._vocabularies.items()):
            try:
                if change := vocabulary.follow():
                    for opened in self._runs.values():
                        if opened.vocabulary is vocabulary and opened.queue:
                            opened.queue.follow(*change)
            except BaseException:
                self._forget(name)
                raise

    def _hold(self, name: str) -> Snapshot:
        """A source or a finished run never changes, so its snapshot serves whatever is committed later."""
        self._forget(name)
        self._leases[name] = ExitStack()
        return self._leases[name].enter_context(self.folder.read())

    def _forget(self, name: str) -> None:
        self._runs.pop(name, None)
        if vocabulary := self._vocabularies.pop(name, None):
            for run in [run for run, opened in self._runs.items() if opened.vocabulary is vocabulary]:
                self._forget(run)
        if lease := self._leases.pop(name, None):
            lease.close()


@contextmanager
def for_one_command(store: StorePath) -> Iterator[Desk]:
    """A desk for deciding, whose decisions are then made ready for queries."""
    desk = Desk(store)
    try:
        yield desk
    finally:
        desk.close()
    mirror_decisions(store)
