"""Sources: loaded inputs, each replaced whole or not at all."""

import gzip
import hashlib
import mmap
import os
import shutil
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

from pyoxigraph import Store, Triple

from kgtool.errors import KgtoolError
from kgtool.store.catalogue import Entry
from kgtool.store.graph import Graph, apart
from kgtool.store.ntriples import chunks_in, chunks_of, in_loads, load, triples_of
from kgtool.store.scratch import scratch_folder, writing_temporary_files
from kgtool.store.snapshots import Draft

# Oxigraph writes a longer text, and cannot read it again.
_LONGEST_STATEMENT = 16 * 10**6


@dataclass(frozen=True)
class Staged:
    """An input that has been read to its end, so that a fault in it never holds up or reaches the store."""

    #: It has no name, so it goes with this object, or with the process.
    file: IO[bytes]
    digest: str
    triples: int

    def __post_init__(self) -> None:
        weakref.finalize(self, self.file.close)

    def read(self) -> Iterator[Triple]:
        return triples_of(self.text())

    def text(self) -> Iterator[bytes]:
        # A map has a position of its own, so readings can overlap.
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as packed, gzip.open(packed) as file:
            yield from chunks_in(file)

    @contextmanager
    def on_disk(self) -> Iterator[Graph]:
        """For look-ups in an input that memory should not have to hold."""
        with scratch_folder() as folder:
            graph = Graph(Store(str(folder)))
            try:
                for chunk in in_loads(self.text()):
                    load(graph.database, chunk, graph.name)
                yield graph
            finally:
                del graph.database  # Closes it, so that its folder can go.


@dataclass(frozen=True)
class Source:
    entry: Entry
    #: Its triples, if the store does not hold them yet.
    staged: Staged | None = None


def stage(triples: Iterable[Triple], source: str) -> Staged:
    """Write triples as they are spelt. Blank nodes get ids that no other source has."""
    prefix = "s" + hashlib.sha256(source.encode()).hexdigest()[:12]
    digest, hashes = hashlib.sha256(), array("q")
    with writing_temporary_files():
        kept = TemporaryFile()  # noqa: SIM115 (`Staged` closes it)
        with gzip.GzipFile("", "wb", 1, kept) as file:
            for text in chunks_of(triples):
                if b"_" in text and b"_:" in text:
                    text = b"".join(chunks_of(apart(triples_of([text]), prefix)))
                digest.update(text.replace(prefix.encode(), b""))
                file.write(text)
                lines = text.splitlines()
                if len(longest := max(lines, key=len)) > _LONGEST_STATEMENT:
                    start = longest[:150].decode(errors="ignore")
                    raise KgtoolError(f"One text of {source!r} is over the limit of 16 MB: {start}…")
                hashes.extend(map(hash, lines))
        kept.flush()
    return Staged(kept, digest.hexdigest(), _distinct(hashes))


def _distinct(hashes: "array[int]") -> int:
    """Files and graphs that are merged may state the same triple. A large set would take much memory."""
    if len(hashes) < 500_000:
        return len(set(hashes))
    import numpy as np

    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))


def put_source(draft: Draft, source: Source) -> None:
    entry, staged, entries = source.entry, source.staged, draft.catalogue.entries
    assert staged
    if entry.name in entries:
        draft.remove(entry.name)
    original = draft.original(entry.name)
    original.parent.mkdir(exist_ok=True)
    with original.open("xb") as file:
        staged.file.seek(0)
        shutil.copyfileobj(staged.file, file)
        file.flush()
        os.fsync(file.fileno())
    draft.add(staged.text(), entry.graph)
    entries[entry.name], draft.catalogue.deferred[entry.name] = entry, 0
    for run in list(entries.values()):
        if (run.target, run.dropped_target) == (entry.name, entry.digest):
            entries[run.name] = replace(run, dropped_target="")


def drop_source(draft: Draft, entry: Entry) -> None:
    """Its runs stay, and remember it, so that they are never applied to another source of its name."""
    draft.remove(entry.name)
    for run in list(draft.catalogue.entries.values()):
        if run.target == entry.name and not run.dropped_target:
            draft.catalogue.entries[run.name] = replace(run, dropped_target=entry.digest)
