"""Listing, dropping, saving and restoring what a store holds."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kgtool.errors import StoreError
from kgtool.formats.files import replacing
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.outputs import check_output
from kgtool.store.backups import is_backup, read_backup, write_backup
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import in_force, read_decisions
from kgtool.store.folder import StoreFolder, StorePath

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Description:
    entry: Entry
    #: How many instances each class has.
    classes: Mapping[str, int]
    #: How many decisions in force cite it.
    decisions: int


def list_graphs(*, store: StorePath = None) -> list[Entry]:
    """The store's sources and runs, oldest first."""
    folder = StoreFolder(store)
    folder.require()
    return list(folder.catalogue().entries.values())


def show(name: str, *, store: StorePath = None) -> Description:
    """What a source or run is, and where it came from."""
    with StoreFolder(store).read() as snapshot:
        entry = snapshot.catalogue.entry(name)
        rows = snapshot.graph(entry).select("examples/classes")
        return Description(
            entry,
            {row["class"].value: int(row["instances"].value) for row in rows},
            sum(name in (each.target, each.run) for each in in_force(read_decisions(snapshot))),
        )


def drop(name: str, *, force: bool = False, store: StorePath = None) -> None:
    """Delete a source or run. What decisions cite needs `force`; the decisions themselves always stay."""
    folder = StoreFolder(store)
    folder.require()
    with folder.write() as draft:
        kind = draft.catalogue.entry(name).kind
        citing = sum(name in (each.target, each.run) for each in in_force(read_decisions(draft)))
        if citing and not force:
            raise StoreError(
                f"{citing:,} review decisions cite {name!r}. Use --force to drop it all the same."
            )
        draft.remove(name)
    if citing and kind == "source":
        log.warning(
            "%s decisions stay, and will apply to whatever is loaded as %s. See `kgtool review log`.",
            f"{citing:,}",
            name,
        )


def backup(file: PathLike, *, store: StorePath = None) -> list[Entry]:
    """Write everything in the store to one file. Other commands may go on writing meanwhile."""
    folder = StoreFolder(store)
    folder.require()
    check_output(file)
    if Path(file).is_file() and Path(file).stat().st_size and not is_backup(Path(file)):
        raise StoreError(f"{file} is not a backup, and would be lost. Choose another name.")
    with replacing(Path(file)) as output:
        return write_backup(folder, output)


def restore(file: PathLike, *, replace: bool = False, store: StorePath = None) -> list[Entry]:
    """Fill a new or empty store from a backup. With `replace`, what the store holds is discarded."""
    return read_backup(StoreFolder(store), Path(file), replace=replace)
