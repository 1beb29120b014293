"""The `subjects suggest` verb."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

from kgtool.errors import KgtoolError
from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion, write_results
from kgtool.graphs.inputs import GraphInput, PathLike
from kgtool.graphs.records import RecordsInput, open_records, stored_records
from kgtool.store.catalogue import Entry, check_name
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.runs import Job
from kgtool.subjects.blocking import blocked_iris
from kgtool.subjects.model import CANDIDATES
from kgtool.subjects.model_files import open_model
from kgtool.subjects.runs import TASK, check_results_output, record_results, stored_results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suggested:
    run: Entry
    #: What was wrong with each record or file that could not be read.
    skipped: list[str]
    _store: StoreFolder = field(repr=False)

    def results(self) -> Iterator[Result]:
        """One for each record, in input order, streamed from the store."""
        return stored_results(self._store, self.run.name)


def suggest(
    records: RecordsInput,
    *,
    model: str | None = None,
    vocab: "GraphInput | None" = None,
    limit: int = 20,
    threshold: float = 0.0,
    encoder: str | None = None,
    block: PathLike | Sequence[PathLike] = (),
    language: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    store: StorePath = None,
) -> Suggested:
    """Suggest subjects for each record, and store them as a run whose target is the records.

    Files are loaded as a source, unless the store has them already. Their own subjects are never read.
    `language` is that of records that name none, and of the labels shown. A job that was stopped resumes.
    """
    folder = StoreFolder(store)
    folder.check_writable()
    if not 1 <= limit <= CANDIDATES:
        raise KgtoolError(
            f"The limit must be from 1 to {CANDIDATES}, which is how many subjects are weighed."
        )
    if not 0 <= threshold <= 1:
        raise KgtoolError("The threshold is a probability, from 0 to 1.")
    if run is not None:
        check_name(run)
    with open_records(records, folder, language=language) as given:
        if output:
            check_results_output(output, [*given.files, vocab])
        opened = open_model(model, vocab=vocab, encoder=encoder, language=language, store=store)
        blocked = blocked_iris(block, opened.model.lexicon.subjects)
        target = stored_records(given, folder, avoid=run)
    settings = {"limit": str(limit), "threshold": str(float(threshold))}
    settings |= {"language": language} if language else {}
    settings |= {"blocked": hashlib.sha256(" ".join(blocked).encode()).hexdigest()} if blocked else {}
    job = Job(
        task=TASK,
        target=target.name,
        inputs={target.name: target.digest},
        parameters=opened.provenance | settings,
    )
    indexer = opened.model.without(blocked)

    # Reading a large run back from the store would take about as long as suggesting did.
    with TemporaryFile("w+", encoding="ascii") as spool, open_records(target.name, folder) as stored:

        def results_from(done: int) -> Iterator[Result]:
            waiting = islice(stored.records, done, None)
            for result in indexer.stream(waiting, limit=limit, threshold=threshold, language=language or ""):
                if output and not done:
                    record = result.record
                    kept = record.title, "", record.language, record.type, (), record.identifier, record.iri
                    spool.write(json.dumps([kept, result.suggestions]) + "\n")
                yield result

        def label_language(iri: str) -> str:
            known = indexer.lexicon.subjects
            return known.label(known.number_of(iri), language or "")[1]

        entry = record_results(folder, job, results_from, run, label_language, opened.reviewed)
        suggested = Suggested(entry, list(given.skipped), folder)
        if output:
            whole = spool.tell() > 0
            spool.seek(0)
            write_results(Path(output), map(_unspooled, spool) if whole else suggested.results())
    return suggested


def _unspooled(line: str) -> Result:
    record, suggestions = json.loads(line)
    return Result(Record(*record), [Suggestion(*each) for each in suggestions])
