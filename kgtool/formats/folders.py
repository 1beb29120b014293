"""The files that a list of files and folders stands for."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.input_file import data_of, input_file, stated_encoding, stated_format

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
        if path.is_dir() and data_of(path) is None:
            stated = stated_format(path), stated_encoding(path)
            files += choose(path, [input_file(file, *stated) for file in sorted(visible_files(path))])
        else:
            files.append(path)
    if not files:
        raise KgtoolError("No input file was named.")
    return list({data_of(file) or file.resolve(): file for file in files}.values())


def visible_files(folder: Path) -> Iterator[Path]:
    """Hidden folders are not entered, as `.git` or `.venv` may hold more files than all the rest."""
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders[:] = (name for name in folders if not name.startswith(_HIDDEN))
        yield from filter(
            Path.is_file, (Path(parent, name) for name in names if not name.startswith(_HIDDEN))
        )


def _unreadable(error: OSError) -> None:
    raise InputError(error.filename, f"cannot be read: {error.strerror}", remedy="Name the other folders.")
