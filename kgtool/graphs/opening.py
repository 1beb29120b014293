"""Opening a graph, whether it is stored, a file or an `rdflib.Graph`, in its curated view."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from pyoxigraph import Literal, Store, Triple

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.reading import Reading
from kgtool.graphs.concepts import Concepts
from kgtool.graphs.edits import Edits
from kgtool.graphs.inputs import GraphInput, PathLike, is_rdflib, read_input
from kgtool.graphs.loading import find_entry
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.resolving import Resolver
from kgtool.graphs.run_reader import RunReader
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import Decision, in_force, read_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, quads
from kgtool.store.snapshots import Snapshot
from kgtool.store.sources import Source, Staged

#: A larger input that is on its way into the store is looked up on disk.
_MOST_TRIPLES_HELD = 500_000

log = logging.getLogger(__name__)


class OpenGraph:
    """A graph with the decisions about it. Valid while the snapshot that it came from is open."""

    def __init__(
        self, name: str, snapshot: Snapshot | None, read: Callable[[], Reading] | None = None
    ) -> None:
        """Without `read`, `name` is a source or a finished run of the snapshot."""
        self.name, self._snapshot, self._read = name, snapshot, read
        self.entry: Entry | None = None
        self.prefixes: dict[str, str] = {}
        self.language_tags: dict[str, str] = {}
        self._repairs_told = False
        if snapshot and not read:
            self.entry = snapshot.catalogue.entry(name)
            self.prefixes, self.language_tags = self.entry.prefixes, self.entry.language_tags
            if self.entry.kind == "model":
                raise KgtoolError(f"{name!r} is a trained model, not a graph.")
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
        elif self._snapshot and self.entry and self.entry.kind == "source":
            yield from self._snapshot.written(self.name)
        else:
            yield from self.source.match()

    def curated_as_written(self) -> Iterator[Triple]:
        """The curated view, with the source's literals spelt as written."""
        if not self.accepted:
            yield from self.written()
            return
        removed = self.edits.removed
        # Removals name literals as the store spells them.
        with_literal = {
            (each.subject, each.predicate) for each in removed if isinstance(each.object, Literal)
        }
        for triple in self.written():
            may_be_respelt = with_literal and (triple.subject, triple.predicate) in with_literal
            if (_as_stored(triple) if may_be_respelt else triple) not in removed:
                yield triple
        yield from self.edits.added

    def in_memory(self) -> Store:
        """The curated view as the default graph of a new in-memory store, which the caller may change."""
        copy = Store()
        copy.bulk_extend(quads(self.curated_as_written()))
        return copy

    @cached_property
    def source(self) -> Graph:
        """The graph before any decision, for look-ups."""
        if self._snapshot and self.entry:
            return self._snapshot.graph(self.entry)
        return Graph(self.in_memory())

    @cached_property
    def concepts(self) -> Concepts:
        return Concepts(self.source)

    @cached_property
    def decisions(self) -> list[Decision]:
        """The decisions in force about this graph, oldest first."""
        log = read_decisions(self._snapshot) if self._snapshot and self.entry else []
        return [decision for decision in in_force(log) if decision.target == self.name]

    @cached_property
    def accepted(self) -> list[Proposal]:
        if not self.decisions:
            return []
        decided = self.resolver.decided.values()
        if suspended := sum(each.status == "accepted" and bool(each.obstacle) for each in decided):
            log.warning(
                "%s accepted proposals are suspended, as they no longer fit %s. See `kgtool review log`.",
                f"{suspended:,}",
                self.name,
            )
        return self.resolver.accepted

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.concepts, self.decisions)

    @cached_property
    def edits(self) -> Edits:
        return Edits(self.concepts, self.accepted)

    def proposals(self, run: str) -> list[Proposal]:
        """What a finished run proposes for this graph, each with its status."""
        if not self._snapshot:
            raise KgtoolError(f"There is no store to hold the run {run!r}. Name one with --store.")
        graph = self._snapshot.graph(self._snapshot.catalogue.whole_run(run))
        return self.resolver.proposals(RunReader(run, graph, whole=True), self.edits.aliases)

    def run_graph(self, run: str) -> Graph | None:
        """The graph of a run, if the store still has it."""
        entry = self._snapshot.catalogue.entries.get(run) if self._snapshot else None
        return self._snapshot.graph(entry) if self._snapshot and entry and entry.kind == "run" else None

    def preview(self, curated: Store, proposals: Sequence[Proposal]) -> Edits:
        """Change `curated`, which came from `in_memory`, as accepting these proposals would.

        The result maps each triple that differs from the source to the proposals behind it; those of a
        run have a `number`. Runners-up, and those that cannot be applied, are left out.
        """
        edits = Edits(
            self.concepts,
            [*self.accepted, *(each for each in proposals if not (each.obstacle or each.alternative))],
        )
        self.edits.revert(curated)
        edits.apply_to(curated)
        return edits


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
    with ExitStack() as stack:
        snapshot = stack.enter_context(folder.read()) if folder.exists() else None
        if isinstance(graph, Source):
            name = graph.entry.name
            yield (
                _open_staged(name, graph.staged, snapshot, stack)
                if graph.staged
                else OpenGraph(name, snapshot)
            )
        elif isinstance(graph, str) and not is_file(graph, folder, snapshot):
            yield OpenGraph(graph, snapshot)
        else:
            name = "graph" if is_rdflib(graph) else str(graph)
            yield OpenGraph(
                name, snapshot, lambda: read_input(graph, language=language, base=base, context=context)
            )


def open_target(snapshot: Snapshot, run: str) -> OpenGraph:
    """The vocabulary that a finished run's proposals would change."""
    entry = snapshot.catalogue.whole_run(run)
    if entry.dropped_target or entry.target not in snapshot.catalogue.entries:
        raise KgtoolError(
            f"The run {run!r} is about {entry.target!r}, which was dropped. "
            "Load the same input again by that name, or predict afresh."
        )
    return OpenGraph(entry.target, snapshot)


def is_file(graph: str, folder: StoreFolder, snapshot: Snapshot | None) -> bool:
    """Whether text means a file and not a stored name. Raises if it is neither."""
    catalogue = snapshot.catalogue if snapshot else folder.catalogue()
    if graph not in catalogue.entries and Path(graph).exists():
        return True
    if Path(graph).stem == graph:
        try:
            folder.require()
        except StoreError as error:
            raise StoreError(f"{graph}: there is no such file or folder. {error}") from None
    find_entry(catalogue, graph)
    return False


def is_stored_input(text: str, folder: StoreFolder) -> bool:
    """Whether records or documents are to be read from the store.

    A run, a model or a stored copy of records is often named after its folder, which may have changed since.
    A corpus is only stored by `load`, and its folder knows nothing of the decisions about it.
    """
    if is_file(text, folder, None):
        return False
    if not Path(text).exists():
        return True
    entry = folder.catalogue().entry(text)
    if entry.kind != "source" or (entry.content == "records" and entry.files == [text]):
        return False
    log.warning("Reading the stored source %s. For the file or folder, write ./%s.", text, text)
    return True


def _open_staged(name: str, staged: Staged, snapshot: Snapshot | None, stack: ExitStack) -> OpenGraph:
    opened = OpenGraph(name, snapshot, lambda: Reading("graph", "", staged.read()))
    if staged.triples > _MOST_TRIPLES_HELD:
        opened.source = stack.enter_context(staged.on_disk())
    return opened


def _as_stored(triple: Triple) -> Triple:
    scratch = Store()
    scratch.extend(quads([triple]))
    return next(Graph(scratch).match())
