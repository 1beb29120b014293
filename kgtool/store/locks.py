"""Taking turns at a store. The system frees a lock when its holder ends, however that happens."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import portalocker

from kgtool.errors import StoreError

_SILENT_SECONDS = 1.0

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Nobody else holds this file during the block. A long wait names the holder, which may be suspended."""
    with path.open("ab", buffering=0) as lock:
        try:
            portalocker.lock(lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            if not wait:
                raise StoreError(f"Another command is writing to {path.parent}.") from None
            telling = threading.Timer(_SILENT_SECONDS, _name_holder, [path])
            telling.start()
            try:
                portalocker.lock(lock, portalocker.LOCK_EX)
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
    holder = "unknown"
    with suppress(OSError, ValueError):
        holder = str(int(path.read_bytes()))
    log.info(
        "Waiting for another command (process %s) that is writing to %s. "
        "If it is suspended, resume it or end it: nothing is left half written.",
        holder,
        path.parent,
    )
