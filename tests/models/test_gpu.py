"""On CUDA, each path takes memory there, and agrees with the processor. No model is downloaded."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

import kgtool
import kgtool.mentions
from kgtool.models.encoders import open_encoder
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.lora import Tuner
from kgtool.models.protocol import Sampling, object_schema
from kgtool.models.transformers_backend import TransformersModel
from tests.released.tiny_bases import SIZES, save_encoder, save_language_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

CORPUS = Path(kgtool.mentions.__file__).parent / "data" / "examples.txt"
PREFIX, SUFFIXES, OPTIONS = "The data were analysed with", [" R and", " the R package, in"], [" R", " the"]


@contextmanager
def on_the_gpu():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    yield
    assert torch.cuda.max_memory_allocated() > before


def without_the_gpu():
    return mock.patch.multiple(torch.cuda, is_available=lambda: False)


@pytest.fixture(scope="module", params=["llama", "gpt_neox"])
def llm(request, tmp_path_factory):
    """One that takes the fast path, and one that does not."""
    save_language_model(folder := tmp_path_factory.mktemp("llm"), CORPUS.read_text())
    if request.param != "llama":
        tokens = {"vocab_size": AutoConfig.from_pretrained(folder).vocab_size, "eos_token_id": 0}
        config = AutoConfig.for_model(request.param, num_hidden_layers=2, **tokens, **SIZES)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    save_encoder(folder := tmp_path_factory.mktemp("encoder"), re.findall(r"\w+|\S", CORPUS.read_text()))
    return str(folder)


def test_a_language_model_reads_samples_and_generates(llm):
    def read(model):
        return model.score_options(PREFIX, SUFFIXES, OPTIONS), model.hidden_states(PREFIX, SUFFIXES, [1])

    with without_the_gpu():
        expected = read(TransformersModel(llm, precision="float32"))
    with on_the_gpu():
        found = read(model := TransformersModel(llm))
    assert model.provenance["precision"] in ("bfloat16", "float16")
    for ours, theirs in zip(found, expected, strict=True):
        assert np.abs(ours - theirs).max() < 0.05 * np.abs(theirs).max()
    sampling = Sampling(max_tokens=12, count=4, temperature=1, labels=("data", "software"))
    replies = [reply for some in model.sample(PREFIX, SUFFIXES, sampling) for reply in some]
    assert len(replies) == 8 and {*"; ".join(replies).split("; ")} <= {*sampling.labels}
    schema = object_schema(said={"enum": ["yes"]})
    replies = model.generate([PREFIX + each for each in SUFFIXES], max_tokens=30, schema=schema)
    assert [*map(json.loads, replies)] == [{"said": "yes"}] * 2


def test_an_adapter_that_was_trained_there_serves_a_processor_too(llm):
    pytest.importorskip("trl", reason="the train extra is not installed")
    tuner, settings = Tuner(llm), Hyperparameters(epochs=15, learning_rate=5e-3, batch_size=2, accumulation=1)
    head, tails = tuner.base.tokens.continuations(PREFIX, SUFFIXES)
    answers = [[each] for each in tuner.base.tokens.first_tokens(SUFFIXES[0], OPTIONS)]
    lessons = [Lesson(head + tails[at], answers[at], answers[1 - at]) for at in (0, 1)]
    with on_the_gpu():
        taught = [each._replace(rejected=None) for each in lessons]
        first = tuner.train("supervised", taught, settings, start=None, seed=0)
        second = tuner.train("dpo", lessons, settings, start=first.adapter, seed=0)
    assert first.last_loss < first.first_loss and second.last_loss < second.first_loss
    for place in on_the_gpu, without_the_gpu:
        with place():
            scores = tuner.with_adapter(second.adapter).score_options(PREFIX, SUFFIXES, OPTIONS)
        assert scores.argmax(axis=1).tolist() == [0, 1]


def test_an_encoder_embeds_there(encoder):
    from sentence_transformers import SentenceTransformer

    texts = [f"{word} {number}" for word in CORPUS.read_text().split()[:50] for number in range(60)]
    with on_the_gpu():
        found = open_encoder(encoder).encode(texts)
    expected = SentenceTransformer(encoder, device="cpu").encode(texts, normalize_embeddings=True)
    assert np.abs(found - expected).max() < 0.001


def test_an_encoder_of_mentions_is_tuned_and_reads_there(encoder):
    def found():
        document = kgtool.mentions.Settings(model="tuned").open().extract_text(CORPUS.read_text())
        return {(each.start, each.end, each.type) for each in document.mentions}

    with on_the_gpu(), mock.patch("kgtool.mentions.learning.fine_tuning._RATES", (1e-3, 2e-2)):
        kgtool.mentions.train(CORPUS, model="tuned", encoder=encoder, epochs=60)
    with on_the_gpu():
        ours = found()
    with without_the_gpu():
        theirs = found()
    assert len(ours & theirs) >= 0.9 * len(ours | theirs) > 20
