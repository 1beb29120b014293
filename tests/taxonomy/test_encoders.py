import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.models.encoders import SentenceEncoder, open_encoder


def test_vectors_are_unit_rows_in_input_order(small_encoder):
    vectors = open_encoder(small_encoder).encode(["A very long name of a dog", "Tax", "Dogs", "Tax"])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)
    assert (vectors[1] == vectors[3]).all()
    assert vectors[0] @ vectors[2] > vectors[1] @ vectors[2]


def test_a_cached_text_needs_no_model(small_encoder, monkeypatch):
    fresh = open_encoder(small_encoder).encode(["Glass"])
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
