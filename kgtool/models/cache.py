"""The folder for what is slow to work out and safe to lose."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from kgtool.store.damage import checksum
from kgtool.store.scratch import scratch_folder

#: No large file is kept that would leave less than this on its disk.
_SPARE_BYTES = 5 * 2**30


def cache_entry(kind: str, key: str) -> Path:
    folder = Path(os.environ.get("KGTOOL_CACHE") or user_cache_path("kgtool"))
    return folder / kind / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]


def make_room_for(entry: Path) -> None:
    """Entries hold users' text, so their folder is closed to other accounts."""
    entry.parent.mkdir(0o700, parents=True, exist_ok=True)


def with_checksum(key: str, content: bytes) -> bytes:
    return checksum(key.encode(errors="replace") + content).encode() + content


def if_whole(key: str, kept: object) -> bytes | None:
    """The content that `with_checksum` was given for this key, unless it has been damaged since."""
    return kept[8:] if isinstance(kept, bytes) and with_checksum(key, kept[8:]) == kept else None


def recall(kind: str, key: str) -> bytes | None:
    try:
        return if_whole(key, cache_entry(kind, key).read_bytes())
    except OSError:
        return None


def remember(kind: str, key: str, content: bytes) -> None:
    """Keeps all of `content` or none. A folder that cannot be written to only costs time."""
    with suppress(OSError):
        write_whole(cache_entry(kind, key), with_checksum(key, content))


def recall_file(kind: str, key: str) -> Path | None:
    """The file that `remember_file` wrote, unless it has changed since. It is not read to find that out."""
    entry = cache_entry(kind, key)
    with suppress(OSError):
        return entry if content_hash([entry]).encode() == recall("digests", f"{kind} {key}") else None
    return None


def remember_file(kind: str, key: str, content: bytes) -> None:
    """`remember`, for what is large enough to be mapped."""
    entry = cache_entry(kind, key)
    with suppress(OSError):
        make_room_for(entry)
        if shutil.disk_usage(entry.parent).free > len(content) + _SPARE_BYTES:
            write_whole(entry, content, durably=True)
            remember("digests", f"{kind} {key}", content_hash([entry]).encode())


def write_whole(entry: Path, content: bytes, *, durably: bool = False) -> None:
    make_room_for(entry)
    with scratch_folder(entry.parent) as scratch:
        with (scratch / "new").open("wb") as file:
            file.write(content)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        (scratch / "new").replace(entry)


def content_hash(paths: Iterable[Path]) -> str:
    """One file's SHA-256, or that of several files' digests. A file is read again only once it changes."""
    digests = [_file_digest(path.resolve()) for path in paths]
    return "sha256:" + (
        digests[0] if len(digests) == 1 else hashlib.sha256(" ".join(digests).encode()).hexdigest()
    )


def _file_digest(path: Path) -> str:
    status = path.stat()
    key = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if known := recall("digests", key):
        return known.decode()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    remember("digests", key, digest.encode())
    return digest
