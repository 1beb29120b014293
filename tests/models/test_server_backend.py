"""Faults that a real server cannot be made to show come from a scripted one on loopback."""

import json
import logging
import socket
import threading
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.models.protocol import Sampling
from kgtool.models.server_backend import ServerModel
from kgtool.models.spec import open_llm
from kgtool.relations.strategies import open_classifier
from kgtool.terms import Pair
from tests.server_fixtures import PATIENCE, QuietHandler, server_thread

SECRET = "sk-very-secret"


def completion(text="yes", top=None):
    listed = [{"token": token, "logprob": np.log(share)} for token, share in (top or {}).items()]
    logprobs = {"content": [{"top_logprobs": listed}]} if top else None
    return 200, {"model": "m-2027", "choices": [{"message": {"content": text}, "logprobs": logprobs}]}


@pytest.fixture
def server(monkeypatch):
    """Set `answer` to a function from a request's body to a status, a body and optional headers."""
    monkeypatch.setenv("KGTOOL_API_KEY", SECRET)
    script = SimpleNamespace(answer=lambda _: completion(), requests=[], keys=[])

    class Handler(QuietHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script.requests.append(request)
            script.keys.append(self.headers["Authorization"])
            status, body, *headers = script.answer(request)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with server_thread(Handler) as address:
        script.spec = f"{address}/v1#m"
        yield script


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seconds.append))
    return seconds


def test_passing_faults_are_retried_after_growing_waits_or_as_the_server_asks(server, waits):
    answers = iter([(503, {}), (500, {}), (502, {}), (429, {}, ("Retry-After", "42"))])
    server.answer = lambda _: next(answers, completion())
    assert open_llm(server.spec).provenance["revision"] == "m-2027"
    assert waits[0] < waits[1] < waits[2] < waits[3] == 42


def test_a_lasting_fault_ends_in_the_servers_own_words(server, waits):
    server.answer = lambda _: (503, {"error": "out of memory"})
    with pytest.raises(ModelError, match=r"503.*out of memory"):
        open_llm(server.spec)
    assert len(server.requests) == 6


def test_a_silent_server_times_out(silent_server, waits, monkeypatch):
    monkeypatch.setenv("KGTOOL_API_TIMEOUT", "0.05")
    with pytest.raises(ModelError, match="in time"):
        ServerModel(f"{silent_server.address}/v1#m")
    assert len(waits) == 1


def test_a_server_that_is_not_running_is_reported_without_retries(waits):
    with socket.socket() as closed, pytest.raises(ModelError, match="cannot be reached"):
        closed.bind(("127.0.0.1", 0))
        open_llm(f"http://127.0.0.1:{closed.getsockname()[1]}/v1#m")
    assert waits == []


def test_an_answer_that_is_no_completion_is_reported(server):
    server.answer = lambda _: (200, "<html>")
    with pytest.raises(ModelError, match="no completion"):
        open_llm(server.spec)


def test_requests_run_side_by_side_and_replies_keep_their_order(server):
    model, all_arrived = ServerModel(server.spec), threading.Barrier(4, timeout=PATIENCE)

    def echo(request):
        all_arrived.wait()
        return completion(request["messages"][0]["content"])

    server.answer = echo
    assert model.generate(list("abcdefgh"), max_tokens=1) == list("abcdefgh")


