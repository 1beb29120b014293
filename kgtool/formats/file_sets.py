"""Outputs that belong together, such as a folder of records, or the three parts of a gold set."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.store.scratch import replace_file, scratch_folder


@contextmanager
def replacing_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """A place to write each file. None moves to its own before all are whole; a new folder does at once."""
    if not paths:
        yield []
        return
    targets = [path.parent.resolve() / path.name for path in paths]
    common = Path(os.path.commonpath([target.parent for target in targets]))
    home = next(folder for folder in (common, *common.parents) if folder.is_dir())
    try:
        with scratch_folder(home) as scratch:
            drafts = [scratch / target.relative_to(home) for target in targets]
            for draft in drafts:
                draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                yield drafts
            except KgtoolError as error:
                error.args = (str(error).replace(str(scratch), str(home)),)
                raise
            _move_into(scratch, home)
    except OSError as error:
        raise KgtoolError(
            f"{os.path.commonpath(targets)}: cannot be written: {error.strerror or error}."
        ) from error


def check_new_folder(path: Path) -> None:
    """People correct what such a folder holds, so it is never written over."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise KgtoolError(f"{path} exists already. Name a new folder, or a file such as results.jsonl.")
    if not os.access(path.absolute().parent, os.W_OK):
        raise KgtoolError(f"{path}: cannot write there. Name a folder in one that exists.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` when the block succeeds."""
    check_new_folder(path)
    with replacing_together([path]) as [draft]:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rmdir()


def _move_into(drafts: Path, folder: Path) -> None:
    for draft in sorted(drafts.iterdir()):
        target = (folder / draft.name).resolve()
        if draft.is_dir() and target.is_dir():
            _move_into(draft, target)
        else:
            if target.is_file():
                shutil.copymode(target, draft)
            replace_file(draft, target)
