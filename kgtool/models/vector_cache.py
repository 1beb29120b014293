"""Texts' vectors, kept on disk. They are rounded to 16 bits, so that kept and fresh ones are equal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from sqlite3 import Connection, Error, connect

import numpy as np
from numpy.typing import NDArray

from kgtool.models.cache import cache_entry
from kgtool.models.protocol import Floats

_LARGEST = np.finfo(np.float16).max


class TextCache:
    """Bytes for each text. A cache that cannot be read or written only costs time."""

    def __init__(self, kind: str, key: str) -> None:
        self._path = cache_entry(kind, key)

    def contents(
        self, texts: Sequence[str], compute: Callable[[list[str]], Iterable[Mapping[str, bytes]]]
    ) -> list[bytes]:
        """`compute` gives the missing ones, a chunk at a time."""
        distinct = list(dict.fromkeys(texts))
        known: dict[str, bytes] = {}
        with suppress(OSError, Error), self._open() as database:
            for text in distinct:
                known.update(database.execute("SELECT text, vector FROM vectors WHERE text = ?", (text,)))
        missing = [text for text in distinct if text not in known]
        for fresh in compute(missing) if missing else ():
            with suppress(OSError, Error), self._open() as database, database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
            known |= fresh
        return [known[text] for text in texts]

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _open(self) -> "closing[Connection]":
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = connect(self._path, timeout=30)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
        return closing(database)


class VectorCache(TextCache):
    def vectors(
        self, texts: Sequence[str], compute: Callable[[list[str]], Iterable[Mapping[str, Floats]]]
    ) -> NDArray[np.float32]:
        """A row for each of one or more texts. `compute` gives the missing ones, a chunk at a time."""

        def packed(missing: list[str]) -> Iterator[dict[str, bytes]]:
            for chunk in compute(missing):
                yield {
                    text: row.clip(-_LARGEST, _LARGEST).astype("<f2").tobytes() for text, row in chunk.items()
                }

        joined = np.frombuffer(b"".join(self.contents(texts, packed)), dtype="<f2")
        return joined.reshape(len(texts), -1).astype(np.float32)
