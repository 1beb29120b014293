"""A whole store in one zip file of plain N-Triples, which does not depend on Oxigraph's disk format."""

import gzip
import os
import zipfile
import zlib
from collections import deque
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
            # A source's triples are among the files.
            if entry.kind != "source":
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
        else:
            deque(snapshot.prediction_files(entry).unindexed(), 0)


def read_backup(store: StoreFolder, path: Path, *, replace: bool) -> list[Entry]:
    try:
        with zipfile.ZipFile(path) as archive:
            saved = Catalogue.from_json(archive.read(FILE_NAME), path)
            entries = saved.entries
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
                for name in archive.namelist():
                    if name.startswith("files/") and not name.endswith("/"):
                        sync_file(Path(archive.extract(name, draft.folder)))
                for number, entry in enumerate(entries.values()):
                    is_source = entry.kind == "source"
                    with (
                        gzip.open(draft.original(entry.name))
                        if is_source
                        else archive.open(f"graphs/{number}.nt") as member
                    ):
                        quads = parse(member, RdfFormat.N_TRIPLES)  # type: ignore[arg-type]
                        draft.add((quad.triple for quad in quads), entry.graph)
                    draft.catalogue.deferred[entry.name] = saved.deferred.get(entry.name, entry.predictions)
                draft.journal.write(archive.read(_DECISIONS), at=0)
                mirror_into(draft)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, EOFError) as error:
        raise InputError(
            path, f"not a whole kgtool backup ({error})", remedy="Give a file that `kgtool backup` wrote."
        ) from error
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    return list(entries.values())
