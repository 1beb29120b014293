"""Whichever library runs an encoder, the vectors are those of sentence-transformers."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel

from kgtool.errors import ModelError
from kgtool.models.bert import Bert
from kgtool.models.encoders import open_encoder
from kgtool.models.model_files import find_folder

TEXTS = [
    "Tide gauges",
    "",
    " Äpfel\tund\nBirnen ",
    "東京都 😀",
    "Oaks",
    "Peat and soil chemistry. " * 90,
    "Elms",
]
POOLING = "1_Pooling/config.json"


@pytest.fixture
def encoder(small_encoder, tmp_path):
    """Makes a folder like the small encoder's, with a few random weights and some settings changed."""

    def make(model_type="bert", file="config.json", **changes):
        folder = tmp_path / "encoder"
        shutil.copytree(find_folder(small_encoder)[0], folder, ignore=shutil.ignore_patterns("*.safetensors"))
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2}
        torch.manual_seed(0)
        model = AutoModel.from_config(AutoConfig.for_model(model_type, **sizes))
        for weights in model.parameters():
            torch.nn.init.normal_(weights, std=0.4)
        model.save_pretrained(folder)
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_bytes()) | changes))
        return folder

    return make


def expected(folder, tolerance):
    return pytest.approx(
        SentenceTransformer(str(folder)).encode(TEXTS, normalize_embeddings=True), abs=tolerance
    )


def test_a_published_model_gives_the_same_vectors(small_encoder):
    folder, _ = find_folder(small_encoder)
    assert Bert(folder).embed(TEXTS) == expected(folder, 2e-5)


@pytest.mark.parametrize("model_type", ["bert", "mpnet"])
@pytest.mark.parametrize("first", [False, True])
def test_each_architecture_and_pooling_gives_the_same_vectors(encoder, model_type, first):
    folder = encoder(model_type, POOLING, pooling_mode_cls_token=first, pooling_mode_mean_tokens=not first)
    assert Bert(folder).embed(TEXTS) == expected(folder, 2e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"model_type": "roberta"},
        {"hidden_act": "relu"},
        {"file": POOLING, "pooling_mode_max_tokens": True},
        {"file": "tokenizer_config.json", "do_lower_case": False},
        {"file": "config_sentence_transformers.json", "prompts": {"a": "a: "}, "default_prompt_name": "a"},
    ],
)
def test_other_models_are_left_to_sentence_transformers(encoder, changes):
    folder = encoder(**changes)
    assert open_encoder(str(folder)).encode(TEXTS) == expected(folder, 1e-3)


def test_weights_that_are_cut_short_are_named(encoder):
    weights = encoder() / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-5000])
    with pytest.raises(ModelError, match="cannot be loaded as a sentence encoder"):
        open_encoder(str(weights.parent)).encode(TEXTS)


def test_a_small_job_imports_no_torch(encoder):
    code = (
        "import sys; from kgtool.models.encoders import open_encoder;"
        "open_encoder(sys.argv[1]).encode(['Imported']); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, encoder()], check=False).returncode == 0
