from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlencode

import psutil
import pytest
from pyoxigraph import Store
from rdflib import Graph
from SPARQLWrapper import JSON, SPARQLWrapper

import kgtool
from kgtool.querying.sparql_protocol import refuse_service
from tests.server_fixtures import wait_until
from tests.web.conftest import SECRET

COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
CROSSED = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(7))
ENDLESS = {"query": f"SELECT (COUNT(*) AS ?n) {{ {CROSSED} }}"}
SERVICES = [
    "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
    "SELECT*{sErViCe<URL>{?s?p?o}}",
    "ASK { SERVICE SILENT <URL> { ?s ?p ?o } }",
    "PREFIX : <URL> SELECT * { SERVICE:{ ?s ?p ?o } }",
    "SELECT * { BIND ('#' AS ?x) SERVICE #\"\n<URL> { ?s ?p ?o } }",
    "SELECT * { BIND (1 < 2 AS ?x) FILTER (1<2)SERVICE#>\n<URL> { ?s ?p ?o } }",
    "PREFIX : <URL> SELECT * { OPTIONAL { ?a ?b trueSERVICE:x { ?s ?p ?o } } }",
    "ASK { FILTER EXISTS { { SELECT * { SERVICE <URL> { ?s ?p ?o } } } } }",
    "SELECT * { \\u0053ERVIC\\U00000045 <URL> { ?s ?p ?o } }",
]


def number(response):
    return int(response.json()["results"]["bindings"][0]["n"]["value"])


def test_the_protocols_three_requests_and_its_formats(serve, sky):
    server = serve()
    assert number(server.get("/sparql", params={"query": COUNT})) == sky.triples
    direct = {"Content-Type": "application/sparql-query", "Accept": "text/html, text/csv;q=0.9, */*;q=0.1"}
    assert server.post("/sparql", content=COUNT, headers=direct).text.split() == ["n", str(sky.triples)]
    described = server.post(
        "/sparql", data={"query": "CONSTRUCT WHERE { ?s ?p ?o }"}, headers={"Accept": "application/rdf+xml"}
    )
    assert len(Graph().parse(data=described.text, format="xml")) == sky.triples
    client = SPARQLWrapper(f"{server.address}/sparql", returnFormat=JSON)
    client.setCredentials("reader", SECRET)
    client.setQuery("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")
    assert client.queryAndConvert()["results"]["bindings"] == [
        {"g": {"type": "uri", "value": sky.graph.value}}
    ]
    for bad in (
        {},
        {"query": "SELECT"},
        {"query": [COUNT, COUNT]},
        {"query": COUNT, "named-graph-uri": "no iri"},
    ):
        assert server.get("/sparql", params=bad).status_code == 400


def test_it_sees_what_commands_and_reviewers_commit_meanwhile(serve, sky, turtle, pair_run):
    server = serve()
    other = kgtool.load(turtle(":a :b :c ."), name="other")
    assert number(server.get("/sparql", params={"query": COUNT, "default-graph-uri": other.graph.value})) == 1
    pair_run([("Stars", "Novae", "broader", 0.9)])
    server.post("/api/runs/run/decisions", json={"action": "reject", "numbers": [1]})
    decided = 'ASK { GRAPH <urn:kgtool:decisions> { [] kg:action "reject" } }'
    assert server.get("/sparql", params={"query": decided}).json()["boolean"]


def test_no_query_reaches_another_server_or_changes_the_store(serve, sky, bystander):
    server, url = serve(), f"{bystander.address}/sparql"
    for text in (SERVICES[0].replace("URL", url), f"LOAD <{url}>", "CLEAR ALL"):
        assert server.post("/sparql", data={"query": text}).status_code == 400
    assert server.post("/sparql", data={"update": f"LOAD <{url}>"}).status_code == 403
    assert number(server.get("/sparql", params={"query": COUNT.replace("{", f"FROM <{url}> {{")})) == 0
    assert bystander.requests == []


@pytest.mark.parametrize("query", SERVICES)
def test_service_is_refused_however_it_is_spelt(query, bystander):
    with pytest.raises(kgtool.KgtoolError, match="SERVICE"):
        refuse_service(query.replace("URL", f"{bystander.address}/"))
    assert bystander.requests == []


def test_oxigraph_itself_would_call_a_service(bystander):
    with suppress(OSError, RuntimeError, SyntaxError):
        list(Store().query(SERVICES[3].replace("URL", f"{bystander.address}/")))
    assert bystander.requests


def test_the_word_service_is_fine_anywhere_else():
    refuse_service(
        "PREFIX service: <urn:service:> PREFIX Service: <urn:x:> # SERVICE <urn:x> {}\n"
        'SELECT ?service { ?service Service:service "SERVICE <urn:x> {}"@en-service , service:Services }'
    )


def test_a_result_is_whole_or_refused_and_memory_is_limited(serve, sky):
    server = serve()
    server.service.result_bytes = 10_000
    refused = server.get("/sparql", params={"query": f"SELECT * {{ {CROSSED} }}"})
    assert (refused.status_code, "LIMIT" in refused.json()["detail"]) == (503, True)
    server.service.query_limits = replace(server.service.query_limits, memory_bytes=80 * 2**20)
    refused = server.get("/sparql", params={"query": f"SELECT * {{ {CROSSED} }} ORDER BY ?o6"})
    assert "memory" in refused.json()["detail"]


def children():
    return set(psutil.Process().children())


def test_reviewers_go_on_beside_runaway_queries_which_are_then_killed(serve, sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.9)])
    server, earlier = serve(), children()
    with ThreadPoolExecutor(1) as clients:
        runaway = clients.submit(server.get, "/sparql", params=ENDLESS)
        [worker] = wait_until(lambda: children() - earlier)
        try:
            assert server.post(
                "/api/runs/run/decisions", json={"action": "accept", "numbers": [1]}
            ).is_success
            assert not runaway.done()
        finally:
            worker.kill()
    assert runaway.result().status_code == 503
    server.service.query_limits = replace(server.service.query_limits, seconds=0.5)
    assert "stopped after 0.5 seconds" in server.get("/sparql", params=ENDLESS).json()["detail"]
    assert children() <= earlier


def test_a_query_ends_when_its_client_leaves(serve, sky):
    server, earlier = serve(), children()
    server.service.query_limits = replace(server.service.query_limits, seconds=None, memory_bytes=None)
    with closing(HTTPConnection(server.base_url.host, server.base_url.port)) as client:
        client.request("GET", f"/sparql?{urlencode(ENDLESS)}&token={SECRET}")
        [worker] = wait_until(lambda: children() - earlier)
    assert wait_until(lambda: not worker.is_running())
