import json

import httpx

import kgtool
from tests.web.conftest import SECRET, SKY

OPENREFINE = {"Origin": "http://127.0.0.1:3333", "Sec-Fetch-Site": "same-site"}


def asked(server, *names, **more):
    queries = json.dumps({f"q{at}": {"query": name, **more} for at, name in enumerate(names)})
    answer = server.post("/reconcile/sky", data={"queries": queries}).raise_for_status().json()
    assert answer == server.get("/reconcile/sky", params={"queries": queries}).json()
    return [each["result"] for each in answer.values()]


def test_a_batch_gets_ranked_candidates_from_the_curated_vocabulary(serve, sky):
    server = serve()
    comet, vague, stranger = asked(server, "comet", "bright stars", "Dirty snowballs", limit=2)
    assert (comet[0]["id"], comet[0]["match"]) == (SKY + "Comets", True)
    assert [each["match"] for each in vague] == [False, False] and stranger == []
    kgtool.edit.rename("sky", "Comets", "Dirty snowballs")
    assert asked(server, "Comets")[0][0]["name"] == "Dirty snowballs"
    assert server.post("/reconcile/sky", data={"queries": "{"}).status_code in (400, 422)
    assert server.get("/reconcile/other").status_code == 404


def test_another_program_s_page_needs_a_key_which_opens_one_vocabulary_alone(serve, sky, turtle):
    kgtool.edit.rename("sky", "Comets", "Comets <script>")
    kgtool.load(turtle(':a a skos:Concept ; skos:prefLabel "Secret"@en .'), name="other")
    server = serve()
    with httpx.Client(base_url=server.address, headers=OPENREFINE, trust_env=False) as page:
        answer = page.get("/reconcile/sky", params={"token": SECRET})
        manifest = answer.json()
        assert answer.headers["access-control-allow-origin"] == "*" and SECRET not in answer.text
        suggest = "".join(manifest["suggest"]["entity"].values())
        assert page.get(suggest, params={"prefix": "come"}).json()["result"][0]["id"] == SKY + "Comets"
        preview = page.get(manifest["preview"]["url"].replace("{{id}}", SKY + "Comets"))
        assert "Comets &lt;script&gt;" in preview.text
        assert "frame-ancestors" not in preview.headers["content-security-policy"]
        key = suggest.split("/")[-2]
        for address in "/reconcile/sky", suggest.replace("/sky/", "/other/"), f"/sparql?token={key}":
            assert page.get(address).status_code == 403
    assert server.get("/reconcile/sky", headers=OPENREFINE).status_code == 403
    assert httpx.get(f"{server.address}/reconcile/sky?token=wrong", trust_env=False).status_code == 401
