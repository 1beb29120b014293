import random

import pytest
from pyoxigraph import parse

import kgtool
from kgtool.formats.concepts import tree_roots
from kgtool.formats.vocabulary_page import write_vocabulary_page
from tests.web.conftest import chromium  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect

TREES = """
:scheme a skos:ConceptScheme ; dcterms:title "Trees"@en, "Bäume"@de .
:tree a skos:Concept ; skos:prefLabel "Tree"@en, "Baum"@de ; skos:narrower :oak ; skos:notation "1" .
:oak a skos:Concept ; skos:prefLabel "Oak"@en, "Eiche"@de ; skos:hiddenLabel "Chêne"@fr ;
    skos:notation "1.10" ;
    skos:scopeNote [ rdf:value "Not the timber"@en ; dcterms:source "A flora" ] ;
    skos:exactMatch <https://elsewhere.example/quercus>, <javascript:alert(1)> .
:yew skosxl:prefLabel [ skosxl:literalForm "Yew"@en ] ; skosxl:altLabel :taxus ; skos:broader :tree ;
    skos:related :oak ; skos:notation "1.2" .
:taxus a skosxl:Label ; skosxl:literalForm "Taxus"@la .
:holm a :Descriptor ; rdfs:label "Holm"@en ; owl:deprecated true ; dcterms:isReplacedBy :oak .
:egg skos:prefLabel "Egg"@en ; skos:broader :hen . :hen skos:prefLabel "Hen"@en ; skos:broader :egg .
:moss a skos:Concept ; skos:prefLabel "Moss"@en ; skos:broader <https://elsewhere.example/plants> .
<https://elsewhere.example/fagales> skos:narrowMatch :oak .
:tall a skos:OrderedCollection ; skos:prefLabel "Tall ones"@en ; skos:memberList ( :yew :oak ) .
"""
# Unfolds each concept once, and gives the addresses of all that the tree then shows.
WHOLE_TREE = """() => {
  const seen = new Set(), lists = [document.querySelector("#tree")];
  for (const list of lists) {
    for (let more; (more = list.querySelector(":scope > li > .more")); ) more.click();
    for (const item of list.children) {
      const key = item.firstChild.querySelector("a")?.hash ?? item.textContent;
      if (seen.has(key) || /^Co(llections|ncept schemes)/.test(key)) continue;
      seen.add(key);
      item.firstChild.querySelector("[aria-expanded=false]")?.click();
      if (item.children[1]) lists.push(item.children[1]);
    }
  }
  return [...seen].filter((key) => key[0] === "#").map((key) => decodeURIComponent(key.slice(1)));
}"""


@pytest.fixture
def shown(chromium, tmp_path):  # noqa: F811
    """Exports and opens a vocabulary. A script's error or a request for anything else fails the test."""
    faults, contexts = [], []

    def show(source, fragment="", locale="en-GB"):
        kgtool.export(source, tmp_path / "page.html")
        contexts.append(chromium.new_context(locale=locale))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: "page.html" in request.url or faults.append(request.url))
        page.goto((tmp_path / "page.html").as_uri() + fragment)
        return page

    yield show
    for context in contexts:
        context.close()
    assert not faults


def fact(page, name):
    return page.locator(f"#entry > dl > dt:text-is('{name}') + dd")


def test_a_concept_shows_all_that_is_said_of_it_at_either_end(shown, turtle):
    page = shown(turtle(TREES), "#oak")
    expect(page.locator("#entry h2")).to_have_text("Oak")
    expect(page.locator(".chosen")).to_have_text("Oak")
    for name, text in [("Broader", "Tree"), ("Related", "Yew"), ("Replaces", "Holm"), ("Notation", "1.10")]:
        expect(fact(page, name)).to_have_text(text)
    expect(fact(page, "Scope note")).to_have_text("Not the timberSourceA flora")
    expect(fact(page, "Exact match").locator("a")).to_have_text(["https://elsewhere.example/quercus"])
    expect(fact(page, "Broad match")).to_have_text("https://elsewhere.example/fagales")
    fact(page, "Related").locator("a").click()
    expect(fact(page, "Synonyms")).to_contain_text("Taxus")
    page.go_back()
    expect(page.locator("#entry h2")).to_have_text("Oak")
    page.goto(page.url.replace("#oak", "#https://example.org/tall"))
    expect(fact(page, "Member list").locator("a")).to_have_text(["Yew", "Oak"])
    page.goto(page.url + "er")
    expect(page.locator(".warning")).to_contain_text("not in the vocabulary")


