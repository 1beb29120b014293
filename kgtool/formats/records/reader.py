"""Any file or folder of records as one stream: chooses the readers, and cleans and names the records."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError, KgtoolError
from kgtool.formats import known_formats
from kgtool.formats.cells import visible
from kgtool.formats.documents.reader import read_articles
from kgtool.formats.files import beside, check_filled, extension, head
from kgtool.formats.folders import input_files
from kgtool.formats.input_file import stated_format
from kgtool.formats.known_formats import FORMATS
from kgtool.formats.language_tags import language_named
from kgtool.formats.parsed_source import Reading, Repairs
from kgtool.formats.records import binary_marc, marc_records, table_records
from kgtool.formats.records.dublin_core import read_dublin_core
from kgtool.formats.records.json_records import read_json_records
from kgtool.formats.records.record import Record, record_triples, subject_term, text_digest
from kgtool.formats.records.tagged_records import read_tagged_records
from kgtool.terms import encodable

RECORD_BASE = "urn:kgtool:record:"
MARC_XML, BINARY_MARC = "marcxml", "marc"
#: The first mark that fits tells what a file of XML holds.
_XML_MARKS = {
    MARC_XML: re.compile(rb"<(?:\w+:)?datafield\s|<(?:\w+:)?RDF\s"),
    "jats": re.compile(rb"<(?:\w+:)?(?:front|teiHeader)[\s>]"),
    "oai_dc": re.compile(rb"""oai_dc/?["']"""),
}
_LEADER_TYPE = re.compile(rb"<(?:\w+:)?leader[^>]*>.{6}([a-z])")
_RECORD_JSON = re.compile(rb'"(?:document_id|subjects)"\s*:|"@type"\s*:\s*\[?\s*"bibo:')
_RECORD_TABLE = re.compile(
    rb"(?i)\APK|abstract|subject|keyword|schlagw|document.?id|gnd\b[^/]|\t<?(?:http|urn)|\bPT\W"
)
_NOT_A_RECORD = re.compile(r"(?i)readme|licen[cs]e")

log = logging.getLogger(__name__)


def _article_records(kind: str, path: Path, left_out: Repairs) -> Iterator[Record]:
    documents = read_articles(path, kind)
    subjects = table_records.listed_subjects(path) if len(documents) == 1 else ()
    for document in documents:
        for part, extent in document.left_out:
            left_out.note(f"{part}, not read", f"{Path(document.name).name}: {extent}")
        text = "\n".join(" ".join(document.text[start:end].split()) for start, end in document.sentences)
        text = text.removeprefix(document.title).lstrip()
        yield Record(document.title, text, subjects=subjects, identifier=document.name)


#: What reports call each format, and its reader. `csv` stands for any table, and MARC has `read_marc`.
_READERS: dict[str, tuple[str, Callable[..., Iterator[Record | InputError]] | None]] = {
    MARC_XML: ("MARCXML records", None),
    BINARY_MARC: ("binary MARC", None),
    "jsonl": ("JSON Lines records", read_json_records),
    "jsonld": ("JSON records", read_json_records),
    "csv": ("table of records", table_records.read_record_table),
    "text": ("text", table_records.read_text_record),
    "ris": ("tagged records", read_tagged_records),
    "oai_dc": ("Dublin Core records", read_dublin_core),
    "pdf": ("PDF", partial(_article_records, "pdf")),
    "jats": ("JATS or TEI", partial(_article_records, "jats")),
}


