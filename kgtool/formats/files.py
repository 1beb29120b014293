"""Opening users' files, gzipped or not, and replacing them safely."""

import codecs
import gzip
import io
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.input_file import data_of, input_file, stated_encoding
from kgtool.store.scratch import replace_file, scratch_folder

#: Tables, lists and JSON are read whole. Two million rows of a vocabulary take about a quarter of this.
MAX_WHOLE_BYTES = 2**30
#: As much as lxml allows one text.
MAX_LINE_BYTES = 10**7
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 2**16


def extension(path: Path) -> str:
    """The extension that names the format: `.ttl` for `STW.TTL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def beside(path: Path, suffix: str) -> Path | None:
    """The file of the same name with that extension, in small letters or capitals, if there is one."""
    found = next(filter(Path.is_file, map(path.with_suffix, (suffix, suffix.upper()))), None)
    return found and input_file(found, None, stated_encoding(path))


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked if they are gzipped. A failure to read them is an `InputError`."""
    if (data := data_of(path)) is not None:
        yield io.BytesIO(data)
        return
    try:
        if path.exists() and not path.is_file():
            raise InputError(path, "this is not a regular file", remedy="Save the input as a file first.")
        with path.open("rb") as file:
            packed = file.peek(2).startswith(_GZIP_MAGIC)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if packed else file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        cause = f"the gzip data is damaged or cut short ({error})"
        raise InputError(path, cause, remedy="Copy or download the file again.") from error
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror or error}") from error


@contextmanager
def opened_as_utf8(path: Path, errors: str = "strict") -> Iterator[BinaryIO]:
    """For parsers that know only UTF-8, and refuse the byte-order marks and UTF-16 of Windows."""
    with opened(path) as file:
        start = file.read(4)
        encoding: str = json.detect_encoding(start)
        file.seek(len(codecs.BOM_UTF8) if encoding == "utf-8-sig" else 0)
        # A byte-order mark is surer than what was stated, perhaps for several files at once.
        stated = None if encoding in ("utf-8-sig", "utf-16", "utf-32") else stated_encoding(path)
        encoding = stated or encoding
        if encoding.startswith("utf-8"):
            yield file
            return
        try:
            yield io.BufferedReader(_Recoded(io.TextIOWrapper(file, encoding, errors, newline="")))
        except UnicodeDecodeError as error:
            cause = f"it starts like {encoding.upper()}, and does not go on so"
            cause = f"the text is not {stated}" if stated else cause
            raise InputError(path, cause, remedy="Save it as UTF-8.") from error


class _Recoded(io.RawIOBase):
    """As UTF-8. `codecs.EncodedFile` gives more bytes than it is asked for."""

    def __init__(self, text: io.TextIOBase) -> None:
        self._text, self._pending = text, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or self._text.read(len(buffer)).encode()
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size


def head(path: Path) -> bytes:
    """The start of the file, from which its format is told."""
    with opened_as_utf8(path, "replace") as file:
        return file.read(_HEAD_BYTES)


def holds_any(paths: Iterable[Path], *marks: bytes) -> bool:
    """Whether one of these short strings stands anywhere in the files."""
    for path in paths:
        with opened_as_utf8(path, "replace") as file:
            chunk = b""
            while more := file.read(2**20):
                chunk = chunk[-100:] + more
                if any(mark in chunk for mark in marks):
                    return True
    return False


def check_filled(path: Path) -> None:
    """Refuse what a failed export or download leaves, which no parser's complaint would tell."""
    if len(start := head(path)) < _HEAD_BYTES and not start.strip():
        raise InputError(path, "the file is empty")
    if re.match(rb"(?i)\s*<(?:!doctype html|html[\s>])", start):
        raise InputError(
            path, "this is a web page", remedy="Download the file itself, past any login or preview."
        )


def check_text(path: Path) -> None:
    """Refuse a video, an archive or the like by its first bytes."""
    start = head(path)
    if start.count(0) > 2 + len(start) // 1000:
        raise InputError(path, "this is not a text file", remedy="Is it the file that you meant?")


def check_size(path: Path, limit: int | None = None, *, short_lines: bool = False) -> None:
    """Measured before it is held, so that a small gzip file cannot fill the memory."""
    limit = limit or MAX_WHOLE_BYTES
    with opened(path) as file:
        size = 0 if data_of(path) else path.stat().st_size
        line = 0
        while size <= limit and (chunk := file.read(2**18)):
            size = max(size, file.tell())
            line = 0 if b"\n" in chunk or b"\r" in chunk else line + len(chunk)
            if short_lines and line > MAX_LINE_BYTES:
                raise InputError(path, "a line is over the limit of 10 MB")
    if size > limit:
        cause = f"it is over the limit of {limit / 2**20:,.0f} MiB"
        raise InputError(path, cause, remedy="Split it into several files.")


def read_bytes(path: Path) -> bytes:
    check_size(path)
    with opened(path) as file:
        return file.read()


def read_utf8(path: Path, *, short_lines: bool = False) -> bytes:
    check_text(path)
    check_size(path, short_lines=short_lines)
    with opened_as_utf8(path) as file:
        return file.read()


def read_text(path: Path, *, as_written: bool = False) -> str:
    """The text of a file in UTF-8, UTF-16 or its stated encoding.

    Line ends become `\\n`, and a line's length is limited, unless it is read `as_written`.
    """
    data = read_utf8(path, short_lines=not as_written)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        # A guess would sometimes garble it: the bytes of Czech `čaj` are those of French `èaj`.
        raise InputError(
            path,
            "the text is not Unicode",
            line=data.count(b"\n", 0, error.start) + 1,
            remedy="Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx), or name its --encoding, such as cp1252.",
        ) from error
    return text if as_written else text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block succeeds, and vanishes when it fails."""
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, is written to and must not be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        with scratch_folder(target.parent) as scratch:
            draft = scratch / "new"
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            replace_file(draft, target)
    except OSError as error:
        raise KgtoolError(f"{path}: cannot be written: {error.strerror or error}.") from error


@contextmanager
def replacing_packed(path: Path) -> Iterator[BinaryIO]:
    """As `replacing`, but a name that ends in `.gz` is gzipped, to the same bytes each time."""
    with replacing(path) as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as packed:
            yield cast(BinaryIO, packed)
