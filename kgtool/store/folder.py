"""The store's folder, and how processes share it.

Oxigraph allows one writer and no reader beside it, so a database is never both read and written. A writer
takes the lock, checkpoints the current version (hard links, a few milliseconds), changes the copy, and
commits by naming it in the catalogue. Readers never wait, and a killed writer leaves only an unnamed folder.
"""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path

import portalocker

from kgtool.errors import StoreError
from kgtool.store.catalogue import FILE_NAME, Catalogue
from kgtool.store.damage import damaged, explaining_corruption
from kgtool.store.locks import lock_file, locked, patiently
from kgtool.store.snapshots import Draft, Snapshot

StorePath = str | os.PathLike[str] | None

#: Holds a folder of derived files for each source, named by its digest.
CACHE = "cache"
_WRITE_LOCK = "kgtool-write.lock"
_LEASE = "readers.lock"


class StoreFolder:
    def __init__(self, path: StorePath = None) -> None:
        self.path = Path(path or os.environ.get("KGTOOL_STORE") or "kgtool-store").expanduser()
        self._versions = self.path / "versions"

    def exists(self) -> bool:
        return (self.path / FILE_NAME).is_file()

    def catalogue(self) -> Catalogue:
        """The current catalogue; an empty one where there is no store yet."""
        return Catalogue.read(self.path) if self.exists() else Catalogue()

    def require(self) -> None:
        if not self.exists():
            if (self.path / _WRITE_LOCK).exists() and self._versions.is_dir() and not self.exists():
                raise damaged(self.path, f"{FILE_NAME} is missing")
            raise StoreError(
                f"There is no store at {self.path}. Name one with --store, or load a file first."
            )

    def check_writable(self) -> None:
        """Fail now, and not after a long job, if this folder cannot be a store."""
        if self.exists() or not self.path.exists():
            return
        if not self.path.is_dir():
            raise StoreError(f"{self.path} is a file. Give --store a new or empty folder.")
        # The lock is the first thing that a writer makes, so names are listed before the second look.
        others = {path.name for path in self.path.iterdir()} - {_WRITE_LOCK, f"{FILE_NAME}.new", ".DS_Store"}
        if others and not self.exists():
            raise StoreError(f"{self.path} holds other files. Give --store a new or empty folder.")

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        """The current version, unchanged for as long as the block lasts."""
        self.require()
        while True:
            catalogue = Catalogue.read(self.path)
            folder = self._versions / str(catalogue.version)
            if not catalogue.version:
                yield Snapshot(self.path, folder, catalogue)
                return
            try:
                lease = patiently(partial(FileIO, folder / _LEASE))
            except FileNotFoundError:
                if self._is_current(catalogue):
                    if not folder.is_dir():
                        raise damaged(self.path, f"{folder} is missing") from None
                    # It is empty, and some ways of copying a folder leave such files out.
                    (folder / _LEASE).touch()
                continue
            with lease, explaining_corruption(self.path):
                lock_file(lease, shared=True)
                # Only a superseded version is swept, so one that is still current now is ours to keep.
                if self._is_current(catalogue):
                    yield Snapshot(self.path, folder, catalogue)
                    return

    @contextmanager
    def write(self, *, wait: bool = True) -> Iterator[Draft]:
        """A draft that becomes the current version if the block ends well. Creates the store if need be."""
        self.check_writable()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with locked(self.path / _WRITE_LOCK, wait=wait), explaining_corruption(self.path):
                if not self.exists():
                    Catalogue().commit(self.path)
                self._sweep()
                try:
                    with self.read() as current:
                        draft = Draft(self._versions / f"draft-{uuid.uuid4().hex[:12]}", current)
                    del current  # Windows deletes no file that its database has open.
                    try:
                        yield draft
                        version = self._versions / str(draft.catalogue.version)
                        draft.save_as(version)
                        (version / _LEASE).touch()
                        draft.catalogue.commit(self.path)
                    finally:
                        draft.close()
                finally:
                    self._sweep()
        except OSError as error:
            cause = f"{os.strerror(errno.ENOSPC)}." if os.strerror(errno.ENOSPC) in str(error) else error
            raise StoreError(
                f"Could not write to the store {self.path}, which is unchanged: {cause}"
            ) from error

    def _is_current(self, catalogue: Catalogue) -> bool:
        return Catalogue.read(self.path).version == catalogue.version

    def _sweep(self) -> None:
        """Delete abandoned drafts, old versions that nobody is reading, and what belonged to those."""
        catalogue = Catalogue.read(self.path)
        current = str(catalogue.version)
        for folder in self._versions.glob("*"):
            if folder.name == current:
                continue
            with suppress(portalocker.AlreadyLocked, PermissionError):
                with suppress(FileNotFoundError, NotADirectoryError), (folder / _LEASE).open("rb") as lease:
                    lock_file(lease, wait=False)
                # Under its own name, a draft that somebody still has open would gain files from compaction.
                discarded = folder
                with suppress(OSError):
                    discarded = folder.rename(self._versions / f"discarded-{uuid.uuid4().hex[:12]}")
                shutil.rmtree(discarded, ignore_errors=True)
        digests = {entry.digest for entry in catalogue.entries.values()}
        for folder in self.path.glob(f"{CACHE}/[0-9a-f]*"):
            if folder.name not in digests:
                shutil.rmtree(folder, ignore_errors=True)
        # Whoever still reads an old version may need the journal that it names.
        if all(folder.name == current for folder in self._versions.glob("[0-9]*")):
            for journal in self.path.glob("decisions-" + "[0-9a-f]" * 12 + ".jsonl"):
                if journal.name != catalogue.journal:
                    with suppress(OSError):  # The write has happened, and the next one tries again.
                        journal.unlink()
