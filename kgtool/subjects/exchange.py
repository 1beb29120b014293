"""Annif's results in; a run's results, and MARC with accepted subjects, out."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pyoxigraph import NamedNode

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.file_sets import replacing_together
from kgtool.formats.files import extension, replacing_packed
from kgtool.formats.folders import visible_files
from kgtool.formats.input_file import as_path
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records import marc_writer
from kgtool.formats.records.class_numbers import CLASS_TAGS, KNOWN_CODES
from kgtool.formats.records.marc_amendments import Amendment, Heading, new_fields, retraction
from kgtool.formats.records.marc_fields import heading_key
from kgtool.formats.records.marc_records import BY_MACHINE, CONFIRMED, NOT_BY_MACHINE, PARTLY_BY_MACHINE
from kgtool.formats.records.reader import (
    BINARY_MARC,
    MARC_XML,
    RecordNamer,
    RecordReader,
    format_of,
    is_article,
    read_marc,
)
from kgtool.formats.records.record import Record, records_from, subject_key
from kgtool.formats.records.results import Result, read_annif_results, write_results
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.open_graph import OpenGraph, open_target
from kgtool.graphs.outputs import check_output, store_for_run
from kgtool.graphs.records import RecordsInput, open_records, records_source
from kgtool.namespaces import DCTERMS, KG, RDF, SKOS
from kgtool.store.catalogue import Entry
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.runs import Job
from kgtool.store.sources import Source
from kgtool.subjects.headings import marc_forms
from kgtool.subjects.runs import (
    TASK,
    check_results_output,
    record_results,
    stored_forms,
    stored_results,
    subjects_run,
)
from kgtool.subjects.vocabulary import read_vocabulary

_WITHOUT_NAME = (
    "Headings written with their id alone, as their labels do not show what is a qualifier "
    "(--vocab takes the GND's RDF or MARC, which do)"
)

log = logging.getLogger(__name__)


def import_results(
    results: PathLike,
    *,
    records: "RecordsInput | None" = None,
    run: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Entry:
    """Store what `annif index` wrote as a run, to be compared and reviewed like any other.

    Results find their `records` by id or, without ids, by order. Annif includes the records by default.
    """
    if records is None and (from_format or encoding):
        raise KgtoolError("--from and --encoding describe the file of --records.")
    records = as_stated(records, from_format, encoding)
    folder, path = store_for_run(store, run), as_path(as_stated(results))
    found = list(read_annif_results(path))
    if not found:
        raise InputError(path, "there are no results in it")
    if records is None and not any(
        each.record.title or each.record.abstract or each.record.identifier for each in found
    ):
        raise InputError(
            path, "the results include neither records nor ids", remedy="Name them with --records."
        )
    own = [each.record for each in found]
    with open_records(own if records is None else records, folder, name=path.name) as given:
        paired = list(_paired(found, list(given.records), path))
        source = records_source(given, folder, avoid=run)
    return _stored_as_run(paired, source, f"results in {path.name}", "Annif", run, folder)


def record_given(results: Sequence[Result], folder: StoreFolder) -> Entry:
    """Store subjects that a person gave as a run. Once accepted, they are learnt like any review."""
    with open_records([each.record for each in results], folder, name="learnt") as given:
        paired = [replace(each, record=record) for each, record in zip(results, given.records, strict=True)]
        return _stored_as_run(paired, records_source(given, folder), "subjects", "learn", None, folder)


def _stored_as_run(
    results: list[Result], source: Source, origin: str, model: str, run: str | None, folder: StoreFolder
) -> Entry:
    target = source.entry
    digest = hashlib.sha256(
        repr([(each.record.iri, each.suggestions) for each in results]).encode()
    ).hexdigest()
    inputs = {target.name: target.digest, origin: digest}
    job = Job(task=TASK, target=target.name, inputs=inputs, parameters={"model": model})
    return record_results(folder, job, lambda done: islice(results, done, None), run, source)


def _paired(results: list[Result], records: list[Record], path: Path) -> Iterator[Result]:
    if not any(each.record.identifier for each in results):
        if len(results) != len(records):
            raise InputError(
                path, f"it has {len(results):,} results without ids, for {len(records):,} records"
            )
        yield from (replace(each, record=record) for record, each in zip(records, results, strict=True))
        return
    by_iri, namer = {record.iri: record for record in records}, RecordNamer()
    for result in results:
        if (record := by_iri.get(namer.finished(result.record).iri)) is None:
            raise InputError(path, f"none of the records has the id {result.record.identifier!r}")
        yield replace(result, record=record)


def export(
    run: str,
    output: PathLike,
    *,
    accepted: bool = False,
    marc: PathLike | None = None,
    vocab: "GraphInput | None" = None,
    source_code: str | None = None,
    store: StorePath = None,
) -> int:
    """Write a run's suggestions as `suggest` does: `.jsonl`, a table, or a submission folder.

    With `accepted`, write a table of the subjects accepted for the run's records instead, corrections too.
    With `marc`, copy that MARC file or folder instead, adding the subjects accepted for the run's records.
    Each becomes a 6XX, or a class's 08X, with an 883. Retracted headings go, and no other byte changes.
    Headings are as in `vocab`, or else as the run's model knew them. `source_code` is the `$2` of a
    vocabulary other than the GND. Returns how many subjects were written.
    """
    folder = StoreFolder(store)
    if marc:
        return _export_marc(run, Path(marc), Path(output), vocab, source_code, folder)
    if source_code or vocab is not None:
        raise KgtoolError("--source-code and --vocab are for MARC. Name the records' file with --marc.")
    if accepted:
        return _export_accepted(run, Path(output), folder)
    check_results_output(output, [])
    write_results(Path(output), stored_results(folder, run))
    return folder.catalogue().entry(run).predictions


def _export_accepted(run: str, target: Path, folder: StoreFolder) -> int:
    check_output(target, TABLE_EXTENSIONS)
    with folder.read() as snapshot:
        subjects_run(snapshot, run)
        records = open_target(snapshot, run)
        headings = _accepted_headings(records)
        rows = [
            (record.identifier or record.iri, record.title, each.iri, each.label, each.score)
            for record in records_from(records.written())
            for each in headings.get(record.iri, ())
        ]
    write_table(target, ("document_id", "title", "uri", "label", "score"), rows)
    return len(rows)


def _export_marc(
    run: str,
    source: Path,
    target: Path,
    vocab: "GraphInput | None",
    source_code: str | None,
    folder: StoreFolder,
) -> int:
    with folder.read() as snapshot:
        subjects_run(snapshot, run)
        records = open_target(snapshot, run)
        headings, retracted = _accepted_headings(records), defaultdict[str, list[str]](list)
        for decision, stands in records.verdicts():
            record, predicate, subject = decision.change.lead
            if predicate == DCTERMS.subject and not stands and decision.action != "reject":
                retracted[record.value].append(subject.value)
        titles = {
            iri: [each.value for each in records.source.literals(NamedNode(iri), DCTERMS.title)]
            for iri in {*headings, *retracted}
        }
        accepted = {each.iri: each.label for listed in headings.values() for each in listed}
        forms = stored_forms(snapshot, run, accepted)
    if vocab is not None:
        code = source_code if source_code in KNOWN_CODES else None
        stated = marc_forms(read_vocabulary(vocab, store=folder.path).coded(code), accepted)
        # A vocabulary does not always say that it is a classification, as the run's model was told.
        forms |= {iri: form for iri, form in stated.items() if forms[iri].tag not in CLASS_TAGS}
    reader = RecordReader([source])
    files = reader.files = [file for file in reader.files if not is_article(file)] or reader.files
    copies = [target / file.relative_to(source) for file in files] if source.is_dir() else [target]
    if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
        raise KgtoolError(f"{target} lies within the originals. Choose another folder.")
    for file, copy in zip(files, copies, strict=True):
        if format_of(file) not in (MARC_XML, BINARY_MARC):
            raise InputError(
                file, "this is not MARC", remedy="Name the MARC file that the records came from."
            )
        if extension(copy) != extension(file):
            raise KgtoolError(
                f"{copy}: the copy keeps its format, so its name must end in {extension(file)}."
            )
    if not source.is_dir():
        check_output(target, inputs=files)
    named = _records_by_place(reader, titles)
    added = removed = 0
    notes = Repairs()
    for file in sorted({*visible_files(source)} - {*files}) if source.is_dir() else ():
        notes.note("Files in the folder that were not copied", file.name)

    def amendments(file: Path) -> Iterator[Amendment]:
        nonlocal added, removed
        for place, marc in enumerate(read_marc(file)):
            if isinstance(marc, InputError) or (iri := named.get((file, place))) is None:
                yield Amendment()
                continue
            if marc.is_unimarc:
                raise InputError(file, "this is UNIMARC, and subjects are written only into MARC 21")
            fields = new_fields(marc, headings.get(iri, []), forms, source_code)
            taken = retraction(marc, retracted[iri])
            added += len(fields) // 2
            removed += sum(
                marc.fields[at].is_subject and bool(marc.fields[at].subjects()) for at in taken.removed
            )
            for each in fields:
                if each.is_subject and not each.all("a"):
                    notes.note(_WITHOUT_NAME, accepted[each.all("0")[-1]])
            yield replace(taken, added=fields)

    with replacing_together(copies) if source.is_dir() else nullcontext(copies) as drafts:
        for file, draft in zip(files, drafts, strict=True):
            with replacing_packed(draft) as stream:
                amend = marc_writer.amend_xml if format_of(file) == MARC_XML else marc_writer.amend_binary
                amend(file, amendments(file), stream)
    if present := sum(len(headings.get(iri, [])) for iri in named.values()) - added:
        log.info("The records have %s of the accepted subjects already.", f"{present:,}")
    for sentence in notes.sentences():
        log.warning("%s", sentence)
    if removed:
        log.info("Retracted headings that were taken out: %s", f"{removed:,}")
    return added


def _records_by_place(reader: RecordReader, titles: dict[str, list[str]]) -> dict[tuple[Path, int], str]:
    """Where the reviewed records stand, whose titles are given by their IRIs."""
    named, places = {}, defaultdict[Path, int](int)
    for file, record in reader.everything():
        if isinstance(record, Record) and record.iri in titles:
            # Control numbers repeat between catalogues.
            if heading_key(record.title) in map(heading_key, titles[record.iri]) or not titles[record.iri]:
                named[file, places[file]] = record.iri
            else:
                log.warning(
                    "%s: record %s has another title than the one reviewed, and is left as it is.",
                    file,
                    record.identifier,
                )
        places[file] += 1
    if titles and not named:
        raise InputError(reader.files[0], "it holds none of the records that were reviewed")
    if len(named) < len(titles):
        log.warning("%s reviewed records are not among these.", f"{len(titles) - len(named):,}")
    return named


def _accepted_headings(records: OpenGraph) -> dict[str, list[Heading]]:
    headings = defaultdict(list)
    for decision, stands in records.verdicts():
        record, predicate, subject = decision.change.lead
        if not stands or predicate != DCTERMS.subject:
            continue
        graph, prediction = (
            records.run_graph(decision.run),
            NamedNode(decision.prediction or decision.node.value),
        )
        spelt = graph.nodes(prediction, RDF.object) if graph else []
        # The reviewer may have taken another subject than the run's, whose score is then not its.
        is_predicted = graph is not None and [subject_key(each.value) for each in spelt] == [subject.value]
        label, score = decision.change.names.get(subject.value), None
        if graph and is_predicted:
            label = next((each.value for each in graph.literals(spelt[0], SKOS.prefLabel)), subject.value)
            score = next((float(each.value) for each in graph.literals(prediction, KG.score)), None)
        if label is None and decision.run:
            raise KgtoolError(
                f"The run {decision.run!r} was dropped, and with it the label and score of {subject.value}. "
                f"Undo decision {decision.number}, and accept that subject from another run."
            )
        if not decision.run or (graph and not is_predicted):
            process, method = "kgtool", NOT_BY_MACHINE
        elif decision.basis == "number":
            process, method = CONFIRMED, PARTLY_BY_MACHINE
        else:
            process, method = "kgtool", BY_MACHINE if decision.basis else PARTLY_BY_MACHINE
        day = decision.when[:10].replace("-", "")
        headings[record.value].append(
            Heading(subject.value, label or subject.value, process, day, score, prediction.value, method)
        )
    return headings
