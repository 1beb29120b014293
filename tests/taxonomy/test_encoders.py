import json
import shutil

import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.models.encoders import SentenceEncoder, open_encoder
from kgtool.models.model_files import find_folder


def test_vectors_are_unit_rows_in_input_order(small_encoder):
    vectors = open_encoder(small_encoder).encode(["A very long name of a dog", "Tax", "Dogs", "Tax"])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)
    assert (vectors[1] == vectors[3]).all()
    assert vectors[0] @ vectors[2] > vectors[1] @ vectors[2]


def test_a_cached_text_needs_no_model(small_encoder, monkeypatch):
    fresh = open_encoder(small_encoder).encode(["Glass"])
    monkeypatch.delattr(SentenceEncoder, "_bert")
    monkeypatch.delattr(SentenceEncoder, "_model")
    assert (open_encoder(small_encoder).encode(["Glass"]) == fresh).all()


def test_a_cache_that_cannot_be_written_only_costs_time(small_encoder, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path / "file"))
    assert open_encoder(small_encoder).encode(["Glass"]).shape == (1, 384)


def test_a_control_token_stays_text(small_encoder):
    spelt, spaced = open_encoder(small_encoder).encode(["[MASK]", "[ mask ]"])
    assert spelt @ spaced > 0.999


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="holds no complete model"):
        open_encoder(str(tmp_path))


@pytest.mark.parametrize(
    ("name", "prompts", "wanted"),
    [
        ("e5-small-v2", {}, "query: "),
        ("both", {"query": "q: ", "document": "d: "}, "q: "),
        ("own", {"query": "q: ", "document": "d: ", "STS": "alike: "}, "alike: "),
        ("search", {"query": "Find passages: ", "document": ""}, ""),
    ],
)
def test_texts_follow_the_prompt_that_the_model_expects(small_encoder, tmp_path, name, prompts, wanted):
    folder = shutil.copytree(find_folder(small_encoder)[0], tmp_path / name)
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": prompts}))
    prompted, bare = open_encoder(str(folder)), open_encoder(small_encoder)
    assert prompted.encode(["Glass"]) == pytest.approx(bare.encode([f"{wanted}Glass"]), abs=1e-3)
    assert prompted.provenance.get("encoder_prompt", "") == wanted


def test_a_static_model_encodes(small_encoder, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.models import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(find_folder(small_encoder)[0] / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 64)).astype(np.float32)
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, table)]).save(str(tmp_path))
    one, reordered, other = open_encoder(str(tmp_path)).encode(["red wine", "wine red", "[MASK]"])
    assert one @ reordered > 0.99 > 0.5 > one @ other
