"""Opening bibliographic records, whether they are stored, in files or in memory."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from pyoxigraph import Triple

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.input_file import as_path
from kgtool.formats.parsed_source import Reading, Repairs
from kgtool.formats.records.reader import RecordNamer, RecordReader
from kgtool.formats.records.record import RECORD_PROPERTIES, Record, record_triples, records_from
from kgtool.formats.sources import is_rdf, read_source
from kgtool.graphs.inputs import PathLike, one_or_more
from kgtool.graphs.open_graph import OpenGraph
from kgtool.graphs.staged_sources import staged_source, stored_already
from kgtool.graphs.stored_names import stored_entry
from kgtool.namespaces import DCTERMS, RDF
from kgtool.store.catalogue import Entry, name_from
from kgtool.store.decisions import DecisionLog
from kgtool.store.folder import StoreFolder
from kgtool.store.sources import Source, Staged

#: A stored name, files and folders, or the records themselves.
RecordsInput: TypeAlias = PathLike | Sequence[PathLike] | Sequence[Record]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenRecords:
    name: str
    #: As they were loaded, before any decision. They can be streamed more than once.
    records: Iterable[Record]
    entry: Entry | None = None
    format: str = "records"
    files: list[Path] = field(default_factory=list)
    #: What was wrong with each record that was skipped, once all have been read.
    skipped: Collection[str] = ()
    #: How many there are, if they are stored.
    size: int | None = None


@dataclass(frozen=True)
class _Streamed:
    read: Callable[[], Iterable[Triple]]

    def __iter__(self) -> Iterator[Record]:
        return records_from(self.read())


@contextmanager
def open_records(
    records: RecordsInput | Source,
    folder: StoreFolder,
    *,
    language: str | None = None,
    machine_subjects: bool = False,
    name: str = "records",
) -> Iterator[OpenRecords]:
    """`name` is for records that are given in memory."""
    if isinstance(records, Source) and records.staged:
        yield OpenRecords(records.entry.name, _Streamed(records.staged.read))
        return
    is_named = not isinstance(records, Source)
    given = one_or_more(records.entry.name if isinstance(records, Source) else records)
    if not given:
        raise KgtoolError("No records were given.")
    if isinstance(given[0], Record):
        namer = RecordNamer(language or "")
        yield OpenRecords(name, [namer.finished(each) for each in given if isinstance(each, Record)])
    elif len(given) == 1 and (entry := stored_entry(given[0], folder, is_corpus=is_named)):
        with folder.read() as snapshot:
            if (entry := snapshot.catalogue.entry(entry.name)).content != "records":
                raise KgtoolError(f"{entry.name!r} does not hold bibliographic records.")
            if machine_subjects:
                raise KgtoolError("Stored records were loaded without machine headings. Give the MARC file.")
            size = sum(1 for _ in snapshot.graph(entry).match(None, RDF.type, DCTERMS.BibliographicResource))
            yield OpenRecords(
                entry.name, _Streamed(OpenGraph(entry.name, snapshot).written), entry, size=size
            )
    else:
        paths = [as_path(each) for each in given if not isinstance(each, Record)]
        if all(map(is_rdf, paths)):
            yield _from_rdf(paths)
            return
        reader = RecordReader(paths, language=language, machine_subjects=machine_subjects)
        yield OpenRecords(paths[0].absolute().name, reader, None, reader.format, reader.files, reader.skipped)


def _from_rdf(paths: list[Path]) -> OpenRecords:
    reading = read_source(paths)
    if reading.content != "records":
        raise InputError(paths[0], "this RDF holds no records (dcterms:BibliographicResource)")
    triples, left_out = list(reading.triples), Repairs()
    for predicate in sorted({triple.predicate for triple in triples} - RECORD_PROPERTIES, key=str):
        left_out.name("Properties not read", predicate.value)
    for sentence in [*reading.repairs, *left_out.sentences()]:
        log.warning("%s", sentence)
    return OpenRecords(paths[0].name, list(records_from(triples)), None, reading.format, paths)


def records_source(opened: OpenRecords, folder: StoreFolder, *, avoid: str | None = None) -> Source:
    """The source that holds these records. New ones go by their file's name, if that is free."""
    if opened.entry:
        return Source(opened.entry)
    stem = name_from(opened.name)
    reading = Reading(
        "records", opened.format, (each for one in opened.records for each in record_triples(one))
    )
    new, catalogue = staged_source(reading, stem, [Path(opened.name)]), folder.catalogue()
    if stored := stored_already(new, catalogue):
        return stored
    if stem in catalogue.entries and new.staged and _has_reviewed(new.staged, stem, folder):
        log.warning(
            "Some of these records were reviewed in the source %s, which holds other records or another "
            "version. To carry those decisions over, load these `--as %s --replace`, and suggest again.",
            stem,
            stem,
        )
    if stem == avoid or stem in catalogue.entries:
        return replace(new, entry=replace(new.entry, name=f"{stem}-{new.entry.digest[:8]}"))
    return new


def _has_reviewed(records: Staged, source: str, folder: StoreFolder) -> bool:
    with folder.read() as snapshot:
        decisions = DecisionLog.of(snapshot).about(source)
    reviewed = {each.change.lead.subject for each in decisions}
    return bool(reviewed) and any(triple.subject in reviewed for triple in records.read())
