"""Finds a model's files on disk or on the Hugging Face Hub. What was fetched once needs no network again."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from os.path import isfile
from pathlib import Path

from kgtool.errors import ModelError
from kgtool.store.folder import StoreFolder
from kgtool.store.models import MANIFEST

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# No pickled weights and no code: loading either would run whatever the publisher put there.
_TRANSFORMERS_FILES = ["*.json", "*.safetensors", "*.jinja", "*.model", "merges.txt"]
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
ADAPTER_GGUF = "adapter.gguf"


def find_folder(spec: str, progress: Callable[[str], None]) -> tuple[Path, str | None]:
    """The folder of a transformers model or LoRA adapter and, if it came from the Hub, its commit."""
    folder, commit = Path(spec).expanduser(), None
    if not folder.is_dir():
        if not _REPOSITORY.fullmatch(spec):
            raise ModelError(
                f"{spec}: no such model. Give a folder, owner/repo, a .gguf file or http://host/v1#model."
            )
        folder = _snapshot(spec, _TRANSFORMERS_FILES, _holds_model, progress)
        commit = folder.name
    if not _holds_model(folder):
        raise ModelError(f"{spec} holds no complete model: it needs config.json and .safetensors weights.")
    return folder, commit


def is_adapter(store: StoreFolder, model: str | None) -> bool:
    """Whether a trained model, in the store or in a folder, is one that a `Tuner` made."""
    if entry := store.catalogue().entries.get(model or ""):
        return entry.provenance.get("profile") == "lora"
    # Unlike Path.is_file, this does not raise on an address that is too long to be a path.
    return model is not None and all(isfile(Path(model, name)) for name in (ADAPTER_CONFIG, MANIFEST))  # noqa: PTH113


def find_gguf(spec: str, progress: Callable[[str], None]) -> Path:
    path = Path(spec).expanduser()
    if path.is_file():
        return path
    repository, _, pattern = spec.partition(":")
    if not (pattern and _REPOSITORY.fullmatch(repository)):
        raise ModelError(
            f"{spec}: no such file. A file on the Hugging Face Hub is given as owner/repo:file.gguf."
        )
    folder = _snapshot(repository, [pattern], lambda folder: any(folder.glob(pattern)), progress)
    matches = sorted(folder.glob(pattern))
    if len(matches) != 1:
        raise ModelError(f"{repository} has {len(matches)} files named {pattern}. Name exactly one.")
    return matches[0]


def _holds_model(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        try:
            weights = set(json.loads(index.read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return False
    else:
        weights = {"model.safetensors"}
    alternatives = [{"config.json", *weights}, {ADAPTER_CONFIG, ADAPTER_WEIGHTS}]
    return any(all((folder / name).is_file() for name in names) for names in alternatives)


def _snapshot(
    repository: str, patterns: list[str], is_complete: Callable[[Path], bool], progress: Callable[[str], None]
) -> Path:
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=True))
        if is_complete(folder):
            return folder
    progress(f"Downloading {repository} from the Hugging Face Hub")
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except Exception as error:  # The Hub's client lets the errors of several network libraries through.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{repository} is not on this computer and could not be downloaded: {cause}"
        ) from error
