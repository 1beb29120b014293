"""The files that a list of files and folders stands for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from kgtool.errors import InputError, KgtoolError

_HIDDEN = ".", "~$"


def input_files(paths: Sequence[Path], choose: Callable[[Path, list[Path]], Sequence[Path]]) -> list[Path]:
    """Each named file and the chosen ones of each folder, in order, and each only once.

    `choose` is given a folder and all files below it, sorted, without hidden files and Office's locks.
    It raises an `InputError` where none of them will do.
    """
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(path, "there is no such file")
        files += choose(path, _visible_files(path)) if path.is_dir() else [path]
    if not files:
        raise KgtoolError("No input file was named.")
    return list({file.resolve(): file for file in files}.values())


def _visible_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts)
    ]
