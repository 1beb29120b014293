"""A whole store in one zip file of plain N-Triples, which does not depend on Oxigraph's disk format."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import IO

from pyoxigraph import RdfFormat, parse

from kgtool.errors import InputError, StoreError
from kgtool.store.catalogue import FILE_NAME, Catalogue, Entry, check_name
from kgtool.store.damage import unpacking
from kgtool.store.decisions import DecisionLog, mirror_into
from kgtool.store.folder import StoreFolder
from kgtool.store.locks import sync_file
from kgtool.store.models import stored_model
from kgtool.store.snapshots import Snapshot

_DECISIONS = "decisions.jsonl"


def is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, FILE_NAME).exists()


def write_backup(store: StoreFolder, file: IO[bytes]) -> list[Entry]:
    with (
        store.read() as snapshot,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        _check_whole(snapshot)
        archive.writestr(FILE_NAME, snapshot.catalogue.to_json())
        archive.writestr(_DECISIONS, snapshot.logged())
        for number, entry in enumerate(snapshot.catalogue.entries.values()):
            with archive.open(f"graphs/{number}.nt", "w", force_zip64=True) as member:
                snapshot.database.dump(member, RdfFormat.N_TRIPLES, from_graph=entry.graph)
        for path in sorted(snapshot.files.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(snapshot.folder), zipfile.ZIP_STORED)
        return list(snapshot.catalogue.entries.values())


def _check_whole(snapshot: Snapshot) -> None:
    """A backup of a damaged store could take the place of the last good one."""
    DecisionLog.of(snapshot)
    for entry in snapshot.catalogue.entries.values():
        if entry.kind == "model":
            stored_model(snapshot, entry.name, entry.content)
        elif entry.kind == "source":
            with unpacking(snapshot.original(entry.name), snapshot.store) as file:
                file.seek(0, os.SEEK_END)


def read_backup(store: StoreFolder, path: Path, *, replace: bool) -> list[Entry]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = Catalogue.from_json(archive.read(FILE_NAME), path).entries
            for name in entries:
                check_name(name)
            with store.write() as draft:
                if not replace and (draft.catalogue.entries or draft.journal_size):
                    raise StoreError(
                        f"The store {store.path} is not empty. "
                        "Restore into a new one with --store, or discard what it holds with --replace."
                    )
                draft.clear()
                draft.catalogue.entries.update(entries)
                for number, entry in enumerate(entries.values()):
                    with archive.open(f"graphs/{number}.nt") as member:
                        triples = (quad.triple for quad in parse(member, RdfFormat.N_TRIPLES))
                        draft.add(entry.graph, triples)
                draft.journal.write(archive.read(_DECISIONS), at=0)
                mirror_into(draft)
                for name in archive.namelist():
                    if name.startswith("files/") and not name.endswith("/"):
                        sync_file(Path(archive.extract(name, draft.folder)))
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError) as error:
        raise InputError(
            path, f"not a whole kgtool backup ({error})", remedy="Give a file that `kgtool backup` wrote."
        ) from error
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    return list(entries.values())
