"""The tutorials' commands, run as they stand on small files of the same names."""

import json
import re
import shlex
from pathlib import Path

import pytest
from openpyxl import load_workbook

import kgtool
from kgtool.packaged import packaged_path
from tests.sample_files import MARC
from tests.subject_fixtures import TOPICS, iri, made_up_records

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commands(name):
    blocks = re.findall(r"```sh\n(.*?)```", (TUTORIALS / name).read_text(), re.DOTALL)
    return [shlex.split(line)[1:] for line in "".join(blocks).splitlines() if line.startswith("kgtool")]


def fill_in(path, where, column, text):
    book = load_workbook(path)
    header, *rows = book.active.iter_rows()
    place = [cell.value for cell in header].index
    next(row for row in rows if row[place(where[0])].value == where[1])[place(column)].value = text
    book.save(path)


def test_an_editor_makes_a_release(cli, oxigraph):
    Path("new-terms.txt").write_text("Neutron stars\nSpace telescopes\nPulsars\n")
    for command in commands("editor.md"):
        if command[:2] == ["datasets", "fetch"]:
            sky = packaged_path("examples/sky.ttl").read_text().replace('"Variable stars"', '"Normal stars"')
            Path("physh.ttl").write_text(sky.replace('"Exoplanets"', '"Extrasolar planets"', 1))
            continue
        if command[:2] == ["review", "apply"]:
            fill_in("review.xlsx", ("term", "Pulsars"), "instead", "Normal stars")
        if command[0] == "propose":
            fill_in("physh.xlsx", ("label@en", "Comets"), "synonyms@en", "Hairy stars")
        cli(*(oxigraph if each.startswith("http://localhost") else each for each in command))
    question = 'ASK { ?new skos:prefLabel "Pulsars"@en ; skos:broader/skos:prefLabel "Stars"@en }'
    assert kgtool.query(question, endpoint=oxigraph, graphs=["https://example.org/physh"]).boolean
    for written in ("release-notes.md", "physh-next.html"):
        text = Path(written).read_text()
        assert all(each in text for each in ("Pulsars", "Red giants", "Exoplanets", "Hairy stars"))
    assert kgtool.diff("physh") == []


def test_a_librarian_gets_marc_back(cli):
    codes = {iri(name): f"gnd:{number}-0" for number, name in enumerate(TOPICS, 10)}
    vocabulary = Path("tib-sid/GND/subjects-taxonomy/GND-subjects.json")
    books = Path("tib-sid/library-records-dataset/data/train/Book/de")
    for folder in (vocabulary.parent, books):
        folder.mkdir(parents=True)
    vocabulary.write_text(json.dumps([{"Code": codes[iri(name)], "Name": name} for name in TOPICS]))
    for record in made_up_records(300, seed=1):
        node = {
            "@id": f"https://example.org/{record['document_id']}",
            "title": record["metadata"]["title"],
            "abstract": record["text"],
            "dcterms:subject": [{"@id": codes[each["uri"]]} for each in record["subjects"]],
        }
        (books / f"{record['document_id']}.jsonld").write_text(json.dumps({"@graph": [node]}))
    Path("marc").mkdir()
    Path("marc/books.xml").write_text(MARC.replace("Vom Honig.", "Bienen, Wabe, honey, hive and swarm."))
    for command in commands("librarian.md"):
        cli(*command)
    assert "Imkerei" in Path("indexed/books.xml").read_text()


def test_a_researcher_lists_the_software(cli):
    Path("articles").mkdir()
    Path("articles/a.txt").write_text("Statistical analyses were performed with SPSS version 22.0 (IBM).")
    printed = [cli(*command).stdout for command in commands("researcher.md")]
    assert all("SPSS" in printed[step] for step in (1, 2, 3, 7))
    assert "SPSS" in Path("software.ttl").read_text()
