"""Tables out: the same bytes each time, and users' text never becomes a formula."""

import csv
import datetime
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from kgtool.errors import KgtoolError
from kgtool.formats.cells import guarded
from kgtool.formats.files import extension, replacing_packed
from kgtool.formats.known_formats import extensions_of
from kgtool.store.scratch import scratch_folder

Cell = str | int | float | None

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
TABLE_EXTENSIONS = tuple(extensions_of("table", written=True))
_XLSX_ROWS, _XLSX_CELL_LENGTH = 1_048_576, 32_767


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    *,
    choices: Mapping[str, Sequence[str]] = {},
) -> None:
    """Write CSV, TSV or xlsx, as the extension says. `path` is replaced only on success.

    In a workbook, `choices` are the drop-downs of some columns, whose cells take other text too.
    """
    kind = extension(path)
    if kind not in TABLE_EXTENSIONS:
        raise KgtoolError(f"{path}: a table's name must end in {', '.join(TABLE_EXTENSIONS)}.")
    with replacing_packed(path) as file:
        if kind == ".xlsx":
            _write_workbook(path, file, header, rows, choices)
        else:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="")
            try:
                write_delimited(text, header, rows, separator=_SEPARATORS[kind])
            finally:
                text.detach()


def write_delimited(
    stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Cell]], *, separator: str = ","
) -> None:
    """Write CSV or TSV to a text stream, such as stdout."""
    line = io.StringIO()
    # The csv module quotes only the line ends that it writes itself, so it is told of both.
    writer = csv.writer(line, delimiter=separator, lineterminator="\r\n")
    for row in chain([header], rows):
        writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
        stream.write(line.getvalue()[:-2] + "\n")
        line.seek(0)
        line.truncate()


def _write_workbook(
    path: Path,
    file: BinaryIO,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    choices: Mapping[str, Sequence[str]],
) -> None:
    import xlsxwriter

    packed = io.BytesIO()
    options = {"constant_memory": True, "nan_inf_to_errors": True}
    with scratch_folder() as scratch, xlsxwriter.Workbook(packed, {**options, "tmpdir": scratch}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        sheet = book.add_worksheet()
        # In cells formatted as text, what an editor types later does not turn into a date either.
        as_text, bold, as_number = (book.add_format(f) for f in ({"num_format": "@"}, {"bold": True}, {}))
        sheet.set_column(0, len(header) - 1, 28, as_text)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([header], rows)):
            if number >= _XLSX_ROWS or any(len(str(cell)) > _XLSX_CELL_LENGTH for cell in row):
                limits = f"{_XLSX_ROWS:,} rows, and {_XLSX_CELL_LENGTH:,} characters a cell"
                raise KgtoolError(f"{path}: row {number + 1:,} is past xlsx's limits ({limits}). Use .csv.")
            for column, cell in enumerate(row):
                if isinstance(cell, int | float):
                    sheet.write_number(number, column, cell, as_number)
                elif cell:
                    _write_text(sheet, number, column, cell, as_text if number else bold)
        sheet.autofilter(0, 0, number, len(header) - 1)
        for name, values in choices.items():
            if values and number:
                # A list that stands in the rule itself may have only 255 characters.
                (listing := book.add_worksheet(name)).hide()
                for place, value in enumerate(values):
                    _write_text(listing, place, 0, value, as_text)
                rule = {"validate": "list", "source": f"={name}!$A$1:$A${len(values)}", "show_error": False}
                sheet.data_validation(1, header.index(name), number, header.index(name), rule)
    file.write(packed.getvalue())


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, and would not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
