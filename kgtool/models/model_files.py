"""Finds a model's files on disk or on the Hugging Face Hub. What was fetched once needs no network again."""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from os.path import isfile
from pathlib import Path

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash
from kgtool.store.folder import StoreFolder
from kgtool.store.models import MANIFEST
from kgtool.store.scratch import is_disk_full

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# No pickled weights and no code: loading either would run whatever the publisher put there.
_TRANSFORMERS_FILES = ["*.json", "*.safetensors", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_TOKENIZER_FILES = ("tokenizer.json", "vocab.*", "*.model")
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
ADAPTER_GGUF = "adapter.gguf"

log = logging.getLogger(__name__)


def find_folder(spec: str) -> tuple[Path, str | None]:
    """The folder of a transformers model or LoRA adapter and, if it came from the Hub, its commit."""
    folder, commit = Path(spec).expanduser(), None
    if not folder.is_dir():
        if not _REPOSITORY.fullmatch(spec):
            raise ModelError(
                f"{spec}: no such model. Give a folder, owner/repo, a .gguf file or http://host/v1#model."
            )
        folder = _snapshot(spec, _TRANSFORMERS_FILES, _holds_model)
        commit = folder.name
    if not _holds_model(folder):
        raise ModelError(
            f"{spec} holds no complete model: it needs config.json, .safetensors weights and a tokenizer."
        )
    return folder, commit


def is_adapter(store: StoreFolder, model: str | None) -> bool:
    """Whether a trained model, in the store or in a folder, is one that a `Tuner` made."""
    if entry := store.catalogue().entries.get(model or ""):
        return entry.provenance.get("profile") == "lora"
    # Unlike Path.is_file, this does not raise on an address that is too long to be a path.
    return model is not None and all(isfile(Path(model, name)) for name in (ADAPTER_CONFIG, MANIFEST))  # noqa: PTH113


def find_gguf(spec: str) -> Path:
    path = Path(spec).expanduser()
    if path.is_file():
        return path
    repository, _, pattern = spec.partition(":")
    if not (pattern and _REPOSITORY.fullmatch(repository)):
        raise ModelError(
            f"{spec}: no such file. A file on the Hugging Face Hub is given as owner/repo:file.gguf."
        )
    folder = _snapshot(repository, [pattern], lambda folder: any(folder.glob(pattern)))
    matches = sorted(folder.glob(pattern))
    if len(matches) != 1:
        raise ModelError(f"{repository} has {len(matches)} files named {pattern}. Name exactly one.")
    return matches[0]


def _holds_model(folder: Path) -> bool:
    # A static encoder is a table of vectors and a tokenizer, which may lie in a folder of their own.
    for place in (folder, folder / "0_StaticEmbedding") if (folder / "modules.json").is_file() else ():
        if all((place / name).is_file() for name in ("model.safetensors", "tokenizer.json")):
            return True
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        try:
            weights = set(json.loads(index.read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return False
    else:
        weights = {"model.safetensors"}
    if all((folder / name).is_file() for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS)):
        return True
    # Without its files, transformers makes a tokenizer that knows no word, and says nothing.
    has_tokenizer = any(path.is_file() for pattern in _TOKENIZER_FILES for path in folder.glob(pattern))
    return has_tokenizer and all((folder / name).is_file() for name in ("config.json", *weights))


def _snapshot(repository: str, patterns: list[str], is_complete: Callable[[Path], bool]) -> Path:
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=True))
        if is_complete(folder):
            _check_unchanged(repository, folder)
            return folder
    log.info("Downloading %s from the Hugging Face Hub", repository)
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except Exception as error:  # The Hub's client lets the errors of several network libraries through.
        cause = str(error).strip().partition("\n")[0]
        remedy = (
            "Make room, or name another folder in HF_HOME."
            if is_disk_full(error)
            else "Run this once with a network, or give the path of a copy in place of its name."
        )
        raise ModelError(
            f"{repository} is not on this computer and could not be downloaded ({cause[:200]}). {remedy}"
        ) from error


def _check_unchanged(repository: str, snapshot: Path) -> None:
    """The cache names a file by its hash, and links to it once it is whole. One written later is checked."""
    for link in snapshot.rglob("*"):
        if not (link.is_symlink() and link.exists()) or link.stat().st_mtime_ns <= link.lstat().st_mtime_ns:
            continue
        # One step only: that may be a link again, to a file which is named by another kind of hash.
        blob = link.parent / link.readlink()
        if len(blob.name) == 64:
            digest = content_hash([blob]).removeprefix("sha256:")
        else:
            digest = hashlib.sha1(b"blob %d\0" % blob.stat().st_size + blob.read_bytes()).hexdigest()
        if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", blob.name) and digest != blob.name:
            raise ModelError(
                f"The download of {repository} is damaged: {link.name} has changed. "
                f"Delete {snapshot.parents[1]}, and it will be downloaded again."
            )
