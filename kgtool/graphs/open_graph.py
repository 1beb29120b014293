"""Opening a graph, whether it is stored, a file or an `rdflib.Graph`, in its curated graph."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from pyoxigraph import Store, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.parsed_source import Reading
from kgtool.graphs.inputs import GraphInput, PathLike, is_rdflib, read_input
from kgtool.graphs.stored_names import stored_entry
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, in_memory
from kgtool.store.ntriples import chunks_of, triples_of
from kgtool.store.run_reader import RunReader
from kgtool.store.snapshots import Snapshot
from kgtool.store.sources import Source, Staged
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.rebase import SUSPENDED, StoredVocabulary

#: A larger input that is on its way into the store is looked up on disk.
_MOST_TRIPLES_HELD = 500_000

log = logging.getLogger(__name__)


class OpenGraph:
    """A graph with the decisions about it. Valid while the snapshot that it came from is open."""

    def __init__(
        self, name: str, snapshot: Snapshot | None, read: Callable[[], Reading] | None = None
    ) -> None:
        """Without `read`, `name` is a source or a finished run of the snapshot."""
        self.name, self.snapshot, self._read = name, snapshot, read
        self.entry: Entry | None = None
        self.prefixes: dict[str, str] = {}
        self.language_tags: dict[str, str] = {}
        self._repairs_told = False
        if snapshot and not read:
            self.entry = snapshot.catalogue.entry(name)
            self.prefixes, self.language_tags = self.entry.prefixes, self.entry.language_tags
            if self.entry.kind == "model":
                raise KgtoolError(
                    f"{name!r} is a trained model, not a graph. To pass a model on, train it with "
                    "`--model ./FOLDER`, and copy that folder."
                )
            if self.entry.kind == "run":
                snapshot.catalogue.whole_run(name)

    def written(self) -> Iterator[Triple]:
        """The triples as they were loaded, literals spelt as written, before any decision."""
        if self._read:
            reading = self._read()
            yield from reading.triples
            self.prefixes, self.language_tags = reading.prefixes, reading.language_tags
            for repair in () if self._repairs_told else reading.repairs:
                log.warning("%s: %s", self.name, repair)
            self._repairs_told = True
        elif self.snapshot and self.entry and self.entry.kind == "source":
            yield from self.snapshot.written(self.name)
        else:
            yield from self.source.match()

    def written_text(self) -> Iterator[bytes]:
        """The same as chunks of N-Triples."""
        if self.snapshot and self.entry and self.entry.kind == "source":
            return self.snapshot.written_text(self.name)
        return chunks_of(self.written())

    def curated_text(self) -> Iterator[bytes]:
        """The curated graph as chunks of N-Triples, with the source's literals spelt as written."""
        return self.curated.as_written(self.written_text()) if self.is_changed else self.written_text()

    def curated_as_written(self) -> Iterator[Triple]:
        return triples_of(self.curated_text()) if self.is_changed else self.written()

    def in_memory(self) -> Store:
        """The curated graph as the default graph of a new in-memory store, which the caller may change."""
        return in_memory(self.curated_text()).database

    def queryable(self) -> Graph:
        """The curated graph for SPARQL, which is the source itself unless decisions have changed that."""
        return in_memory(self.curated_text()) if self.is_changed else self.source

    @property
    def is_changed(self) -> bool:
        is_open = self.entry is not None or "curated" in vars(self)
        return is_open and bool(self.curated.added or self.curated.removed)

    @cached_property
    def source(self) -> Graph:
        """The graph before any decision."""
        if self.snapshot and self.entry:
            return self.snapshot.graph(self.entry)
        return in_memory(self.written())

    @cached_property
    def curated(self) -> CuratedGraph:
        if not (self.snapshot and self.entry):
            return CuratedGraph(self.source, prefixes=self.prefixes)
        vocabulary = StoredVocabulary(self.snapshot, self.name, DecisionLog.of(self.snapshot))
        vocabulary.follow()
        if suspended := sum(step.patch.state.startswith(SUSPENDED) for step in vocabulary.steps):
            log.warning(
                "Decisions that no longer fit %s are suspended: %s. See `kgtool review log`.",
                self.name,
                f"{suspended:,}",
            )
        return vocabulary

    @property
    def decisions(self) -> list[Decision]:
        """The decisions in force about this graph, oldest first."""
        return self._stored.log.about(self.name) if self._stored else []

    def verdicts(self) -> list[tuple[Decision, bool]]:
        """Each decision that has the last word on its statement, and whether it is for that or against."""
        return list(self._stored.verdicts()) if self._stored else []

    def run(self, name: str) -> RunReader:
        if not self.snapshot:
            raise KgtoolError(f"There is no store to hold the run {name!r}. Name one with --store.")
        return RunReader(self.snapshot, name)

    def run_graph(self, run: str) -> Graph | None:
        """The graph of a run, if the store still has it."""
        entry = self.snapshot.catalogue.entries.get(run) if self.snapshot else None
        return self.snapshot.graph(entry) if self.snapshot and entry and entry.kind == "run" else None

    @property
    def _stored(self) -> StoredVocabulary | None:
        return self.curated if self.entry and isinstance(self.curated, StoredVocabulary) else None


@contextmanager
def open_graph(
    graph: "GraphInput | Source",
    *,
    store: StorePath = None,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
) -> Iterator[OpenGraph]:
    """Open a stored name or else a file. Nothing is written, and a file needs no store."""
    folder = StoreFolder(store)
    entry = stored_entry(graph, folder)
    with ExitStack() as stack:
        snapshot = stack.enter_context(folder.read()) if folder.exists() else None
        if isinstance(graph, Source):
            name = graph.entry.name
            yield (
                _open_staged(name, graph.staged, snapshot, stack)
                if graph.staged
                else OpenGraph(name, snapshot)
            )
        elif entry:
            yield OpenGraph(entry.name, snapshot)
        else:
            name = "graph" if is_rdflib(graph) else str(graph)
            yield OpenGraph(
                name, snapshot, lambda: read_input(graph, language=language, base=base, context=context)
            )


def open_target(snapshot: Snapshot, run: str) -> OpenGraph:
    return OpenGraph(target_of(snapshot, run), snapshot)


def target_of(snapshot: Snapshot, run: str) -> str:
    """The source that a finished run's proposals would change."""
    entry = snapshot.catalogue.whole_run(run)
    if entry.dropped_target or entry.target not in snapshot.catalogue.entries:
        raise KgtoolError(
            f"The run {run!r} is about {entry.target!r}, which was dropped. "
            "Load the same input again by that name, or predict afresh."
        )
    return entry.target


def _open_staged(name: str, staged: Staged, snapshot: Snapshot | None, stack: ExitStack) -> OpenGraph:
    opened = OpenGraph(name, snapshot, lambda: Reading("graph", "", staged.read()))
    if staged.triples > _MOST_TRIPLES_HELD:
        opened.source = stack.enter_context(staged.on_disk())
    return opened
