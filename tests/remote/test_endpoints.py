import json
from contextlib import contextmanager
from urllib.parse import parse_qs
from uuid import uuid4

import httpx
import pytest

import kgtool
from tests.server_fixtures import PATIENCE, QuietHandler, server_thread

ITEMS = "\n".join(f':c{n} skos:prefLabel "Term {n}"@en ; :place {n} .' for n in range(650))
BLANKS = "\n".join(f':c{n} :note [ :text "note {n}" ; :by [ :name "{n % 3}" ] ] .' for n in range(120))
AWKWARD = r""":a :label "} } ; DROP ALL ; # \"x\" \\u0041 _:b\nü😀"@en ; :score "0.123456789012"^^xsd:double ;
    :list ("one" "two") ; :on "2020-02-03"^^xsd:date ."""


@pytest.fixture
def graph():
    return f"https://example.org/graph/{uuid4()}"


def remote_rows(endpoint, text, graph=None):
    return kgtool.query(text, endpoint=endpoint, graphs=[graph] if graph else []).values()


def labels(endpoint, graph):
    return sorted(label for [label] in remote_rows(endpoint, "SELECT ?l { ?s skos:prefLabel ?l }", graph))


def working_graphs(endpoint):
    names = remote_rows(endpoint, "SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")
    return [name for [name] in names if name.startswith("urn:kgtool:publishing")]