class RecordReader:
    """Streams the records of files and folders. A bad record, or one bad file of several, is skipped.

    `language` is that of records that name none. Headings that MARC's field 883 marks as assigned by a
    machine are left out, unless `machine_subjects` is set.
    """

    def __init__(
        self, paths: Sequence[Path], *, language: str | None = None, machine_subjects: bool = False
    ) -> None:
        #: What is left out by design, such as other columns. Complete once all records have been read.
        self.left_out = Repairs()
        self.files = input_files(paths, partial(_record_files, left_out=self.left_out))
        #: What was wrong with each record or file that was skipped.
        self.skipped: dict[str, None] = {}
        self._language, self._machine_subjects = language or "", machine_subjects

    def __iter__(self) -> Iterator[Record]:
        for _, each in self.everything():
            if isinstance(each, Record):
                yield each
            elif each and str(each) not in self.skipped:
                self.skipped[str(each)] = None
                log.warning("Skipped %s", each)
        self.left_out.tell(log.warning)

    def everything(self) -> Iterator[tuple[Path, Record | InputError | None]]:
        """Each record beside its file; or what is wrong with it; or None, if it is left out by design."""
        namer, has_text, first_fault = RecordNamer(self._language, self.left_out), False, None
        for path in self.files:
            for each in self._checked(path, namer):
                has_text = has_text or (isinstance(each, Record) and bool(each.title or each.abstract))
                first_fault = first_fault or (each if isinstance(each, InputError) else None)
                yield path, each
        if not has_text:
            cause = "there are no records with a title or an abstract in it"
            raise first_fault or InputError(self.files[0], cause, remedy=" ".join(self.left_out.sentences()))

    @property
    def format(self) -> str:
        one_of_each = {extension(file): file for file in self.files}.values()
        return ", ".join(dict.fromkeys(_READERS[kind][0] for kind in map(format_of, one_of_each) if kind))

    def as_source(self) -> Reading:
        """The records as Dublin Core, whole or not at all: here a bad one is an error."""
        reading = Reading("records", self.format, ())

        def triples() -> Iterator[Triple]:
            for _, each in self.everything():
                if isinstance(each, InputError):
                    raise each
                yield from record_triples(each) if each else ()
            reading.repairs += self.left_out.sentences()

        reading.triples = triples()
        return reading

    def _checked(self, path: Path, namer: "RecordNamer") -> Iterator[Record | InputError | None]:
        """Two catalogues may both have a record 1, but within a file an id must tell one record."""
        texts: dict[str, int] = {}
        try:
            for each in self._read(path):
                if not isinstance(each, Record):
                    yield each
                    continue
                text = hash((each.title, each.abstract))
                if each.identifier and texts.setdefault(each.identifier, text) != text:
                    cause = f"{(each.title or each.abstract)[:60]!r} repeats the id {each.identifier!r}"
                    yield InputError(path, f"{cause} of another record", remedy="Give each its own id.")
                else:
                    yield namer.finished(each)
        except InputError as error:
            if len(self.files) == 1:
                raise
            yield error

    def _read(self, path: Path) -> Iterator[Record | InputError | None]:
        if (kind := format_of(path)) is None:
            remedy = "Records are read from JSON, tables, RIS, MARC, XML, PDF and .txt. Name one with --from."
            raise InputError(path, "this is no known format of records", remedy=remedy)
        check_filled(path)
        read = _READERS[kind][1]
        return (
            read(path, self.left_out) if read else (self._from_marc(each, path) for each in read_marc(path))
        )

    def _from_marc(
        self, marc: marc_records.MarcRecord | InputError, path: Path
    ) -> Record | InputError | None:
        if isinstance(marc, InputError):
            return marc
        name, other = marc.control.get("001", "this"), marc_records.OTHER_KINDS.get(marc.leader[6:7])
        if marc.leader[6:7] in ("z", "w", "q"):
            return InputError(path, f"{name} is {other}, and describes no publication")
        if other or marc.leader[5:6] == "d":
            self.left_out.note(f"{'Holdings' if other else 'Deleted'} records left out", name)
            return None
        return marc.as_record(self.left_out, machine_subjects=self._machine_subjects)


class RecordNamer:
    """Cleans records, and gives each an IRI: its id, or else a hash of its text. A repeat gets a number."""

    def __init__(self, language: str = "", notes: Repairs | None = None) -> None:
        self._language, self._notes = language, notes or Repairs()
        self._met: dict[str, int] = {}

    def finished(self, record: Record) -> Record:
        title, abstract, identifier = map(visible, (record.title, record.abstract, record.identifier))
        iri = (
            _identifier_iri(identifier) if identifier else RECORD_BASE + text_digest(Record(title, abstract))
        )
        repeats = self._met[iri] = self._met.get(iri, 0) + 1
        if identifier and repeats > 1:
            self._notes.note("Ids that several records have, all of which were kept", identifier)
        if not (title or abstract):
            self._notes.note("Records without a title or an abstract", identifier or "no id")
        subjects = (subject_term(text).value for each in record.subjects if (text := visible(each)))
        return Record(
            title=title,
            abstract=abstract,
            language=_language_code(record.language or self._language),
            type=visible(record.type).capitalize(),
            subjects=tuple(dict.fromkeys(subjects)),
            identifier=identifier,
            iri=iri if repeats == 1 else f"{RECORD_BASE}{repeats}:{quote(iri, safe='')}",
            class_numbers=tuple(dict.fromkeys(filter(None, map(visible, record.class_numbers)))),
        )


