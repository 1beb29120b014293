"""The cells of an xlsx workbook as the text that its author saw."""

import datetime
import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from kgtool.errors import InputError
from kgtool.formats.cells import LostCell, visible
from kgtool.formats.files import MAX_WHOLE_BYTES, read_bytes

_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")

#: The texts that a sheet holds, by row and column. Indentation is leading space.
Sheet = dict[int, dict[int, str]]


def read_workbook(path: Path) -> dict[str, Sheet]:
    """The visible sheets."""
    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE_BYTES:
                raise ValueError("unpacked, it is over the limit of 1,024 MiB")
        # The warnings are about styles and extensions, which we don't read.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(data, read_only=True, keep_links=False)
            return {each.title: _texts(each) for each in book.worksheets if each.sheet_state == "visible"}
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        cause = f"this is not a readable xlsx workbook ({error})"
        raise InputError(path, cause, remedy="Save it as .xlsx or CSV.") from error


def sheet_rows(sheet: Sheet, *, padded: bool = False) -> Iterator[tuple[int, list[str]]]:
    for number, texts in sheet.items():
        cells = [""] * max(texts)
        for column, text in texts.items():
            cells[column - 1] = text if padded or not text[0].isspace() else text.lstrip()
        yield number, cells


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's own modes either make an object of every merged cell, or do not tell which are merged."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        formula = element.find(FORMULA_TAG)
        # A formula whose result is the empty string has no value either, but it has a string type.
        if formula is not None and cell["value"] is None and cell["data_type"] == "n":
            written = f"={formula.text or ''}"
            cell["value"] = LostCell(f"a formula that was never calculated ({written})", written)
        return cell


def _texts(sheet: Any) -> Sheet:
    book, texts = sheet.parent, Sheet()
    with sheet._get_source() as source:
        parser = _Parser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for _, cells in parser.parse():
            for cell in cells:
                if text := _shown(ReadOnlyCell(sheet, **cell)):
                    texts.setdefault(cell["row"], {})[cell["column"]] = text
    rows = sorted(texts)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        # A cell merged downwards, such as a parent beside its children, holds for each of its rows.
        if text := texts.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in rows[bisect_left(rows, merged.min_row) : bisect_right(rows, merged.max_row)]:
                texts[row][merged.min_col] = text
    return {row: texts[row] for row in rows}


def _shown(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case LostCell() as lost:
            return lost
        case _ if cell.data_type == "e":
            return LostCell(f"the spreadsheet error {cell.value}", cell.value)
        case bool(truth):
            return "TRUE" if truth else "FALSE"
        case datetime.date() | datetime.time() | datetime.timedelta():
            return LostCell(
                f"a date ({cell.value}), which the spreadsheet may have made of a term like 9/11",
                str(cell.value).removesuffix(" 00:00:00"),
            )
        case int(number) | float(number):
            return _shown_number(number, cell.number_format)
    written = unescape(str(cell.value))
    indent = "\t" * int(cell.alignment.indent if cell.has_style else 0) + written.removesuffix(
        written.lstrip()
    )
    return (text := visible(written)) and indent + text


def _shown_number(number: float, number_format: str) -> str:
    if fixed := _FIXED_DIGITS.fullmatch(number_format):
        whole, decimals, percent = fixed.groups("")
        width = len(number_format) - len(percent) if decimals else len(whole)
        return f"{number * (100 if percent else 1):0{width}.{len(decimals)}f}{percent}"
    # Spreadsheets keep 15 significant digits; the rest is binary noise.
    return str(number) if isinstance(number, int) else f"{number:.15g}"
