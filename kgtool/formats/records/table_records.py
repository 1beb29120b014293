"""Records in tables and text: Annif's TSV, CSV and full-text corpora, and spreadsheets."""

import re
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.files import extension, read_text
from kgtool.formats.records.record import Record
from kgtool.formats.tables import Table, TableFile, header_key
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
SUBJECT_FILES = (".tsv", ".key")


def read_record_table(path: Path) -> Iterator[Record]:
    file = TableFile(path)
    if not _is_annif_tsv(file) and (table := _find(file)):
        for _, cells in table.rows():
            title = " : ".join(filter(None, (cells.pop("title", ""), cells.pop("subtitle", ""))))
            subjects = _subjects(cells.pop("subjects", ""))
            yield Record(title=title, subjects=subjects, **cells)
    elif _is_annif_tsv(file) or (extension(path) == ".tsv" and not _has_columns(file)):
        # Annif's TSV knows no quoting, so a title's quotes are its own.
        tabbed = (line.split("\t") for line in (file.text or "").split("\n") if line.strip())
        for row in tabbed if extension(path) == ".tsv" else (cells for _, cells in file.grids[0].rows()):
            yield Record(abstract=row[0], subjects=_subjects(" ".join(row[1:])))
    else:
        raise file.missing_header("title, abstract or text")


def is_record_table(path: Path) -> bool:
    """Whether a table is unmistakably one of records, and not of terms that happen to have a title."""
    file = TableFile(path)
    if _is_annif_tsv(file):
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
    beside = [path.with_suffix(suffix) for suffix in SUBJECT_FILES if path.with_suffix(suffix).is_file()]
    lines = read_text(beside[0]).splitlines() if beside else []
    text = read_text(path)
    if "\0" in text:
        raise InputError(path, "this is not text", remedy="Save the record as plain text.")
    yield Record(
        abstract=text, subjects=tuple(line.partition("\t")[0] for line in lines), identifier=str(path)
    )


def _find(file: TableFile) -> Table | None:
    tables = [table for name in ("title", "abstract") if (table := file.find_named(_COLUMNS, [name]))]
    return max(tables, key=lambda table: len(table.columns), default=None)


def _has_columns(file: TableFile) -> bool:
    return any(any(cells[1:]) for _, cells in file.grids[0].top())


def _is_annif_tsv(file: TableFile) -> bool:
    """Text, a tab and subjects' IRIs, from the first row on."""
    rows = [cells for _, cells in file.grids[0].top() if any(cells[1:])][:1]
    return any(not _CITED.match(row[0]) and not _CITED.sub("", "".join(row[1:])).strip() for row in rows)


def _subjects(cell: str) -> tuple[str, ...]:
    return tuple(_CITED.findall(cell) or split_values(cell))
