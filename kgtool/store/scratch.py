"""Folders for work in progress. What a killed command leaves, the next one that works there deletes."""

import ctypes
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import portalocker

from kgtool.errors import KgtoolError

_PREFIX, _SUFFIX = ".kgtool-scratch-", ".lock"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder that is deleted after the block; by default, among the system's temporary files."""
    if parent is None:
        with writing_temporary_files(), scratch_folder(Path(tempfile.gettempdir())) as folder:
            yield folder
        return
    _sweep(parent)
    while True:
        descriptor, name = tempfile.mkstemp(_SUFFIX, _PREFIX, parent)
        with os.fdopen(descriptor, "wb") as lock:
            with suppress(portalocker.LockException):  # Some network shares have no locks.
                portalocker.lock(lock, portalocker.LOCK_EX)
            # A sweep may have come between making the file and locking it.
            if Path(name).exists():
                try:
                    (folder := Path(name.removesuffix(_SUFFIX))).mkdir(0o700)
                    yield folder
                finally:
                    _discard(Path(name))
                return


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """A full disk is explained, since nobody chose that one."""
    try:
        yield
    except Exception as error:
        if isinstance(error, KgtoolError) or not is_disk_full(error):
            raise
        raise KgtoolError(
            f"There is no room for temporary files in {tempfile.gettempdir()}. "
            "Make room, or name another folder in TMPDIR."
        ) from error


def is_disk_full(error: BaseException) -> bool:
    """By its text, since libraries written in Rust and C++ keep nothing else of the system's error."""
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


def replace_folder(new: Path, target: Path) -> None:
    """Move a folder from a scratch folder into place. On Linux, `target` is at no moment missing."""
    if target.exists():
        rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
        if rename and not rename(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
            return
        target.rename(new.with_name("replaced"))
    new.rename(target)


def _sweep(parent: Path) -> None:
    for path in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError, portalocker.LockException), path.open("r+b") as lock:
            portalocker.lock(lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
            _discard(path)


def _discard(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    with suppress(OSError):
        lock.unlink()
