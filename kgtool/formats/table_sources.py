"""Which of the things that people keep in tables and lists a file holds."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pyoxigraph import Triple

from kgtool.errors import InputError
from kgtool.formats import ieee
from kgtool.formats.cells import LostCell
from kgtool.formats.known_formats import FORMATS, format_of, is_of
from kgtool.formats.list_markup import Line, indents, is_comment
from kgtool.formats.outlines import Item, coded_items, is_outline, nested_items, outline_triples, read_outline
from kgtool.formats.pairs import find_pairs, is_relation, pairs_in
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.schemes import Conversion
from kgtool.formats.tables import Grid, NumberedCells, Table, TableFile, header_key
from kgtool.formats.templates import Template, read_template
from kgtool.formats.term_columns import column_name, is_iri, kind_of
from kgtool.formats.term_headers import find_term_table, has_tree, names_terms
from kgtool.formats.term_tables import TermTable
from kgtool.formats.thesauri import is_code, read_entries, respelt, thesaurus_triples
from kgtool.terms import Pair, clean_term

_EXPECTED = "subject, object (for pairs) or term, parent, synonyms (for a vocabulary)"
_THESAURUS_COLUMNS = {
    "subject": ("subject", "term", "descriptor", "source"),
    "relation": ("predicate", "relation", "relationship", "type"),
    "object": ("object", "related term", "target", "value"),
}


def read_table_source(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple] | list[Pair]]:
    """The name of the file's format, and its pairs or its concepts."""
    file, repairs = TableFile(path), conversion.repairs
    for text in file.outside:
        repairs.note("Lines outside the code fence left out", text)
    stated = found.name if (found := format_of(path)) and not found.extensions else None
    may_be_table = not stated and (_is_table(file) or not is_outline(file.text or ""))
    finders = {
        "thesaurus": _find_thesaurus,
        "pairs": lambda file: _believed(file, find_pairs(file)),
        "vocabulary": find_term_table if stated else _find_terms,
        "annif-subjects": _find_annif_subjects,
    }
    for layout, find in finders.items():
        if (stated == layout or may_be_table) and (table := find(file)):
            break
    else:
        if stated in finders:
            raise file.missing_header(_EXPECTED)
        items = _list_items(file, repairs)
        if not items:
            raise InputError(path, "it holds no terms", remedy="Give one term a line.")
        name = "indented list" if any(item.parent for item in items) else "list of terms"
        return name, outline_triples(items, conversion)
    template = read_template(file, table, repairs) if layout == "vocabulary" else Template([table])
    for line, cells in table.above():
        if line not in template.lines:
            shown = " ".join(cell for cell in cells if not isinstance(cell, LostCell))
            repairs.note("Rows above the header left out", shown.strip())
    file.note_unread(template.tables, repairs, template.sheets)
    if layout == "vocabulary" and not has_tree(table.columns):
        for header in (each for each in table.unread_columns() if column_name(each) == "depth"):
            repairs.name("Levels that give no tree, as they are sorted, skip one or are no numbers", header)
    if layout == "pairs":
        return "pair list", pairs_in(table)
    if layout != "thesaurus":
        name = "vocabulary table" if table.header else "Annif subjects"
        return name, TermTable(template, conversion).triples()
    entries = read_entries(table)
    if ieee.is_ieee_table(entries, conversion.base):
        return "IEEE Thesaurus table", ieee.ieee_table_triples(entries, conversion)
    entries, node_of = respelt(entries, repairs), cache(conversion.node_of)
    return "thesaurus table", thesaurus_triples(entries, node_of, conversion.scheme(), conversion)


def has_vocabulary_header(path: Path) -> bool:
    return any(
        not {"title", "abstract", "text"} & set(map(header_key, cells))
        and {"iri", "parents", "parent ids", "children", "synonyms"} & _kinds(cells)
        for _, cells in _vocabulary_headers(TableFile(path).grids)
    )


def _kinds(cells: list[str]) -> set[str]:
    return {kind_of(name) for name in map(column_name, cells) if name}


