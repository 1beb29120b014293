"""Taking turns at a store. The system frees a lock when its holder ends, however that happens."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import portalocker

from kgtool.errors import StoreError

Result = TypeVar("Result")

_SILENT_SECONDS = 1.0
_TRIES, _PAUSE_SECONDS = 500, 0.01

log = logging.getLogger(__name__)


def lock_file(file: IO[bytes], *, shared: bool = False, wait: bool = True) -> None:
    """Until the file is closed. Raises `portalocker.AlreadyLocked` if it would have to wait and may not."""
    flags = (portalocker.LOCK_SH if shared else portalocker.LOCK_EX) | portalocker.LOCK_NB
    # Windows' own wait either gives up after ten seconds, or is deaf to Ctrl-C.
    while wait:
        with suppress(portalocker.AlreadyLocked):
            return portalocker.lock(file, flags)
        time.sleep(_PAUSE_SECONDS)
    return portalocker.lock(file, flags)


def patiently(action: Callable[[], Result]) -> Result:
    """Windows neither replaces a file that a reader or a virus scanner has open, nor opens it meanwhile."""
    for _ in range(_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Nobody else holds this file during the block. A long wait names the holder, which may be suspended."""
    with path.open("ab", buffering=0) as lock:
        try:
            lock_file(lock, wait=False)
        except portalocker.AlreadyLocked:
            if not wait:
                raise StoreError(f"Another command is writing to {path.parent}.") from None
            telling = threading.Timer(_SILENT_SECONDS, _name_holder, [path])
            telling.start()
            try:
                lock_file(lock)
            finally:
                telling.cancel()
        with suppress(OSError):
            lock.truncate(0)
            lock.write(b"%d" % os.getpid())
        yield


def sync_file(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def sync_names(folder: Path) -> None:
    """A new or renamed file is only as durable as its name."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _name_holder(path: Path) -> None:
    holder = ""
    with suppress(OSError, ValueError):  # Windows lets nobody else read a locked file.
        holder = f" (process {int(path.read_bytes())})"
    log.info(
        "Waiting for another command%s that is writing to %s. "
        "If it is suspended, resume it or end it: nothing is left half written.",
        holder,
        path.parent,
    )
