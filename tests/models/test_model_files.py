import os
import subprocess
import sys

import pytest

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash, recall, remember
from kgtool.models.model_files import find_folder, find_gguf


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """The Hub's cache with one repository of two GGUF files, and no network."""
    repository = tmp_path / "models--owner--repo"
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(snapshot.name)
    for name in ("tiny.Q8_0.gguf", "tiny.Q4_0.gguf"):
        (snapshot / name).write_text(name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return snapshot


def test_a_downloaded_gguf_is_found_by_name_or_pattern_without_the_network(hub_cache):
    for spec in ("owner/repo:tiny.Q8_0.gguf", "owner/repo:*Q8_0.gguf"):
        assert find_gguf(spec) == hub_cache / "tiny.Q8_0.gguf"
    with pytest.raises(ModelError, match="has 2 files"):
        find_gguf("owner/repo:*.gguf")


def test_a_model_that_cannot_be_downloaded_is_named(hub_cache):
    with pytest.raises(ModelError, match="owner/absent is not on this computer"):
        find_folder("owner/absent")


def test_a_mistyped_path_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(ModelError, match="no such model"):
        find_folder(str(tmp_path / "absent"))
    with pytest.raises(ModelError, match="no such file"):
        find_gguf("models/absent.gguf")


def test_pickled_weights_are_not_a_model(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(ModelError, match="safetensors"):
        find_folder(str(tmp_path))


def test_a_file_replaced_by_one_of_the_same_size_and_date_gets_a_new_hash(tmp_path):
    file = tmp_path / "model.gguf"
    file.write_text("one")
    before, status = content_hash([file]), file.stat()
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_text("two")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert content_hash([file]) != before


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path / "file" / "cache"))
    remember("heads", "key", b"content")
    assert recall("heads", "key") is None


def test_only_the_transformers_back_end_imports_torch():
    code = (
        "import sys, kgtool.relations.strategies, kgtool.relations.probe, kgtool.models.spec,"
        "kgtool.models.server_backend, kgtool.models.llama_cpp_backend; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
