"""Noticing that a file is not as it was written, so that it is never taken at its word."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kgtool.errors import StoreError


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def sealed(fields: dict[str, Any]) -> str:
    """As JSON with a checksum, which the layout and line ends have no part in."""
    return json.dumps(fields | {"checksum": _checksum_of(fields)}, indent=1)


def check_seal(fields: dict[str, Any]) -> None:
    """Raises `ValueError`. Whoever edits such a file on purpose takes the checksum out."""
    if "checksum" in fields and fields.pop("checksum") != _checksum_of(fields):
        raise ValueError("its checksum does not match")


def damaged(store: Path, cause: object) -> StoreError:
    return StoreError(
        f"The store {store} is damaged ({str(cause)[:300]}). Restore a backup into a new store."
    )


@contextmanager
def explaining_corruption(store: Path) -> Iterator[None]:
    """Oxigraph checks each block when it is first read, and raises a bare `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("Corruption"):
            raise
        raise damaged(store, error) from error


@contextmanager
def unpacking(path: Path, store: Path) -> Iterator[gzip.GzipFile]:
    """A gzipped file of the store. Its checksum is compared when it has been read to its end."""
    try:
        if not path.stat().st_size:
            raise EOFError("it is empty")
        with gzip.GzipFile(path) as file:
            yield file
    except (FileNotFoundError, gzip.BadGzipFile, zlib.error, EOFError, SyntaxError) as error:
        raise damaged(store, f"{path.name}: {getattr(error, 'strerror', None) or error}") from error


def _checksum_of(fields: dict[str, Any]) -> str:
    return checksum(json.dumps(fields, sort_keys=True).encode())
