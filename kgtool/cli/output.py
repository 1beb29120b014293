"""Printing results as an aligned table, CSV, TSV or JSON."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import zip_longest
from textwrap import wrap
from typing import Any, BinaryIO

import click

# Line breaks would break a table, and escape sequences in a label could drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")


def is_terminal() -> bool:
    return sys.stdout.isatty()


@contextmanager
def data_output() -> Iterator[BinaryIO]:
    """Standard output for a data format. A program gets every byte, and a terminal no control codes."""
    if is_terminal():
        yield (held := io.BytesIO())
        sys.stdout.buffer.write(_CONTROL_BYTES.sub(b" ", held.getvalue()))
    else:
        yield sys.stdout.buffer
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=asdict)
    with data_output() as output:
        output.write(text.encode(errors="replace") + b"\n")


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], form: str = "table") -> None:
    if form == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif form == "table":
        _print_aligned(header, list(rows))
    else:
        from kgtool.formats.table_writer import write_delimited

        flat = ([_text(cell) if isinstance(cell, list | tuple) else cell for cell in row] for row in rows)
        if is_terminal():
            flat = ([plain(cell) if isinstance(cell, str) else cell for cell in row] for row in flat)
        write_delimited(sys.stdout, header, flat, separator="," if form == "csv" else "\t")


def print_records(
    records: Iterable[object], columns: Sequence[str], form: str = "table", header: Sequence[str] = ()
) -> None:
    """Some fields of dataclass values; as JSON, all of them."""
    if form == "json":
        print_json(list(records))
    else:
        print_rows(
            header or columns, ([getattr(record, column) for column in columns] for record in records), form
        )


def print_summary(summary: object, columns: Sequence[str], form: str) -> None:
    """Some fields of one dataclass value as a row; as JSON, one object with all of them."""
    if form == "json":
        print_json(summary)
    else:
        print_records([summary], columns, form)


def exit_if_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        click.echo(f"Skipped {len(skipped):,} part{'s' * (len(skipped) > 1)} of the input.", err=True)
        click.get_current_context().exit(1)


def plain(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def _print_aligned(header: Sequence[str], rows: list[Sequence[Any]]) -> None:
    lines = [list(header), *([plain(_text(cell)) for cell in row] for row in rows)]
    # One long cell must not pad every other row.
    widths = [min(60, max(len(line[column]) for line in lines)) for column in range(len(header))]
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    if sys.stdout.isatty():
        # People need the columns to line up. Programs need one line for each row.
        lines = [part for line in lines for part in _wrapped(line, widths)]
    click.echo(
        "\n".join(
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(line, widths, numeric, strict=True)
            ).rstrip()
            for line in lines
        )
    )


def _wrapped(line: list[str], widths: list[int]) -> list[list[str]]:
    """A long word, such as an IRI, stays whole, so that it can be copied."""
    cells = (
        wrap(cell, width, break_long_words=False, break_on_hyphens=False) if len(cell) > width else [cell]
        for cell, width in zip(line, widths, strict=True)
    )
    return [list(part) for part in zip_longest(*cells, fillvalue="")]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    if isinstance(cell, list | tuple):
        return "; ".join(map(str, cell))
    return "" if cell is None else str(cell)
