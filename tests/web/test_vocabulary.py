"""Browsing and editing a vocabulary, its findings and its history, in Chromium."""

import json
import random
import re
from contextlib import closing, suppress

import pytest
from lxml import html
from playwright.sync_api import expect

import kgtool
from kgtool import review
from kgtool.curation.concept_tree import Tree
from kgtool.curation.session import ReviewSession
from kgtool.curation.tree_roots import outline_of
from kgtool.vocabulary.links import reach
from tests.conftest import SHARED_DATA
from tests.formats.test_vocabulary_page import TREES
from tests.web.pages import edit, exported, facts, find, visit

VOCABULARIES = sorted(
    path.name for path in (SHARED_DATA / "vocabularies").glob("*") if path.suffix in (".ttl", ".nt", ".rdf")
)


@pytest.fixture
def trees(turtle):
    kgtool.load(turtle(TREES), name="trees")


def in_export(name, folder):
    kgtool.export(name, folder / "page.html")
    data = json.loads(html.parse(folder / "page.html").find(".//*[@id='data']").text)
    return {iri for iri, kind, *_ in data["nodes"] if kind == "concept"}


def in_tree(server, name):
    """Unfolds every branch, as the page does."""
    found, asked = set(), [{}]
    for query in asked:
        level = html.fromstring(
            f"<ul>{server.get(f'/parts/vocabularies/{name}/level', params=query).text}</ul>"
        )
        for item in level.xpath("li[@data-iri]"):
            if (iri := item.get("data-iri")) not in found:
                found.add(iri)
                asked += [{"parent": iri}] * len(item.xpath(".//button[@class='fold']"))
        asked += ({**query, "start": more.get("data-start")} for more in level.find_class("more"))
    return found - {"deprecated"}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_tree_and_the_export_hold_the_same_concepts(serve, shared_data, tmp_path, name):
    kgtool.load(shared_data / "vocabularies" / name, name="real")
    found = in_tree(serve(), "real")
    typed = kgtool.query("SELECT ?concept { ?concept a skos:Concept }", graphs="real").values()
    assert found == in_export("real", tmp_path) >= {iri for [iri] in typed}


def test_the_tree_follows_edits_and_undos_through_cycles(turtle, tmp_path):
    chance, names = random.Random(0), [f"c{number}" for number in range(12)]
    body = "".join(
        f':{name} skos:prefLabel "{name}"@en ; skos:broader :{chance.choice(names)}, :outside .'
        for name in names
    )
    kgtool.load(turtle(body), name="v")
    acts = [
        lambda one, other: kgtool.edit.add("v", one + other, parents=other),
        lambda one, other: kgtool.edit.merge("v", one, into=other),
        lambda one, other: kgtool.edit.state("v", one, "broader", other),
        lambda one, other: kgtool.edit.deprecate("v", one),
        lambda one, other: [review.retract("v", one, "broader", each) for each in parents_of(one)[:1]],
        lambda one, other: review.undo(),
    ]

    def parents_of(name):
        text = f"SELECT ?up {{ <https://example.org/{name}> skos:broader ?up }} ORDER BY ?up"
        return [str(row[0]) for row in kgtool.export_graph("v").query(text)]

    with closing(ReviewSession()) as session:
        for _ in range(40):
            with suppress(kgtool.KgtoolError):
                chance.choice(acts)(*chance.sample(names, 2))
            with session.reading():
                tree = Tree(graph := session.vocabulary("v"), outline_of(graph), None, None)
                tops = [node for level in tree.tops() for node in level]
                assert {each.value for each in reach(tops, tree.children)} == in_export("v", tmp_path)
                assert not any(reach([top], tree.children) & set(tops) - {top} for top in tops)
    assert len(review.log()) > 15


