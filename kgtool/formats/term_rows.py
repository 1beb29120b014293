"""The rows of a vocabulary table, each with the place that a path, levels or indentation give it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from kgtool.errors import InputError
from kgtool.formats.list_markup import indents
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.tables import Row, Table
from kgtool.formats.term_columns import NO_VALUE, NOTE_COLUMNS, kind_of
from kgtool.formats.term_headers import has_tree, paths_of
from kgtool.formats.tree_codes import Steps, is_tree_number
from kgtool.terms import clean_term

#: What R and databases write for an empty cell. Each is also a term.
_MAYBE_NO_VALUE = {"NA", "NaN", "None", "NULL", "null"}
_MAY_BE_EMPTY = re.compile("|".join(["term", "level", "synonyms", "hidden", *NOTE_COLUMNS]))


class PlacedRow(NamedTuple):
    row: Row
    term: str
    #: From the top down to the row's own term. Empty in a table that draws no such tree.
    path: Steps
    #: Each filled level cell: the path that it names, its text and its column's language.
    levels: list[tuple[Steps, str, str]]

    @property
    def name(self) -> str:
        return clean_term(self.term) or "".join(self.path[-1:])

    @property
    def code(self) -> str:
        number = self.row.cells.get("tree number", "")
        return self.row.cells.get("notation") or ("" if is_tree_number(number) else number)


class TermRows:
    def __init__(self, table: Table, language: str, repairs: Repairs) -> None:
        self._table, self._note = table, repairs.note
        # The first of these with a value gives the IRI, so their order must not be that of the columns.
        ordered = sorted(
            table.columns, key=lambda c: (kind_of(c), c.partition("@")[2] not in ("", language), c)
        )
        kinds = {kind: list(columns) for kind, columns in groupby(ordered, kind_of)}
        self._terms = kinds.get("term", [])
        self._levels = [columns for kind, columns in kinds.items() if kind.startswith("level")]
        self._paths = paths_of(table) if "path" in kinds else {}
        self._indents = {} if has_tree(kinds) or not self._terms else self._indentation()
        self._fillers = self._filler_words(
            [c for c in ordered if _MAY_BE_EMPTY.match(c) and c not in self._terms[:1]]
        )

    def __iter__(self) -> Iterator[PlacedRow]:
        steps: list[str] = []
        ancestors: list[tuple[int, str]] = []
        for row in self._rows():
            cells, path, named = row.cells, Steps(), []
            term = next(filter(None, map(cells.get, self._terms)), "")
            own = [clean_term(next(filter(None, map(cells.get, level)), "")) for level in self._levels]
            if self._paths:
                path = self._paths.get(cells["path"], ())
            elif any(own):
                # Empty cells at the start of a row repeat the row above.
                first = next(depth for depth, step in enumerate(own) if step)
                steps = (steps or own)[:first] + own[first:]
                path = tuple(filter(None, steps))
                named = [
                    (tuple(filter(None, steps[:depth])), clean_term(cells[each]), language_of(each))
                    for depth, level in enumerate(self._levels, 1)
                    for each in level
                    if cells[each]
                ]
            elif term and (indent := self._indents.get(row.line)) is not None:
                ancestors = [*(each for each in ancestors if each[0] < indent), (indent, clean_term(term))]
                path = tuple(step for _, step in ancestors)
            if term and (self._paths or self._levels) and path[-1:] != (clean_term(term),):
                path += (clean_term(term),)
            yield PlacedRow(row, term, path, named)

    def homonyms(self) -> dict[int, str]:
        """By line, what tells a row from others with its term: a code, or a path with its own definition."""
        if not (
            self._paths
            or self._levels
            or self._indents
            or {"notation", "tree number"} & self._table.columns.keys()
        ):
            return {}
        meanings = defaultdict(list)
        for each in self:
            if code := NO_VALUE.sub("", each.code):
                meanings[each.name].append((each.row.line, code, code))
            elif each.path:
                texts = [cell for c, cell in each.row.cells.items() if cell and kind_of(c) == "definition"]
                meanings[each.name] += [(each.row.line, " ".join(each.path[:-1]), str(texts))] * bool(texts)
        return {
            line: place
            for rows in meanings.values()
            if len({each[1] for each in rows}) > 1 and len({each[2] for each in rows}) > 1
            for line, place, _ in rows
        }

    def _rows(self) -> Iterator[Row]:
        for row in self._table.rows():
            has_children = False
            for column, filler in reversed(self._fillers.items()):
                cell, is_level = row.cells[column], column.startswith("level")
                if NO_VALUE.match(cell) or (cell == filler and not (is_level and has_children)):
                    self._note("Placeholders read as empty cells", cell)
                    row.cells[column] = ""
                has_children |= is_level and bool(row.cells[column])
            if any(row.cells.values()):
                yield row

    def _filler_words(self, columns: list[str]) -> dict[str, str | None]:
        """Such a word is no term where it recurs in a column that has no empty cell."""
        rows = (row.cells for row in (self._table.rows() if columns else ()))
        said = Counter(
            (c, cells[c]) for cells in rows for c in columns if not cells[c] or cells[c] in _MAYBE_NO_VALUE
        )
        found = {c: word for (c, word), count in sorted(said.items()) if count > 2 and not said[c, ""]}
        return {column: found.get(column) for column in columns}

    def _indentation(self) -> dict[int, int]:
        if "depth" in self._table.columns:
            depths = {line: cells["depth"] for line, cells in self._table.rows()}
            if line := next((line for line, depth in depths.items() if not depth), None):
                remedy = "Fill it in or delete the row."
                raise InputError(self._table.path, "the level is empty", line=line, remedy=remedy)
            return {line: int(float(depth)) for line, depth in depths.items()}
        cells = self._table.padded(min(self._terms, key=self._table.columns.__getitem__))
        found = dict(zip(cells, indents(cells.values()), strict=True))
        return found if any(found.values()) else {}


def language_of(column: str) -> str:
    return column.partition("#")[0].partition("@")[2]
