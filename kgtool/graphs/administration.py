"""Listing, dropping, saving and restoring what a store holds."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import NamedNode

from kgtool.errors import StoreError
from kgtool.formats.files import replacing
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import RDF
from kgtool.store.backups import is_backup, read_backup, write_backup
from kgtool.store.catalogue import Entry
from kgtool.store.decisions import DecisionLog, amend_in, hold_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.sources import drop_source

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
        types = (each.object for each in snapshot.graph(entry).match(None, RDF.type))
        classes = Counter(each.value for each in types if type(each) is NamedNode)
        return Description(
            entry,
            dict(sorted(classes.items(), key=lambda each: (-each[1], each[0]))),
            sum(name in (each.target, each.run) for each in DecisionLog.of(snapshot).in_force.values()),
        )


def drop(name: str, *, force: bool = False, store: StorePath = None) -> None:
    """Delete a source, a run or a trained model. What decisions cite needs `force`.

    Decisions made on a run outlive it. Those about a source are undone, and stay in the log.
    """
    folder = StoreFolder(store)
    folder.require()
    with folder.write() as draft:
        entry, held = draft.catalogue.entry(name), hold_decisions(draft)
        citing = [each for each in held.in_force.values() if name in (each.target, each.run)]
        about = [each.number for each in citing if each.target == name]
        if citing and not force:
            remedy = (
                "`load --replace` keeps them for a new version; --force drops it and undoes them."
                if about
                else "Use --force to drop it all the same. They stay in force."
            )
            raise StoreError(f"{len(citing):,} review decisions cite {name!r}. {remedy}")
        if entry.kind == "source":
            drop_source(draft, entry)
        else:
            draft.remove(name)
        amend_in(draft, held, dict.fromkeys(about, f"{name} was dropped"))
    if about:
        log.info(
            "Undid the %s decisions about %s. `kgtool review log` still shows them.", f"{len(about):,}", name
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