def test_a_concept_shows_its_place_and_its_links_from_both_ends_and_back_returns(page, serve, trees):
    visit(page, serve(), "/vocabularies/trees")
    find(page, "eiche", "Oak")
    for heading, text in [
        ("Parent", "Tree"),
        ("Related", "Yew"),
        ("Replaces", "Holm"),
        ("Scope note", "Not the timber"),
    ]:
        expect(facts(page, heading)).to_have_text(text)
    expect(page.locator("#concept a[href]")).to_have_text([re.compile("^https://elsewhere")] * 2)
    facts(page, "Parent").click()
    expect(facts(page, "Child")).to_have_text(["Oak", "Yew"])
    page.go_back()
    page.get_by_label("Search labels").fill("")
    expect(page.locator("#tree ul .chosen")).to_contain_text("Oak")
    find(page, "holm", "Oak")
    expect(page.locator("#matches .branch")).to_contain_text("Oak in place of Holm")
    find(page, "taxus", "Yew")


def test_search_finds_a_label_however_its_umlauts_are_typed(serve, turtle):
    kgtool.load(turtle(':a skos:prefLabel "Bäume"@de . :b skos:prefLabel "Baumeister"@de .'), name="words")
    kgtool.edit.add("words", "Sträucher", language="de")
    server = serve()

    def found(text):
        answer = server.get("/parts/vocabularies/words/search", params={"text": text})
        return [each.text_content() for each in html.fromstring(answer.text).find_class("twig")]

    assert (found("baume"), found("BAEUME")) == (["Bäume", "Baumeister"], ["Bäume"])
    assert found("strauch") == found("straeuch") == found("sträuch") == ["Sträucher"]


def test_a_long_level_and_many_matches_come_in_parts(page, serve, turtle):
    kgtool.load(turtle("".join(f':c{n} skos:prefLabel "Tax {n:03}" .' for n in range(250))), name="taxes")
    visit(page, serve(), "/vocabularies/taxes?concept=https://example.org/c249")
    expect(page.locator("#tree .chosen")).to_contain_text("Tax 249")
    page.get_by_role("button", name="Show more of 250").click()
    expect(page.locator("#tree .twig")).to_have_count(250)
    page.get_by_label("Search labels").fill("tax")
    expect(page.locator(".tally")).to_have_text("250 concepts")
    page.get_by_role("button", name="Show more of 250").click()
    expect(page.locator("#matches .twig")).to_have_count(250)


def test_labels_start_in_the_browsers_language_and_the_choice_holds_in_review(
    browser_of, serve, trees, pair_run
):
    pair_run([("Oak", "Cork oak", "broader", 0.9)], vocab="trees")
    visit(page := browser_of(locale="de-AT"), serve(), "/runs/run/review")
    expect(page.locator("#card h2")).to_have_text("Cork oak has parent Eiche")
    page.get_by_label("Language of labels").select_option(label="English")
    expect(page.locator("#card h2")).to_have_text("Cork oak has parent Oak")
    page.get_by_role("link", name="Vocabulary").click()
    expect(page.locator("#tree")).to_contain_text("Tree")
    page.get_by_label("Language of labels").select_option(label="German")
    expect(page.locator("#tree")).to_contain_text("Baum")


def test_statements_are_changed_removed_refused_and_undone_in_the_pane(page, serve, trees):
    visit(page, serve(), "/vocabularies/trees")
    find(page, "Yew")
    page.get_by_role("button", name="Change Taxus").click()
    page.get_by_label("Text", exact=True).fill("Taxus baccata")
    page.keyboard.press("Enter")
    expect(facts(page, "Synonym")).to_have_text(["Taxus baccata"])
    find(page, "Oak")
    for text, heading in (("Yew", "Related"), ("Not the timber", "Scope note")):
        page.get_by_role("button", name=f"Remove {text}").click()
        expect(facts(page, heading)).to_have_count(0)
    page.keyboard.type("uu")
    expect(facts(page, "Related")).to_have_text("Yew")
    expect(facts(page, "Scope note")).to_have_text("Not the timber")
    edit(page, "l", {"Property": "Preferred label", "Text": "Roble", "Language": "es"}, "Roble")
    expect(page.locator("#language")).to_contain_text("Spanish")
    find(page, "Tree")
    page.keyboard.press("m")
    page.get_by_label("New parent").fill("Oak")
    page.locator(".choices .twig").first.click()
    page.keyboard.press("Enter")
    expect(page.locator("dialog .alert")).to_contain_text("its own ancestor")
    assert [row.action for row in review.log() if row.state == "in force"] == ["edit", "edit"]


