"""Folders for work in progress. What a killed command leaves, the next one that works there deletes."""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import portalocker

from kgtool.errors import KgtoolError
from kgtool.store.locks import lock_file, patiently

_PREFIX, _SUFFIX = ".kgtool-scratch-", ".lock"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# On Windows a file would stay private when it is moved out, and temporary files are the user's own anyway.
_MODE = 0o777 if sys.platform == "win32" else 0o700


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
        with _discarding(Path(name), os.fdopen(descriptor, "wb")) as lock:
            with suppress(portalocker.LockException):  # Some network shares have no locks.
                lock_file(lock)
            # A sweep may have come between making the file and locking it.
            if Path(name).exists():
                (folder := Path(name.removesuffix(_SUFFIX))).mkdir(_MODE)
                yield folder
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


def replace_file(new: Path, target: Path) -> None:
    """Move a file from a scratch folder into place."""
    try:
        patiently(lambda: new.replace(target))
    except PermissionError as error:
        new.chmod(0o700)  # It may have a read-only target's mode, and Windows deletes no such file.
        cause = f"{error.strerror}. If another program has it open, close it there"
        raise PermissionError(error.errno, cause) from error


def replace_folder(new: Path, target: Path) -> None:
    """Move a folder from a scratch folder into place. On Linux, `target` is at no moment missing."""
    if target.exists():
        rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
        if rename and not rename(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
            return
        patiently(lambda: target.rename(new.with_name("replaced")))
    patiently(lambda: new.rename(target))


def _sweep(parent: Path) -> None:
    for path in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError, portalocker.LockException), path.open("r+b") as lock:
            lock_file(lock, wait=False)
            with _discarding(path, lock):
                pass


@contextmanager
def _discarding(path: Path, lock: IO[bytes]) -> Iterator[IO[bytes]]:
    """Afterwards, delete a lock's folder and the lock: while it is held or, on Windows, once it is closed."""
    try:
        yield lock
    finally:
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)
        if sys.platform == "win32":
            lock.close()
        with suppress(OSError):
            # Windows deletes no open file. What is left keeps its lock, by which a later sweep finds it.
            if not path.with_suffix("").exists():
                path.unlink()
        lock.close()
