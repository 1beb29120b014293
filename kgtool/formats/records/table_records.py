"""Records in tables and text: Annif's TSV, CSV and full-text corpora, and spreadsheets."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.files import beside, head, read_text
from kgtool.formats.known_formats import FORMATS, format_of
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.class_numbers import class_number
from kgtool.formats.records.record import Record
from kgtool.formats.records.record_columns import record_table
from kgtool.formats.tables import Grid, NumberedCells, Table, TableFile, header_key
from kgtool.formats.term_columns import NO_VALUE, split_values

_CITED = re.compile(
    r"<[a-z][\w+.-]*:[^\s<>]+>|(?:https?://|urn:|gnd:|\(DE-588\) ?)"
    r"(?:[^\s<>;|,'\]]|['\]](?=\w)|,(?!\s|\Z|https?:|urn:|gnd:|\(DE-))+",
    re.IGNORECASE,
)
# As a spreadsheet quotes a text: where it has a quote, a tab or a line break, or along with all other cells.
_QUOTED_TEXT = re.compile(r'(?m)^"(?=[^"\t]*(?:""|[\t\n]|"\t"))((?:[^"\t]|""|\t(?![\n<]|\w+:))*+)"(?=\t)')
#: Any more rows without subjects at the top are records.
_MOST_TITLES = 3
_TEXTS = ("title", "abstract", "language", "type")
#: As Scopus writes it.
_NO_ABSTRACT = "[No abstract available]"
_TELLING = re.compile("abstract|subjecturi|documentid")
_TABLE_START = re.compile(
    rb'(?im)\t<?(?:https?|urn):|(?:^|[\t,;])"?'
    rb"(?:dc.)?(?:ti|title|titel|abstract|text)\b\S{0,9} *(?:[\t,;]|\r?$)"
)
_UNREAD_EXPORTS = {
    "BibTeX": r"^@[A-Za-z]+\{[^,\s]*,",
    "EndNote's tagged format": r"^%0 \w.*\n%[A-Z\d] ",
    "MARC as text": r"^=?LDR +\S",
    "RefWorks' tagged format": r"^RT [A-Z].*\n[A-Z][A-Z\d] ",
}
SUBJECT_FILES = (".tsv", ".key")

log = logging.getLogger(__name__)


def read_record_table(path: Path, left_out: Repairs) -> Iterator[Record | InputError]:
    file = TableFile(path)
    headless = _annif_grid(file)
    if not headless and (table := record_table(file)):
        file.note_unread([table], left_out)
        yield from _joined_rows(table, left_out)
        return
    rows: list[NumberedCells]
    if _is_tabbed(path) and (headless is file.grids[0] or not (headless or _has_columns(file))):
        # Annif's TSV knows no quoting, so a stray quote is the title's own.
        text = _QUOTED_TEXT.sub(lambda cell: " ".join(cell[1].replace('""', '"').split()), file.text or "")
        rows = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    elif headless:
        rows = list(headless.rows())
    else:
        raise file.missing_header("title, abstract or text")
    yield from _annif_records(path, rows)


def _joined_rows(table: Table, left_out: Repairs) -> list[Record]:
    """Rows of one id are one record if their texts agree, as where each row has one of its subjects."""
    records: list[Record] = []
    places: dict[str, int] = {}
    for _, cells in table.rows():
        record = _record(cells)
        place = places.setdefault(record.identifier, len(records)) if record.identifier else len(records)
        if place < len(records) and (joined := _joined(records[place], record)):
            records[place] = joined
            left_out.note("Records joined from several rows with one id", record.identifier)
        else:
            records.append(record)
    return records


def _joined(first: Record, second: Record) -> Record | None:
    parts = {part: {getattr(first, part), getattr(second, part)} - {""} for part in _TEXTS}
    if any(len(texts) > 1 for texts in parts.values()):
        return None
    texts = {part: "".join(texts) for part, texts in parts.items()}
    subjects, numbers = first.subjects + second.subjects, first.class_numbers + second.class_numbers
    return Record(**texts, subjects=subjects, identifier=first.identifier, class_numbers=numbers)


def _record(cells: dict[str, str]) -> Record:
    parts: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for column, cell in cells.items():
        if cell and cell != _NO_ABSTRACT and not NO_VALUE.match(cell):
            parts[column.partition("#")[0]][cell] = None
    return Record(
        title=" : ".join(filter(None, (" = ".join(parts["title"]), *parts["subtitle"]))),
        abstract="\n".join(parts["abstract"]),
        language="".join(parts["language"]),
        type="".join(parts["type"]),
        subjects=tuple(subject for cell in parts["subjects"] for subject in _subjects(cell)),
        class_numbers=tuple(
            class_number(part.partition(" ")[2], notation)
            for part, own in parts.items()
            if part.startswith("class")
            for cell in own
            for notation in split_values(cell)
        ),
        # As a data frame writes whole numbers, once one is missing.
        identifier=re.sub(r"\A(\d+)\.0\Z", r"\1", "".join(parts["identifier"])),
    )


def _annif_records(path: Path, rows: list[NumberedCells]) -> Iterator[Record | InputError]:
    """Without a header, a title above the records looks much like a record that has no subjects."""
    cited = [" ".join(cells[1:]).strip() for _, cells in rows]
    first = next((at for at, text in enumerate(cited) if text), 0)
    all_indexed = first <= _MOST_TITLES and len(rows) - first > 1 and all(cited[first:])
    gaps = (at for at in range(min(first, _MOST_TITLES)) if rows[at + 1][0] > rows[at][0] + 1)
    last_gap = max(gaps, default=-1)
    for at, (line, cells) in enumerate(rows):
        is_comment = cells[0].startswith("#") and not cells[0][1:2].isalnum()
        if at < first and (at <= last_gap or is_comment or (all_indexed and len(cells) == 1)):
            log.warning("%s: left out the title %r above the records.", path, cells[0][:60])
        elif at < first and all_indexed:
            cause = f"{cells[0][:60]!r} may be a title or a record, as all rows below it have subjects"
            yield InputError(path, cause, line=line, remedy="Delete a title, and move a record to the end.")
        elif cited[at] and not _CITED.search(cited[at]):
            cause = f"the second column has {cited[at][:60]!r}, and no subject's IRI"
            yield InputError(path, cause, line=line)
        else:
            yield Record(abstract=cells[0], subjects=_subjects(cited[at]))


def is_record_table(path: Path) -> bool:
    """Whether a table is unmistakably one of records, and not of terms that happen to have a title."""
    file = TableFile(path)
    if _annif_grid(file):
        return True
    table = record_table(file)
    if table is None or len(table.columns) < 2:
        return False
    headers = " ".join(header_key(table.header[at]) for at in table.columns.values())
    parts = {column.partition("#")[0] for column in table.columns}
    return (
        {"title", "subjects"} <= parts
        or "pt" in map(header_key, table.header)
        or bool(_TELLING.search(headers))
    )


def holds_table(path: Path) -> bool:
    """Whether a text file is a table of records, as Excel's "Unicode text" and Web of Science save them."""
    if not _TABLE_START.search(head(path)[:4000]):
        return False
    file = TableFile(path)
    table = record_table(file)
    return bool(_annif_grid(file) or (table and len(table.columns) > 1))


