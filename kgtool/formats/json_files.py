"""JSON in and out: whole files, JSON Lines, and arrays that are streamed."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from kgtool.errors import InputError
from kgtool.formats.files import (
    MAX_LINE_BYTES,
    check_text,
    extension,
    head,
    opened_as_utf8,
    read_utf8,
    replacing_packed,
)
from kgtool.formats.known_formats import FORMATS

CORRECT_IT = "Correct it there; if the file was cut short, copy or download it again."
_LINES_START = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_SPREAD_START = re.compile(rb"\s*(?:\[\s*\{|\{[ \t]*[\r\n])")
_TOO_DEEP = "the JSON is nested many hundreds of levels deep"
_MAX_ITEM_BYTES = 10**6
_MOST_OPENINGS = 3000


def read_json(path: Path, **hooks: Any) -> Any:
    """A whole file. `hooks` are those of `json.loads`."""
    return parsed_json(read_utf8(path), path, **hooks)


def parsed_json(data: bytes, path: Path, *, line: int | None = None, **hooks: Any) -> Any:
    try:
        return json.loads(data, **hooks)
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON: {error.msg}, at {error.doc[error.pos : error.pos + 20]!r}"
        raise InputError(path, cause, line=line or error.lineno, remedy=CORRECT_IT) from error
    except UnicodeDecodeError as error:
        line = line or data.count(b"\n", 0, error.start) + 1
        raise InputError(path, "this is not UTF-8", line=line, remedy="Save the file as UTF-8.") from error
    except ValueError as error:
        raise InputError(path, f"this is not valid JSON: {error}", line=line) from error
    except RecursionError as error:
        raise InputError(path, _TOO_DEEP, line=line) from error


def json_values(path: Path) -> Iterator[tuple[int | None, Any]]:
    """The values of JSON Lines or of an array, whatever the file's name. A bad line gives its error."""
    start = head(path)
    named_so = extension(path) not in FORMATS["jsonld"].suffixes
    if not (_LINES_START.match(start) or (named_so and not _SPREAD_START.match(start))):
        yield from ((None, value) for value in listed(read_json(path)))
        return
    check_text(path)
    with opened_as_utf8(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(path, "a line is over the limit of 10 MB", line=number)
            try:
                if line.strip():
                    yield number, parsed_json(line, path, line=number)
            except InputError as error:
                yield number, error


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """In ASCII, since some readers would end a line at a text's U+2028."""
    with replacing_packed(path) as file:
        file.writelines(json.dumps(value).encode() + b"\n" for value in values)


def listed(value: Any) -> list[Any]:
    """Where JSON may have one value, several or none."""
    return value if isinstance(value, list) else [] if value is None else [value]


def json_items(path: Path) -> Iterator[Any]:
    """The items of an array of any length."""
    import ijson

    with opened_as_utf8(path) as file:
        watched = _OneItem(path, file)
        try:
            # Without use_float, an integer of thousands of digits crashes ijson.
            for item in ijson.items(watched, "item", use_float=True, buf_size=2**12):
                watched.size = watched.openings = 0
                yield item
        except (ijson.JSONError, UnicodeError) as error:
            if "utf" in str(error)[:60].lower():
                raise InputError(path, "this is not UTF-8", remedy="Save the file as UTF-8.") from error
            cause = f"this is not valid JSON: {str(error).splitlines()[0]}"
            raise InputError(path, cause, remedy=CORRECT_IT) from error


@dataclass
class _OneItem:
    """Stops at a huge item: ijson's cost grows with the square of a text's length, or the depth."""

    path: Path
    file: BinaryIO
    size: int = 0
    openings: int = 0

    def read(self, size: int = -1) -> bytes:
        chunk = self.file.read(size)
        self.size += len(chunk)
        self.openings += chunk.count(b"{") + chunk.count(b"[")
        if self.size > _MAX_ITEM_BYTES:
            raise InputError(self.path, "one item is over the limit of 1 MB")
        if self.openings > _MOST_OPENINGS:
            raise InputError(self.path, "one item has thousands of nested parts")
        return chunk