def _vocabulary_headers(grids: list[Grid]) -> Iterator[NumberedCells]:
    rows = (row for grid in grids for row in grid.top())
    return (row for row in rows if len(kinds := _kinds(row[1])) > 1 and names_terms(kinds))


def _believed(file: TableFile, table: Table | None) -> Table | None:
    """Nothing below a vocabulary's header is another table: it may well hold `Subject` and `Object`."""
    if table is None:
        return None
    first = table.header_line + (not table.header)
    headers = _vocabulary_headers([table.grid] if table.grid.sheet else file.grids)
    return None if any(line < first for line, _ in headers) else table


def _find_annif_subjects(file: TableFile) -> Table | None:
    return file.find_headless(("iri", "term", "notation"), lambda row: len(row) > 1 and is_iri(row[0]))


def _find_thesaurus(file: TableFile) -> Table | None:
    def fits(cells: list[str]) -> bool:
        return len(cells) > 2 and not any(cells[3:]) and is_code(cells[1]) and not _kinds(cells[::2])

    names = list(_THESAURUS_COLUMNS)
    table = _believed(file, file.find_named(_THESAURUS_COLUMNS, names) or file.find_headless(names, fits))
    return table if table and any(is_code(row.cells["relation"]) for row in table.rows()) else None


def _find_terms(file: TableFile) -> Table | None:
    table = find_term_table(file)
    if table is None or len(_kinds(table.header)) > 1 or len(table.columns) > 1:
        return table
    # One word such as `Concept` may as well be a term in a list, and what stands above it no title.
    follows_a_row = any(
        line == table.header_line - 1 and not is_comment(cells[0]) for line, cells in table.grid.top()
    )
    is_bare = len(table.header) == 1
    if (follows_a_row and is_bare) or not (_is_table(file) or (not is_bare and "\t" in (file.text or ""))):
        return None
    if all(is_relation(row.cells.get("term", "")) for row in table.rows()) and not is_bare:
        # These are pairs, under headers that we don't know and one `label`.
        raise file.missing_header(_EXPECTED)
    return table


def _is_table(file: TableFile) -> bool:
    return file.text is None or is_of(file.path, "table")


def _list_items(file: TableFile, repairs: Repairs) -> list[Item]:
    if file.text is not None and not _is_table(file):
        start = file.text.lstrip()[:1000].encode()
        if file.outside or file.text.startswith("\n"):
            for each in FORMATS.values():
                if each.serves("rdf") and each.recognise and each.recognise(start):
                    raise InputError(file.path, "this is RDF", remedy="Remove the Markdown fence around it.")
        return read_outline(file.path, file.text, repairs)
    if file.text is None and len(file.grids) > 1:
        raise InputError(file.path, "it has several sheets, and none has a header with a term column")
    # Without a header, a table is a list only if no row has two cells, but for a code beside its term.
    cutting = [grid for grid in file.grids if sum(map(_has_two_cells, grid.top())) > len(grid.top()) / 2]
    for grid in cutting:
        rows = [[cell for cell in cells if cell] for _, cells in grid.rows()]
        if {len(row) for row in rows} == {2} and (items := coded_items(list(map("\t".join, rows)), repairs)):
            return items
    if cutting or any(map(_has_two_cells, file.grids[0].rows())):
        raise file.missing_header(_EXPECTED)
    width = max((len(cells) for _, cells in file.grids[0].rows()), default=0)
    table = Table(file.path, file.grids[0], 0, [], {f"column {at + 1}": at for at in range(width)})
    padded = table.padded("column 1") if width == 1 else {}
    indent = dict(zip(padded, indents(list(padded.values())), strict=True))
    lines = [
        Line(line, clean_term(cell), indent=indent.get(line, depth))
        for line, cells in table.rows()
        for depth, cell in enumerate(cells.values())
        if cell
    ]
    if lines:
        repairs.note("First rows read as a term, as they are no known header", lines[0].text)
    return coded_items([line.text for line in lines], repairs) or nested_items(file.path, lines)


def _has_two_cells(row: NumberedCells) -> bool:
    return sum(map(bool, row[1])) > 1