def read_text_record(path: Path, _: Repairs) -> Iterator[Record]:
    text = read_text(path)
    for name, start in _UNREAD_EXPORTS.items():
        if re.search(start, text[:4000], re.MULTILINE):
            raise InputError(path, f"this is {name}, which is not read", remedy="Export RIS, CSV or MARC.")
    yield Record(abstract=text, subjects=listed_subjects(path), identifier=str(path))


def subject_file(path: Path) -> Path | None:
    """As in Annif's folders, a `.tsv` or `.key` file of the same name lists a document's subjects."""
    return next(filter(None, (beside(path, suffix) for suffix in SUBJECT_FILES)), None)


def listed_subjects(path: Path) -> tuple[str, ...]:
    listed = subject_file(path)
    return tuple(line.partition("\t")[0] for line in read_text(listed).splitlines()) if listed else ()


def _is_tabbed(path: Path) -> bool:
    return format_of(path, "records") in (FORMATS["tsv"], FORMATS["text"])


def _has_columns(file: TableFile) -> bool:
    return any(any(cells[1:]) for _, cells in file.grids[0].top())


def _annif_grid(file: TableFile) -> Grid | None:
    """The way to cut the file that gives text and then subjects' IRIs, from the first row on."""
    for grid in file.grids if _is_tabbed(file.path) and "\t" not in (file.text or "") else file.grids[:1]:
        row = next((cells for _, cells in grid.top() if any(cells[1:])), None)
        if row and not _CITED.match(row[0]) and not _CITED.sub("", "".join(row[1:])).strip():
            return grid
    return None


def _subjects(cell: str) -> tuple[str, ...]:
    """IRIs and GND ids, and the labels that have none beside them."""
    if not _CITED.sub("", cell).strip(" ,;|"):
        return tuple(_CITED.findall(cell))
    return tuple(each for value in split_values(cell) for each in _CITED.findall(value) or [value])
