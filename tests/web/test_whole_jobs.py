"""From an empty store to a download, in Chromium, with the real models."""

import csv
import random
import re
import zipfile

import pymarc
from playwright.sync_api import expect
from rdflib import OWL, SKOS, Graph, Literal, Namespace

from kgtool import review
from kgtool.packaged import packaged_path
from tests.web.conftest import WORDS
from tests.web.pages import accept_from, choose, edit, exported, facts, find, saved, start, visit

SKY = Namespace("https://example.org/sky/")


def upload_sky(page, server):
    visit(page, server)
    expect(page.locator("h1")).to_have_text("This store is empty")
    start(page, "Upload", {"Files": packaged_path("examples/sky.ttl")})
    expect(page.locator("#report")).to_contain_text("× Concept")


def test_an_editor_extends_and_edits_a_vocabulary_and_releases_it(page, serve, cli, tmp_path):
    upload_sky(page, serve())
    start(
        page,
        "Place new terms",
        {"Terms, one a line": "Neutron stars\nComets\nQuasars", "Name of the run": "new"},
    )
    expect(page.locator(".remark")).to_have_text("Already there: Comets")
    expect(page.locator("#card h2")).to_be_visible()
    expect(page.locator("#rows")).not_to_contain_text("Comets is a synonym of Comets")
    scores = [float(each) for each in page.locator("#rows .number").all_text_contents()]
    assert scores == sorted(scores, reverse=True) and len(set(scores)) > 3

    choose(page, "Neutron stars has parent")
    expect(page.locator(".candidates")).to_contain_text("Astronomy › Celestial bodies")
    page.get_by_role("button", name="Accept Stars", exact=True).click()
    page.keyboard.press("x")
    expect(page.locator("#rows li[data-status=pending]", has_text="Neutron stars has")).to_have_count(0)
    choose(page, "Quasars has parent (?!Cosmology)")
    edit(page, "b", {"With this concept": "cosmolog"}, "Accepted with Cosmology")

    page.get_by_role("link", name="Vocabulary", exact=True).click()
    find(page, "Neutron stars")
    edit(page, "c", {"Label": "Pulsar"}, "Pulsar is added under Neutron stars")
    edit(page, "r", {"Preferred label": "Pulsars"}, "is renamed")
    edit(page, "l", {"Property": "Definition", "Text": "Rotierende Sterne", "Language": "de"}, "Rotierende")
    expect(facts(page, "Synonym")).to_have_text("Pulsar")
    edit(page, "m", {"New parent": "variable st"}, "from Neutron stars to Variable stars")
    find(page, "Exoplanets")
    edit(page, "g", {"Into": "Planets"}, "is merged into Planets")
    find(page, "Comets")
    edit(page, "d", {}, "is deprecated")

    page.get_by_role("link", name="History").click()
    expect(page.locator("#changes")).to_contain_text("Deprecated concepts")
    page.locator(".batch", has_text="Comets is deprecated").get_by_role("button", name="Undo").click()
    expect(page.locator("#changes")).to_contain_text("Exoplanets: merged into Planets")
    expect(page.locator("#changes")).not_to_contain_text("Deprecated concepts")
    notes = saved(page, page.get_by_role("link", name="Markdown"), tmp_path).read_text()
    assert "**Pulsars**: under Variable stars" in notes
    cli("check", released := exported(page, "Turtle", tmp_path))
    graph = Graph().parse(released)
    for label, parent in {"Neutron stars": SKY.Stars, "Quasars": SKY.Cosmology}.items():
        assert list(graph.objects(graph.value(None, SKOS.prefLabel, Literal(label, "en")), SKOS.broader)) == [
            parent
        ]
    assert Literal("Rotierende Sterne", "de") in graph.objects(None, SKOS.definition)
    assert list(graph.subjects(OWL.deprecated)) == [SKY.Exoplanets]


def marc(number, title, subject=None):
    record = pymarc.Record(force_utf8=True, leader="00000nam a2200000 a 4500")
    record.add_field(pymarc.Field("001", data=number))
    record.add_field(pymarc.Field("245", pymarc.Indicators("1", "0"), [pymarc.Subfield("a", title)]))
    if subject:
        record.add_field(pymarc.Field("650", pymarc.Indicators(" ", "7"), [pymarc.Subfield("0", subject)]))
    return record.as_marc()


def test_a_cataloguer_trains_tries_and_reviews_a_model_and_gets_marc_back(page, serve, tmp_path):
    chance = random.Random(0)
    topics = enumerate(chance.choices(list(WORDS), k=120))
    (indexed := tmp_path / "indexed.mrc").write_bytes(
        b"".join(
            marc(str(n), " ".join(chance.sample(WORDS[name].split(), 3)), str(SKY[name]))
            for n, name in topics
        )
    )
    (new := tmp_path / "new.mrc").write_bytes(marc("a", "An icy tail in the mirror", str(SKY.Eclipses)))
    upload_sky(page, serve())
    start(
        page, "Train a subject model", {"Records that have subjects": indexed, "Name of the model": "indexer"}
    )
    page.get_by_label("Abstract or other text").fill("A mirror with a wide aperture")
    page.get_by_role("button", name="Suggest").click()
    expect(page.locator("#results b").first).to_have_text("Telescopes")

    start(
        page,
        "Suggest subjects",
        {"Records": new, "Trained model": "indexer", "Subjects for each record": "2"},
    )
    expect(page.locator(".record .tag")).to_have_text(["Eclipses"])
    expect(page.locator(".candidates b").first).to_have_text("Comets")
    expect(page.locator(".candidates li")).to_have_count(2)
    page.keyboard.type("1j")
    edit(page, "b", {"With this concept": "cosmology"}, "Accepted with Cosmology")
    page.locator("#export summary").click()
    page.get_by_role("link", name="MARC").click()
    page.get_by_label("The MARC file").set_input_files(new)
    page.get_by_label("Code of the vocabulary").fill("sky")
    [record] = pymarc.MARCReader(
        saved(page, page.get_by_role("button", name="Download"), tmp_path).read_bytes()
    )
    assert {field.get("a") for field in record.get_fields("650")} == {None, "Comets", "Cosmology"}
    assert exported(page, "Suggestions", tmp_path).suffix == ".xlsx"


def test_a_researcher_finds_software_in_articles_and_gets_a_table(page, serve, tmp_path):
    (tmp_path / "one.txt").write_text("The data were analysed using SPSS version 22.0 (IBM).")
    (tmp_path / "two.txt").write_text("Images were processed using ImageJ 1.53.")
    (tmp_path / "broken.xml").write_text("<article>")
    visit(page, serve())
    start(
        page,
        "Find software",
        {"Articles": [tmp_path / each for each in ("one.txt", "two.txt", "broken.xml")]},
    )
    expect(page.locator("#notes li")).to_have_text([re.compile("^Skipped broken.xml")])
    page.locator("#notes button").click()
    choose(page, "ImageJ is ")
    page.keyboard.press("r")
    expect(page.locator("#rejected")).to_have_text("1")
    accept_from(page, "0")
    page.locator("#export summary").click()
    table = saved(page, page.get_by_role("link", name="Table of mentions .csv").last, tmp_path)
    assert [(row["text"], row["version"]) for row in csv.DictReader(table.open())] == [("SPSS", "22.0")]
    with zipfile.ZipFile(exported(page, "brat", tmp_path)) as archive:
        assert any(b"SPSS" in archive.read(name) for name in archive.namelist() if name.endswith(".ann"))
    assert {row.action for row in review.log()} == {"accept", "reject"}
