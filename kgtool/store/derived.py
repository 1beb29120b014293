"""Files that only spare work. The store needs none of them, so they are not backed up, and may be deleted."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kgtool.store.damage import checksum
from kgtool.store.folder import CACHE
from kgtool.store.scratch import scratch_folder
from kgtool.store.snapshots import Snapshot


def derived(snapshot: Snapshot, source: str, kind: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives for this version of a source, from the disk if it is there and whole."""
    path = cache_folder(snapshot, source) / kind
    with suppress(OSError):
        seal, _, content = path.read_bytes().partition(b"\n")
        if seal == checksum(content).encode():
            return content
    content = make()
    keep(snapshot, path, checksum(content).encode() + b"\n" + content)
    return content


def cache_folder(snapshot: Snapshot, source: str) -> Path:
    return snapshot.store / CACHE / snapshot.catalogue.entry(source).digest


def keep(snapshot: Snapshot, path: Path, content: bytes) -> None:
    """Write a file into a source's folder, if the disk allows it."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(snapshot.store / CACHE) as scratch:
            (scratch / path.name).write_bytes(content)
            (scratch / path.name).replace(path)