def format_of(path: Path) -> str | None:
    """Library systems and databases give their exports any name, so those are told by their content."""
    found = None
    try:
        found = known_formats.format_of(path, "records")
        if found is None:
            alike = (FORMATS[name] for name in ("marc", "ris", "pdf"))
            found = next((each for each in alike if each.recognise and each.recognise(head(path))), None)
            found = FORMATS["marcxml"] if _LEADER_TYPE.search(head(path)) else found
        if found is FORMATS["text"] and not stated_format(path) and table_records.holds_table(path):
            return "csv"
        if found in (FORMATS["marcxml"], FORMATS["jats"]) and not stated_format(path):
            start = head(path)
            return next((kind for kind, mark in _XML_MARKS.items() if mark.search(start)), MARC_XML)
    except InputError:  # Whichever reader is chosen meets the same fault, and names it.
        found = found or known_formats.extensions_of("records").get(extension(path))
    if found and found.serves("table"):
        return "csv"
    return found.name if found and found.name in _READERS else None


def is_article(path: Path) -> bool:
    return format_of(path) in ("pdf", "jats")


def read_marc(path: Path) -> Iterator[marc_records.MarcRecord | InputError]:
    if format_of(path) == MARC_XML:
        return map(
            marc_records.xml_record, marc_records.marc_elements(path, "this XML holds no MARC records")
        )
    return binary_marc.read_binary_marc(path)


def holds_records(paths: Sequence[Path]) -> bool:
    """Whether an input that could be anything is records, going by its first file. Lone text is not."""
    try:
        files = input_files(paths[:1], partial(_record_files, left_out=Repairs()))
        first = next((file for file in files if not is_article(file)), files[0])
        kind, start = format_of(first), head(first)
        if kind == "csv":
            return bool(_RECORD_TABLE.search(start)) and table_records.is_record_table(first)
    except KgtoolError:
        return False
    if kind in ("jsonld", "jsonl"):
        return extension(first) in FORMATS["jsonl"].suffixes or bool(
            stated_format(first) == "jsonl" or _RECORD_JSON.search(start)
        )
    return bool(
        kind in (BINARY_MARC, "ris", "oai_dc")
        or (kind == MARC_XML and _LEADER_TYPE.findall(start)[:1] not in ([], [b"z"], [b"w"]))
        or (kind in ("text", "pdf", "jats") and paths[0].is_dir() and table_records.subject_file(first))
    )


def _record_files(folder: Path, files: list[Path], left_out: Repairs) -> list[Path]:
    chosen, named = [], known_formats.extensions_of("records").keys() - {""}
    documents = {file.with_suffix("") for file in files if extension(file) == ".txt" or is_article(file)}
    for file in files:
        if extension(file) in table_records.SUBJECT_FILES and file.with_suffix("") in documents:
            continue
        inside = file.relative_to(folder)
        is_known = extension(file) in named or stated_format(file) or format_of(file) not in (None, "text")
        # Annif's corpora keep each PDF beside its text, and publishers beside its XML.
        twins = (beside(file, each) for each in (".txt", ".xml", ".nxml") if extension(file) == ".pdf")
        if any(twin and (extension(twin) == ".txt" or is_article(twin)) for twin in twins):
            left_out.note("PDFs left out for the text or XML of the same name", encodable(str(inside)))
        elif is_known and not any(map(_NOT_A_RECORD.match, inside.parts)):
            chosen.append(file)
        else:
            left_out.name("Files in the folder left out", encodable(str(inside)))
    if not chosen:
        raise InputError(folder, "the folder holds no files of records")
    return chosen


def _identifier_iri(identifier: str) -> str:
    try:
        return NamedNode(identifier).value
    except ValueError:
        return RECORD_BASE + quote(identifier, safe="")


@lru_cache(maxsize=1000)
def _language_code(text: str) -> str:
    """`de` for `DE`, `de-AT`, `German` and MARC's `ger`."""
    code = re.split("[-_.;,]", unicodedata.normalize("NFKC", visible(text)).lower())[0]
    return (language_named(code) or code).partition("-")[0] if len(code) > 2 else code
