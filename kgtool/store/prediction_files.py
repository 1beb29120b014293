"""A run's reified predictions, in a zip file for each commit. Its other triples are in the database.

Indexing a prediction takes Oxigraph longer than most models take to make it, and only SPARQL needs that. So
predictions are kept as N-Triples, in blocks that can be read singly, until `query_index` loads them.
"""

import io
import json
import re
import zipfile
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import NamedNode, QuerySolutions, Store, Triple

from kgtool.store.catalogue import Entry
from kgtool.store.damage import damaged
from kgtool.store.graph import Graph, Term, in_memory
from kgtool.store.locks import sync_file
from kgtool.store.ntriples import triples_of

_PREDICTIONS_A_BLOCK = 100
_FILES_KEPT, _BLOCKS_KEPT = 32, 16
_PREDICATES = "predicates.json"
_FILE_NAME = re.compile(r"([0-9]+)-([0-9]+)-([0-9]+)\.zip")


class _File(NamedTuple):
    """Its name says which predictions it has, and how many triples those are."""

    first: int
    last: int
    triples: int

    @property
    def name(self) -> str:
        return f"{self.first}-{self.last}-{self.triples}.zip"

    @property
    def blocks(self) -> range:
        """Each goes by the number of its first prediction."""
        return range(self.first, self.last + 1, _PREDICTIONS_A_BLOCK)


class PredictionFile:
    def __init__(self, described: Sequence[str], first: int, predicates: Iterable[NamedNode]) -> None:
        """`described` has the N-Triples of each prediction, which use no other `predicates`."""
        self._content, self.triples = io.BytesIO(), 0
        with zipfile.ZipFile(self._content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_PREDICATES, json.dumps(sorted(each.value for each in predicates)))
            for at in range(0, len(described), _PREDICTIONS_A_BLOCK):
                block = "".join(described[at : at + _PREDICTIONS_A_BLOCK]).encode()
                archive.writestr(f"{first + at}.nt", block)
                self.triples += block.count(b"\n")
        self._name = _File(first, first + len(described) - 1, self.triples).name

    def save_in(self, folder: Path) -> None:
        if self.triples:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / self._name).write_bytes(self._content.getbuffer())
            sync_file(folder / self._name)


