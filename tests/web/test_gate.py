"""What the server refuses by default."""

import io
import logging
import re
import socket

import pytest
from starlette.testclient import TestClient

import kgtool
from kgtool.web.access_control import BODY_BYTES

TOKEN = "a-secret-of-some-length"
ACCEPT = {"action": "accept", "numbers": [1]}


@pytest.fixture(autouse=True)
def run(sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.9)])


def test_by_default_only_the_printed_address_gets_in(cli, monkeypatch, tmp_path):
    answers = []

    def run(server, _):
        client = TestClient(server.config.app, headers={"Sec-Fetch-Dest": "document"})
        [secret] = re.findall(r"/\?token=(\w{32,}) ", printed.getvalue())
        for path in ("/", "/sparql?query=ASK{}", "/v1/projects", "/?token=wrong", f"/?token={secret}", "/"):
            answers.append(client.get(path))

    logging.getLogger("kgtool").addHandler(logging.StreamHandler(printed := io.StringIO()))
    monkeypatch.setattr("uvicorn.Server.run", run)
    kgtool.serve(port=0, store=tmp_path / "new")
    assert [each.status_code for each in answers] == [401, 401, 401, 401, 200, 200]
    assert "is not this server" in answers[3].text and "www-authenticate" not in answers[3].headers
    assert "token" not in str(answers[4].url) and "This store is empty" in answers[5].text


def test_other_origins_are_refused(serve):
    server = serve()
    port = server.address.rpartition(":")[2]
    for headers in (
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert server.get("/", headers=headers).status_code == 403
        assert server.post("/api/runs/run/decisions", json=ACCEPT, headers=headers).status_code == 403
    assert kgtool.review.log() == []
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert server.get("/runs/run/review", headers=link).status_code == 200
    assert server.get("/export/sky", headers=link).status_code == 403
    for headers in ({}, {"Origin": server.address}, {"Host": f"localhost:{port}"}, {"Host": f"[::1]:{port}"}):
        assert server.get("/", headers=headers).status_code == 200


def test_a_token_is_needed_for_everything_and_the_login_signs(serve):
    server = serve(token=TOKEN)
    for path in ("/", "/v1/projects", "/sparql?query=ASK{}", "/static/page.js", "/openapi.json"):
        assert server.get(path).status_code == 401
    assert server.get("/", auth=("me", TOKEN[:-1])).status_code == 401
    assert server.get("/", headers={"Authorization": f"Bearer {TOKEN}", "Host": "example.org"}).is_success
    assert server.get("/", auth=("me", TOKEN), headers={"Origin": "https://example.org"}).status_code == 403
    assert server.post("/api/runs/run/decisions", json=ACCEPT, auth=("editor", TOKEN)).is_success
    assert kgtool.review.log()[0].who == "editor"


def test_it_does_not_start_unguarded_or_on_a_used_port(cli, monkeypatch):
    def never(*_, **__):
        pytest.fail("it went on to listen")

    with monkeypatch.context() as patched:
        patched.setattr(socket, "create_server", never)
        patched.delenv("KGTOOL_TOKEN", raising=False)
        for host in ("0.0.0.0", "::", ""):
            assert "KGTOOL_TOKEN" in cli("serve", "--host", host, status=2).stderr
        patched.setenv("KGTOOL_TOKEN", "short")
        assert "easy to guess" in cli("serve", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", "--port", taken.getsockname()[1], status=2).stderr


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(serve):
    server = serve()
    for path, kind in (("/sparql", "application/sparql-query"), ("/api/undo", "application/json")):
        for body in (b" " * (BODY_BYTES + 1), iter([b" " * 2**20] * 9)):
            assert server.post(path, content=body, headers={"Content-Type": kind}).status_code == 413


def test_a_request_cannot_name_a_file_or_a_model_to_fetch(serve, turtle, tmp_path, monkeypatch, bystander):
    monkeypatch.chdir(tmp_path)
    private = turtle(':a skos:prefLabel "private" .', "private.ttl")
    server = serve()
    for path in ("/export/private.ttl", "/parts/vocabularies/private.ttl/findings"):
        assert server.get(path).status_code == 404
    assert server.get("/parts/runs/run/evaluation", params={"gold": str(private)}).status_code == 404
    for model in (str(tmp_path), ".", "", "sky", f"{bystander.address}/v1#model"):
        assert server.post("/api/pairs", json={"pairs": [], "model": model}).status_code == 404
        assert server.post("/api/mentions", json={"text": "", "model": model}).status_code == 404
    assert bystander.requests == []
