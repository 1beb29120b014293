"""The `mentions extract` verb."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from pyoxigraph import Triple

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, check_results_name, write_results
from kgtool.formats.documents.runs import TASK, run_contents, run_documents, run_problems
from kgtool.formats.files import extension
from kgtool.formats.reading import Reading
from kgtool.graphs.documents import DocumentsInput, open_documents
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.loading import staged_source
from kgtool.graphs.outputs import check_output
from kgtool.mentions.extractor import Extractor, Settings
from kgtool.mentions.workers import on_all_cores
from kgtool.namespaces import NIF, RDF
from kgtool.store.catalogue import Entry, check_name, graph_node
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.store.sources import Source

#: One source takes the accepted mentions of all runs, so a decision holds when the folder grows.
DEFAULT_TARGET = "software-mentions"
_DOCUMENTS_A_TASK = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extracted:
    run: Entry
    #: What was wrong with each file, line or sentence that was left out.
    skipped: list[str]
    #: Such as the spans that a language model invented, counted over the documents done by this call.
    counts: dict[str, int]
    _store: StoreFolder = field(repr=False)

    def documents(self) -> Iterator[Document]:
        """In input order, streamed from the store. Their text is only the sentences that have mentions."""
        with self._store.read() as snapshot:
            yield from run_documents(snapshot.graph(snapshot.catalogue.whole_run(self.run.name)))


def extract(
    documents: DocumentsInput,
    *,
    split: str | None = None,
    target: str = DEFAULT_TARGET,
    cluster: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    store: StorePath = None,
    **options: Any,
) -> Extracted:
    """Find software mentions in files, folders or a stored corpus, and store them as a run.

    `options` are those of `Settings`, such as `model` and `llm`. A bad file is skipped. A job that was
    stopped resumes.
    """
    folder = StoreFolder(store)
    settings = Settings(store=folder.path, **options)
    folder.check_writable()
    check_name(target)
    if run is not None:
        check_name(run)
    with ExitStack() as stack:
        given = stack.enter_context(
            open_documents(documents, folder, split=split, annotations=bool(settings.given))
        )
        if output:
            check_results_name(Path(output))
            if extension(Path(output)) not in FOLDER_EXTENSIONS:
                check_output(output, inputs=given.files)
        if next(iter(given), None) is None:
            raise KgtoolError("None of the documents could be read.")
        if settings.given and not any(each.mentions for each in given):
            raise KgtoolError(
                f"--given {settings.given} needs annotations: brat, SOMD's files or a stored corpus."
            )
        if cluster:
            from kgtool.cluster import on_cluster

            remote = stack.enter_context(on_cluster(cluster, settings.open))
            provenance = remote.provenance
        else:
            local = settings.open()
            provenance = local.provenance
        source = _target_source(target, folder)
        stored: set[int] = set()
        counts: Counter[str] = Counter()

        def results_from(done: int) -> Iterator[tuple[int, Document]]:
            waiting = islice(given, done, None)
            found = (
                remote.stream(Extractor.extract, waiting, _DOCUMENTS_A_TASK)
                if cluster
                else on_all_cores(settings, local, waiting)
            )
            return zip(count(done + 1), found, strict=False)

        def contents(batch: Sequence[tuple[int, Document]]) -> Iterator[Prediction | Triple]:
            for number, document in batch:
                for problem in document.problems:
                    log.warning("Skipped %s: %s", document.name, problem)
                counts.update(dict(document.counts))
                yield from run_contents(document, number, stored, settings.given)

        job = Job(task=TASK, target=target, inputs={given.name: given.digest()}, parameters=provenance)
        entry = record_run(
            folder, job, results_from, contents, name=run, target=source, batch_size=1, total=given.size
        )
        if not stored and given.size > entry.items_done:
            # The run was whole already, so nothing has been read, and the bad files are yet to be named.
            deque(given, 0)
        extracted = Extracted(entry, [], dict(counts), folder)
        if output:
            whole = extension(Path(output)) in FOLDER_EXTENSIONS
            write_results(Path(output), _in_full(given, extracted) if whole else extracted.documents())
        with folder.read() as snapshot:
            return replace(extracted, skipped=[*given.skipped, *run_problems(snapshot.graph(entry))])


def _in_full(inputs: Iterable[Document], extracted: Extracted) -> Iterator[Document]:
    for document, found in zip(inputs, extracted.documents(), strict=True):
        yield replace(document, mentions=found.mentions, relations=found.relations)


def _target_source(name: str, folder: StoreFolder) -> Source:
    if (entry := folder.catalogue().entries.get(name)) is None:
        collection = [Triple(graph_node(name), RDF.type, NIF.ContextCollection)]
        return staged_source(Reading("graph", "NIF", collection), name, [])
    if (entry.kind, entry.content) != ("source", "graph"):
        raise StoreError(f"{name!r} cannot take mentions, as it is not a graph. Name another with --target.")
    return Source(entry)