@contextmanager
def go_between(server, meddle):
    """A server in front of a real one. `meddle(text, forward)` gives a status, headers and a body."""

    class Handler(QuietHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            form = {key: value for key, [value] in parse_qs(body.decode()).items()}
            kind = "query" if "query" in form else "update"

            def forward(text=form[kind]):
                accept = {"Accept": self.headers["Accept"]}
                answer = httpx.post(
                    server, data=form | {kind: text}, headers=accept, timeout=PATIENCE, trust_env=False
                )
                return (
                    answer.status_code,
                    {"Content-Type": answer.headers.get("Content-Type", "")},
                    answer.content,
                )

            forward.headers = self.headers
            status, headers, content = meddle(form[kind], forward)
            self.send_response(status)
            for name, value in ({"Content-Length": str(len(content))} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    with server_thread(Handler) as front:
        yield f"{front}/sparql"


def with_rows(change):
    def meddle(text, forward):
        status, headers, content = forward()
        answer = json.loads(content)
        answer["results"]["bindings"] = change(text, answer["results"]["bindings"])
        return status, headers, json.dumps(answer).encode()

    return meddle


def test_doubles_keep_their_digits_and_rows_their_order(endpoint, graph, turtle):
    scores = "".join(f":c{n} :score {n}.123456789e0 ." for n in range(150))
    kgtool.publish(turtle(scores), endpoint=endpoint, graph=graph)
    rows = remote_rows(endpoint, "SELECT ?score { ?s ?p ?score } ORDER BY DESC(?score)", graph)
    assert rows == [[float(f"{n}.123456789")] for n in reversed(range(150))]


def test_a_published_graph_loads_back_the_same(endpoint, graph, turtle, cli, tmp_path):
    kgtool.load(turtle(ITEMS + BLANKS + AWKWARD), name="local")
    assert "1,788 triples" in cli("publish", "local", "--endpoint", endpoint, "--graph", graph).stdout
    cli("load", endpoint, "--graph", graph, "--as", "back")
    for name in ("local", "back"):
        kgtool.export(name, tmp_path / f"{name}.nt")
    assert (tmp_path / "back.nt").read_text() == (tmp_path / "local.nt").read_text()
    assert not working_graphs(endpoint)


def test_decisions_and_runs_are_published(endpoint, graph, sky, pair_run):
    pair_run([("Stars", "Carbon stars", "broader", 0.9)])
    kgtool.review.accept("run", [1])
    kgtool.publish("sky", endpoint=endpoint, graph=graph)
    assert "Carbon stars" in labels(endpoint, graph)
    kgtool.publish("run", endpoint=endpoint, graph=f"{graph}/run")
    assert remote_rows(endpoint, "SELECT ?score { ?s kg:score ?score }", f"{graph}/run") == [[0.9]]


def test_a_query_gets_every_row_in_its_order(endpoint, graph, turtle, cli):
    kgtool.publish(turtle(ITEMS), endpoint=endpoint, graph=graph)
    places = "# places\nPREFIX : <https://example.org/> SELECT ?n { ?s :place ?n } ORDER BY DESC(?n) "
    assert remote_rows(endpoint, places + "# all", graph) == [[n] for n in reversed(range(650))]
    for limit in (0, 99, 100, 101, 200):
        assert len(remote_rows(endpoint, f"{places} LIMIT {limit}", graph)) == limit
    assert len(remote_rows(endpoint, "SELECT ?p { ?s ?p ?o }", graph)) == 1300
    ask = ["--endpoint", endpoint, "--graph", graph]
    assert cli("query", "# PREFIX skos: <urn:x>\nASK { ?s skos:prefLabel ?o }", *ask).stdout == "true\n"
    assert cli("query", "ASK { ?s skos:altLabel ?o }", *ask).stdout == "false\n"
    assert "Term 7" in cli("query", "CONSTRUCT WHERE { <https://example.org/c7> ?p ?o }", *ask).stdout


def test_virtuoso_cuts_a_graph_silently_and_kgtool_refuses_it(virtuoso, graph, turtle):
    kgtool.publish(turtle(ITEMS), endpoint=virtuoso, graph=graph)
    with pytest.raises(kgtool.EndpointError, match="no more than these 101 triples"):
        kgtool.query("CONSTRUCT WHERE { ?s ?p ?o }", endpoint=virtuoso, graphs=[graph])


def test_a_query_cannot_update(virtuoso, graph, turtle):
    kgtool.publish(turtle(':a skos:prefLabel "kept" .'), endpoint=virtuoso, graph=graph)
    with pytest.raises(kgtool.KgtoolError, match="Not a SELECT"):
        kgtool.query(f"# SELECT\nDELETE WHERE {{ GRAPH <{graph}> {{ ?s ?p ?o }} }}", endpoint=virtuoso)
    assert labels(virtuoso, graph) == ["kept"]


def test_a_graph_is_replaced_only_when_asked(endpoint, graph, turtle):
    kgtool.publish(turtle(':a skos:prefLabel "old" .'), endpoint=endpoint, graph=graph)
    new = turtle(':b skos:prefLabel "new" .')
    with pytest.raises(kgtool.EndpointError, match="--replace"):
        kgtool.publish(new, endpoint=endpoint, graph=graph)
    kgtool.publish(new, endpoint=endpoint, graph=graph, replace=True)
    assert labels(endpoint, graph) == ["new"] and not working_graphs(endpoint)


def test_what_virtuoso_would_lose_is_not_published(virtuoso, graph, turtle):
    kgtool.publish(turtle(':a skos:prefLabel "old" .'), endpoint=virtuoso, graph=graph)
    merged = turtle(":a :size 1, 1e0 .")
    with pytest.raises(kgtool.EndpointError, match=r"holds 1 of the 2 triples.*as it was"):
        kgtool.publish(merged, endpoint=virtuoso, graph=graph, replace=True)
    assert labels(virtuoso, graph) == ["old"] and not working_graphs(virtuoso)


@pytest.mark.parametrize("step", ["Term 640", "COPY", "MOVE", "dropped"])
def test_a_failed_publish_leaves_the_old_graph(oxigraph, graph, turtle, step):
    kgtool.publish(turtle(':a skos:prefLabel "old" .'), endpoint=oxigraph, graph=graph)

    def meddle(text, forward):
        if step == "dropped" and "Term 640" in text:
            return 204, {}, b""
        if step not in text:
            return forward()
        if step == "MOVE":
            forward(f"CLEAR GRAPH <{graph}>")
        return 500, {}, b"disk full"

    with go_between(oxigraph, meddle) as front, pytest.raises(kgtool.EndpointError, match="as it was"):
        kgtool.publish(turtle(ITEMS), endpoint=front, graph=graph, replace=True)
    assert labels(oxigraph, graph) == ["old"] and not working_graphs(oxigraph)


def renamed(_, rows):
    names = {}
    for term in (term for row in rows[:100] for term in row.values() if term["type"] == "bnode"):
        term["value"] = names.setdefault(term["value"], f"b{len(names)}")
    return rows[:100]


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (with_rows(lambda text, rows: rows[:99] + rows[:1] if len(rows) >= 100 else rows), "do not add up"),
        (with_rows(lambda text, rows: [] if "OFFSET 200" in text else rows[:100]), "do not add up"),
        (with_rows(renamed), "renames blank nodes"),
        (lambda _, forward: (200, {}, forward()[2][:-3]), "not a whole SPARQL result"),
        (lambda _, forward: (200, {"X-SQL-State": "S1TAT"}, forward()[2]), "only part"),
        (lambda *_: (200, {"Content-Type": "text/html"}, b"<p>Welcome"), "web page"),
        (lambda *_: (200, {}, b'{"error": "no"}'), "not a whole SPARQL result"),
    ],
)
def test_an_answer_that_may_lack_something_is_refused(oxigraph, graph, turtle, store, meddle, cause):
    kgtool.publish(turtle(BLANKS), endpoint=oxigraph, graph=graph)
    with go_between(oxigraph, meddle) as front, pytest.raises(kgtool.EndpointError, match=cause):
        kgtool.load(front, graphs=[graph], name="part")
    assert not store.exists()


