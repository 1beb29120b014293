"""The one reader of tables: CSV, TSV and xlsx, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from kgtool.errors import InputError
from kgtool.formats.cells import LostCell, unguarded
from kgtool.formats.files import MAX_LINE_BYTES, head, read_text
from kgtool.formats.known_formats import FORMATS, format_of
from kgtool.formats.parsed_source import Repairs

#: How far down the header may stand, below titles and export details.
HEADER_ROWS = 30
_ZIP_MAGIC, _OLD_EXCEL_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATOR_HINT = re.compile(r'\A"?sep=."? *$', re.MULTILINE)
_MARKDOWN_RULE = re.compile(r"^\|?(?: *:?--+:? *\|)+(?: *:?--+:?)? *$", re.MULTILINE)
_FENCE = re.compile(r"^ {0,3}```[\w -]*$", re.MULTILINE)
#: Sheets that are not the data, even if they have its header.
_ASIDE = re.compile(r"(?i)\W*(?:example|beispiel|exemple|collections$|instructions|documentation)")
_LINE = re.compile(r".*\n|.+")

NumberedCells = tuple[int, list[str]]
#: Gives our name for a header, or None for a column that is not ours.
ColumnNamer = Callable[[str], str | None]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a sheet of a workbook, or text cut at one separator."""

    rows: Callable[[], Iterator[NumberedCells]]
    sheet: str | None = None
    #: The same rows, with the space that their cells start with.
    padded: Callable[[], Iterable[NumberedCells]] = tuple

    def top(self) -> list[NumberedCells]:
        """The first rows, as far as they can be read: with the wrong separator, quotes make no sense."""
        rows: list[NumberedCells] = []
        with suppress(InputError):
            rows.extend(islice(self.rows(), HEADER_ROWS))
        return rows


@dataclass(frozen=True)
class Table:
    """The rows below a header."""

    path: Path
    grid: Grid
    header_line: int
    header: list[str]
    #: Our name for each column that we read, and its position.
    columns: dict[str, int]

    def rows(self) -> Iterator[Row]:
        for line, cells in self.grid.rows():
            if line <= self.header_line or cells == self.header:
                continue
            if self.grid.sheet is None and self.header and any(cells[len(self.header) :]):
                cause = f"the row has {len(cells)} cells, but the header has {len(self.header)}"
                remedy = "Put quotes around text that contains the separator."
                raise InputError(self.path, cause, line=line, remedy=remedy)
            named = {name: cells[at] if at < len(cells) else "" for name, at in self.columns.items()}
            for name, text in named.items():
                if isinstance(text, LostCell):
                    remedy = "Format the cell as text and type its value again."
                    name = self.header[self.columns[name]] if self.header else name
                    raise InputError(self.path, f"the {name} cell holds {text}", line=line, remedy=remedy)
            if any(named.values()):
                yield Row(line, named)

    def above(self) -> list[NumberedCells]:
        """The rows before the header, or the titles above a table that has none."""
        return [row for row in self.grid.top() if row[0] < self.header_line + (not self.header)]

    def padded(self, column: str) -> dict[int, str]:
        """A column's cells with their indentation, by line."""
        at = self.columns[column]
        rows = (row for row in self.grid.padded() if row[0] > self.header_line)
        return {line: cells[at] for line, cells in rows if "".join(cells[at : at + 1]).strip()}

    def unread_columns(self) -> list[str]:
        """By their headers. One without a header counts if it holds anything."""
        read = set(self.columns.values())
        unread = {at: name for at, name in enumerate(self.header) if name and at not in read}
        if self.grid.sheet or not all(self.header or [""]):
            for line, cells in self.grid.rows():
                if line > self.header_line and (len(cells) > len(read) or not all(self.header)):
                    unread |= {
                        at: f"column {at + 1}"
                        for at, cell in enumerate(cells)
                        if cell and at not in read and at not in unread
                    }
        return [unread[at] for at in sorted(unread)]


