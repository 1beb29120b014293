"""Results as the predictions of a run, and back."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from io import BufferedRandom
from pathlib import Path
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.file_sets import check_new_folder
from kgtool.formats.files import extension
from kgtool.formats.records.class_numbers import class_field, classification_of
from kgtool.formats.records.marc_fields import Field
from kgtool.formats.records.marc_headings import from_marc_key, heading_field, marc_key
from kgtool.formats.records.record import records_from, subject_key, text_digest
from kgtool.formats.records.results import RESULT_EXTENSIONS, Result, Suggestion
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.open_graph import open_target
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import DCTERMS, KG, PROV, RDF, RDFS, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import text_of
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.store.snapshots import Snapshot
from kgtool.store.sources import Source
from kgtool.subjects.headings import Headings

TASK = "subjects"
_UNKNOWN_LANGUAGE = "und"


def record_results(
    folder: StoreFolder,
    job: Job,
    results_from: Callable[[int], Iterable[Result]],
    name: str | None,
    target: Source,
    headings: Headings | None = None,
    language: str = "",
    reviewed: Collection[str] = (),
    batch_size: int = 200,
    total: int | None = None,
) -> Entry:
    """Store each suggestion as a reified `dcterms:subject`.

    The run also says what each subject is called, there and in MARC, and which records its model has learnt:
    those whose `text_digest` is in `reviewed`. `language` is that of the labels, where `headings` has one.
    """
    nodes: dict[str, NamedNode] = {}
    named: set[str] = set()

    def described(node: NamedNode, label: str, notation: str | None) -> Iterator[Triple]:
        iri, tag, form = node.value, "", None
        if (key := subject_key(iri)) != iri:
            # Decisions know a GND id by one spelling, whichever the vocabulary has.
            yield Triple(node, KG.denotes, NamedNode(key))
        if headings:
            number = headings.subjects.places[iri]
            tag, form = headings.subjects.label(number, language)[1], headings.of(number, language)
        elif notation and (code := classification_of(iri)):
            form = class_field(code, notation)
        if notation:
            yield Triple(node, SKOS.notation, Literal(notation))
        if label:
            yield Triple(node, SKOS.prefLabel, Literal(label, language=tag or _UNKNOWN_LANGUAGE))
        if form and form != heading_field(iri, label):
            yield Triple(node, KG.marcHeading, Literal(marc_key(form)))

    def predictions(results: Sequence[Result]) -> Iterator[Prediction | Triple]:
        for result in results:
            record = NamedNode(result.record.iri)
            if reviewed and text_digest(result.record) in reviewed:
                revision = job.parameters.get("retriever_revision") or job.parameters["revision"]
                yield Triple(NamedNode(f"urn:sha256:{revision}"), PROV.wasDerivedFrom, record)
            for key in map(subject_key, result.record.subjects):
                if headings and key not in named and key in headings.subjects.numbers:
                    named.add(key)
                    text, tag = headings.subjects.label(headings.subjects.numbers[key], language)
                    yield Triple(NamedNode(key), RDFS.label, Literal(text, language=tag or _UNKNOWN_LANGUAGE))
            if result.expected_f1 is not None:
                yield Triple(record, KG.expectedF1, Literal(result.expected_f1))
            for rank, (iri, label, score, evidence) in enumerate(result.suggestions, 1):
                if iri not in nodes:
                    nodes[iri] = NamedNode(iri)
                    yield from described(nodes[iri], label, result.notations.get(iri))
                yield Prediction(Triple(record, DCTERMS.subject, nodes[iri]), score, evidence, rank)

    return record_run(
        folder, job, results_from, predictions, name=name, target=target, batch_size=batch_size, total=total
    )


def replayed(spool: BufferedRandom) -> Iterator[Result]:
    """The results that this process has pickled to a temporary file."""
    spool.seek(0)
    while spool.peek(1):
        yield pickle.load(spool)


def subjects_run(snapshot: Snapshot, name: str) -> Entry:
    entry = snapshot.catalogue.whole_run(name)
    if entry.content != TASK:
        raise KgtoolError(f"The run {name!r} holds {entry.content}, not subjects.")
    return entry


def stored_results(folder: StoreFolder, run: str) -> Iterator[Result]:
    """A result for each record of the run's target, in order, read one at a time."""
    with folder.read() as snapshot:
        graph = snapshot.graph(subjects_run(snapshot, run))
        labelled = graph.match(None, SKOS.prefLabel)
        labels = defaultdict(str, {each.subject: text_of(each.object) for each in labelled})
        notations = {text_of(each.subject): text_of(each.object) for each in graph.match(None, SKOS.notation)}
        for record in records_from(open_target(snapshot, run).written()):
            statements = graph.subjects(RDF.subject, NamedNode(record.iri))
            rows = ({each.predicate: each.object for each in graph.match(node)} for node in statements)
            suggestions = [
                Suggestion(
                    text_of(row[RDF.object]),
                    labels[cast(NamedNode, row[RDF.object])],
                    float(text_of(row[KG.score])),
                    text_of(row[KG.evidence]) if KG.evidence in row else "",
                )
                for row in sorted(rows, key=lambda row: int(text_of(row[KG.rank])))
            ]
            stated = graph.literals(NamedNode(record.iri), KG.expectedF1)
            yield Result(
                record,
                suggestions,
                {iri: notations[iri] for iri, *_ in suggestions if iri in notations},
                next((float(each.value) for each in stated), None),
            )


def stored_forms(snapshot: Snapshot, run: str, labels: Mapping[str, str]) -> dict[str, Field]:
    """The MARC heading of each subject, as a run on the same records has it, or else from its label."""
    forms = {iri: heading_field(iri, label) for iri, label in labels.items()}
    entries = snapshot.catalogue.entries
    runs = [
        each
        for each in entries.values()
        if (each.kind, each.content) == ("run", TASK) and each.target == entries[run].target
    ]
    for entry in sorted(runs, key=lambda each: each.name == run):
        for subject, _, key in snapshot.graph(entry).match(None, KG.marcHeading):
            if (iri := subject_key(subject.value)) in forms and (form := from_marc_key(key.value)):
                forms[iri] = form
    return forms


def check_results_output(output: PathLike, inputs: Iterable[object]) -> None:
    path = Path(output)
    if not path.suffix:
        check_new_folder(path)
    elif extension(path) not in RESULT_EXTENSIONS:
        kinds = ", ".join(RESULT_EXTENSIONS)
        raise KgtoolError(
            f"{path}: the name must end in {kinds}, or have no extension for a submission folder."
        )
    else:
        check_output(path, inputs=inputs)
