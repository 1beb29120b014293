"""Finding a vocabulary's table, and settling by their cells what some of its headers mean."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kgtool.formats.language_tags import language_named
from kgtool.formats.tables import Table, TableFile
from kgtool.formats.term_columns import LINK_COLUMNS, PARENT_COLUMNS, REPEATABLE, column_name, is_iri, kind_of
from kgtool.formats.tree_codes import code_key, path_separator


def find_term_table(file: TableFile) -> Table | None:
    table = file.find(column_name, names_terms, _repeats)
    if table is None and any(cells[1:] for grid in file.grids for _, cells in grid.top()[:1]):
        # A glossary whose headers are only languages: `id, en, de`.
        table = file.find(_language_column, lambda names: len(names) > 1 and names_terms(names), _repeats)
        table = table if table and table.header_line == table.grid.top()[0][0] else None
    if table is None or is_iri(table.header[0]):
        return None
    table = _settled(table)
    return table if names_terms(set(table.columns)) or "path" in table.columns else None


def names_terms(names: set[str]) -> bool:
    levels = sum(name.startswith("level") for name in names)
    return levels + bool(names & set(PARENT_COLUMNS)) > 1 or any(
        kind_of(name) in ("term", "path") for name in names
    )


def _repeats(name: str) -> bool:
    return kind_of(name) in REPEATABLE


def _language_column(header: str) -> str | None:
    return column_name(header) or (f"term@{tag}" if (tag := language_named(header)) else None)


def cells_of(table: Table, column: str) -> Iterator[str]:
    at = table.columns[column]
    rows = (cells for line, cells in table.grid.rows() if line > table.header_line and cells != table.header)
    return (cells[at] for cells in rows if any(cells[at : at + 1]))


def _settled(table: Table) -> Table:
    columns = dict(table.columns)
    for column, at in table.columns.items():
        kind, _, language = column.partition("@")
        # `term_no` and `label_id` may be Norwegian and Indonesian, or numbers.
        if language in ("no", "nr", "id") and "@" not in table.header[at]:
            if all(re.search(r"\d", cell) for cell in cells_of(table, column)):
                del columns[column]
                if kind == "term":
                    columns.setdefault("row number" if {"id", "iri"} & columns.keys() else "id", at)
        elif kind.endswith("language") and not any(map(_is_language, cells_of(table, column))):
            del columns[column]
    levels = [column for column in columns if column.startswith("level")]
    if len(levels) == 1:
        at = columns.pop(levels.pop())
        columns |= {} if names_terms(set(columns)) else {"term": at}  # `category, parent`
    terms = [column for column in columns if kind_of(column) == "term"]
    links = LINK_COLUMNS.keys() & map(kind_of, columns)
    is_linked = bool(levels or links - {"related"})
    if "path" in columns and not path_separator(list(cells_of(table, "path"))):
        del columns["path"]
    elif terms == ["term"] and not is_linked and path_separator(list(cells_of(table, "term"))):
        columns.setdefault("path", columns.pop("term"))
    elif not (is_linked or "path" in columns or "tree number" in columns):
        # Annif's subject files have notations beside their IRIs, and no hierarchy.
        for column in {
            "id",
            "row number",
            *([] if "iri" in columns else ["notation"]),
        } & table.columns.keys():
            if _is_tree({code_key(cell) for cell in cells_of(table, column)}):
                columns["tree code"] = min(columns[column], columns.get("tree code", len(table.header)))
    if not links and columns.get("row number") != columns.get("tree code"):
        columns.pop("row number", None)
    return replace(table, columns=columns)


def _is_language(cell: str) -> bool:
    return bool(language_named(cell))


def _is_tree(keys: set[str]) -> bool:
    above = {key.rpartition(".")[0] for key in keys if "." in key}
    return bool(above) and above <= keys
