"""The `mentions extract` verb."""

import logging
import math
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path

from pyoxigraph import Triple

from kgtool.cluster import open_executor
from kgtool.errors import KgtoolError, StoreError
from kgtool.executor import Spread
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.results import FOLDER_EXTENSIONS, check_results_name, write_results
from kgtool.formats.documents.runs import TASK, run_contents, run_documents, run_problems
from kgtool.formats.files import extension
from kgtool.formats.parsed_source import Reading
from kgtool.graphs.documents import DocumentsInput, open_documents
from kgtool.graphs.inputs import PathLike, as_stated
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.staged_sources import staged_source
from kgtool.mentions.extractor import DEFAULT_SHOTS, Extractor, Retrieval, Settings
from kgtool.mentions.pipeline import Given
from kgtool.models.spec import is_batch
from kgtool.namespaces import NIF, RDF
from kgtool.store.catalogue import Entry, check_name, graph_node
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.store.sources import Source

#: One source takes the accepted mentions of all runs, so a decision holds when the folder grows.
DEFAULT_TARGET = "software-mentions"
_BATCH_CHARACTERS = 50_000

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
    model: str | None = None,
    registry: PathLike | None = None,
    llm: str | None = None,
    examples: str | None = None,
    retrieval: Retrieval = "sentence",
    shots: int = DEFAULT_SHOTS,
    encoder: str | None = None,
    given: Given | None = None,
    nearest: bool = False,
    ungated: bool = False,
    split: str | None = None,
    target: str = DEFAULT_TARGET,
    cluster: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Extracted:
    """Find software mentions in files, folders or a stored corpus, and store them as a run.

    `Settings` explains `model` and the keywords up to `ungated`. A bad file is skipped. A job that was
    stopped resumes.
    """
    documents = as_stated(documents, from_format, encoding)
    folder = store_for_run(store, run)
    settings = Settings(
        model=model,
        registry=os.fspath(registry) if registry else None,
        llm=llm,
        examples=examples,
        retrieval=retrieval,
        shots=shots,
        encoder=encoder,
        given=given,
        nearest=nearest,
        ungated=ungated,
        store=folder.path,
    )
    check_name(target)
    with ExitStack() as stack:
        opened = stack.enter_context(open_documents(documents, folder, split=split, annotations=bool(given)))
        if output:
            check_results_name(Path(output))
            if extension(Path(output)) not in FOLDER_EXTENSIONS:
                check_output(output, inputs=opened.files)
        if not any(each.sentences for each in opened):
            raise KgtoolError("None of the documents could be read, or has any text.")
        if given and not any(each.mentions for each in opened):
            raise KgtoolError(f"--given {given} needs annotations: brat, SOMD's files or a stored corpus.")
        executor = stack.enter_context(open_executor(settings.open, cluster))
        # Neural models use every core as it is, and a document can take long enough to be worth committing.
        neural = bool(llm) or executor.ask(_has_encoder)
        spread: Spread = "none" if neural else "processes"
        source = _target_source(target, folder)
        stored: set[int] = set()
        counts: Counter[str] = Counter()

        def results_from(done: int) -> Iterator[tuple[int, Document]]:
            # A batch back end is asked about all documents at once.
            size = math.inf if is_batch(llm or "") else 1 if neural else _BATCH_CHARACTERS
            batches = _batches(islice(opened, done, None), size)
            found = executor.stream(Extractor.extract, batches, spread)
            return zip(count(done + 1), found, strict=False)

        def contents(batch: Sequence[tuple[int, Document]]) -> Iterator[Prediction | Triple]:
            for number, document in batch:
                for problem in document.problems:
                    log.warning("Skipped %s: %s", document.name, problem)
                counts.update(dict(document.counts))
                yield from run_contents(document, number, stored, given)

        job = Job(
            task=TASK, target=target, inputs={opened.name: opened.digest()}, parameters=executor.provenance
        )
        entry = record_run(
            folder, job, results_from, contents, name=run, target=source, batch_size=1, total=opened.size
        )
        if not stored and opened.size > entry.items_done:
            # The run was whole already, so nothing has been read, and the bad files are yet to be named.
            deque(opened, 0)
        extracted = Extracted(entry, [], dict(counts), folder)
        if output:
            whole = extension(Path(output)) in FOLDER_EXTENSIONS
            write_results(Path(output), _in_full(opened, extracted) if whole else extracted.documents())
        with folder.read() as snapshot:
            return replace(extracted, skipped=[*opened.skipped, *run_problems(snapshot.graph(entry))])


def _has_encoder(extractor: Extractor) -> bool:
    return bool(extractor.model.encoder)


def _batches(documents: Iterable[Document], characters: float) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.text) + 500) >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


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
