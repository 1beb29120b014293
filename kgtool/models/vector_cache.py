"""Texts' vectors, kept on disk. They are rounded to 16 bits, so that kept and fresh ones are equal."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from sqlite3 import Connection, DatabaseError, Error, connect

import numpy as np
from numpy.typing import NDArray

from kgtool.models.cache import cache_entry, if_whole, make_room_for, with_checksum
from kgtool.models.protocol import Floats

_LARGEST = np.finfo(np.float16).max


class TextCache:
    """Bytes for each text. A cache that is damaged, or cannot be read or written, only costs time."""

    def __init__(self, kind: str, key: str) -> None:
        self._path = cache_entry(kind, key)

    def contents(
        self,
        texts: Sequence[str],
        compute: Callable[[list[str]], Iterable[Mapping[str, bytes]]],
        *,
        unkept: Container[bytes] = (),
    ) -> list[bytes]:
        """`compute` gives the missing ones, a chunk at a time."""
        distinct = list(dict.fromkeys(texts))
        known: dict[str, bytes] = {}
        with suppress(OSError, Error), self._open() as database:
            for text in distinct:
                for (kept,) in database.execute("SELECT vector FROM vectors WHERE text = ?", (text,)):
                    if (content := if_whole(self._path.name + text, kept)) is not None:
                        known[text] = content
        missing = [text for text in distinct if text not in known]
        for fresh in compute(missing) if missing else ():
            with suppress(OSError, Error), self._open() as database, database:
                rows = (
                    (text, with_checksum(self._path.name + text, each))
                    for text, each in fresh.items()
                    if each not in unkept
                )
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            known |= fresh
        return [known[text] for text in texts]

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    @contextmanager
    def _open(self) -> Iterator[Connection]:
        make_room_for(self._path)
        try:
            with closing(connect(self._path, timeout=30)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
                yield database
        except DatabaseError as error:
            # Its subclasses are for a file that is whole, but busy or on a full disk.
            if type(error) is DatabaseError:
                self.forget()
            raise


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