def test_each_finding_leads_to_its_concept_and_its_repair(page, serve, turtle):
    body = ':top skos:prefLabel "Top"@en . :mid skos:prefLabel "Middle"@en ; skos:broader :top .'
    body += "".join(f':c{n} skos:prefLabel "Leaf {n}"@en ; skos:broader :mid, :top .' for n in range(60))
    kgtool.load(turtle(body), name="v")
    visit(page, serve(), "/vocabularies/v/findings")
    page.get_by_role("link", name="Propose repairs").click()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Findings").click()
    group = page.locator(".findings", has_text="redundant-broader")
    group.locator("summary").click()
    group.get_by_role("button", name="Show more of 60").click()
    expect(group.get_by_role("link", name="Repair")).to_have_count(60)
    last = group.locator("li").last
    leaf = last.get_by_role("link", name="Leaf").inner_text()
    last.get_by_role("link", name="Repair").click()
    expect(page.locator("#card h2")).to_have_text(f"{leaf} no longer has parent Top")


def test_the_history_comes_in_parts_and_undoes_one_of_a_batch(page, serve, sky, pair_run):
    pair_run([("Stars", f"Star {number}", "broader", 0.9) for number in range(1, 46)])
    review.accept("run", range(1, 13))
    server = serve()
    for number in range(13, 46):
        server.post("/api/runs/run/decisions", json={"action": "reject", "numbers": [number]})
    visit(page, server, "/vocabularies/sky/history")
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".batch")).to_have_count(34)
    page.get_by_role("button", name="Show more of 12").click()
    page.get_by_role("button", name="Undo decision 12").click()
    expect(page.locator(".batch").first).to_contain_text("undo accept: Star 12 has parent Stars")
    expect(page.locator("#changes h3")).to_have_text("New concepts (11)")


def test_the_warnings_of_an_export_and_of_an_evaluation_show_on_the_page(
    page, serve, catalogue, turtle, tmp_path
):
    kgtool.load(turtle(TREES), name="trees")
    visit(page, server := serve(), "/vocabularies/trees")
    exported(page, "Excel", tmp_path)
    expect(page.locator("#notes")).to_contain_text("A table has no column for")
    notes = page.locator("#notes").bounding_box()
    assert notes["y"] + notes["height"] <= page.locator(".tabs").bounding_box()["y"]
    (tmp_path / "gold.tsv").write_text(
        "An icy tail\t<https://elsewhere.example/comet> <https://example.org/sky/Comets>\n"
    )
    kgtool.load(tmp_path / "gold.tsv", name="gold")
    kgtool.subjects.suggest("gold", model="indexer", run="suggested")
    visit(page, server, "/runs/suggested?gold=gold")
    expect(page.locator(".alert.warning")).to_contain_text("elsewhere.example")


def test_no_page_is_wider_than_a_phone(browser_of, serve, sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.9)], name="a-run-with-a-rather-long-name")
    review.accept(run := "a-run-with-a-rather-long-name", 1)
    page, server = browser_of(viewport={"width": 390, "height": 800}), serve()
    views = (f"/vocabularies/sky{view}?run={run}" for view in ("", "/findings", "/history"))
    for path in (
        "/",
        "/new/load",
        "/sources/sky",
        "/query",
        "/docs",
        f"/runs/{run}",
        f"/runs/{run}/review",
        *views,
    ):
        visit(page, server, path)
        expect(page.locator(".busy")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert all(each.bounding_box()["height"] < 60 for each in page.locator("h1").all()), path
