"""Finding a vocabulary's table, and settling by their cells what some of its headers mean."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, zip_longest

from kgtool.formats.language_tags import language_named
from kgtool.formats.tables import Grid, NumberedCells, Table, TableFile
from kgtool.formats.term_columns import LINK_COLUMNS, PARENT_COLUMNS, REPEATABLE, column_name, is_iri, kind_of
from kgtool.formats.tree_codes import Steps, code_key, parent_code, paths_in
from kgtool.terms import clean_term

_MAYBE_NUMBERS = re.compile(r"@(?:no|nr|id)(?:#|$)")


def find_term_table(file: TableFile) -> Table | None:
    file.grids = list(map(_with_one_header, file.grids))
    table = file.find(column_name, names_terms, _repeats)
    if table is None and any(cells[1:] for grid in file.grids for _, cells in grid.top()[:1]):
        # A glossary whose headers are only languages: `id, en, de`.
        table = file.find(_language_column, lambda names: len(names) > 1 and names_terms(names), _repeats)
        table = table if table and table.header_line == table.grid.top()[0][0] else None
    if table is None or is_iri(table.header[0]):
        return None
    table = _settled(table)
    return table if names_terms(set(table.columns)) or "path" in table.columns else None


def _with_one_header(grid: Grid) -> Grid:
    """`Label` across `en` and `de` is two columns, and so are `English` and `German` above a `Label` each."""
    for (first, upper), (second, lower) in pairwise(grid.top()):
        if "term" in map(column_name, upper + lower) and (header := _joined(upper, lower)):
            return replace(grid, rows=partial(_rows_with, grid, {first: [], second: header}))
    return grid


def _rows_with(grid: Grid, others: dict[int, list[str]]) -> Iterator[NumberedCells]:
    return ((line, row) for line, cells in grid.rows() if (row := others.get(line, cells)))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    spread = [""]
    for above, _ in pairs:
        spread.append(above or spread[-1])
    del spread[0]
    # Without a cell that spans columns, `de, German` is a row.
    if not any(
        left == above != "" and pair[1]
        for (left, above), pair in zip(pairwise(spread), pairs[1:], strict=True)
    ):
        return []
    header = []
    for group, (above, below) in zip(spread, pairs, strict=True):
        if below in ("", above) or not group:
            header.append(above or below)
        elif language_named(below) and not language_named(group):
            header.append(f"{group} ({below})")
        elif language_named(group) and column_name(below):
            header.append(both if column_name(both := f"{below} ({group})") else below)
        else:
            header.append(f"{group} {below}")
    gained = set(map(column_name, header)).difference(map(column_name, upper + lower))
    return header if sum("term@" in name for name in gained if name) > 1 else []


def names_terms(names: set[str]) -> bool:
    levels = len({kind_of(name) for name in names if name.startswith("level")})
    return levels + bool(names & set(PARENT_COLUMNS)) > 1 or any(
        kind_of(name) in ("term", "path") for name in names
    )


def _repeats(name: str) -> bool:
    return kind_of(name) in (*REPEATABLE, "depth") or bool(_MAYBE_NUMBERS.search(name))


def _language_column(header: str) -> str | None:
    return column_name(header) or (f"term@{tag}" if (tag := language_named(header)) else None)


def cells_of(table: Table, column: str) -> Iterator[str]:
    at = table.columns[column]
    rows = (cells for line, cells in table.grid.rows() if line > table.header_line and cells != table.header)
    return (cells[at] for cells in rows if any(cells[at : at + 1]))


def paths_of(table: Table) -> dict[str, Steps]:
    terms = {clean_term(cell) for c in table.columns if kind_of(c) == "term" for cell in cells_of(table, c)}
    return paths_in(list(cells_of(table, "path")), stated=True, terms=terms)


def _settled(table: Table) -> Table:
    columns = {column: at for column, at in table.columns.items() if _holds_its_kind(table, column)}
    for column, at in table.columns.items():
        if column not in columns and kind_of(column) == "term":
            columns.setdefault("row number" if {"id", "iri"} & columns.keys() else "id", at)
    levels = [column for column in columns if column.startswith("level")]
    if len(set(map(kind_of, levels))) == 1:
        as_terms = {column.replace(kind_of(column), "term"): columns.pop(column) for column in levels}
        columns |= {} if names_terms(set(columns)) else as_terms  # `category, parent`
    table = replace(table, columns=columns)
    links = LINK_COLUMNS.keys() & map(kind_of, columns)
    if not has_tree(columns):
        _find_tree(table)
    if has_tree(columns):
        columns.pop("depth", None)
    if not links and columns.get("row number") != columns.get("tree code"):
        columns.pop("row number", None)
    return table


def has_tree(columns: Iterable[str]) -> bool:
    """Whether some column gives a row's place, whatever the order of the rows."""
    return any(re.match("level|path|tree|parent|children", column) for column in columns)


def _holds_its_kind(table: Table, column: str) -> bool:
    """Some headers are everyday words, and `term_no` may be Norwegian or a number."""
    header, cells = table.header[table.columns[column]], cells_of(table, column)
    if _MAYBE_NUMBERS.search(column) and "@" not in header:
        return not all(re.search(r"\d", cell) for cell in cells)
    match column:
        case "language" | "definition language":
            said = Counter(cells)
            return 2 * sum(said[cell] for cell in said if language_named(cell)) >= said.total()
        case "path":
            return bool(paths_of(table))
        case "tree number":
            return all(len(cell.split()) == 1 or ";" in cell or "|" in cell for cell in cells)
        case _ if kind_of(column) == "depth":
            return column == "depth" and _are_depths([cell.removesuffix(".0") for cell in cells])
        case "use" if header != "USE":
            named = (each for each in table.columns if kind_of(each) in ("term", "id", "iri"))
            return not {cell for each in named for cell in cells_of(table, each)}.isdisjoint(cells)
    return True


def _are_depths(cells: list[str]) -> bool:
    """Whether they walk a tree from the top, as levels of difficulty and rows sorted by level do not."""
    if len(set(cells)) < 2 or not all(re.fullmatch(r"\d\d?", cell) for cell in cells):
        return False
    depths = list(map(int, cells))
    is_sorted = depths == sorted(depths) and depths.index(depths[-1]) > depths[-1] - depths[0]
    return not is_sorted and all(depths[0] <= depth <= above + 1 for above, depth in pairwise(depths))


def _find_tree(table: Table) -> None:
    """Without links, the terms may be paths, or the ids dotted numbers."""
    columns = table.columns
    terms = [column for column in columns if kind_of(column) == "term"]
    if terms == ["term"] and paths_in(list(cells_of(table, "term"))):
        columns["path"] = columns.pop("term")
        return
    # Annif's subject files have notations beside their IRIs, and no hierarchy.
    for column in ("id", "row number", *([] if "iri" in columns else ["notation"])):
        if column in columns and _is_tree({code_key(cell) for cell in cells_of(table, column)}):
            columns.setdefault("tree code", columns[column])


def _is_tree(keys: set[str]) -> bool:
    return any(parent_code(key, keys) for key in keys)
