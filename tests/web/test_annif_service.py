"""Annif's addresses beside `suggest`, and pages of other sites that call them."""

import pytest

from kgtool import KgtoolError
from kgtool.store.folder import StoreFolder
from kgtool.subjects.reviewed import read_review
from kgtool.subjects.vocabulary import read_vocabulary
from kgtool.web.origins import checked_origin
from tests.web.conftest import SECRET, SKY
from tests.web.test_apis import annif_client

SITE = "https://catalogue.example.org"


def test_learnt_subjects_wait_for_the_next_training(serve, catalogue):
    server = serve(who="ReviewSession")
    document = {"text": "A dirty snowball", "subjects": [{"uri": SKY + "Comets", "label": "Comets"}]}
    for _ in range(2):
        assert annif_client(server).learn("indexer", [document]).status_code == 204
    strange = {"text": "Tea", "subjects": [{"uri": SKY + "Comets"}, {"uri": SKY + "Teapots"}]}
    assert server.post("/v1/projects/indexer/learn", json=[strange]).status_code == 400
    (learnt,) = read_review(StoreFolder(None), read_vocabulary("sky")).values()
    assert (learnt.record.abstract, learnt.verdicts) == ("A dirty snowball", {SKY + "Comets": True})


def test_vocabularies_and_languages_are_named(serve, catalogue):
    server = serve()
    (sky,) = server.get("/v1/vocabs").json()["vocabs"]
    assert (sky["vocab_id"], sky["size"]) == ("sky", len(read_vocabulary("sky").subjects))
    assert "en" in sky["languages"]
    results = annif_client(server).detect_language("The telescope shows nothing", ["cy", "en"])["results"]
    assert results[0] == {"language": "en", "score": 1}
    assert {each["language"] for each in results} == {"en", "cy", None}
    tied = annif_client(server).detect_language("Telescope Shows Nothing problem", ["cy", "en"])["results"]
    assert tied[0]["language"] == "en" and tied[0]["score"] > tied[1]["score"]
    assert server.post("/v1/detect-language", json={"text": "what", "languages": ["xx"]}).status_code == 400


def test_an_allowed_site_reaches_annifs_api_alone_and_needs_the_token(serve):
    server = serve(origins=[SITE.upper() + ":443/"])
    page = {"Origin": SITE, "Sec-Fetch-Site": "cross-site"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert server.options("/v1/projects", headers=page | asking | {"Authorization": ""}).status_code == 200
    answer = server.get("/v1/projects", headers=page)
    assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (200, SITE)
    assert server.get("/openapi.json", headers=page).status_code == 403
    assert server.get("/v1/projects", headers={"Origin": SITE + ".example.com"}).status_code == 403
    assert server.get(f"/?token={SECRET}", headers={"Sec-Fetch-Dest": "document"}).cookies
    assert server.get("/v1/projects", headers={"Authorization": ""}).status_code == 200
    assert server.get("/v1/projects", headers=page | {"Authorization": ""}).status_code == 401
    with pytest.raises(KgtoolError, match="no origin"):
        checked_origin("*")
