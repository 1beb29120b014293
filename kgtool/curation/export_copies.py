"""Copies of exported sheets, by which an editor's changes are told from decisions made since."""

import gzip
import hashlib
from pathlib import Path

from kgtool.formats.files import extension
from kgtool.graphs.open_graph import OpenGraph
from kgtool.store.derived import cache_folder, keep

_KEPT = 5


def remember_export(opened: OpenGraph, path: Path) -> None:
    _remember(opened, path, "exported", path.read_bytes())


def remember_proposed(opened: OpenGraph, path: Path) -> None:
    """The editor may go on in the same file, and set a cell back to what was exported."""
    if path.is_file():
        _remember(opened, path, "proposed", bytes(path.resolve()))


def sheet_histories(opened: OpenGraph, path: Path) -> list[list[Path]]:
    """Each export, latest first, and with it this file as it was last proposed since."""
    proposed = [each for each in _copies(opened, "proposed") if each.stem == _digest(bytes(path.resolve()))]
    return [
        [export, *(each for each in proposed if _written(each) > _written(export))]
        for export in _copies(opened, "exported")
    ]


def _remember(opened: OpenGraph, path: Path, kind: str, identity: bytes) -> None:
    if opened.snapshot and opened.entry:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        name = _digest(identity) + extension(path)
        keep(opened.snapshot, cache_folder(opened.snapshot, opened.name) / kind / name, content)
        for old in _copies(opened, kind)[_KEPT:]:
            old.unlink(missing_ok=True)


def _copies(opened: OpenGraph, kind: str) -> list[Path]:
    if not (opened.snapshot and opened.entry):
        return []
    return sorted(cache_folder(opened.snapshot, opened.name).glob(f"{kind}/*"), key=_written, reverse=True)


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns


def _digest(identity: bytes) -> str:
    return hashlib.sha256(identity).hexdigest()[:16]
