"""Any file or folder of records as one stream: chooses the readers, and cleans and names the records."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import NamedNode

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.files import beside, extension, head
from kgtool.formats.folders import input_files
from kgtool.formats.reading import Reading
from kgtool.formats.records import binary_marc, json_records, marc_records, table_records
from kgtool.formats.records.record import Record, record_triples, subject_term, text_digest

RECORD_BASE = "urn:kgtool:record:"
JSON_LINES, JSON, TABLE, TEXT = "JSON Lines records", "JSON records", "table of records", "text"
MARC_XML, BINARY_MARC = "MARCXML records", "binary MARC"
_FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson"), JSON_LINES),
    **dict.fromkeys((".json", ".jsonld"), JSON),
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xlsm"), TABLE),
    **dict.fromkeys((".xml", ".marcxml"), MARC_XML),
    **dict.fromkeys((".mrc", ".marc", ".iso2709"), BINARY_MARC),
    **dict.fromkeys((".txt", ".text"), TEXT),
}
_BINARY_LEADER = re.compile(rb"\d{5}[a-z ]{3}..22\d{5}")
_LEADER_TYPE = re.compile(rb"<(?:\w+:)?leader[^>]*>.{6}([a-z])")
_RECORD_JSON = re.compile(rb'"(?:document_id|subjects)"\s*:|"@type"\s*:\s*\[?\s*"bibo:')
_RECORD_TABLE = re.compile(rb"(?i)\APK|abstract|subject|schlagw|document.?id|gnd\b[^/]|\t<?(?:http|urn)")
_NOT_A_RECORD = re.compile(r"(?i)readme|licen[cs]e")

log = logging.getLogger(__name__)


class RecordReader:
    """Streams the records of files and folders. A bad record, or one bad file of several, is skipped.

    `language` is that of records that name none. Headings that MARC's field 883 marks as assigned by a
    machine are left out, unless `machine_subjects` is set.
    """

    def __init__(
        self, paths: Sequence[Path], *, language: str | None = None, machine_subjects: bool = False
    ) -> None:
        self.files = input_files(paths, _record_files)
        #: What was wrong with each record or file that was skipped.
        self.skipped: dict[str, None] = {}
        self._language, self._machine_subjects = language or "", machine_subjects

    def __iter__(self) -> Iterator[Record]:
        found, first_fault = False, None
        for _, each in self.everything():
            if isinstance(each, Record):
                found = True
                yield each
                continue
            first_fault = first_fault or each
            if str(each) not in self.skipped:
                self.skipped[str(each)] = None
                log.warning("Skipped %s", each)
        if not found:
            raise first_fault or InputError(self.files[0], "there are no records in it")

    def everything(self) -> Iterator[tuple[Path, Record | InputError]]:
        """Each record, or what is wrong with it, beside its file."""
        namer = RecordNamer(self._language)
        for path in self.files:
            try:
                for each in self._read(path):
                    yield path, namer.finished(each) if isinstance(each, Record) else each
            except InputError as error:
                if len(self.files) == 1:
                    raise
                yield path, error

    @property
    def format(self) -> str:
        one_of_each = {extension(file): file for file in self.files}.values()
        return ", ".join(dict.fromkeys(filter(None, map(format_of, one_of_each))))

    def as_source(self) -> Reading:
        """The records as Dublin Core, whole or not at all: here a bad one is an error."""
        records = map(_raising, self.everything())
        return Reading(
            "records", self.format, (each for record in records for each in record_triples(record))
        )

    def _read(self, path: Path) -> Iterator[Record | InputError]:
        kind = format_of(path)
        if kind in (MARC_XML, BINARY_MARC):
            return (self._from_marc(each, path) for each in read_marc(path))
        if kind is None:
            remedy = "Records are read from .jsonl, .jsonld, .csv, .tsv, .xlsx, .txt, MARCXML and .mrc."
            raise InputError(path, "this is no known format of records", remedy=remedy)
        return {
            JSON_LINES: json_records.read_json_records,
            JSON: json_records.read_json_records,
            TABLE: table_records.read_record_table,
            TEXT: table_records.read_text_record,
        }[kind](path)

    def _from_marc(self, marc: marc_records.MarcRecord | InputError, path: Path) -> Record | InputError:
        if isinstance(marc, InputError):
            return marc
        if marc.leader[6:7] == "z":
            return InputError(path, f"{marc.control.get('001', 'this')} is an authority record")
        return marc.as_record(machine_subjects=self._machine_subjects)


class RecordNamer:
    """Cleans records, and gives each an IRI: its id, or else a hash of its text. A repeat gets a number."""

    def __init__(self, language: str = "") -> None:
        self._language = language
        self._met: dict[str, int] = {}

    def finished(self, record: Record) -> Record:
        title, abstract, identifier = map(visible, (record.title, record.abstract, record.identifier))
        iri = (
            _identifier_iri(identifier) if identifier else RECORD_BASE + text_digest(Record(title, abstract))
        )
        repeats = self._met[iri] = self._met.get(iri, 0) + 1
        subjects = (subject_term(text).value for each in record.subjects if (text := visible(each)))
        return Record(
            title=title,
            abstract=abstract,
            language=_language_code(record.language or self._language),
            type=visible(record.type).capitalize(),
            subjects=tuple(dict.fromkeys(subjects)),
            identifier=identifier,
            iri=iri if repeats == 1 else f"{RECORD_BASE}{repeats}:{quote(iri, safe='')}",
        )


def format_of(path: Path) -> str | None:
    """Library systems give both kinds of MARC any name, so those are told by their content."""
    kind = _FORMATS.get(extension(path))
    if kind in (None, TEXT, MARC_XML, BINARY_MARC):
        with suppress(InputError):
            start = head(path).lstrip()
            if _BINARY_LEADER.match(start):
                return BINARY_MARC
            if start.startswith(b"<") and _LEADER_TYPE.search(start):
                return MARC_XML
    return kind


def read_marc(path: Path) -> Iterator[marc_records.MarcRecord | InputError]:
    is_xml = format_of(path) == MARC_XML
    return marc_records.read_marc_xml(path) if is_xml else binary_marc.read_binary_marc(path)


def holds_records(paths: Sequence[Path]) -> bool:
    """Whether an input that could be anything is records, going by its first file. Lone text is not."""
    try:
        first = input_files(paths[:1], _record_files)[0]
        kind, start = format_of(first), head(first)
        if kind == TABLE:
            return bool(_RECORD_TABLE.search(start)) and table_records.is_record_table(first)
    except KgtoolError:
        return False
    return bool(
        kind in (JSON_LINES, BINARY_MARC)
        or (kind == MARC_XML and _LEADER_TYPE.findall(start)[:1] not in ([], [b"z"]))
        or (kind == JSON and _RECORD_JSON.search(start))
        or (kind == TEXT and paths[0].is_dir() and _has_subject_file(first))
    )


def _record_files(folder: Path, files: list[Path]) -> list[Path]:
    chosen = [
        file
        for file in files
        if (extension(file) in _FORMATS or format_of(file))
        and not any(map(_NOT_A_RECORD.match, file.relative_to(folder).parts))
        and not (extension(file) == ".tsv" and beside(file, ".txt"))
    ]
    if not chosen:
        raise InputError(folder, "the folder holds no files of records")
    return chosen


def _has_subject_file(path: Path) -> bool:
    return any(beside(path, suffix) for suffix in table_records.SUBJECT_FILES)


def _raising(found: tuple[Path, Record | InputError]) -> Record:
    if isinstance(found[1], InputError):
        raise found[1]
    return found[1]


def _identifier_iri(identifier: str) -> str:
    try:
        return NamedNode(identifier).value
    except ValueError:
        return RECORD_BASE + quote(identifier, safe="")


@lru_cache(maxsize=1000)
def _language_code(text: str) -> str:
    """`de` for `DE`, `de-AT` and MARC's `ger`."""
    code = re.split("[-_.]", unicodedata.normalize("NFKC", visible(text)).lower())[0]
    if len(code) == 3:
        import langcodes

        return langcodes.standardize_tag(code) if langcodes.tag_is_valid(code) else code
    return code
