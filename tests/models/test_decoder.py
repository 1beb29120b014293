"""Our own layers give what transformers gives, and the cache changes no digit."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from kgtool.errors import ModelError
from kgtool.models import int8
from kgtool.models.transformers_backend import TransformersModel
from kgtool.models.tree_reader import TreeReader
from tests.damage import DAMAGES, damaged
from tests.models.test_local_backends import (
    OPTIONS,
    PREFIX,
    SUFFIXES,
    needs_int8,
    plain_outputs,
    plain_scores,
    states_of,
)

SIZES = {"hidden_size": 64, "intermediate_size": 80, "num_attention_heads": 4, "num_key_value_heads": 2}
YARN = {"rope_type": "yarn", "rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 512}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("kgtool.models.cache._SPARE_BYTES", 0)
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return AutoTokenizer.from_pretrained(tiny_model)


def states(folder, prefix=PREFIX, suffixes=SUFFIXES):
    return TransformersModel(str(folder)).hidden_states(prefix, suffixes, [2])


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True, "rope_parameters": YARN}),
        ("mistral", {"head_dim": 8}),
        ("qwen2", {"tie_word_embeddings": True}),
        ("qwen3", {"head_dim": 32}),
        ("smollm3", {"no_rope_layer_interval": 2}),
        ("olmo2", {}),
    ],
)
def test_each_family_gives_what_transformers_gives(tmp_path, tokenizer, model_type, settings):
    torch.manual_seed(0)
    tokens = {"vocab_size": len(tokenizer), "pad_token_id": None, "bos_token_id": 1, "eos_token_id": 2}
    config = AutoConfig.for_model(model_type, num_hidden_layers=3, **tokens, **SIZES, **settings)
    theirs = AutoModelForCausalLM.from_config(config).eval()
    for weights in theirs.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    theirs.save_pretrained(tmp_path, max_shard_size="10MB")
    tokenizer.save_pretrained(tmp_path)
    ours = TransformersModel(str(tmp_path), precision="float32")
    expected = plain_outputs(theirs, ours.tokenizer)
    assert TreeReader.suits(ours.config)
    found = ours.hidden_states(PREFIX, SUFFIXES, [1, 2])
    np.testing.assert_allclose(found, np.stack([states_of(expected, at) for at in (1, 2)], 1), atol=1e-4)
    scores = ours.score_options(PREFIX, SUFFIXES, OPTIONS)
    np.testing.assert_allclose(scores, plain_scores(expected, ours.tokenizer), atol=1e-4)


def test_a_second_job_reads_nothing_in_float_and_gets_the_same_states(tiny_model, monkeypatch):
    first = states(tiny_model)
    monkeypatch.delattr(TreeReader, "_read_exactly")
    assert (states(tiny_model) == first).all()


def test_a_second_job_does_not_import_transformers(tiny_model):
    states(tiny_model)
    code = (
        "import sys; from kgtool.models.spec import open_llm;"
        "open_llm(sys.argv[1]).hidden_states('Tree:', [' oak'], [2]); sys.exit('transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tiny_model], check=False).returncode == 0


def test_another_prefix_or_other_weights_do_not_get_what_was_cached(tiny_model, tmp_path, cache):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    states(folder, "Birds:")
    found = [states(folder)]
    changed = AutoModelForCausalLM.from_pretrained(folder)
    changed.model.layers[0].mlp.up_proj.weight.data *= 2
    changed.save_pretrained(tmp_path / "changed")
    del changed
    shutil.copy(tmp_path / "changed" / "model.safetensors", folder)
    found.append(states(folder))
    for each, source in zip(found, (tiny_model, folder), strict=True):
        shutil.rmtree(cache)
        assert (states(source) == each).all()
    assert not np.allclose(*found)


@pytest.mark.parametrize("kind", [pytest.param("int8", marks=needs_int8), "prefixes", "settings"])
def test_a_damaged_cache_changes_no_state(tiny_model, cache, kind):
    expected = states(tiny_model)
    for damage in DAMAGES.values():
        with damaged(min((cache / kind).iterdir()), damage):
            assert (states(tiny_model) == expected).all()


def test_no_large_file_is_kept_on_a_disk_that_is_nearly_full(tiny_model, cache, monkeypatch):
    monkeypatch.setattr("kgtool.models.cache._SPARE_BYTES", shutil.disk_usage(cache.parent).total)
    assert np.isfinite(states(tiny_model)).all()
    assert not [*cache.glob("int8/*"), *cache.glob("prefixes/*")]


@needs_int8
def test_a_state_is_the_same_in_any_company_and_once_the_weights_are_packed(tiny_model, monkeypatch):
    suffixes = [f" {kind} number {number} :" for kind in ("oak", "house fly") for number in range(150)]
    alone = states(tiny_model, suffixes=suffixes[-1:])
    monkeypatch.setattr(int8, "_CALLS_BEFORE_PACKING", 1)
    assert (states(tiny_model, suffixes=suffixes)[-1:] == alone).all()


def test_missing_weights_are_named(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"num_hidden_layers": 2', '"num_hidden_layers": 3'))
    with pytest.raises(ModelError, match=r"its files lack 'layers\.2\."):
        TransformersModel(str(folder)).hidden_states(PREFIX, SUFFIXES, [3])
