"""Which of the things that people keep in tables and lists a file holds."""

import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from pyoxigraph import Triple

from kgtool.errors import InputError
from kgtool.formats import ieee
from kgtool.formats.known_formats import format_of
from kgtool.formats.outlines import Item, outline_triples, read_outline
from kgtool.formats.pairs import find_pairs, is_relation, pairs_in
from kgtool.formats.schemes import Conversion
from kgtool.formats.tables import NumberedCells, Table, TableFile, header_key
from kgtool.formats.term_columns import column_name, is_iri
from kgtool.formats.term_tables import TermTable
from kgtool.formats.thesauri import is_code, read_entries, thesaurus_triples
from kgtool.terms import Pair, clean_term, concept_node

_EXPECTED = "subject, object (for pairs) or term, parent, synonyms (for a vocabulary)"
_THESAURUS_COLUMNS = {
    "subject": ("subject", "term", "descriptor", "source"),
    "relation": ("predicate", "relation", "relationship", "type"),
    "object": ("object", "related term", "target", "value"),
}


def read_table_source(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple] | list[Pair]]:
    """The name of the file's format, and its pairs or its concepts."""
    file = TableFile(path)
    if table := _find_thesaurus(file):
        _note_unread(table, conversion)
        entries = read_entries(table)
        if ieee.is_ieee_table(entries, conversion.base):
            return "IEEE Thesaurus table", ieee.ieee_table_triples(entries, conversion)
        node_of = cache(partial(concept_node, conversion.concept_base))
        return "thesaurus table", thesaurus_triples(entries, node_of, conversion.scheme(), conversion)
    if (table := find_pairs(file)) and not _below_vocabulary_header(table):
        _note_unread(table, conversion)
        return "pair list", pairs_in(table)
    if table := file.find_headless(("iri", "term", "notation"), lambda row: len(row) > 1 and is_iri(row[0])):
        _note_unread(table, conversion)
        return "Annif subjects", TermTable(table, conversion).triples()
    if table := file.find(_level_name, lambda names: len(names) > 1):
        _note_unread(table, conversion)
        return "table of levels", outline_triples(path, _levels(table), conversion)
    if table := _find_terms(file):
        _note_unread(table, conversion)
        return "vocabulary table", TermTable(table, conversion).triples()
    items = _list_items(file, conversion)
    name = "indented list" if any(item.indent for item in items) else "list of terms"
    return name, outline_triples(path, items, conversion)


def _find_thesaurus(file: TableFile) -> Table | None:
    table = file.find_named(_THESAURUS_COLUMNS, list(_THESAURUS_COLUMNS)) or file.find_headless(
        list(_THESAURUS_COLUMNS),
        lambda cells: (
            len(cells) > 2 and not any(cells[3:]) and is_code(cells[1]) and not column_name(cells[2])
        ),
    )
    return table if table and any(is_code(row.cells["relation"]) for row in table.rows()) else None


def _find_terms(file: TableFile) -> Table | None:
    table = file.find(column_name, lambda names: any(name.startswith("term") for name in names))
    if table is None or len(table.columns) > 1:
        return table
    # One word such as `Concept` may as well be a term in a list, and what stands above it no title.
    follows_a_row = any(line == table.header_line - 1 for line, _ in table.grid.top())
    if not _is_table(file) or (follows_a_row and len(table.header) == 1):
        return None
    if {is_relation(row.cells.get("term", "")) for row in table.rows()} == {True}:
        # These are pairs, under headers that we don't know and one `label`.
        raise file.missing_header(_EXPECTED)
    return table


def _below_vocabulary_header(table: Table) -> bool:
    """In a vocabulary of grammar, a row may well hold the terms `Subject` and `Object`."""
    above = (
        {column_name(cell) for cell in cells} for line, cells in table.grid.top() if line < table.header_line
    )
    return any("term" in names and len(names - {None}) > 1 for names in above)


def _is_table(file: TableFile) -> bool:
    return file.text is None or bool((found := format_of(file.path)) and found.serves("table"))


def _level_name(header: str) -> str | None:
    match = re.fullmatch(r"(?:level|ebene|tier)(\d{1,2})", header_key(header))
    return f"level {int(match[1]):02}" if match else None


def _levels(table: Table) -> Iterator[Item]:
    """Columns `Level 1`, `Level 2` and so on. Empty cells at the start of a row repeat the row above."""
    levels = sorted(table.columns)
    trail: list[str] = []
    for line, cells in table.rows():
        for depth, term in enumerate(clean_term(cells[level]) for level in levels):
            if term and trail[depth : depth + 1] != [term]:
                trail[depth:] = [*[""] * (depth - len(trail)), term]
                yield Item(line, depth, term)


def _list_items(file: TableFile, conversion: Conversion) -> list[Item]:
    if file.text is not None and not _is_table(file):
        return read_outline(file.path, file.text)
    # Without a header, a table is a list only if no row has two cells; the column then gives the depth.
    if any(map(_has_two_cells, file.grids[0].rows())) or any(
        sum(map(_has_two_cells, grid.top())) > len(grid.top()) / 2 for grid in file.grids[1:]
    ):
        raise file.missing_header(_EXPECTED)
    if file.text is None and len(file.grids) > 1:
        raise InputError(file.path, "it has several sheets, and none has a header with a term column")
    width = max((len(cells) for _, cells in file.grids[0].rows()), default=0)
    table = Table(file.path, file.grids[0], 0, [], {f"column {at + 1}": at for at in range(width)})
    items = [
        Item(line, depth, clean_term(cell))
        for line, cells in table.rows()
        for depth, cell in enumerate(cells.values())
        if cell
    ]
    if not items:
        raise InputError(file.path, "the file is empty")
    conversion.repairs.note("First rows read as a term, as they are no known header", items[0].term)
    return items


def _has_two_cells(row: NumberedCells) -> bool:
    return sum(map(bool, row[1])) > 1


def _note_unread(table: Table, conversion: Conversion) -> None:
    for line, cells in table.grid.top():
        if line < table.header_line + (not table.header):
            conversion.repairs.note("Rows above the header left out", " ".join(cells).strip())
    for position, header in enumerate(table.header):
        if header and position not in table.columns.values():
            conversion.repairs.note("Columns not read", header)
