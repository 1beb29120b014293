"""Graphs in bulk, as N-Triples text: several times as quick to move, compare and sort as triples are.

A *chunk* is whole lines as Oxigraph writes them, so each triple has one spelling, that of `str`.
"""

from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from itertools import chain, islice
from typing import Any

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, Store, Triple, parse, serialize

_TRIPLES_A_CHUNK = 10_000
# The bulk loader holds a whole call's triples in memory, and leaves files to compact after each.
_BYTES_A_LOAD = 2**24
# Below this, a transaction is quicker than the bulk loader.
_BULK_FROM = 5_000


def chunks_of(triples: Iterable[Triple] | Iterable[bytes]) -> Iterator[bytes]:
    """What is a chunk already stays so."""
    pending: Iterator[Any] = iter(triples)
    for first in pending:
        if type(first) is bytes:
            yield first
        else:
            batch = chain([first], islice(pending, _TRIPLES_A_CHUNK - 1))
            yield serialize(batch, format=RdfFormat.N_TRIPLES) or b""


def chunks_in(file: BufferedIOBase) -> Iterator[bytes]:
    while chunk := file.read(2**20):
        yield chunk + file.readline()


def triples_of(chunks: Iterable[bytes]) -> Iterator[Triple]:
    # They were checked when they were first read.
    return (quad.triple for chunk in chunks for quad in parse(chunk, RdfFormat.N_TRIPLES, lenient=True))


def lines_of(chunk: bytes) -> list[str]:
    """Each as `str` spells its triple."""
    return chunk.decode().split(" .\n")[:-1]


def chunk_of(lines: Iterable[str]) -> bytes:
    return " .\n".join([*lines, ""]).encode()


def parsed(lines: Iterable[str]) -> list[Triple]:
    """The inverse of `str` for triples."""
    return list(triples_of([chunk_of(lines)]))


def in_loads(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Joined to a size that suits `load`."""
    held, size = [], 0
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) >= _BYTES_A_LOAD:
            yield b"".join(held)
            held, size = [], 0
    if size:
        yield b"".join(held)


def load(database: Store, chunk: bytes, graph: NamedNode | DefaultGraph) -> None:
    """Blank nodes keep their ids."""
    is_small = chunk.count(b"\n") < _BULK_FROM
    if is_small or b"_:" in chunk:
        text = chunk.replace(b" .\n", f" {graph} .\n".encode()) if type(graph) is NamedNode else chunk
        (database.extend if is_small else database.bulk_extend)(parse(text, RdfFormat.N_QUADS, lenient=True))
    else:
        # This loader lets other threads run, but would rename blank nodes.
        database.bulk_load(chunk, RdfFormat.N_TRIPLES, to_graph=graph, lenient=True)