def test_no_concept_is_hidden_under_a_cycle_or_an_unknown_parent(shown, turtle):
    found = shown(turtle(TREES)).evaluate(WHOLE_TREE)
    assert sorted(iri.rpartition("/")[2] for iri in found) == "egg hen holm moss oak tree yew".split()  # noqa: SIM905


def test_search_covers_every_label_and_leads_from_a_deprecated_one_to_its_replacement(shown, turtle):
    page = shown(turtle(TREES))
    for typed, hit in [("chene", "Oakas Chêne"), ("TAXUS", "Yewas Taxus"), ("holm", "Holm → Oak")]:
        page.fill("#search", typed)
        expect(page.locator("#matches li")).to_have_text([hit])
    page.press("#search", "Enter")
    expect(page.locator(".warning")).to_have_text("Deprecated. Use Oak")


def test_labels_start_in_the_browsers_language_and_can_be_switched(shown, turtle):
    page = shown(turtle(TREES), "#1.10", locale="de-AT")
    expect(page).to_have_title("Eiche · Bäume")
    expect(page.locator("#tree ul a")).to_have_text(["Eiche", "Yewen"])
    page.select_option("#language", "en")
    page.check("#by-notation input")
    expect(page.locator("#tree ul a")).to_have_text(["1.2Yew", "1.10Oak"])


def test_users_text_stays_text(shown, turtle):
    text = "</script><!--<script><img src=x onerror=alert(1)> {{ 1 }} &amp;"
    page = shown(turtle(f':a a skos:Concept ; skos:prefLabel "{text}" .', "<b>&.ttl"), "#a")
    expect(page.locator("#entry h2")).to_have_text(text)
    expect(page.locator("h1")).to_have_text("<b>&.ttl")


def test_a_long_level_comes_in_parts_and_still_shows_the_chosen_concept(shown, turtle):
    page = shown(turtle("".join(f':c{n} skos:prefLabel "Term {n}" .' for n in range(1000))), "#c999")
    expect(page.locator(".chosen")).to_have_text("Term 999")
    expect(page.locator("#tree a")).to_have_count(201)
    page.fill("#search", "term")
    expect(page.locator("#matches p")).to_have_text("1,000 matches")


@pytest.mark.parametrize(("name", "concepts"), [("silknow.ttl", 666), ("stw-9.06.ttl", 6244 + 1151 - 1)])
def test_the_tree_of_a_real_vocabulary_holds_every_concept(shown, shared_data, name, concepts):
    assert len(shown(shared_data / "vocabularies" / name).evaluate(WHOLE_TREE)) == concepts


def test_the_bytes_depend_on_neither_the_order_nor_the_blank_nodes_names(turtle, tmp_path):
    pages = set()
    for seed in range(3):
        triples = [quad.triple for quad in parse(path=turtle(TREES), rename_blank_nodes=True)]
        random.Random(seed).shuffle(triples)
        write_vocabulary_page(triples, tmp_path / "page.html", name="trees")
        pages.add((tmp_path / "page.html").read_bytes())
    assert len(pages) == 1


def test_a_graph_without_concepts_is_refused(turtle, tmp_path):
    source = turtle(':A a owl:Class ; rdfs:label "A" ; owl:deprecated true . :B a owl:Class .')
    with pytest.raises(kgtool.KgtoolError, match="no SKOS concepts"):
        kgtool.export(source, tmp_path / "page.html")


def test_only_a_cycle_that_hangs_under_nothing_gives_a_root():
    parents = {"a": "b", "b": "c", "c": "b", "d": "ef", "e": "d", "f": "?", "g": "g"}
    assert tree_roots(list(parents), parents.get) == ["b", "f", "g"]
