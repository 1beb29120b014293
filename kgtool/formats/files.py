"""Opening users' files, gzipped or not, and replacing them safely."""

import codecs
import gzip
import io
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from kgtool.errors import InputError, KgtoolError

#: Tables and lists are read whole. Two million rows of a vocabulary take about a quarter of this.
MAX_TABLE_BYTES = 2**30
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 2**16
# Given every code page to choose from, chardet takes a list with a few Spanish terms for Central European.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A file is refused, and not garbled, if one of these fits it clearly better than Windows-1252.
_OTHER_PAGES = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "mac-roman", "shift_jis_2004", "gb18030")
_CLEARLY_BETTER = 1.5
_PARTLY_UTF8 = re.compile("Ã[¡-¿]|â€")


def extension(path: Path) -> str:
    """The extension that names the format: `.ttl` for `STW.TTL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked if they are gzipped. A failure to read them is an `InputError`."""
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
def opened_as_utf8(path: Path) -> Iterator[BinaryIO]:
    """For syntaxes that prescribe UTF-8, whose parsers refuse the byte-order marks that Windows writes."""
    with opened(path) as file:
        mark = file.read(3)
        if mark.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield io.BytesIO(read_text(path).encode())
        else:
            file.seek(3 if mark == codecs.BOM_UTF8 else 0)
            yield file


def head(path: Path) -> bytes:
    """The start of the file, from which its format is told."""
    with opened_as_utf8(path) as file:
        return file.read(_HEAD_BYTES)


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        # Measured before it is held, so that a small gzip file cannot fill the memory.
        size = 0
        while chunk := file.read(2**20):
            size += len(chunk)
            if size > MAX_TABLE_BYTES:
                raise InputError(path, "it is over the limit of 1 GiB", remedy="Split it into several files.")
        file.seek(0)
        return file.read()


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    """The text of a file in Unicode or Windows-1252. Line ends become `\\n`, unless they are kept."""
    import chardet

    data = read_bytes(path)
    encoding = (
        chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )
    cause = "the text is neither Unicode nor Windows-1252 throughout"
    remedy = "Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx)."
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(path, cause, line=data.count(b"\n", 0, error.start) + 1, remedy=remedy) from error
    if "1252" in encoding and not data.isascii():
        lines = {number: line for number, line in enumerate(data.splitlines(), 1) if not line.isascii()}
        sample = b"\n".join(lines.values())
        guesses = chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=("cp1252", *_OTHER_PAGES)
        )
        western = max((each["confidence"] for each in guesses if "1252" in str(each["encoding"])), default=0)
        best = guesses[0]
        differs = sample.decode(best["encoding"] or encoding, "replace") != sample.decode(encoding)
        if _PARTLY_UTF8.search(text) or (differs and best["confidence"] > _CLEARLY_BETTER * western):
            raise InputError(path, cause, line=min(lines, default=None), remedy=remedy)
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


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
        draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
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
