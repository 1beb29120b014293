import difflib
import json

import pytest
from rdflib import PROV, SKOS, Namespace

import kgtool

EX = Namespace("https://example.org/")
KG = Namespace("urn:kgtool:vocab:")
SPELT = """
:a a skos:Concept ; skos:prefLabel "Stars"@en-GB ; skos:notation "01"^^xsd:int , 1.50 ;
   skos:note [ rdf:value "x" ; dcterms:date "2020-01-01T10:00:00+00:00"^^xsd:dateTime ] .
:b a skos:Concept ; skos:prefLabel "Pulsars"@en-GB ; skos:broader :b .
"""


@pytest.mark.parametrize("extension", [".ttl", ".rdf", ".jsonld", ".nt"])
def test_export_keeps_spellings_and_bytes_in_spite_of_old_faults(turtle, tmp_path, extension):
    first, second = tmp_path / f"first{extension}", tmp_path / f"second{extension}"
    kgtool.load(turtle(SPELT), name="one")
    kgtool.export("one", first)
    kgtool.load(first, name="two")
    kgtool.export("two", second)
    assert first.read_bytes() == second.read_bytes()
    assert all(text in first.read_text() for text in ("01", "1.50", "+00:00", "en-GB"))


def test_a_diff_of_exports_shows_the_decision_alone(turtle, pair_run, tmp_path):
    kgtool.load(turtle(SPELT), name="v")
    pair_run([("Stars", "Pulsars", "broader", 0.9)], vocab="v")
    kgtool.export("v", tmp_path / "before.nt")
    kgtool.review.accept("run", [1])
    kgtool.export("v", tmp_path / "after.nt")
    lines = difflib.ndiff(*((tmp_path / name).read_text().splitlines() for name in ("before.nt", "after.nt")))
    assert [line for line in lines if line[0] in "+-"] == [
        f"+ <{EX.a}> <{SKOS.narrower}> <{EX.b}> .",
        f"+ <{EX.b}> <{SKOS.broader}> <{EX.a}> .",
    ]


def test_provenance_covers_what_was_added_and_nothing_else(sky, pair_run):
    pair_run(
        [
            ("Stars", "Pulsars", "broader", 0.9),
            ("Stars", "Tea", "other", 0.9),
            ("Stars", "Pots", "broader", 0.2),
        ]
    )
    kgtool.review.accept("run", above=0.5)
    kgtool.review.reject("run", [3])
    graph = kgtool.export_graph("sky", provenance=True)
    [decision] = graph.subjects(KG.action)
    assert str(graph.value(decision, PROV.wasDerivedFrom / PROV.wasGeneratedBy / KG.model)) == "given"
    assert not any(word in graph.serialize() for word in ("noRelation", "Tea", "Pots"))


def test_complete_adds_inverses_and_top_concepts(turtle):
    source = turtle("""
        :s a skos:ConceptScheme . :a a skos:Concept . :b a skos:Concept ; skos:broader :a ; skos:related :c .
        :c a skos:Concept ; skos:broader :a . :old a skos:Concept ; owl:deprecated true .""")
    assert set(kgtool.export_graph(source, complete=True) - kgtool.export_graph(source)) == {
        (EX.a, SKOS.narrower, EX.b),
        (EX.a, SKOS.narrower, EX.c),
        (EX.c, SKOS.related, EX.b),
        (EX.a, SKOS.topConceptOf, EX.s),
        (EX.s, SKOS.hasTopConcept, EX.a),
    }


def test_a_spreadsheet_export_loads_as_the_same_vocabulary(sky, cli, tmp_path):
    cli("export", "sky", "-o", tmp_path / "sky.xlsx")
    assert kgtool.diff("sky", tmp_path / "sky.xlsx") == []


def test_export_does_not_overwrite_its_input(turtle):
    with pytest.raises(kgtool.KgtoolError, match="would be lost"):
        kgtool.export(turtle(SPELT), turtle(SPELT))


def test_diff_names_each_change_and_the_decisions_affected(turtle, pair_run, cli):
    same = ':top skos:prefLabel "Top" . :side skos:prefLabel "Side" . :turned skos:prefLabel "Turned" .'
    old = """:gone skos:prefLabel "Gone" . :moved skos:prefLabel "Moved" ; skos:broader :top .
        :named skos:prefLabel "Old name" . :turned skos:broader :top .
        :colour skos:prefLabel "Colour" . :red skos:prefLabel "Red" ; skos:broader :colour ."""
    new = """:added skos:prefLabel "Added" . :moved skos:prefLabel "Moved" ; skos:broader :side .
        :named skos:prefLabel "New name" . :top skos:narrower :turned .
        :color skos:prefLabel "Color" ; skos:altLabel "Colour" .
        :red skos:prefLabel "Red" ; skos:broader :color ."""
    kgtool.load(turtle(same + old), name="old")
    pair_run([("Top", "Gone", "broader", 0.9), ("Top", "Added", "broader", 0.9)], vocab="old")
    kgtool.review.accept("run", [1, 2])
    rows = json.loads(cli("diff", "old", turtle(same + new), "--format", "json").stdout)
    assert [(row["change"], row["label"], row["old"], row["new"], row["decisions"]) for row in rows] == [
        ("added", "Added", "", "", [2]),
        ("gone", "Gone", "", "", [1]),
        ("moved", "Moved", "Top", "Side", []),
        ("relabelled", "Color", "Colour", "Color", []),
        ("relabelled", "New name", "Old name", "New name", []),
        ("restated", "Links and labels in another form", "1 triple", "1 triple", []),
    ]
