"""The pages, in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from rdflib import DCTERMS, SKOS, Graph, URIRef

import kgtool
from kgtool import review
from kgtool.packaged import packaged_path
from tests.web import pages
from tests.web.pages import accept_from, choose, chosen, open_review

ATTACK = "<img src=x onerror=\"document.title='run'\"></li>'"
TERMS = ["Machine learning", "Reinforcement learning", "Deep reinforcement learning", "Cheese", "Blue cheese"]


def exported(page, cli, path):
    cli("check", path := pages.exported(page, "Turtle", path.parent))
    return Graph().parse(path)


def test_a_built_taxonomy_is_reviewed_and_exported(page, serve, cli, tmp_path, small_encoder):
    kgtool.taxonomy.build(TERMS, encoder=small_encoder, llm="none", run="built")
    open_review(page, serve(), "built")
    choose(page, "Deep reinforcement learning has parent")
    expect(page.locator(".sketch").first).to_contain_text("Reinforcement learning")
    expect(page.locator(".twig.marked").first).to_have_text("Deep reinforcement learning")
    choose(page, "Blue cheese has parent")
    page.keyboard.press("w")
    page.keyboard.type("a rare mistake\n")
    page.keyboard.press("r")
    expect(page.locator("#rejected")).to_have_text("1")
    accept_from(page, "0")
    expect(page.locator("#pending")).to_have_text("0")

    graph = exported(page, cli, tmp_path / "built.ttl")
    links = {tuple(str(graph.value(end, SKOS.prefLabel)) for end in link) for link in graph[: SKOS.broader :]}
    assert ("Deep reinforcement learning", "Reinforcement learning") in links
    assert ("Blue cheese", "Cheese") not in links
    assert set(TERMS) <= {str(label) for label in graph.objects(None, SKOS.prefLabel)}
    assert review.log()[0].why == "a rare mistake"


def test_subjects_are_reviewed_beside_their_records(page, serve, cli, tmp_path, catalogue):
    kgtool.subjects.suggest(catalogue.new, model="indexer", limit=2, run="suggested")
    open_review(page, serve(), "suggested")
    best = review.list_proposals("suggested")[0]
    expect(page.locator(".record h4")).to_have_text(best.subject)
    expect(page.locator(".evidence")).to_have_text(best.evidence)
    expect(page.locator("#card h2")).to_have_text(f"Subject {best.object}")
    page.keyboard.type("ar")
    expect(page.locator("#rejected")).to_have_text("1")
    graph = exported(page, cli, tmp_path / "records.ttl")
    assert [
        f"{record.n3()} {DCTERMS.subject.n3()} {subject.n3()}"
        for record, subject in graph[: DCTERMS.subject :]
    ] == [best.triple]


def test_a_records_own_subjects_are_named_with_or_without_a_stored_vocabulary(browser_of, serve, catalogue):
    records = [replace(catalogue.new[0], subjects=("https://example.org/sky/Eclipses",))]
    kgtool.subjects.suggest(records, model="indexer", run="suggested")
    kgtool.edit.state("sky", "Eclipses", "prefLabel", "Finsternisse", language="de")
    kgtool.edit.state("sky", "Comets", "prefLabel", "Kometen", language="de")
    open_review(page := browser_of(locale="de"), serve(), "suggested")
    expect(page.locator("#card h2, .record .tag")).to_have_text(["Subject Kometen", "Finsternisse"])
    kgtool.drop("sky", force=True)
    page.reload()
    expect(page.locator("#card h2, .record .tag")).to_have_text(["Subject Comets", "Eclipses"])


def test_mentions_are_reviewed_in_their_sentences(page, serve, cli, tmp_path):
    sentence = "Statistical analyses of the 😀 <b> data were performed using SPSS version 22.0 (IBM)."
    (tmp_path / "article.txt").write_text(f"We met the patients twice. {sentence}", encoding="utf-8")
    kgtool.mentions.extract([tmp_path / "article.txt"], run="found")
    open_review(page, serve(), "found")
    choose(page, "SPSS has version")
    expect(page.locator("blockquote p")).to_have_text(sentence)
    expect(page.locator("mark")).to_have_text(["SPSS", "22.0"])
    choose(page, "SPSS is Application")
    expect(page.locator("mark")).to_have_text(["SPSS"])
    page.keyboard.press("a")
    expect(page.locator("#accepted")).to_have_text("1")
    graph = exported(page, cli, tmp_path / "mentions.ttl")
    anchor = URIRef("http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#anchorOf")
    assert [str(text) for text in graph.objects(None, anchor)] == ["SPSS"]
    choose(page, "SPSS is Application")
    page.keyboard.press("b")
    page.get_by_label("Corrected to").fill("data")
    page.get_by_label("add this as other software").check()
    page.locator("dialog[open] .accept").click()
    expect(page.locator("#notice")).to_contain_text("Accepted with data")
    accept_from(page, "0")
    texts = set(map(str, exported(page, cli, tmp_path / "all.ttl").objects(None, anchor)))
    assert {"SPSS", "22.0", "data"} <= texts


def test_subjects_are_sorted_and_accepted_by_expected_f1(page, serve, catalogue):
    records = [catalogue.new[0], replace(catalogue.new[1], title="Moons, mirror and coma")]
    sure, vague = kgtool.subjects.suggest(records, model="indexer", limit=2, run="suggested").results()
    assert vague.expected_f1 < sure.expected_f1
    open_review(page, serve(), "suggested")
    page.get_by_label("Order").select_option("least-sure")
    expect(page.locator("#rows li").first).to_contain_text("Moons, mirror")
    page.get_by_role("button", name="Decide by score").click()
    page.get_by_label("Threshold").fill("")
    page.get_by_label("Only in records").fill(str(sure.expected_f1))
    expect(page.locator("#due")).to_have_text("That is 1 pending proposal.")
    page.keyboard.press("Enter")
    expect(page.locator("#accepted")).to_have_text("1")
    assert [row.object for row in review.list_proposals("suggested", status="accepted")] == ["Comets"]


def test_a_run_without_scores_is_accepted_at_once(page, serve, sky, turtle):
    links = "<https://example.org/sky/Comets> skos:altLabel 'Icy bodies'@en, 'Dirty snowballs'@en ."
    kgtool.propose(turtle(links), vocab="sky", run="theirs")
    open_review(page, serve(), "theirs")
    page.keyboard.press("t")
    expect(page.locator("#due")).to_have_text("That is 2 pending proposals.")
    page.locator("dialog[open]").get_by_role("button", name="Accept all").click()
    expect(page.locator("#accepted")).to_have_text("2")


def test_keys_typed_ahead_cross_pages_stop_at_a_refusal_and_are_undone(page, serve, sky, pair_run):
    rows = [("Stars", f"Star {number}", "broader", 0.99 - number / 100) for number in range(26)]
    pair_run([*rows, ("Exoplanets", "Astronomy", "broader", 0.3), ("Stars", "Teapots", "broader", 0.2)])
    open_review(page, serve(), "run")
    page.keyboard.type("a" + "j" * 23 + "ra")
    expect(chosen(page)).to_contain_text("Astronomy has parent Exoplanets")
    expect(page.locator(".alert")).to_contain_text("hierarchy-cycle")
    page.keyboard.press("a")
    expect(page.locator("#notice")).to_contain_text("is its own ancestor")
    assert [(row.action, row.statement.split(" has")[0]) for row in review.log()] == [
        ("accept", "Star 0"),
        ("reject", "Star 24"),
        ("accept", "Star 25"),
    ]
    page.keyboard.type("uu")
    expect(chosen(page)).to_contain_text("Star 24 has")
    expect(page.locator("#pending")).to_have_text("27")
    page.get_by_label("to under").fill("0.25")
    page.keyboard.press("Enter")
    expect(page.locator("#rows li")).to_have_text([re.compile("Teapots")])


def test_findings_lead_into_a_tree_that_shows_changes_and_keeps_html_as_text(page, serve, sky, pair_run):
    pair_run(
        [
            ("Stars", ATTACK, "broader", 0.9),
            ("Stars", "Novae", "broader", 0.8),
            ("Exoplanets", "Planets", "broader", 0.7),
        ]
    )
    review.accept("run", [2])
    review.retract("sky", "Variable stars", "broader", "Stars")
    open_review(page, serve(), "run")
    expect(page.locator("#card h2")).to_contain_text(ATTACK)
    page.get_by_role("link", name="Findings").click()
    page.locator(".findings", has_text="hierarchy-cycle").get_by_role("link", name="Exoplanets").click()
    expect(page.locator("#concept h2")).to_have_text("Exoplanets")
    expect(page.locator("#tree .chosen")).to_contain_text("Exoplanets")
    page.get_by_label("Children of Stars").click()
    stars = page.locator('#tree li[data-iri$="/Stars"] ul')
    for state, label in (("pending", ATTACK), ("added", "Novae")):
        expect(stars.locator(f".twig.{state}")).to_have_text(label)
    expect(stars).not_to_contain_text("Variable stars")
    expect(page.locator("#tree > li > .branch", has_text="Variable stars")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("relic")
    expect(page.locator("#matches")).to_contain_text("Cosmic microwave background as Relic radiation")
    assert page.locator("main img").count() == 0 and page.title() != "run"


def test_the_run_page_scores_against_gold_and_the_query_page_answers(page, serve, sky, pair_run):
    kgtool.load(packaged_path("examples/sky-pairs.csv"), name="gold")
    pair_run(
        [
            ("Red giants", "Stars", "narrower", 0.9),
            ("Galaxies", "Spiral galaxies", "other", 0.5),
            ("Stars", ATTACK, "broader", 0.1),
        ]
    )
    review.accept("run", [1])
    server = serve()
    page.goto(server.printed.replace("/?", "/runs/run?"))
    page.get_by_label("Gold data").select_option("gold")
    expect(page.locator(".confusion")).to_be_visible()
    points = page.locator("section", has_text="Against gold data").locator(".precision circle title")
    expect(points.first).to_have_text("From 0.00: 50.0% of 2")
    expect(points.last).to_have_text("From 0.90: 100.0% of 1")
    expect(page.locator("dl")).to_contain_text("given")

    page.get_by_role("link", name="SPARQL").click()
    # The form shows before its script has loaded.
    page.wait_for_url("**/query")
    page.get_by_label("Packaged queries").select_option(label="predicted-parents")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#results tbody tr")).to_contain_text(["Red giants", ATTACK])
    page.get_by_role("link", name="API").click()
    expect(page.locator("main")).to_contain_text("/v1/projects/{project_id}/suggest-batch")


@pytest.mark.parametrize("path", ["/api/runs/run/proposals", "/sparql?query=ASK{}"])
def test_another_sites_page_can_neither_read_nor_write(chromium, serve, bystander, sky, pair_run, path):
    pair_run([("Stars", "Novae", "broader", 0.9)])
    server, page, statuses = serve(), chromium.new_page(), []
    page.goto(server.printed)
    page.goto(bystander.address)
    page.on("response", lambda got: got.url.startswith(f"{server.address}/") and statuses.append(got.status))
    script = """async ([server, path]) => {
        const body = JSON.stringify({action: "accept", numbers: [1]});
        const options = {method: "POST", mode: "no-cors", credentials: "include", body};
        await fetch(server + "/api/runs/run/decisions", options).catch(() => {});
        return fetch(server + path, {credentials: "include"})
            .then((response) => response.text(), () => "refused");
    }"""
    assert page.evaluate(script, [server.address, path]) == "refused"
    assert review.log() == [] and set(statuses) <= {403}
    page.close()
