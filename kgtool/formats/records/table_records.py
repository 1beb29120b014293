"""Records in tables and text: Annif's TSV, CSV and full-text corpora, and spreadsheets."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.files import beside, extension, read_text
from kgtool.formats.records.record import Record
from kgtool.formats.tables import Grid, NumberedCells, Table, TableFile, header_key
from kgtool.formats.term_columns import split_values

_HEADERS = {
    "identifier": "document id, id, identifier, record id, ppn, idn, mms id, uri, iri, doi",
    "title": "title, titel, dc title, haupttitel",
    "subtitle": "subtitle, untertitel",
    "abstract": "text, abstract, summary, description, zusammenfassung, beschreibung",
    "language": "language, lang, sprache",
    "type": "type, record type, document type, typ",
    "subjects": "subject uris, subject uri, gnd, gnd ids, subjects, subject, schlagwörter, schlagworte",
}
_COLUMNS = {name: headers.split(", ") for name, headers in _HEADERS.items()}
_CITED = re.compile(
    r"<[a-z][\w+.-]*:[^\s<>]+>|(?:https?://|urn:|gnd:|\(DE-588\) ?)[^\s<>;|,]+", re.IGNORECASE
)
# As a spreadsheet quotes a text: where it has a quote or a line break, or else along with all other cells.
_QUOTED_TEXT = re.compile(r'^"(?=[^"\t]*(?:""|\n|"\t"))((?:[^"\t]|"")*+)"(?=\t)', re.MULTILINE)
#: Any more rows without subjects at the top are records.
_MOST_TITLES = 3
SUBJECT_FILES = (".tsv", ".key")

log = logging.getLogger(__name__)


def read_record_table(path: Path) -> Iterator[Record | InputError]:
    file = TableFile(path)
    headless = _annif_grid(file)
    if not headless and (table := _find(file)):
        for _, cells in table.rows():
            title = " : ".join(filter(None, (cells.pop("title", ""), cells.pop("subtitle", ""))))
            subjects = _subjects(cells.pop("subjects", ""))
            yield Record(title=title, subjects=subjects, **cells)
        return
    rows: list[NumberedCells]
    if extension(path) == ".tsv" and (headless is file.grids[0] or not (headless or _has_columns(file))):
        # Annif's TSV knows no quoting, so a stray quote is the title's own.
        text = _QUOTED_TEXT.sub(lambda cell: " ".join(cell[1].replace('""', '"').split()), file.text or "")
        rows = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    elif headless:
        rows = list(headless.rows())
    else:
        raise file.missing_header("title, abstract or text")
    yield from _annif_records(path, rows)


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
    table = _find(file)
    headers = {header_key(table.header[at]) for at in table.columns.values()} if table else set()
    return bool(
        table
        and len(table.columns) > 1
        and (
            {"title", "subjects"} <= table.columns.keys()
            or headers & {"abstract", "subjecturis", "documentid"}
        )
    )


def read_text_record(path: Path) -> Iterator[Record]:
    """One record. As in Annif's folders, a `.tsv` or `.key` file of the same name lists its subjects."""
    listed = next(filter(None, (beside(path, suffix) for suffix in SUBJECT_FILES)), None)
    lines = read_text(listed).splitlines() if listed else []
    text = read_text(path)
    if not text.strip():
        raise InputError(path, "the file is empty")
    yield Record(
        abstract=text, subjects=tuple(line.partition("\t")[0] for line in lines), identifier=str(path)
    )


def _find(file: TableFile) -> Table | None:
    tables = [table for name in ("title", "abstract") if (table := file.find_named(_COLUMNS, [name]))]
    return max(tables, key=lambda table: len(table.columns), default=None)


def _has_columns(file: TableFile) -> bool:
    return any(any(cells[1:]) for _, cells in file.grids[0].top())


def _annif_grid(file: TableFile) -> Grid | None:
    """The way to cut the file that gives text and then subjects' IRIs, from the first row on."""
    for grid in (
        file.grids if extension(file.path) == ".tsv" and "\t" not in (file.text or "") else file.grids[:1]
    ):
        row = next((cells for _, cells in grid.top() if any(cells[1:])), None)
        if row and not _CITED.match(row[0]) and not _CITED.sub("", "".join(row[1:])).strip():
            return grid
    return None


def _subjects(cell: str) -> tuple[str, ...]:
    return tuple(_CITED.findall(cell) or split_values(cell))
