"""Vetting where a job's results will go, before the work starts."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import PathLike
from kgtool.store.catalogue import FILE_NAME, check_name
from kgtool.store.folder import StoreFolder, StorePath


def store_for_run(store: StorePath, run: str | None) -> StoreFolder:
    """The store, once it is clear that it can take a run of that name."""
    folder = StoreFolder(store)
    folder.check_writable()
    if run is not None:
        check_name(run)
    return folder


def check_output(
    output: PathLike, extensions: Collection[str] = (), *, inputs: Iterable[object] = ()
) -> None:
    """Refuse a path that could not be written, or that would overwrite one of the job's own input files."""
    path = Path(output)
    if extensions and path.suffix.lower() not in extensions:
        raise KgtoolError(f"{path}: the name must end in {', '.join(extensions)}.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise KgtoolError(f"{path}: cannot write there. Name a file in a folder that exists.")
    if any((folder / FILE_NAME).is_file() for folder in path.resolve().parents):
        raise KgtoolError(f"{path} is inside a store. Choose an output outside it.")
    files = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if path.exists() and any(file.exists() and file.samefile(path) for file in files):
        raise KgtoolError(f"{path} is an input of this command, and would be lost. Choose another output.")
