"""Sources: loaded inputs, each replaced whole or not at all."""

import gzip
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pyoxigraph import RdfFormat, Triple, parse, serialize

from kgtool.store.catalogue import Entry
from kgtool.store.graph import apart
from kgtool.store.snapshots import Draft


@dataclass(frozen=True)
class Staged:
    """An input that has been read to its end, so that a fault in it never holds up or reaches the store."""

    path: Path
    digest: str
    triples: int


def stage(triples: Iterable[Triple], path: Path, source: str) -> Staged:
    """Write triples as they are spelt. Blank nodes get ids that no other source has."""
    prefix = "s" + hashlib.sha256(source.encode()).hexdigest()[:12]
    digest, count, pending = hashlib.sha256(), 0, iter(triples)
    with gzip.open(path, "wb", compresslevel=1) as file:
        while batch := list(islice(pending, 10_000)):
            text = serialize(batch, format=RdfFormat.N_TRIPLES) or b""
            if b"_:" in text:
                text = serialize(apart(batch, prefix), format=RdfFormat.N_TRIPLES) or b""
            digest.update(text.replace(prefix.encode(), b""))
            file.write(text)
            count += len(batch)
    return Staged(path, digest.hexdigest(), count)


def read_original(path: Path) -> Iterator[Triple]:
    with gzip.open(path) as file:
        # Checked when it was first read.
        for quad in parse(file, RdfFormat.N_TRIPLES, lenient=True):  # type: ignore[arg-type]
            yield quad.triple


def put_source(draft: Draft, entry: Entry, staged: Staged) -> None:
    if entry.name in draft.catalogue.entries:
        draft.remove(entry.name)
    original = draft.original(entry.name)
    original.parent.mkdir(exist_ok=True)
    shutil.move(staged.path, original)
    with original.open("ab") as file:
        os.fsync(file.fileno())
    draft.add(entry.graph, read_original(original))
    draft.catalogue.entries[entry.name] = entry
