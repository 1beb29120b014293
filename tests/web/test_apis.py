from concurrent.futures import ThreadPoolExecutor

import pytest
from annif_client import AnnifClient

import kgtool
from kgtool import review
from kgtool.subjects import Record, open_model
from tests.web.conftest import SECRET

SKY = "https://example.org/sky/"
TEXTS = ["The icy tail and the coma", "A mirror with a wide aperture", "Moons and rings", ""]


def annif_client(server):
    return AnnifClient(server.address.replace("//", f"//:{SECRET}@") + "/v1/")


def test_annifs_own_client_works_unchanged(serve, catalogue):
    client = annif_client(serve())
    assert client.api_info["version"] == kgtool.__version__
    assert [each["project_id"] for each in client.projects] == ["indexer"]
    assert client.get_project("indexer")["language"] == "en"
    [best] = client.suggest("indexer", TEXTS[0], limit=1)
    assert (best["uri"], best["label"], best["notation"]) == (SKY + "Comets", "Comets", None)
    documents = [{"text": "", "document_id": "x", "metadata": {"title": TEXTS[1]}}, {"text": ""}]
    first, second = client.suggest_batch("indexer", documents, threshold=0.5)
    assert (first["document_id"], [each["label"] for each in first["results"]]) == ("x", ["Telescopes"])
    assert second == {"document_id": None, "results": []}
    with pytest.raises(ValueError, match="no subjects model"):
        client.suggest("sky", "text")


def test_requests_at_once_get_what_the_library_gives_each(serve, catalogue):
    server, model = serve(), open_model("indexer").model

    def ask(text):
        results = server.post("/v1/projects/indexer/suggest", data={"text": text}).json()["results"]
        return [(each["uri"], each["score"]) for each in results]

    def alone(text):
        return [
            (iri, score) for iri, _, score, _ in model.suggest([Record("", text)], limit=10)[0].suggestions
        ]

    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(ask, TEXTS * 4)) == list(map(alone, TEXTS)) * 4
    for bad in (
        {},
        {"text": "a", "limit": -1},
        {"text": "a", "threshold": 2},
        {"text": "a", "language": "xx"},
    ):
        refusal = server.post("/v1/projects/indexer/suggest", data=bad)
        assert (refusal.status_code, refusal.headers["content-type"]) == (400, "application/problem+json")


def test_a_concept_that_is_merged_away_is_no_longer_suggested(serve, catalogue, pair_run):
    client = annif_client(serve())
    assert client.suggest("indexer", TEXTS[0])[0]["label"] == "Comets"
    pair_run([("Planets", "Comets", "same-as", 0.9)])
    review.accept("run", [1])
    assert "Comets" not in [each["label"] for each in client.suggest("indexer", TEXTS[0])]


def test_pairs_and_mentions_are_the_librarys(serve, sky, tiny_model):
    server = serve(llm=str(tiny_model))
    pairs = [{"subject": "Stars", "object": "Red giants"}, {"subject": "Comets", "object": "Teapots"}]
    answers = server.post("/api/pairs", json={"pairs": pairs}).json()["answers"]
    expected = kgtool.relations.classify(
        [tuple(each.values()) for each in pairs], llm=str(tiny_model)
    ).answers
    assert [(each["relation"], each["score"]) for each in answers] == [
        (each.relation, pytest.approx(each.score, abs=1e-4)) for each in expected
    ]
    assert server.post("/api/pairs", json={"pairs": [{"subject": " ", "object": "b"}]}).status_code == 400
    text = "Statistical analyses were performed using SPSS version 22.0."
    mentions = server.post("/api/mentions", json={"text": text}).json()["mentions"]
    assert [text[each["start"] : each["end"]] for each in mentions] == ["SPSS", "22.0"]
    assert {"/api/pairs", "/api/mentions", "/sparql"} <= server.get("/openapi.json").json()["paths"].keys()


def test_reviewers_at_once_lose_no_decision_and_close_no_cycle(serve, sky, pair_run):
    pair_run([(f"n{number}", f"n{(number + 1) % 24}", "broader", 0.9) for number in range(24)])
    servers = serve(), serve()

    def accept(number):
        asked = {"action": "accept", "numbers": [number], "who": f"client {number % 8}"}
        return servers[number % 2].post("/api/runs/run/decisions", json=asked).status_code

    with ThreadPoolExecutor(8) as clients:
        assert sorted(clients.map(accept, range(1, 25))) == [200] * 23 + [409]
    assert [row.number for row in review.log()] == list(range(1, 24))
    assert not kgtool.check("sky").fails()


def test_nobody_overrules_a_decision_or_a_run_that_they_have_not_seen(serve, sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.9)])
    server = serve()
    stamp = server.get("/api/runs/run/proposals").json()["stamp"]
    asked = {"action": "accept", "numbers": [1], "seen_as": "pending", "stamp": stamp}
    review.reject("run", [1])
    assert server.post("/api/runs/run/decisions", json=asked).status_code == 409
    kgtool.drop("run", force=True)
    pair_run([("Stars", "Teapots", "broader", 0.9)])
    assert server.post("/api/runs/run/decisions", json=asked).status_code == 409
    assert server.get("/api/runs/run/proposals").json()["proposals"][0]["subject"] == "Teapots"


def test_pages_hold_their_place_while_decisions_are_made(serve, sky, pair_run):
    pair_run([("Stars", f"Star {number}", "broader", number / 10) for number in range(1, 8)])
    server = serve()

    def page(**query):
        listing = server.get("/api/runs/run/proposals", params={"size": 3, **query}).json()
        return [row["number"] for row in listing["proposals"]]

    assert page() == [7, 6, 5]
    server.post("/api/runs/run/decisions", json={"action": "accept", "numbers": [6, 5]})
    assert (page(after=5), page(before=2), page(status="accepted", order="lowest")) == (
        [4, 3, 2],
        [7, 4, 3],
        [5, 6],
    )
    assert page(about=SKY + "Star_2") == [2]
