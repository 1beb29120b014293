"""Trained models: folders with a manifest, kept in the store by name or anywhere by path."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kgtool.errors import KgtoolError, ModelError
from kgtool.store.catalogue import Catalogue, Entry, check_name, now
from kgtool.store.damage import check_seal, sealed
from kgtool.store.folder import StoreFolder
from kgtool.store.locks import sync_file
from kgtool.store.scratch import is_disk_full, replace_folder, scratch_folder
from kgtool.store.snapshots import Snapshot
from kgtool.version import __version__

MODEL_FORMAT = 1
MANIFEST = "kgtool-model.json"


@dataclass(frozen=True)
class ModelFolder:
    name: str
    path: Path
    #: SHA-256 over the model's files.
    digest: str
    #: How it was trained.
    provenance: dict[str, str]


def check_destination(store: StoreFolder, model: str, task: str) -> None:
    """Fail before training if the model could not be saved. It may only replace a model of its task."""
    if not _is_path(model):
        store.check_writable()
        _check_name_is_free(store.catalogue(), model, task)
    elif (path := Path(model)).exists():
        own = [MANIFEST, *_read_manifest(path, task, model)["files"]] if (path / MANIFEST).is_file() else []
        if not path.is_dir() or set(_files(path)) - set(own):
            raise ModelError(f"{path} holds other files. Give --model a new or empty folder.")


@contextmanager
def new_model(store: StoreFolder, model: str, task: str, provenance: Mapping[str, str]) -> Iterator[Path]:
    """An empty folder to fill, which becomes the model if the block ends well. `provenance` is read then."""
    check_destination(store, model, task)
    home = Path(model).resolve() if _is_path(model) else None
    if home:
        home.parent.mkdir(parents=True, exist_ok=True)
    with _room_for(model), scratch_folder(home.parent if home else None) as scratch:
        folder = scratch / "new"
        folder.mkdir()
        yield folder
        files = {name: _sha256(folder / name) for name in _files(folder)}
        made = {**provenance, "kgtool": __version__}
        manifest = {
            "format": MODEL_FORMAT,
            "task": task,
            "created": now(),
            "provenance": made,
            "files": files,
        }
        (folder / MANIFEST).write_text(sealed(manifest) + "\n", encoding="utf-8")
        if home:
            _sync(folder)
            # Again, since training takes long and whatever is there now would be lost.
            check_destination(store, model, task)
            replace_folder(folder, home)
            return
        with store.write() as draft:
            _check_name_is_free(draft.catalogue, model, task)
            with suppress(FileNotFoundError):
                shutil.rmtree(draft.model(model))
            draft.model(model).parent.mkdir(exist_ok=True)
            _sync(Path(shutil.move(folder, draft.model(model))))
            entry = Entry(name=model, kind="model", content=task, digest=_digest(files), provenance=made)
            draft.catalogue.entries[model] = entry


@contextmanager
def open_model(store: StoreFolder, model: str, task: str) -> Iterator[ModelFolder]:
    """A stored model, or else a folder, checked to be whole. Its files stay in place during the block."""
    if _is_path(model) or (model not in store.catalogue().entries and Path(model).is_dir()):
        yield _whole_model(Path(model), model, task)
        return
    with store.read() as snapshot:
        yield stored_model(snapshot, model, task)


def stored_model(snapshot: Snapshot, name: str, task: str) -> ModelFolder:
    entry = snapshot.catalogue.entry(name)
    if entry.kind != "model":
        raise ModelError(f"{name!r} is a {entry.kind}, not a trained model.")
    if entry.content != task:
        raise ModelError(f"That model was trained for {entry.content}, not {task}.")
    found = _whole_model(snapshot.model(name), name, task)
    if found.digest != entry.digest:
        raise ModelError(f"The model {name} is damaged: its files are another model's. Train it again.")
    return found


def _whole_model(path: Path, model: str, task: str) -> ModelFolder:
    manifest = _read_manifest(path, task, model)
    for name, digest in manifest["files"].items():
        if not (path / name).is_file() or _sha256(path / name) != digest:
            raise ModelError(f"The model {model} is damaged: {name} is missing or changed. Train it again.")
    for weights in path.rglob("[!.]*.safetensors"):
        if (name := weights.relative_to(path).as_posix()) not in manifest["files"]:
            raise ModelError(f"The model {model} is damaged: {name} is not one of its files. Train it again.")
    return ModelFolder(Path(model).name, path, _digest(manifest["files"]), manifest["provenance"])


@contextmanager
def _room_for(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors and tokenizers have errors of their own for a full disk.
        if isinstance(error, KgtoolError) or not is_disk_full(error):
            raise
        raise ModelError(
            f"There is no room to save the model {model}. Any earlier one is unchanged."
        ) from error


def _is_path(model: str) -> bool:
    return "/" in model or os.sep in model or model.startswith(".")


def _check_name_is_free(catalogue: Catalogue, model: str, task: str) -> None:
    check_name(model)
    entry = catalogue.entries.get(model)
    if entry and (entry.kind, entry.content) != ("model", task):
        raise ModelError(f"The name {model!r} belongs to a {entry.content} {entry.kind}. Choose another.")


def _read_manifest(folder: Path, task: str, model: str) -> dict[str, dict[str, str]]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > MODEL_FORMAT:
            raise ModelError(f"The model {model} was trained by a newer kgtool. Upgrade kgtool to use it.")
        check_seal(manifest)
        if manifest["task"] != task:
            raise ModelError(f"That model was trained for {manifest['task']}, not {task}.")
        return {"files": dict(manifest["files"]), "provenance": dict(manifest["provenance"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{model} is not a trained model: its {MANIFEST} is missing or damaged.") from error


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    # In large pieces: beside a busy thread, `file_digest` would wait for Python's lock after each small one.
    with path.open("rb") as file:
        while piece := file.read(2**24):
            digest.update(piece)
    return digest.hexdigest()


def _digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()


def _sync(folder: Path) -> None:
    for name in _files(folder):
        sync_file(folder / name)
