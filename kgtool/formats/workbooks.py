"""The cells of an xlsx workbook as the text that its author saw."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from kgtool.errors import InputError
from kgtool.formats.cells import LostCell, visible
from kgtool.formats.files import MAX_TABLE_BYTES, read_bytes

_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")


def read_workbook(path: Path) -> dict[str, list[tuple[int, list[str]]]]:
    """The numbered rows of each visible sheet."""
    data = read_bytes(path)
    book = _load(path, data, computed=False)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    has_formulas = any(cell.data_type == "f" for sheet in sheets for cell in _stored_cells(sheet))
    computed = _load(path, data, computed=True) if has_formulas else book
    return {sheet.title: _rows(sheet, computed[sheet.title]) for sheet in sheets}


def _load(path: Path, data: bytes, *, computed: bool) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
                raise ValueError("unpacked, it is over the limit of 1 GiB")
        # The warnings are about styles and extensions, which we don't read.
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), data_only=computed, keep_links=False)
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        cause = f"this is not a readable xlsx workbook ({error})"
        raise InputError(path, cause, remedy="Save it as .xlsx or CSV.") from error


def _stored_cells(sheet: Any) -> list[Any]:
    # `iter_rows` would create every cell up to the last one that was ever formatted.
    return list(sheet._cells.values())


def _rows(sheet: Any, computed: Any) -> list[tuple[int, list[str]]]:
    texts: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for cell in _stored_cells(sheet):
        result = computed.cell(cell.row, cell.column)
        # A formula whose result is the empty string has no value either, but it has a string type.
        if cell.data_type == "f" and result.value is None and result.data_type == "n":
            texts[cell.row][cell.column] = LostCell(f"a formula that was never calculated ({cell.value})")
        elif text := _shown(result):
            texts[cell.row][cell.column] = text
    for merged in sheet.merged_cells.ranges:
        # A cell merged downwards, such as a parent beside its children, holds for each of its rows.
        if text := texts[merged.min_row].get(merged.min_col, ""):
            for row in range(merged.min_row, merged.max_row + 1):
                if row in texts:
                    texts[row][merged.min_col] = text
    return [
        (row, [cells.get(column, "") for column in range(1, max(cells) + 1)])
        for row, cells in sorted(texts.items())
        if cells
    ]


def _shown(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case _ if cell.data_type == "e":
            return LostCell(f"the spreadsheet error {cell.value}")
        case bool(truth):
            return "TRUE" if truth else "FALSE"
        case datetime.date() | datetime.time() | datetime.timedelta():
            return LostCell(f"a date ({cell.value}), which the spreadsheet may have made of a term like 9/11")
        case int(number) | float(number):
            return _shown_number(number, cell.number_format)
    return visible(unescape(str(cell.value)))


def _shown_number(number: float, number_format: str) -> str:
    if fixed := _FIXED_DIGITS.fullmatch(number_format):
        whole, decimals, percent = fixed.groups("")
        width = len(number_format) - len(percent) if decimals else len(whole)
        return f"{number * (100 if percent else 1):0{width}.{len(decimals)}f}{percent}"
    # Spreadsheets keep 15 significant digits; the rest is binary noise.
    return str(number) if isinstance(number, int) else f"{number:.15g}"