class TableFile:
    """A file that is read once, and then asked which table it holds."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` is for a file that has more than the table in it."""
        self.path = path
        #: The whole text, unless the file is a workbook.
        self.text: str | None = None
        #: The lines around a Markdown code fence, which are no part of the text.
        self.outside: list[str] = []
        start = head(path)
        if start.startswith(_OLD_EXCEL_MAGIC):
            cause = "this is an old .xls workbook, or one with a password"
            raise InputError(path, cause, remedy="Save it as plain .xlsx or CSV.")
        if start.startswith(_ZIP_MAGIC):
            from kgtool.formats.workbooks import read_workbook, sheet_rows

            self.grids = [
                Grid(partial(sheet_rows, sheet), name, partial(sheet_rows, sheet, padded=True))
                for name, sheet in read_workbook(path).items()
                if sheet
            ]
        else:
            self.text = _SEPARATOR_HINT.sub("", self._fenced(read_text(path) if text is None else text))
            if "--" in self.text and _MARKDOWN_RULE.search(self.text):
                self.text = _MARKDOWN_RULE.sub("", self.text).replace("**", "")
            separators = ",;\t|" if format_of(path) is FORMATS["csv"] else "\t,;|"
            self.grids = [
                Grid(
                    partial(split_rows, path, self.text, each), padded=partial(_padded_rows, self.text, each)
                )
                for each in separators
            ]
        if not self.grids or (self.text is not None and not self.text.strip()):
            raise InputError(path, "the file is empty")

    def _fenced(self, text: str) -> str:
        """Only what stands in code fences, if there are any, on the lines where it stood."""
        parts = _FENCE.split(text) if "```" in text else [text]
        if len(parts) == 1 or parts[0].count('"') % 2:  # The fence is within a quoted cell.
            return text
        if len(parts) == 2 and not parts[1].strip():
            return parts[0]
        self.outside = [line for part in parts[::2] for line in part.split("\n") if line.strip()]
        return "".join(part if at % 2 else "\n" * part.count("\n") for at, part in enumerate(parts))

    def find(
        self,
        namer: ColumnNamer,
        suffices: Callable[[set[str]], bool],
        repeats: Callable[[str], bool] = lambda _: False,
    ) -> Table | None:
        """The table under the row that names most of our columns, if those suffice.

        A column that `repeats` may stand several times, and is then named as `synonyms#4`.
        """
        found = []
        for grid in self.grids:
            headers = [(line, cells, set(filter(None, map(namer, cells)))) for line, cells in grid.top()]
            if usable := [header for header in headers if suffices(header[2])]:
                found.append((grid, *max(usable, key=_claim)))
        found = [match for match in found if not _ASIDE.match(match[0].sheet or "")] or found
        if not found:
            return None
        grid, line, cells, names = max(found, key=lambda match: (len(match[3]), len(match[2])))
        # One of our words on a sheet of notes does not make that sheet a rival.
        rivals = [match[0].sheet for match in found if len(match[3]) >= min(2, len(names))]
        if grid.sheet and len(rivals) > 1:
            cause = f"several sheets hold such a table: {', '.join(map(repr, rivals))}"
            raise InputError(self.path, cause, remedy="Hide the others, or save each as a file of its own.")
        columns: dict[str, int] = {}
        for position, name in enumerate(map(namer, cells)):
            if name in columns and repeats(name):
                name = f"{name}#{position}"
            if name and columns.setdefault(name, position) != position:
                cause = f"both {cells[columns[name]]!r} and {cells[position]!r} could be the {name} column"
                raise InputError(self.path, cause, line=line, remedy="Rename or remove one of them.")
        return Table(self.path, grid, line, cells, columns)

    def find_named(self, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> Table | None:
        """As `find`, by lists of accepted headers. Of two headers for a column, the first listed wins."""
        accepted = {name: [header_key(header) for header in headers] for name, headers in columns.items()}
        known = {key for keys in accepted.values() for key in keys}
        table = self.find(
            lambda header: key if (key := header_key(header)) in known else None,
            lambda present: bool(present) and all(present.intersection(accepted[name]) for name in required),
        )
        if table is None:
            return None
        positions = {
            name: next(table.columns[key] for key in keys if key in table.columns)
            for name, keys in accepted.items()
            if table.columns.keys() & keys
        }
        return Table(self.path, table.grid, table.header_line, table.header, positions)

    def find_headless(self, names: Sequence[str], fits: Callable[[list[str]], bool]) -> Table | None:
        """A table without a header, known by its first row, or by all those below its titles."""
        for grid in self.grids:
            top = grid.top()
            rows = list(dropwhile(lambda row: not any(row[1][1:]), top))
            titles = top[: len(top) - len(rows)]
            if top and fits(top[0][1]):
                titles = []
            elif not titles or len(rows) < len(titles) or not all(fits(cells) for _, cells in rows):
                continue
            last_title = titles[-1][0] if titles else 0
            return Table(self.path, grid, last_title, [], {name: at for at, name in enumerate(names)})
        return None

    def note_unread(self, tables: Sequence[Table], repairs: Repairs, sheets: Container[object] = ()) -> None:
        """`sheets` were read too, beside that of the first table."""
        for grid in self.grids:
            if grid.sheet and grid.sheet != tables[0].grid.sheet and grid.sheet not in sheets:
                repairs.name("Sheets not read", grid.sheet)
        for column in (column for table in tables for column in table.unread_columns()):
            repairs.name("Columns not read", column)

    def missing_header(self, wanted: str) -> InputError:
        line, cells = next(iter(self.grids[0].rows()), (None, []))
        cause = f"no header names the columns {wanted}; the first row has {', '.join(cells)[:200]!r}"
        return InputError(self.path, cause, line=line, remedy="Put such a header above the rows.")


def _claim(header: tuple[int, list[str], set[str]]) -> tuple[bool, int]:
    """SKOS Play's own header stands below one in plain words."""
    _, cells, names = header
    return len(names) > 1 and any(cell.startswith("skos:") for cell in cells), len(names)


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> list[Row]:
    """The non-empty rows below the header, with a cell for each of `columns` (our name -> accepted headers).

    Headers match whatever their case, spacing and order. Cells are composed Unicode without padding; those
    of an absent column are empty.
    """
    file = TableFile(path)
    table = file.find_named(columns, required)
    if table is None:
        raise file.missing_header(", ".join(columns[name][0] for name in required))
    absent = dict.fromkeys(columns, "")
    return [Row(line, absent | cells) for line, cells in table.rows()]


def header_key(header: str) -> str:
    """One spelling for `Broader term`, `broader_term` and `BROADERTERM `."""
    return re.sub(r"[\W_]", "", header.casefold())


def _padded_rows(text: str, separator: str) -> Iterator[NumberedCells]:
    reader, line = csv.reader((found[0] for found in _LINE.finditer(text)), delimiter=separator), 1
    with suppress(csv.Error):  # `split_rows` says what is wrong.
        for cells in () if separator == "|" else reader:  # Between bars, spaces only align.
            yield line, cells
            line = reader.line_num + 1


def split_rows(path: Path, text: str, separator: str) -> Iterator[NumberedCells]:
    # The limit is global and only ever raised here; by default a cell of 128 KiB is an error.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    line, start, end = 1, 0, 0

    def lines() -> Iterator[str]:
        """From `start` on. `io.StringIO` would copy the whole text, at four bytes a character."""
        nonlocal end
        for found in _LINE.finditer(text, start):
            end = found.end()
            yield found[0]

    while True:
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        first = line
        try:
            for cells in reader:
                if any(cells := [unguarded(cell) for cell in cells]):
                    yield line, cells
                line, start = first + reader.line_num, end
            return
        except csv.Error as error:
            if separator != "\t":
                cause = f"a quoted cell is not closed properly ({error})"
                remedy = "Close the quote, and double any quote within the text."
                raise InputError(path, cause, line=line, remedy=remedy) from error
            # Most programs that write TSV know no quoting, so there a stray quote is text.
            yield line, [unguarded(cell) for cell in next(lines()).split("\t")]
            line, start = line + 1, end
