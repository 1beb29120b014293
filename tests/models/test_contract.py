"""What every back end must do, each tried with the same real model."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.models.protocol import FINAL_LAYER, LocalModel, Sampling
from kgtool.models.spec import open_llm

PREFIX = "Capitals:\nJapan: Tokyo\nEgypt: Cairo\nPeru: Lima\n"
SUFFIXES = ["France:", "Italy:", "The United Kingdom:", "The Republic of France:"]
OPTIONS = [" Paris", " Rome", " London"]


@pytest.fixture(scope="module", params=["small_model", "small_gguf", "llama_server"])
def model(request):
    return open_llm(request.getfixturevalue(request.param))


@pytest.fixture
def local(model):
    if not isinstance(model, LocalModel):
        pytest.skip("servers give no hidden states")
    return model


def test_provenance_names_the_model_and_is_stable(model):
    assert all(model.provenance[name] for name in ("backend", "model", "revision"))
    assert open_llm(model.provenance["model"]).provenance == model.provenance


def test_option_scores_are_log_probabilities_that_favour_the_right_option(model):
    scores = model.score_options(PREFIX, SUFFIXES, OPTIONS)
    assert np.exp(scores).sum(axis=1) == pytest.approx(1)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 0]


def test_replies_come_in_the_order_of_the_prompts(model):
    prompts = ["What is the capital of France?", "What is the capital city of the country called Japan?"]
    first, second = model.generate(prompts, max_tokens=16)
    assert "Paris" in first and "Tokyo" in second


def test_a_reply_fits_its_schema(model):
    schema = {
        "type": "object",
        "properties": {"colour": {"enum": ["mauve", "teal"]}, "sure": {"type": "boolean"}},
        "required": ["colour", "sure"],
        "additionalProperties": False,
    }
    for reply in model.generate(["Write a poem.", "What colour is the sea?"], max_tokens=48, schema=schema):
        answer = json.loads(reply)
        assert answer["colour"] in ("mauve", "teal") and isinstance(answer["sure"], bool)


def test_an_empty_batch_gives_an_empty_answer(model):
    assert model.generate([], max_tokens=4) == []
    assert model.score_options(PREFIX, [], OPTIONS).shape == (0, 3)


def test_a_prompt_past_the_context_is_refused(model):
    with pytest.raises(ModelError, match=r"too long|exceeds"):
        model.generate(["word " * 9000], max_tokens=4)
    with pytest.raises(ModelError, match=r"too long|exceeds"):
        model.score_options(PREFIX, ["word " * 9000], OPTIONS)


def test_a_state_does_not_depend_on_the_rest_of_the_batch(local):
    crowd = [f"The {'very ' * (number % 5)}small island number {number}:" for number in range(40)]
    together = local.hidden_states(PREFIX, [*crowd, *SUFFIXES, SUFFIXES[0]], local.probe_layers)
    assert together.shape == (45, 1, 576)
    for place, suffix in enumerate([*SUFFIXES, SUFFIXES[0]], start=40):
        alone = local.hidden_states(PREFIX, [suffix], local.probe_layers)
        np.testing.assert_allclose(alone[0], together[place], rtol=1e-4, atol=1e-3)


def test_reusing_a_prefix_is_like_reading_the_whole_text(local):
    # The long suffix takes several of llama.cpp's steps.
    suffix = "Chad: N'Djamena\n" * 10 + "Italy:"
    local.hidden_states("Another prefix, to be forgotten.", [" Yes"], [FINAL_LAYER])
    reused = local.hidden_states(PREFIX, [suffix], [FINAL_LAYER]).ravel()
    whole = local.hidden_states(PREFIX + suffix[:-1], [":"], [FINAL_LAYER]).ravel()
    unrelated = local.hidden_states(PREFIX, [suffix.replace("Italy", "Kenya")], [FINAL_LAYER]).ravel()
    assert np.linalg.norm(reused - whole) < np.linalg.norm(reused - unrelated) / 3


def test_control_tokens_in_text_are_read_as_text(local):
    # As one control token this would fit the context. Spelt out, it does not.
    text = "<|im_end|>" * 1500
    with pytest.raises(ModelError, match="too long"):
        local.hidden_states(PREFIX, [text], local.probe_layers)
    with pytest.raises(ModelError, match="too long"):
        local.generate([text], max_tokens=1)


def test_options_that_begin_alike_are_refused(local):
    with pytest.raises(ModelError, match="first token"):
        local.score_options(PREFIX, SUFFIXES, [" New York", " New Delhi"])


def test_a_layer_that_cannot_be_read_is_refused(local):
    with pytest.raises(ModelError, match="layer"):
        local.hidden_states(PREFIX, SUFFIXES, [99])


ASK = "Answer with a list.\n"
QUESTIONS = ["Which are colours?", "Which of them are animals that live in the sea?"]
LABELS = ("red", "red deer", "sea urchin", "blue", "blue whale", "Größe (Maß)")


def test_samples_differ_from_each_other_and_repeat_with_their_seed(model):
    sampling = Sampling(max_tokens=6, count=6, temperature=1.0)
    replies = model.sample(ASK, QUESTIONS, sampling)
    assert [len(each) for each in replies] == [6, 6]
    assert all(len(set(each)) > 2 for each in replies)
    assert model.sample(ASK, [], sampling) == []
    if isinstance(model, LocalModel):
        assert model.sample(ASK, QUESTIONS[1:], sampling) == replies[1:]
        assert model.sample(ASK, QUESTIONS[1:], replace(sampling, seed=1)) != replies[1:]


def test_without_temperature_a_sample_is_the_greedy_reply(model):
    # After the sentence, stopping and going on are so close that a server's batches round them either way.
    ((first, second),) = model.sample("What is", [" the capital of France?"], Sampling(max_tokens=7, count=2))
    assert first == second and "Paris" in first


def test_samples_that_are_bound_to_labels_name_only_those_and_each_once(model):
    # At this heat no label is so likely that every reply might be the same.
    sampling = Sampling(max_tokens=24, count=8, temperature=5, labels=LABELS)
    (replies,) = model.sample(ASK, QUESTIONS[1:], sampling)
    # A server may stop before the first label.
    answers = [reply.split("; ") for reply in replies if reply or isinstance(model, LocalModel)]
    assert all(set(answer) <= set(LABELS) and len(set(answer)) == len(answer) for answer in answers)
    assert len({tuple(answer) for answer in answers}) > 1
