"""The `subjects suggest` verb."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile

from kgtool.cluster import open_executor
from kgtool.formats.records.results import Result, write_results
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, one_or_more
from kgtool.graphs.outputs import store_for_run
from kgtool.graphs.records import RecordsInput, open_records, records_source
from kgtool.parallel import in_batches
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.runs import Job
from kgtool.subjects.indexer import Indexer, Settings
from kgtool.subjects.llm.options import LlmOptions
from kgtool.subjects.reranker import Choices, open_reranker
from kgtool.subjects.runs import TASK, check_results_output, record_results, replayed, stored_results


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
    llm: str | None = None,
    llm_share: float | None = None,
    llm_options: LlmOptions | None = None,
    limit: int = 20,
    threshold: float = 0.0,
    encoder: str | None = None,
    block: PathLike | Sequence[PathLike] = (),
    language: str | None = None,
    cluster: str | None = None,
    run: str | None = None,
    output: PathLike | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Suggested:
    """Suggest subjects for each record, and store them as a run whose target is the records.

    Files are loaded as a source, unless the store has them already. Their own subjects are never read.
    `language` is that of records that name none, and of the labels shown. A job that was stopped resumes.
    A server or batch as `llm` re-ranks the least sure records of a trained `model`: `llm_share` of them.
    A local `llm`, a `model` that `finetune` made, or any `llm_options` choose the sampling pipeline.
    `cluster` is the address of a Dask scheduler, whose workers then suggest.
    """
    records = as_stated(records, from_format, encoding)
    folder = store_for_run(store, run)
    settings = Settings(
        model=model,
        vocab=vocab,
        llm=llm,
        llm_options=llm_options,
        limit=limit,
        threshold=threshold,
        encoder=encoder,
        block=block,
        language=language,
        store=folder.path,
    )
    if reranker := open_reranker(settings, llm_share):
        settings = reranker.first_stage
    with ExitStack() as stack:
        with open_records(records, folder, language=language) as given:
            if output:
                check_results_output(output, [*given.files, vocab, *one_or_more(block)])
            executor = stack.enter_context(open_executor(settings.open, cluster))
            tally = count()
            counted = (record for record, _ in zip(given.records, tally, strict=False))
            source = records_source(replace(given, records=counted), folder, avoid=run)
        target, total = source.entry, given.size or next(tally)
        parameters = executor.provenance | (reranker.provenance if reranker else {})
        job = Job(task=TASK, target=target.name, inputs={target.name: target.digest}, parameters=parameters)
        # Reading a large run back from the store would take about as long as suggesting did.
        spool = stack.enter_context(TemporaryFile())
        stored = stack.enter_context(open_records(source, folder))

        headings, shown, reviewed, batch_size, spread = executor.ask(
            attrgetter("headings", "language", "reviewed", "batch_size", "spread")
        )

        def results_from(done: int) -> Iterator[Result]:
            # Which records are the least sure depends on all of them, also on those that are done.
            batches = in_batches(islice(stored.records, 0 if reranker else done, None), batch_size)
            results = executor.stream(Indexer.index, batches, spread)
            if reranker:
                choices = Choices(headings.subjects, executor.ask(attrgetter("allowed")), shown)
                results = islice(reranker.reranked(results, choices, total), done, None)
            for result in results:
                if output and not done:
                    pickle.dump(result, spool)
                yield result

        entry = record_results(
            folder, job, results_from, run, source, headings, shown, reviewed, batch_size, total
        )
        suggested = Suggested(entry, list(given.skipped), folder)
        if output:
            write_results(Path(output), replayed(spool) if spool.tell() else suggested.results())
    return suggested
