"""A model server that stalls, hangs up or talks nonsense, on a raw socket."""

import gzip
import json
import threading
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

import kgtool
from kgtool.errors import ModelError
from kgtool.models.reply_cache import kept_replies
from kgtool.models.server_backend import ServerModel
from kgtool.relations.taxonomy.second_opinion import ask_about
from kgtool.relations.verdicts import Verdict
from kgtool.terms import Relation
from tests.server_fixtures import QuietHandler, server_thread

KEY = "sk-with/a+slash"


def answer(body, status=200, headers=""):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"HTTP/1.0 {status} X\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


def choice(text="yes", **top):
    listed = [{"token": token, "logprob": value} for token, value in top.items()]
    return {"choices": [{"message": {"content": text}, "logprobs": {"content": [{"top_logprobs": listed}]}}]}


@pytest.fixture
def server(monkeypatch):
    """It sends `reply`, and then `drip` again and again until the test is over."""
    monkeypatch.setenv("KGTOOL_API_KEY", KEY)
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda _: None))
    script = SimpleNamespace(reply=answer(choice(yes=-0.1)), drip=None, asked=0)
    over = threading.Event()

    class Handler(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            script.asked += 1
            with suppress(OSError):
                self.wfile.write(script.reply)
                while script.drip is not None and not over.wait(0.01):
                    self.wfile.write(script.drip)

    with server_thread(Handler) as address:
        script.spec = f"{address}/v1#m"
        yield script
        over.set()


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (answer(choice())[:-20], b""),
        (b"HTTP/1.0 200 OK\r\nX-Slow: ", b"x"),
        (b"HTTP/1.0 200 OK\r\n\r\n", b" "),
    ],
    ids=["stops in the body", "drips headers", "drips its body"],
)
def test_a_request_ends_in_time_however_slowly_the_answer_comes(server, monkeypatch, start, drip):
    monkeypatch.setenv("KGTOOL_API_TIMEOUT", "0.1")
    server.reply, server.drip = start, drip
    with pytest.raises(ModelError, match="in time"):
        ServerModel(server.spec)
    assert server.asked <= 2


NONSENSE = {
    "nothing": b"",
    "half an answer": answer(choice())[:-20],
    "no HTTP": b"SSH-2.0\r\n\r\n",
    "a page": answer(b"<html>Log in</html>"),
    "no choices": answer({"choices": []}),
    "an empty choice": answer({"choices": [{}]}),
    "a bad second choice": answer({"choices": [*choice()["choices"], 7]}),
    "a message that is text": answer({"choices": [{"message": "5."}]}),
    "deep lists": answer(b"[" * 100_000),
    "a gzip bomb": answer(gzip.compress(b" " * 2**25, 1), headers="Content-Encoding: gzip\r\n"),
    "the key": answer(json.dumps({"error": KEY}).replace("/", "\\/").encode(), 429),
}


@pytest.mark.parametrize("kind", NONSENSE)
def test_nonsense_ends_the_command_and_stores_nothing(server, store, cli, tmp_path, kind):
    (tmp_path / "pairs.csv").write_text("subject,object\na,b\n")
    server.reply = NONSENSE[kind]
    said = cli("relations", "classify", tmp_path / "pairs.csv", "--llm", server.spec, status=2).output
    assert "The model server at" in said and "slash" not in said and not store.exists()


@pytest.mark.parametrize(
    "top",
    [
        {"same": float("nan"), "other": -9},
        {"same": float("inf"), "other": -9},
        {"same": 50, "other": -9},
        {"same": 10**400},
        {"same": 0, "sam": 0, "x": -30},
        {"<html>": -0.001, "same": -12, "x": -30},
    ],
)
def test_what_is_no_probability_or_no_answer_gives_no_score(server, top):
    model = ServerModel(server.spec)
    server.reply = answer(choice(**top))
    assert np.isnan(model.score_options("a", ["b"], [" same", " other"])).all()


@pytest.mark.parametrize("text", ["\ud800", "5. " * 100_000], ids=["half a character", "endless"])
def test_a_reply_that_is_no_text_is_stored_as_unparsed(server, text):
    server.reply = answer(choice(text))
    [found] = kgtool.relations.classify([("a", "b")], llm=server.spec, strategy="two-way").answers
    assert found.relation is None and len(found.evidence) < 100


def test_answers_that_cannot_be_read_are_counted(server, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("subject,object\na,b\n")
    server.reply = answer(choice("Lovely weather."))
    assert (
        "1 of 1"
        in cli(
            "relations",
            "classify",
            tmp_path / "pairs.csv",
            "--llm",
            server.spec,
            "--strategy",
            "two-way",
            status=1,
        ).stderr
    )


@pytest.mark.parametrize(
    "reply",
    ["[" * 5000, '{"mentions": [{"text": "SPSS", "type": [], "intention": {}}]}'],
    ids=["deep", "lists"],
)
def test_a_sentence_with_a_bad_answer_is_skipped(server, tmp_path, reply):
    (tmp_path / "article.txt").write_text("Data were analysed with SPSS 22.")
    server.reply = answer(choice(reply))
    found = kgtool.mentions.extract(tmp_path / "article.txt", llm=server.spec, retrieval="random")
    assert found.run.predictions == 0 and "cannot be read" in found.skipped[0]


def test_a_servers_unreadable_reply_is_asked_for_again():
    model = SimpleNamespace(provenance={"backend": "server", "model": "mended later"})
    kept_replies(model, "question", ["a", "b"], lambda _: [{}, {"first": 1}], chunk=2)
    again = kept_replies(model, "question", ["a", "b"], lambda texts: [{"second": 2} for _ in texts], chunk=2)
    assert again == [{"second": 2}, {"first": 1}]


def test_a_demo_that_failed_can_be_repeated(server, cli, tmp_path):
    server.reply = NONSENSE["a page"]
    for _ in range(2):
        assert "no completion" in cli("demo", tmp_path / "demo", "--llm", server.spec, status=2).stderr


def test_a_word_given_as_the_key_is_left_in_replies(server, monkeypatch):
    monkeypatch.setenv("KGTOOL_API_KEY", "test")
    server.reply = answer(choice("t-test"))
    assert ServerModel(server.spec).generate(["Name a method."], max_tokens=5) == ["t-test"]


def test_a_local_server_is_never_asked_through_a_proxy(server, silent_server, monkeypatch):
    monkeypatch.setenv("http_proxy", silent_server.address)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    ServerModel(server.spec)
    assert not silent_server.was_called()


def test_an_unreadable_opinion_raises_no_links_score():
    verdicts = {
        "sure": Verdict(Relation.OTHER, probabilities={Relation.NARROWER: 0.1}),
        "garbled": Verdict(None),
    }
    classifier = SimpleNamespace(
        provenance={"backend": "server"}, classify=lambda pairs: [verdicts[pair.object] for pair in pairs]
    )
    assert ask_about(["child", *verdicts], {(0, 1): 0.5, (0, 2): 0.3}, classifier) == {}
