"""Runs: a job's predictions, reified with their provenance, committed in batches and resumable."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import count, islice
from typing import TypeVar

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import StoreError
from kgtool.namespaces import KG, PROV, RDF, RDFS, XSD
from kgtool.parallel import in_batches
from kgtool.progress import Progress
from kgtool.store.catalogue import GRAPHS, Catalogue, Entry, check_name, graph_node, now
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph
from kgtool.store.prediction_files import PredictionFile
from kgtool.store.predictions import Prediction, reified_text
from kgtool.store.run_columns import RunColumns, put_columns
from kgtool.store.snapshots import Draft
from kgtool.store.sources import Source, put_source
from kgtool.terms import encodable
from kgtool.version import __version__

Item = TypeVar("Item")

#: A killed job loses at most this much work, and one batch.
COMMIT_SECONDS = 5.0
_MOST_UNCOMMITTED = 25_000

_MODEL_PROPERTIES = {"model": KG.model, "revision": KG.revision, "prompt_hash": KG.promptHash}
_REIFYING = (
    *(RDF[each] for each in ("type", "subject", "predicate", "object")),
    *(PROV.wasGeneratedBy, KG.number, KG.rank, KG.score, KG.evidence),
)
_COMPOUND = (KG.removes, KG.partOf)

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that decides a run's predictions. A run resumes only if all of it is the same."""

    task: str
    #: The source that the predictions would change.
    target: str
    #: The name of each input, and the SHA-256 of its content.
    inputs: Mapping[str, str]
    #: `model`, `revision` and `prompt_hash` where there is a model, and any other settings.
    parameters: Mapping[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        # An input that was only renamed is the same input.
        decisive = asdict(self) | {"inputs": list(self.inputs.values()), "kgtool": __version__}
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()


def record_run(
    store: StoreFolder,
    job: Job,
    items: Iterable[Item] | Callable[[int], Iterable[Item]],
    predict: Callable[[Sequence[Item]], Iterable[Prediction | Triple]],
    *,
    name: str | None = None,
    target: Source | None = None,
    beside: Sequence[Source] = (),
    batch_size: int = 1000,
    total: int | None = None,
) -> Entry:
    """Predict for each batch of items and store the results, going on from where the same job stopped.

    `items` may be a stream, or a function that gives the stream from some position on. The store is locked
    only while results are committed, which goes on beside the next batch.
    Finished batches are kept if `predict` raises. A plain triple from `predict` is asserted in the run's
    graph, and is no prediction. `total` is the number of items, for the progress lines.
    A `target` that is new to the store is committed with the first results, so a job that gives none leaves
    the store as it was. So are the sources `beside` it, which its review needs.
    """
    store.check_writable()
    entry = _find_run(store.catalogue(), job, name)
    sources = [each for each in (target, *beside) if each]
    if (entry.dropped_target or entry.state == "complete") and any(each.staged for each in sources):
        with store.write() as draft:
            _put_sources(draft, job, sources)
        entry = _find_run(store.catalogue(), job, name)
    if entry.state == "complete":
        log.info("The run %s has already done this job.", entry.name)
        return entry
    total = len(items) if isinstance(items, Sized) else total
    of_total = "" if total is None else f" of {total:,}"
    if entry.items_done:
        log.info("Resuming %s after %s%s.", entry.name, f"{entry.items_done:,}", of_total)
    remaining = iter(items(entry.items_done)) if callable(items) else islice(items, entry.items_done, None)
    pending: list[Prediction | Triple] = []
    done, committed_at = entry.items_done, time.monotonic()
    progress = Progress(entry.name, total, done)
    commit = partial(_commit, store, job, sources, {})
    committed: Future[Entry] = Future()
    committed.set_result(entry)
    with ThreadPoolExecutor(1) as writer:
        try:
            for batch in in_batches(remaining, batch_size):
                pending, done = pending + list(predict(batch)), done + len(batch)
                if len(pending) >= _MOST_UNCOMMITTED or time.monotonic() - committed_at >= COMMIT_SECONDS:
                    committed = writer.submit(commit, committed.result(), pending, done)
                    pending, committed_at = [], time.monotonic()
                progress.add(len(batch))
        except BaseException:
            entry = committed.result()
            if done > entry.items_done:
                entry = commit(entry, pending, done)
            if done:
                log.info(
                    "%s stopped after %s%s. The same command resumes it.", entry.name, f"{done:,}", of_total
                )
            raise
    return commit(committed.result(), pending, done, finished=True)


def _find_run(catalogue: Catalogue, job: Job, name: str | None) -> Entry:
    digest = job.digest()
    if name is None:
        # Derived from the job, so that the same command finds its unfinished run.
        names = (f"{job.task}-{digest[:6]}" + (f"-{n}" if n > 1 else "") for n in count(1))
        used = catalogue.entries
        name = next(
            n for n in names if n not in used or (used[n].state, used[n].digest) == ("unfinished", digest)
        )
    check_name(name)
    entry = catalogue.entries.get(name)
    if name == job.target or (entry and entry.digest != digest):
        owner = (
            "a run with other input, model or settings" if entry and entry.kind == "run" else "something else"
        )
        raise StoreError(f"The name {name!r} belongs to {owner}. Choose another with --run, or drop it.")
    return entry or Entry(
        name=name,
        kind="run",
        content=job.task,
        digest=digest,
        state="unfinished",
        target=job.target,
        files=list(map(encodable, job.inputs)),
        provenance={key: encodable(value) for key, value in job.parameters.items()} | {"kgtool": __version__},
    )


def _commit(
    store: StoreFolder,
    job: Job,
    sources: Sequence[Source],
    known_terms: dict[str, int],
    entry: Entry,
    results: list[Prediction | Triple],
    done: int,
    *,
    finished: bool = False,
) -> Entry:
    predictions = [each for each in results if isinstance(each, Prediction)]
    facts = [triple for prediction in predictions for triple in prediction.context]
    facts += (each for each in results if isinstance(each, Triple))
    reified = _reified(predictions, entry)
    if not entry.items_done:
        facts += _describe_job(job, entry, _activity(entry))
    if finished:
        facts.append(Triple(_activity(entry), PROV.endedAtTime, Literal(now(), datatype=XSD.dateTime)))
    with store.write() as draft:
        if draft.catalogue.entries.get(entry.name) != (entry if entry.items_done else None):
            raise StoreError(f"Another command has changed the run {entry.name!r}, so this one stops.")
        if not entry.items_done:
            _put_sources(draft, job, sources)
        new = [fact for fact in dict.fromkeys(facts) if not (entry.items_done and _has(draft, entry, fact))]
        draft.add(new, entry.graph)
        draft.catalogue.deferred.setdefault(entry.name, entry.predictions)
        reified.save_in(draft.predictions(entry.name))
        columns = RunColumns.of(enumerate(predictions, entry.predictions + 1), new, known_terms)
        put_columns(draft, entry.name, columns)
        entry = draft.catalogue.entries[entry.name] = replace(
            entry,
            state="complete" if finished else "unfinished",
            items_done=done,
            predictions=entry.predictions + len(predictions),
            triples=entry.triples + len(new) + reified.triples,
        )
    return entry


def _has(draft: Draft, run: Entry, fact: Triple) -> bool:
    # No name may keep the draft's graph: a database that outlives its folder takes a second to close.
    return fact in Graph(draft.database, run.graph)


def _activity(run: Entry) -> NamedNode:
    return NamedNode(f"{run.graph.value}#run")


def _put_sources(draft: Draft, job: Job, sources: Sequence[Source]) -> None:
    for source in sources:
        name = source.entry.name
        held = draft.catalogue.entries.get(name)
        if source.staged and held is None:
            put_source(draft, source)
            if name == job.target:
                log.info("Stored the input under the name %s. What you accept is added to that.", name)
        elif held is None or held.digest != source.entry.digest:
            raise StoreError(f"Another command has changed {name!r}, so this one stops. Start it again.")


def _describe_job(job: Job, entry: Entry, activity: NamedNode) -> Iterator[Triple]:
    tool = NamedNode(f"urn:kgtool:version:{__version__}")
    yield Triple(activity, RDF.type, PROV.Activity)
    yield Triple(activity, RDF.type, KG.Run)
    yield Triple(activity, RDFS.label, Literal(entry.name))
    yield Triple(activity, KG.task, Literal(job.task))
    yield Triple(activity, KG.target, graph_node(job.target))
    yield Triple(activity, PROV.startedAtTime, Literal(entry.created, datatype=XSD.dateTime))
    yield Triple(activity, PROV.wasAssociatedWith, tool)
    yield Triple(tool, RDF.type, PROV.SoftwareAgent)
    yield Triple(tool, KG.toolVersion, Literal(__version__))
    for label, digest in job.inputs.items():
        used = NamedNode(f"urn:sha256:{digest}")
        yield Triple(activity, PROV.used, used)
        yield Triple(used, RDF.type, PROV.Entity)
        yield Triple(used, RDFS.label, Literal(encodable(label)))
    for number, (key, value) in enumerate(job.parameters.items(), 1):
        if key in _MODEL_PROPERTIES:
            yield Triple(activity, _MODEL_PROPERTIES[key], Literal(encodable(value)))
        else:
            parameter = NamedNode(f"{entry.graph.value}#parameter-{number}")
            yield Triple(activity, KG.parameter, parameter)
            yield Triple(parameter, RDFS.label, Literal(key))
            yield Triple(parameter, RDF.value, Literal(encodable(value)))


def statement_node(run: str, number: int) -> NamedNode:
    return NamedNode(f"{GRAPHS}{run}#{number}")


def _reified(predictions: list[Prediction], run: Entry) -> PredictionFile:
    """Numbered on from the run's. Users' text becomes a term first, so that Oxigraph escapes it."""
    graph, kg, integer = run.graph.value, KG.iri, str(XSD.integer)
    generated, described = f"{PROV.wasGeneratedBy} {_activity(run)}", []
    for number, each in enumerate(predictions, run.predictions + 1):
        node = f"<{graph}#{number}>"
        text = (
            f"{reified_text(node, [(each.triple, each.removes), *each.companions])}"
            f"{node} {generated} .\n"
            f'{node} <{kg}number> "{number}"^^{integer} .\n'
            f'{node} <{kg}rank> "{each.rank:d}"^^{integer} .\n'
        )
        if each.score is not None:
            text += f"{node} <{kg}score> {Literal(float(each.score))!s} .\n"
        if each.evidence:
            text += f"{node} <{kg}evidence> {Literal(each.evidence)!s} .\n"
        for predicate, value in dict.fromkeys(each.details):
            text += f"{node} {predicate} {value} .\n"
        described.append(text)
    used = {*_REIFYING, *(predicate for each in predictions for predicate, _ in each.details)}
    used.update(_COMPOUND if any(each.removes or each.companions for each in predictions) else ())
    return PredictionFile(described, run.predictions + 1, used)
