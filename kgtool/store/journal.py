"""The file that holds the log of decisions: one line of JSON for each command, and only ever appended to.

Oxigraph's copy of the log is for queries alone. A decision is therefore one small write, which never waits
for a command that is loading a source or committing a run.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgtool.errors import StoreError
from kgtool.store.locks import locked, sync_names

_LOCK = "kgtool-decisions.lock"


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    def require(self, size: int) -> None:
        """Decisions that have gone missing must not pass for none."""
        if size and self.read(size - 1, size) != b"\n":
            raise StoreError(
                f"The store's decisions, {self.path}, are missing or cut short. Restore a backup."
            )

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """The whole lines between two offsets. A line without its end was never acknowledged."""
        end = self.size() if end is None else min(end, self.size())
        if end <= start:
            return b""
        with self.path.open("rb") as file:
            file.seek(start)
            text = file.read(end - start)
        return text[: text.rfind(b"\n") + 1]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nobody else appends during the block."""
        try:
            with locked(self.path.with_name(_LOCK)):
                yield
        except OSError as error:
            raise StoreError(
                f"Could not write to the store {self.path.parent}, which is unchanged: {error}"
            ) from error

    def write(self, lines: bytes, *, at: int) -> None:
        """Put lines on the disk, or nothing. `at` is the end of the last whole line."""
        self.require(at)
        with self.path.open("ab", buffering=0) as file:
            file.truncate(at)
            try:
                rest = memoryview(lines)
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(at)
                raise
        if not at:
            sync_names(self.path.parent)
