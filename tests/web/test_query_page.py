"""The SPARQL page, in Chromium."""

import psutil
from playwright.sync_api import expect

import kgtool
from kgtool import review
from kgtool.querying.user_queries import packaged_queries
from tests.server_fixtures import wait_until
from tests.web.pages import saved, visit
from tests.web.test_sparql import ENDLESS, children


def ask(page, text=None):
    if text:
        page.get_by_label("Query", exact=True).fill(text)
    page.get_by_role("button", name="Run").click()


def test_a_slow_query_ends_when_it_is_cancelled_or_another_is_asked(page, serve, sky):
    visit(page, serve(), "/query")
    for stop, outcome in [
        (lambda: page.get_by_role("button", name="Cancel").click(), "The query was cancelled."),
        (lambda: ask(page, "ASK {}"), "Yes"),
    ]:
        earlier = children()
        ask(page, ENDLESS["query"])
        [worker] = wait_until(lambda known=earlier: children() - known)
        stop()
        wait_until(lambda pid=worker.pid: not psutil.pid_exists(pid))
        expect(page.locator("#results")).to_have_text(outcome)


def test_the_curated_view_is_queried_and_saved_with_formulas_guarded(page, serve, sky, pair_run, tmp_path):
    pair_run([("Stars", "=1+1", "broader", 0.9)])
    review.accept("run", [1])
    visit(page, serve(), "/query")
    page.get_by_label("Graph").select_option("sky")
    ask(page, "SELECT ?label { [] skos:prefLabel ?label FILTER STRSTARTS(?label, '=') }")
    expect(page.locator("#results td")).to_contain_text(["=1+1"])
    assert saved(page, page.get_by_role("button", name="CSV"), tmp_path).read_text() == "label\n'=1+1\n"
    page.get_by_label("decisions applied").uncheck()
    ask(page)
    expect(page.locator("#results p")).to_have_text("0 rows")


def test_a_typed_query_is_kept_and_its_faulty_line_is_shown(page, serve, sky):
    visit(page, serve(), "/query")
    ask(page, typed := "SELECT *\n{ ?a ?b ) }\nLIMIT 1")
    expect(page.locator(".alert")).to_contain_text("line 2, column")
    assert page.evaluate("String(getSelection())") == "{ ?a ?b ) }"
    page.get_by_label("Packaged queries").select_option(label="runs")
    page.reload()
    expect(page.get_by_label("Query", exact=True)).to_have_value(typed)


def test_a_query_in_a_run_leaves_out_rejected_mentions_as_the_command_does(serve, tmp_path):
    sentences = "The data were analysed using SPSS version 22. Images were processed using ImageJ 1.53."
    (tmp_path / "article.txt").write_text(sentences)
    kgtool.mentions.extract([tmp_path / "article.txt"], run="found")
    review.reject(
        "found",
        [
            next(
                row.number
                for row in review.list_proposals("found")
                if row.subject == "SPSS" and row.relation == "is"
            )
        ],
    )
    text = packaged_queries()["most-used-software"].read_text()
    answer = serve().post("/parts/query", data={"query": text, "graph": "found"}).json()
    assert [row["name"]["value"] for row in answer["results"]["bindings"]] == ["ImageJ"]


def test_predicted_parents_leaves_out_the_links_that_their_run_dropped(turtle):
    link = """[] rdf:predicate skos:broader ; rdf:subject [ kg:text "{}" ] ; rdf:object [ kg:text "Tree" ] ;
        prov:wasGeneratedBy [ rdfs:label "run" ]"""
    run = turtle(f"{link.format('Oak')} . {link.format('Moss')} ; kg:droppedBecause 'a cycle' .")
    assert [row[0] for row in kgtool.query("predicted-parents", graphs=run).values()] == ["Oak"]
