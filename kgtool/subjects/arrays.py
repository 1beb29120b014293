"""The array types of subject indexing, and how a model's parts are written to disk without pickle."""

import json
from dataclasses import fields, is_dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
#: A `csr_array`. The columns of a row stand in any order, usually the strongest first.
Rows: TypeAlias = Any

_STRUCTURE, _ARRAYS, _VECTORS = "structure.json", "arrays.safetensors", "vectors-{:d}.safetensors"
# A table of so many numbers holds vectors, which lose nothing that matters in 16 bits.
_HALVED_FROM = 5_000_000


def save_parts(whole: object, folder: Path) -> None:
    """Write nested dataclasses of arrays, sparse rows and JSON values. A shared dataclass is written once."""
    arrays: dict[str, NDArray[Any]] = {}
    written: dict[int, int] = {}
    tables = count()

    def described(part: Any) -> Any:
        if id(part) in written:
            return {"again": written[id(part)]}
        if isinstance(part, np.ndarray):
            if part.ndim == 2 and part.dtype == np.float32 and part.size > _HALVED_FROM:
                # A file for each, so that only one is ever held twice.
                _save({"vectors": part.astype(np.float16)}, folder / _VECTORS.format(number := next(tables)))
                return {"vectors": number}
            arrays[name := str(len(arrays))] = np.ascontiguousarray(part)
            return {"array": name}
        if isinstance(part, csr_array):
            return {"rows": described((part.data, part.indices, part.indptr)), "shape": part.shape}
        if is_dataclass(part):
            values = {field.name: described(getattr(part, field.name)) for field in fields(part)}
            written[id(part)] = len(written)
            return {"class": type(part).__name__, "fields": values}
        if isinstance(part, tuple):
            return {"tuple": [described(each) for each in part]}
        return {"value": part}

    (folder / _STRUCTURE).write_text(json.dumps(described(whole), default=int), encoding="utf-8")
    _save(arrays, folder / _ARRAYS)


def _save(arrays: dict[str, NDArray[Any]], path: Path) -> None:
    # safetensors makes its file private, which would keep colleagues from using a shared model.
    path.touch()
    usual = path.stat().st_mode
    save_file(arrays, path)
    path.chmod(usual)


def load_parts(folder: Path, classes: list[type]) -> Any:
    """Read what `save_parts` wrote. Nothing but these classes is ever constructed."""
    arrays = load_file(folder / _ARRAYS)
    known = {each.__name__: each for each in classes}

    made: list[Any] = []

    def restored(part: dict[str, Any]) -> Any:
        if "again" in part:
            return made[part["again"]]
        if "array" in part:
            return arrays.pop(part["array"])
        if "vectors" in part:
            return load_file(folder / _VECTORS.format(part["vectors"]))["vectors"].astype(np.float32)
        if "rows" in part:
            rows = csr_array(restored(part["rows"]), shape=tuple(part["shape"]))
            # The compiled loops trust these indices.
            rows.check_format(full_check=True)
            return rows
        if "class" in part:
            made.append(known[part["class"]](**{key: restored(each) for key, each in part["fields"].items()}))
            return made[-1]
        return tuple(map(restored, part["tuple"])) if "tuple" in part else part["value"]

    return restored(json.loads((folder / _STRUCTURE).read_bytes()))
