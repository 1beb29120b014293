"""A damaged cache costs time, and a damaged download is named. Neither changes an answer."""

import hashlib
import os

import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.models.cache import cache_entry, recall, remember
from kgtool.models.model_files import find_folder
from kgtool.models.vector_cache import VectorCache
from tests.damage import DAMAGES, damaged

VECTORS = {f"text {number}": np.full(500, number, np.float32) for number in range(40)}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    "damage", [*DAMAGES.values(), lambda content: content.replace(b"\0<" * 9, b"\0=" * 9)]
)
def test_damaged_vectors_are_worked_out_again_and_then_kept(damage):
    def read(compute=lambda texts: [{text: VECTORS[text] for text in texts}]):
        assert (VectorCache("embeddings", "key").vectors(list(VECTORS), compute) == [*VECTORS.values()]).all()

    read()
    with damaged(cache_entry("embeddings", "key"), damage):
        read()
        read(pytest.fail)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_not_recalled(damage):
    remember("heads", "key", b"the weights of a head")
    assert recall("heads", "key")
    with damaged(cache_entry("heads", "key"), DAMAGES[damage]):
        assert recall("heads", "key") is None


def test_other_accounts_cannot_read_cached_text():
    remember("replies", "key", b"text")
    assert not cache_entry("replies", "key").parent.stat().st_mode & 0o077


@pytest.fixture
def download(tmp_path, monkeypatch):
    """A snapshot in the Hub's cache, whose files link to blobs that are named by their hashes."""
    home = tmp_path / "models--owner--repo"
    snapshot = home / "snapshots" / ("0" * 40)
    for folder in (snapshot, home / "refs", home / "blobs"):
        folder.mkdir(parents=True)
    (home / "refs" / "main").write_text(snapshot.name)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        content = name.encode()
        small = hashlib.sha1(b"blob %d\0" % len(content) + content)
        blob = home / "blobs" / (small if name.endswith(".json") else hashlib.sha256(content)).hexdigest()
        blob.write_bytes(content)
        (snapshot / name).symlink_to(blob)
        os.utime(snapshot / name, (0, 0), follow_symlinks=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return snapshot


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_download_is_refused(download, name, damage):
    complaint = "could not be downloaded|no complete model" if damage == "missing" else f"{name} has changed"
    with damaged((download / name).resolve(), DAMAGES[damage]), pytest.raises(ModelError, match=complaint):
        find_folder("owner/repo")
    assert find_folder("owner/repo")[0] == download


def test_a_copied_download_is_accepted_where_repositories_share_its_weights(download, tmp_path):
    """The Hub's client keeps large files once for all repositories, under a hash that is not SHA-256."""
    blob = (download / "model.safetensors").resolve()
    blob.symlink_to(blob.rename(tmp_path / ("f" * 64)))
    assert find_folder("owner/repo")[0] == download
