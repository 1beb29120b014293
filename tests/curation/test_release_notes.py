import lxml.html

import kgtool
from kgtool import edit


def entries(*versions):
    return [(each.change, each.label, each.old, each.new) for each in kgtool.diff(*versions)]


def concept(name, label, more=""):
    return f':{name} a skos:Concept ; skos:prefLabel "{label}"@en {more} . '


def test_every_kind_of_statement_is_compared(turtle):
    said = '; skos:definition "{}"@en ; skos:notation "{}" ; skos:exactMatch :{}'.format
    old = turtle(concept("a", "Trees", said("Woody", 1, "x")) + concept("b", "Forests"), "old.ttl")
    more = said("Tall", 2, "y") + " ; skos:related :b"
    new = turtle(concept("a", "Trees", more) + concept("b", "Forests"), "new.ttl")
    found = {change: (was, now) for change, _, was, now in entries(old, new)}
    assert found.keys() == {"definition", "notation", "mappings", "related"}
    assert (found["definition"], found["notation"]) == (("Woody", "Tall"), ("1", "2"))


def test_a_mapping_is_told_from_our_end(load):
    load("A")
    edit.state("v", "A", "narrowMatch", "https://other.example/x")
    assert entries("v") == [("mappings", "A", "", "narrowMatch https://other.example/x")]


def test_a_new_iri_for_a_new_label_is_one_act(turtle):
    rest = concept("top", "Top") + concept("kid", "Kid")
    links = "; skos:broader :top ; skos:narrower :kid"
    old = turtle(rest + concept("Cars", "Cars", links), "old.ttl")
    new = turtle(rest + concept("Autos", "Autos", f'{links} ; skos:altLabel "Cars"@en'), "new.ttl")
    assert entries(old, new) == [("relabelled", "Autos", "Cars", "Autos")]


def test_what_nothing_cites_is_told_with_its_concept(turtle):
    old = turtle(concept("a", "Trees"), "old.ttl")
    new = turtle(concept("a", "Trees") + '[] owl:annotatedSource :a ; dcterms:source "a book" .', "new.ttl")
    ((_, label, _, said),) = entries(old, new)
    assert label == "Trees" and "a book" in said


def test_a_merge_is_one_entry_with_its_decision(load):
    load("A B C", ':C skos:broader :B . :B skos:altLabel "bee"@en .')
    edit.merge("v", "B", into="A")
    assert [(each.change, each.label, each.new, each.decisions) for each in kgtool.diff("v")] == [
        ("merged", "B", "A", (1,))
    ]


def test_labels_stay_text_in_release_notes(load, tmp_path):
    load("A")
    edit.add("v", label := "<img src=x> *[a](b)*", parents="A")
    for name in ("notes.md", "notes.html"):
        kgtool.diff("v", output=tmp_path / name)
    assert r"- **\<img src=x\> \*\[a\](b)\***: under A" in (tmp_path / "notes.md").read_text()
    assert [each.text_content() for each in lxml.html.parse(tmp_path / "notes.html").iter("li")] == [
        f"{label}: under A"
    ]


def test_a_revival_a_mapping_and_a_copied_label_are_each_one_entry(turtle):
    rest = concept("top", "Top")
    old = turtle(
        rest + concept("a", "A", "; owl:deprecated true") + concept("b", "B", '; rdfs:label "B"@en'),
        "old.ttl",
    )
    now = concept("a", "A", "; skos:broader :top") + concept("b", "Bee", '; rdfs:label "Bee"@en')
    new = turtle(rest + now + "<http://a.example/x> skos:exactMatch :top .", "new.ttl")
    assert [each[:2] for each in entries(old, new)] == [
        ("revived", "A"),
        ("relabelled", "Bee"),
        ("mappings", "Top"),
    ]


def test_provenance_is_no_difference(load, pairs, tmp_path):
    load("A")
    kgtool.review.accept(pairs("A,New,broader"), [1])
    kgtool.export("v", tmp_path / "out.ttl", provenance=True)
    assert entries(tmp_path / "out.ttl", "v") == []


def test_a_new_concept_is_told_with_all_that_it_has(load, tmp_path):
    load("A B")
    edit.add("v", "Bees", parents="A")
    edit.state("v", "Bees", "altLabel", "Anthophila")
    edit.state("v", "Bees", "definition", "They gather pollen.")
    edit.state("v", "Bees", "related", "B")
    edit.state("v", "Bees", "prefLabel", "Bienen", language="de")
    details = "Definition: They gather pollen. Related: B. Synonyms: Anthophila. Translations: Bienen@de."
    [added] = kgtool.diff("v", output=tmp_path / "notes.md")
    assert (added.label, added.new, added.details) == ("Bees", "A", details)
    assert f"- **Bees**: under A. {details}\n" in (tmp_path / "notes.md").read_text()