class PredictionFiles:
    def __init__(self, run: Entry, indexed: int, folder: Path, store: Path) -> None:
        """The database has the first `indexed` predictions too. Runs of formats 1 and 2 have no files."""
        self.run, self._indexed, self._folder, self._store = run, indexed, folder, store
        self._statement = re.compile(re.escape(run.graph.value) + r"#([1-9][0-9]{0,17})(\.[0-9]+)?")
        self._archive = lru_cache(_FILES_KEPT)(self._open)
        self._said_in = lru_cache(_BLOCKS_KEPT)(self._parse)
        self._blocks_by_value = cache(self._locate)
        self._lines = lru_cache(4)(self._split)

    def said_of(self, node: Term) -> list[Triple] | None:
        """None unless it is a statement that a file has."""
        if type(node) is NamedNode and (found := self._statement.fullmatch(node.value)):
            number, files = int(found[1]), self._files
            at = bisect_left(files, number, key=attrgetter("last"))
            if at < len(files) and (file := files[at]).first <= number:
                return self._said_in(file, number - (number - file.first) % _PREDICTIONS_A_BLOCK).get(
                    node, []
                )
        return None

    @property
    def unindexed_triples(self) -> int:
        return sum(file.triples for file in self._listed() if file.last > self._indexed)

    def unindexed(self) -> Iterator[bytes]:
        """What the database lacks, as chunks of N-Triples."""
        return (self._read(*block) for block in self._unindexed_blocks())

    def _listed(self) -> list[_File]:
        names = filter(None, (_FILE_NAME.fullmatch(path.name) for path in self._folder.glob("*.zip")))
        return sorted(_File(*map(int, name.groups())) for name in names)

    @cached_property
    def _files(self) -> list[_File]:
        files = self._listed()
        held = sum(file.last - file.first + 1 for file in files if file.last > self._indexed)
        if held != self.run.predictions - self._indexed:
            raise damaged(self._store, f"a file of the run {self.run.name} is missing")
        return files

    @property
    def _unindexed_files(self) -> list[_File]:
        return [file for file in self._files if file.last > self._indexed]

    @cached_property
    def _predicates(self) -> set[str]:
        predicates = set()
        for file in self._unindexed_files:
            with self._explaining_damage(file), zipfile.ZipFile(self._folder / file.name) as archive:
                predicates.update(json.loads(archive.read(_PREDICATES)))
        return predicates

    def _unindexed_blocks(self) -> Iterator[tuple[_File, int]]:
        return ((file, block) for file in self._unindexed_files for block in file.blocks)

    def unindexed_like(self, predicate: NamedNode | None, value: Term | None) -> Iterator[Triple]:
        if predicate and predicate.value not in self._predicates:
            return
        blocks: Iterable[tuple[_File, int]] = self._unindexed_blocks()
        if predicate and value:
            blocks = self._blocks_by_value(predicate).get(str(value).encode(), ())
        needle = " ".join(["", *map(str, filter(None, (predicate, value))), ""]).encode()
        for block in blocks:
            lines = [line for line in self._lines(*block, predicate) if needle in line]
            yield from _like(triples_of([b"\n".join(lines)]), predicate, value)

    def _split(self, file: _File, block: int, predicate: NamedNode | None) -> list[bytes]:
        needle = f" {predicate} ".encode() if predicate else b""
        return [line for line in self._read(file, block).split(b"\n") if needle in line]

    def _locate(self, predicate: NamedNode) -> dict[bytes, list[tuple[_File, int]]]:
        blocks, values = defaultdict(list), re.compile(re.escape(f" {predicate} ".encode()) + rb"(.*) \.\n")
        for block in self._unindexed_blocks():
            for value in set(values.findall(self._read(*block))):
                blocks[value].append(block)
        return blocks

    def _parse(self, file: _File, block: int) -> dict[Term, list[Triple]]:
        said: dict[Term, list[Triple]] = defaultdict(list)
        for triple in triples_of([self._read(file, block)]):
            said[triple.subject].append(triple)
        return said

    def _open(self, file: _File) -> zipfile.ZipFile:
        # From memory, since Windows could not delete a file that stayed open.
        return zipfile.ZipFile(io.BytesIO((self._folder / file.name).read_bytes()))

    def _read(self, file: _File, block: int) -> bytes:
        with self._explaining_damage(file):
            return self._archive(file).read(f"{block}.nt")

    @contextmanager
    def _explaining_damage(self, file: _File) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
            raise damaged(self._store, f"{file.name} of the run {self.run.name}: {error}") from error


class RunGraph(Graph):
    """The whole of a run, wherever its triples are."""

    def __init__(self, database: Store, files: PredictionFiles) -> None:
        super().__init__(database, files.run.graph)
        self._files = files

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        if subject is None:
            return chain(super().match(None, predicate, value), self._files.unindexed_like(predicate, value))
        said = self._files.said_of(subject)
        return super().match(subject, predicate, value) if said is None else _like(said, predicate, value)

    def __contains__(self, triple: Triple) -> bool:
        return self.has(triple.subject, triple.predicate, triple.object)

    def select(self, query: str, **graphs: str) -> QuerySolutions:
        """For small runs, since it takes a copy in memory."""
        return self._copy.select(query, **graphs)

    @cached_property
    def _copy(self) -> Graph:
        return in_memory(self.match())


def _like(triples: Iterable[Triple], predicate: NamedNode | None, value: Term | None) -> Iterator[Triple]:
    if predicate:
        triples = (each for each in triples if each.predicate == predicate)
    return (each for each in triples if each.object == value) if value else iter(triples)
