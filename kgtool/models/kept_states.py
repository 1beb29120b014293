"""Hidden states kept on disk, so that a model reads no text twice."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from sqlite3 import Connection, Error, connect

import numpy as np

from kgtool.models.cache import cache_entry
from kgtool.models.protocol import Floats, LocalModel

_LARGEST = np.finfo(np.float16).max


class KeptStates:
    """One layer's states after one prefix. They are rounded to 16 bits, so kept and fresh ones are equal."""

    def __init__(self, model: LocalModel, prefix: str, layer: int) -> None:
        self._model, self._prefix, self._layer = model, prefix, layer
        # Weights are known by their content, wherever they lie.
        identity = {**model.provenance, "model": ""}
        self._path = cache_entry("states", json.dumps([identity, prefix, layer], sort_keys=True))

    def read(self, suffixes: Sequence[str]) -> Floats:
        """The last token's state, by suffix and channel. There must be at least one suffix."""
        known = self._recall(suffixes)
        if missing := [suffix for suffix in dict.fromkeys(suffixes) if suffix not in known]:
            states = self._model.hidden_states(self._prefix, missing, [self._layer])
            rounded = states.clip(-_LARGEST, _LARGEST).astype("<f2")
            fresh = {suffix: state.tobytes() for suffix, state in zip(missing, rounded, strict=True)}
            self._remember(fresh)
            known |= fresh
        packed = np.frombuffer(b"".join(known[suffix] for suffix in suffixes), dtype="<f2")
        return packed.reshape(len(suffixes), -1).astype(np.float32)

    def _open(self) -> "closing[Connection]":
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = connect(self._path, timeout=30)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
        return closing(database)

    def _recall(self, texts: Sequence[str]) -> dict[str, bytes]:
        known: dict[str, bytes] = {}
        with suppress(OSError, Error), self._open() as database:
            for text in texts:
                known.update(database.execute("SELECT text, vector FROM vectors WHERE text = ?", (text,)))
        return known

    def _remember(self, vectors: dict[str, bytes]) -> None:
        with suppress(OSError, Error), self._open() as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())
