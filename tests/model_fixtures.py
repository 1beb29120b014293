"""Real small models for the tests: on transformers, as a GGUF file, and behind llama-server."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from kgtool.models.model_files import find_folder
from tests.server_fixtures import reserved_port, server_process

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SERVER_KEY = "key-of-the-test-server"


def gguf_of(repository: str) -> Path:
    """Converted once for each revision, and kept outside the repository."""
    folder, commit = find_folder(repository)
    target = (
        user_cache_path("kgtool-tests", ensure_exists=True)
        / f"{Path(repository).name}-{commit[:8]}-q8_0.gguf"
    )
    if not target.exists():
        from tests.gguf_conversion import convert_to_gguf

        convert_to_gguf(folder, target)
    return target


def find_llama_server() -> str | None:
    return os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")


@contextmanager
def serving(gguf: Path, *options: str):
    """Yields the SPEC of a llama-server on a free loopback port."""
    port = str(reserved_port())
    command = [find_llama_server(), "-m", gguf, "--host", "127.0.0.1", "--port", port, "-c", "4096", *options]
    with server_process(command, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1#{gguf.stem}"


@pytest.fixture(scope="session")
def small_model():
    """A SPEC for transformers."""
    return SMALL_MODEL


@pytest.fixture(scope="session")
def small_encoder():
    return SMALL_ENCODER


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with the small model's tokenizer and a few random weights, which trains in seconds."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    whole, _ = find_folder(SMALL_MODEL)
    folder = tmp_path_factory.mktemp("tiny-model")
    for path in whole.glob("tokenizer*.json"):
        shutil.copy(path, folder)
    config = json.loads((whole / "config.json").read_bytes())
    config |= {"num_hidden_layers": 2, "hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.2}
    config |= {"num_attention_heads": 4, "num_key_value_heads": 2, "pad_token_id": None}
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(**config))
    # An adapter leaves the output layer as it is, so that has to allow sure answers already.
    model.model.norm.weight.data *= 3
    model.bfloat16().save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.fixture(scope="session")
def small_gguf():
    """A SPEC for llama.cpp."""
    pytest.importorskip("llama_cpp", reason="llama-cpp-python, the llm extra, is not installed")
    return str(gguf_of(SMALL_MODEL))


@pytest.fixture(scope="session")
def llama_server():
    """A SPEC for a server, which wants SERVER_KEY."""
    if not find_llama_server():
        pytest.skip("llama-server is neither on PATH nor named by LLAMA_SERVER")
    with serving(gguf_of(SMALL_MODEL), "--api-key", SERVER_KEY) as spec:
        yield spec
