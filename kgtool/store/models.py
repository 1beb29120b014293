"""Trained models: folders with a manifest, kept in the store by name or anywhere by path."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kgtool.errors import ModelError
from kgtool.store.catalogue import Catalogue, Entry, check_name, now
from kgtool.store.folder import StoreFolder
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
        own = [MANIFEST, *_read_manifest(path, task)["files"]] if (path / MANIFEST).is_file() else []
        if not path.is_dir() or set(_files(path)) - set(own):
            raise ModelError(f"{path} holds other files. Give --model a new or empty folder.")


@contextmanager
def new_model(store: StoreFolder, model: str, task: str, provenance: Mapping[str, str]) -> Iterator[Path]:
    """An empty folder to fill, which becomes the model if the block ends well. `provenance` is read then."""
    check_destination(store, model, task)
    home = Path(model).resolve() if _is_path(model) else None
    if home:
        home.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".kgtool-", dir=home.parent if home else None) as scratch:
        folder = Path(scratch, "new")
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
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
        if home:
            _sync(folder)
            if home.exists():
                home.rename(Path(scratch, "old"))
            folder.rename(home)
            return
        with store.write() as draft:
            _check_name_is_free(draft.catalogue, model, task)
            shutil.rmtree(draft.model(model), ignore_errors=True)
            draft.model(model).parent.mkdir(exist_ok=True)
            _sync(Path(shutil.move(folder, draft.model(model))))
            entry = Entry(name=model, kind="model", content=task, digest=_digest(files), provenance=made)
            draft.catalogue.entries[model] = entry


@contextmanager
def open_model(store: StoreFolder, model: str, task: str) -> Iterator[ModelFolder]:
    """A stored model, or else a folder, checked to be whole. Its files stay in place during the block."""
    with ExitStack() as stack:
        path = Path(model)
        if not _is_path(model) and (model in store.catalogue().entries or not path.is_dir()):
            snapshot = stack.enter_context(store.read())
            if (kind := snapshot.catalogue.entry(model).kind) != "model":
                raise ModelError(f"{model!r} is a {kind}, not a trained model.")
            path = snapshot.model(model)
        manifest = _read_manifest(path, task)
        for name, digest in manifest["files"].items():
            if not (path / name).is_file() or _sha256(path / name) != digest:
                raise ModelError(
                    f"The model {model} is damaged: {name} is missing or changed. Train it again."
                )
        yield ModelFolder(Path(model).name, path, _digest(manifest["files"]), manifest["provenance"])


def _is_path(model: str) -> bool:
    return "/" in model or os.sep in model or model.startswith(".")


def _check_name_is_free(catalogue: Catalogue, model: str, task: str) -> None:
    check_name(model)
    entry = catalogue.entries.get(model)
    if entry and (entry.kind, entry.content) != ("model", task):
        raise ModelError(f"The name {model!r} belongs to a {entry.content} {entry.kind}. Choose another.")


def _read_manifest(folder: Path, task: str) -> dict[str, dict[str, str]]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > MODEL_FORMAT:
            raise ModelError(
                f"The model in {folder} was trained by a newer kgtool. Upgrade kgtool to use it."
            )
        if manifest["task"] != task:
            raise ModelError(f"That model was trained for {manifest['task']}, not {task}.")
        return {"files": dict(manifest["files"]), "provenance": dict(manifest["provenance"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder} is not a trained model: its {MANIFEST} is missing or damaged.") from error


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()


def _sync(folder: Path) -> None:
    for name in _files(folder):
        with (folder / name).open("ab") as file:
            os.fsync(file.fileno())