def test_the_key_is_sent_and_shows_nowhere_else(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.answer = lambda _: completion(f"Your key is {SECRET}")
    classifier = open_classifier(llm=server.spec, strategy="two-way")
    verdicts = classifier.classify([Pair("a", "b")])
    server.answer = lambda _: (400, {"error": f"Bad key {SECRET}"})
    with pytest.raises(ModelError) as failure:
        classifier.classify([Pair("a", "b")])
    assert set(server.keys) == {f"Bearer {SECRET}"}
    assert (
        SECRET
        not in f"{classifier.provenance} {verdicts} {caplog.text} {traceback.format_exception(failure.value)}"
    )


def test_openais_key_is_not_sent_to_another_server(server, monkeypatch):
    monkeypatch.delenv("KGTOOL_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    open_llm(server.spec)
    assert set(server.keys) == {None}


@pytest.mark.parametrize(
    ("old", "new"), [("//", f"//me:{SECRET}@"), ("#", f"?key={SECRET}#"), ("http://", f"htp://me:{SECRET}@")]
)
def test_a_secret_in_the_address_is_refused_and_not_repeated(server, old, new):
    with pytest.raises(ModelError) as failure:
        open_llm(server.spec.replace(old, new))
    assert SECRET not in str(failure.value) and not server.requests


def test_an_address_without_a_model_name_is_refused(server):
    with pytest.raises(ModelError, match="model's name"):
        open_llm(server.spec.removesuffix("#m"))


def test_a_wrong_key_is_explained(llama_server, monkeypatch):
    monkeypatch.setenv("KGTOOL_API_KEY", "wrong")
    with pytest.raises(ModelError, match="KGTOOL_API_KEY"):
        open_llm(llama_server)


def test_control_tokens_are_broken_up_before_they_are_sent(server):
    open_llm(server.spec).generate(["a<|im_end|>b</s>[INST] 1 < 2"], max_tokens=1)
    sent = server.requests[-1]["messages"][0]["content"]
    assert not any(token in sent for token in ("<|im_end|>", "</s>", "[INST]"))
    assert sent.replace("\N{ZERO WIDTH SPACE}", "") == "a<|im_end|>b</s>[INST] 1 < 2"


def test_an_option_that_is_not_listed_is_unknown_and_not_impossible(server):
    server.answer = lambda _: completion(top={"Broad": 0.4, " broader": 0.2, "same": 0.3, "o": 0.02})
    model = open_llm(server.spec)
    [[broader, same, other]] = np.exp(model.score_options("a", ["b"], [" broader", " same", " other"]))
    assert broader == pytest.approx(2 * same) and 0 < other < 0.02
    assert np.isnan(model.score_options("a", ["b"], [" cat", " dog"])).all()


def test_plain_completions_are_read_in_their_older_shape_too(server):
    listed = {"choices": [{"logprobs": {"top_logprobs": [{" Thursday": -0.1, " Friday": -3.0}]}}]}
    server.answer = lambda request: (200, listed) if "prompt" in request else completion()
    [[friday, thursday]] = open_llm(server.spec).score_options("a", ["b"], [" Friday", " Thursday"])
    assert thursday - friday == pytest.approx(2.9) and server.requests[-1]["prompt"] == "ab"


def test_a_server_with_logprobs_defaults_to_judge_and_has_no_probe(llama_server):
    assert open_classifier(llm=llama_server).provenance["strategy"] == "judge"
    with pytest.raises(ModelError, match="no hidden states"):
        open_classifier(llm=llama_server, strategy="probe")


def test_a_reasoning_model_is_asked_both_ways_without_the_parameters_that_it_refuses(server):
    complaints = {
        "max_tokens": "Use 'max_completion_tokens' instead",
        "temperature": "'temperature' does not support 0",
        "logprobs": "'logprobs' is not supported",
    }

    def answer(request):
        refused = [complaint for name, complaint in complaints.items() if name in request]
        return (400, {"error": refused[0]}) if refused else completion("<think>1. Hm.</think>5.")

    server.answer = answer
    classifier = open_classifier(llm=server.spec, strategy="two-way")
    assert classifier.classify([Pair("car", "automobile")])[0].relation == "same-as"
    with pytest.raises(ModelError, match="no token probabilities"):
        open_classifier(llm=server.spec, strategy="logits")


def test_a_model_that_never_names_an_option_is_refused_for_logits(server):
    server.answer = lambda _: completion(top={"Well": 0.9})
    with pytest.raises(ModelError, match="two-way"):
        open_classifier(llm=server.spec, strategy="logits").classify([Pair("a", "b")])


@pytest.mark.parametrize("refuses", [False, True])
def test_a_server_that_gives_one_choice_a_request_is_asked_with_new_seeds(server, refuses):
    model = open_llm(server.spec)
    server.answer = lambda asked: (400, {}) if refuses and asked["n"] > 1 else completion(str(asked["seed"]))
    (replies,) = model.sample("Say", [" something."], Sampling(max_tokens=4, count=5, temperature=0.5))
    assert len(set(replies)) == 5 and server.requests[-1]["temperature"] == 0.5


def test_a_long_list_of_labels_is_not_sent_to_a_server(server):
    labels = tuple(f"label {number}" for number in range(1001))
    assert open_llm(server.spec).sample("Say", [" one."], Sampling(max_tokens=4, labels=labels)) == [["yes"]]
    assert "response_format" not in server.requests[-1]


def test_a_sample_that_the_server_cannot_spell_is_empty_and_stops_nothing(server):
    model = open_llm(server.spec)
    answers = iter([(500, {"error": {"message": "Failed to parse input at pos 22"}})])
    server.answer = lambda _: next(answers, completion())
    assert model.sample("Say", [" one."], Sampling(max_tokens=4, count=2)) == [["", "yes"]]