def test_a_busy_server_is_asked_again_and_a_silent_one_is_left(oxigraph, silent_server):
    answers = iter([(503, {}, b"busy")])
    with go_between(oxigraph, lambda _, forward: next(answers, None) or forward()) as front:
        assert kgtool.query("ASK {}", endpoint=front).boolean
    with pytest.raises(kgtool.EndpointError, match=r"did not answer in 0\.2 seconds"):
        kgtool.query("ASK {}", endpoint=f"{silent_server.address}/sparql", timeout=0.2)


def test_the_login_goes_only_to_the_named_server_when_it_asks(oxigraph, monkeypatch):
    monkeypatch.setenv("KGTOOL_ENDPOINT_LOGIN", "editor:secret")
    reached = []
    with go_between(oxigraph, lambda _, forward: reached.append(1) or forward()) as elsewhere:

        def guarded(text, forward):
            if forward.headers["Authorization"] != "Basic ZWRpdG9yOnNlY3JldA==":
                return 401, {"WWW-Authenticate": 'Basic realm="store"'}, b""
            return (307, {"Location": elsewhere}, b"") if "moved" in text else forward()

        with go_between(oxigraph, guarded) as front:
            assert kgtool.query("ASK {}", endpoint=front).boolean
            with pytest.raises(kgtool.EndpointError, match="has moved"):
                kgtool.query("ASK {} # moved", endpoint=front)
    assert not reached


def test_a_wrong_login_is_named_but_not_shown(virtuoso, monkeypatch, cli):
    monkeypatch.setenv("KGTOOL_ENDPOINT_LOGIN", "nobody:secret")
    for address in (virtuoso, virtuoso.replace("//", "//nobody:secret@")):
        message = cli("query", "ASK {}", "--endpoint", address, status=2).stderr
        assert "KGTOOL_ENDPOINT_LOGIN" in message and "secret" not in message


@pytest.mark.parametrize("guards_queries", [False, True])
def test_a_token_goes_with_updates_and_with_queries_that_need_it(
    oxigraph, graph, turtle, monkeypatch, guards_queries
):
    volunteered = []

    def guarded(text, forward):
        token = forward.headers["Authorization"]
        if "SELECT" in text and not guards_queries:
            volunteered.append(token)
        elif token != "Bearer right":
            return (
                (400, {}, f"{token} is wrong".encode())
                if token
                else (401, {"WWW-Authenticate": "Bearer"}, b"")
            )
        return forward()

    vocabulary = turtle(':a skos:prefLabel "A" .')
    with go_between(oxigraph, guarded) as front:
        monkeypatch.setenv("KGTOOL_ENDPOINT_TOKEN", "secret")
        with pytest.raises(kgtool.EndpointError, match=r"\[token\] is wrong"):
            kgtool.publish(vocabulary, endpoint=front, graph=graph)
        monkeypatch.setenv("KGTOOL_ENDPOINT_TOKEN", "right")
        kgtool.publish(vocabulary, endpoint=front, graph=graph)
    assert labels(oxigraph, graph) == ["A"] and not any(volunteered)
