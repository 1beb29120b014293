"""What reviewing keeps at hand between decisions. A command has a session for a moment, a server for good."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from kgtool.errors import KgtoolError
from kgtool.graphs.open_graph import target_of
from kgtool.store.catalogue import FORMAT, Entry
from kgtool.store.damage import explaining_corruption
from kgtool.store.decisions import DecisionLog, record_journal_size
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.journal import Journal
from kgtool.store.run_columns import RunColumns
from kgtool.store.run_reader import RunReader
from kgtool.store.snapshots import Snapshot
from kgtool.tasks import task_named
from kgtool.tasks.proposals import Proposal, read_proposals
from kgtool.tasks.protocol import Task
from kgtool.vocabulary.rebase import StoredVocabulary, other_vocabularies

if TYPE_CHECKING:
    from kgtool.curation.review_queue import Queue

_RUNS_KEPT = 8


@dataclass
class OpenRun:
    entry: Entry
    reader: RunReader
    vocabulary: StoredVocabulary
    queue: "Queue | None" = None

    @cached_property
    def language(self) -> str | None:
        return self.task.language(self.reader)

    @property
    def task(self) -> Task:
        return task_named(self.entry.content)

    def proposals(self, numbers: Sequence[int] | None = None) -> list[Proposal]:
        return read_proposals(self.reader, self.vocabulary, numbers)


class ReviewSession:
    """Follows whatever other processes do to the store. Threads take turns, in `reading` or `deciding`."""

    def __init__(self, store: StorePath = None) -> None:
        self.folder = StoreFolder(store)
        self.folder.require()
        self.catalogue = self.folder.catalogue()
        self.log = DecisionLog(Journal(self.folder.path / self.catalogue.journal))
        self._turn, self._preparing = threading.RLock(), threading.Lock()
        self._vocabularies: dict[str, StoredVocabulary] = {}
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
        if self.folder.catalogue().format < FORMAT:
            # An older kgtool must refuse the store as newer, and not take its log for damaged.
            with self.folder.write():
                pass
        # In this order, readers go on while another process has the journal.
        with self.log.journal.locked(), self.reading():
            yield

    def vocabulary(self, name: str) -> StoredVocabulary:
        if name not in self._vocabularies:
            if (kind := self.catalogue.entry(name).kind) != "source":
                raise KgtoolError(
                    f"{name!r} is a {kind}. Name the vocabulary or the records, as you loaded them."
                )
            vocabulary = StoredVocabulary(self._hold(name), name, self.log)
            # Its snapshot may be older than they are.
            vocabulary.others = lambda: map(self.vocabulary, other_vocabularies(self.catalogue, name))
            vocabulary.follow()
            self._vocabularies[name] = vocabulary
        return self._vocabularies[name]

    def run(self, name: str) -> OpenRun:
        if (opened := self._runs.pop(name, None)) is None:
            self.catalogue.whole_run(name)
            reader = RunReader(self._hold(name), name)
            opened = OpenRun(reader.entry, reader, self.vocabulary(target_of(reader.snapshot, name)))
        self._runs[name] = opened
        if len(self._runs) > _RUNS_KEPT:
            self._forget(next(iter(self._runs)))
        return opened

    def queue(self, name: str, columns: list[RunColumns] | None = None) -> "Queue":
        # A single decision needs no queue, and should not wait for numpy.
        from kgtool.curation.review_queue import Queue

        opened = self.run(name)
        if opened.queue is None:
            opened.queue = Queue(columns or opened.reader.columns(), opened.reader, opened.vocabulary)
        return opened.queue

    def prepare(self, name: str) -> None:
        """Read a run or a vocabulary before it is needed, without holding up others."""
        with self.reading():
            opened = self.run(name) if self.catalogue.entry(name).kind == "run" else None
            vocabulary = opened.vocabulary if opened else self.vocabulary(name)
        if "index" in vars(vocabulary) and (opened is None or opened.queue):
            return
        with self._preparing:
            _ = vocabulary.index
            if opened and not opened.queue:
                columns = opened.reader.columns()
                with self.reading():
                    if self._runs.get(name) is opened:
                        self.queue(name, columns)

    def close(self) -> None:
        with self._turn:
            for name in list(self._leases):
                self._forget(name)

    def _follow(self) -> None:
        self.catalogue = self.folder.catalogue()
        if not self.log.continues_in(self.catalogue):
            self.close()
            self.log = DecisionLog(Journal(self.folder.path / self.catalogue.journal))
        for name, held in [*self._vocabularies.items(), *self._runs.items()]:
            if self.catalogue.entries.get(name) != held.entry:  # type: ignore[attr-defined]
                self._forget(name)
        self.log.follow()
        for name, vocabulary in list(self._vocabularies.items()):
            try:
                if steps := vocabulary.follow():
                    for opened in self._runs.values():
                        if opened.vocabulary is vocabulary and opened.queue:
                            opened.queue.follow(steps)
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
def for_one_command(store: StorePath) -> Iterator[ReviewSession]:
    """A session for deciding."""
    session = ReviewSession(store)
    try:
        yield session
    finally:
        session.close()
    record_journal_size(store)
