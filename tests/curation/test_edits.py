from datetime import UTC, datetime

import pytest
from rdflib import DCTERMS, OWL, RDF, SKOS, XSD, Literal, Namespace

import kgtool
from kgtool import edit, review

EX = Namespace("https://example.org/")
XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
TREE = ":s skos:hasTopConcept :Top . :A skos:broader :Top . :B skos:broader :Top . :A1 skos:broader :A ."


def test_each_edit_is_logged_and_undone(sky, cli):
    before = set(kgtool.export_graph("sky"))
    commands = [
        ("add", "Red giants", "--parent", "Stars"),
        ("rename", "Exoplanets", "Extrasolar planets"),
        ("move", "Eclipses", "--to", "celestial bodies"),
        ("merge", "Variable stars", "--into", "sky:Stars"),
        ("deprecate", "Spectrographs", "--replaced-by", "Telescopes"),
        ("state", "Stars", "prefLabel", "Sterne", "--language", "de"),
    ]
    for verb, *arguments in commands:
        cli("edit", verb, "sky", *arguments, "--why", verb)
    assert [(row.statement, row.state) for row in review.log()] == [
        (statement, "in force")
        for statement in (
            "Red giants is added under Stars",
            "Exoplanets is renamed Extrasolar planets@en",
            "Eclipses is moved from Astronomy to Celestial bodies",
            "Variable stars is merged into Stars",
            "Spectrographs is deprecated in favour of Telescopes",
            "Stars has prefLabel Sterne@de",
        )
    ]
    assert [(each.change, each.decisions) for each in kgtool.diff("sky")] == [
        ("added", (1,)),
        ("deprecated", (5,)),
        ("merged", (4,)),
        ("moved", (3,)),
        ("relabelled", (2,)),
        ("translated", (6,)),
    ]
    assert not kgtool.check("sky").fails("warning")
    review.undo([1, 2, 3, 4, 5, 6])
    assert set(kgtool.export_graph("sky")) == before


def test_a_synonym_is_promoted_in_its_own_language(load, stated):
    load("Cars", ':Cars skos:prefLabel "Wagen"@de ; skos:altLabel "Autos"@de ; skos:notation "K1" .')
    edit.rename("v", "K1", "Autos")
    assert stated(SKOS.prefLabel) == {("Cars", "Cars"), ("Cars", "Autos")}
    assert kgtool.export_graph("v").value(EX.Cars, SKOS.altLabel) == Literal("Wagen", lang="de")


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: edit.add("v", "a"), "called 'A' already"),
        (lambda: edit.add("v", " "), "cannot be empty"),
        (lambda: edit.add("v", "N", iri="https://example.org/A"), "is taken"),
        (lambda: edit.add("v", "N", parents="Topp"), "Did you mean 'Top'"),
        (lambda: edit.rename("v", "A", "B"), "called 'B' already"),
        (lambda: edit.move("v", "A", to="A1"), "hierarchy-cycle"),
        (lambda: edit.move("v", "A", to="A"), "the same concept"),
        (lambda: edit.move("v", "Both", to="Top"), "--from"),
        (lambda: edit.move("v", "A1", to="Top", from_parents="B"), "is not under 'B'"),
        (lambda: edit.move("v", "A1", to="Old"), "is deprecated"),
        (lambda: edit.merge("v", "A", into="A"), "one concept"),
        (lambda: edit.deprecate("v", "Top"), "lost-parent"),
        (lambda: edit.state("v", "A", "prefLabel", "Second"), "double-preflabel"),
        (lambda: edit.state("v", "A", "altLabel", "A"), "label-clash"),
        (lambda: edit.state("v", "A1", "related", "Top"), "related-clash"),
        (lambda: edit.state("v", "A", "defintion", "x"), "Did you mean 'definition'"),
        (lambda: edit.state("v", "A", "broader", "https://example.org/none"), "No concept"),
        (lambda: edit.state("v", "A", "broader", "https://example.org/s"), "scheme-is-concept"),
    ],
)
def test_a_wrong_edit_is_refused_with_its_cause(load, act, message):
    load("Top A B A1 Both Old", TREE + ":Both skos:broader :A , :B . :Old owl:deprecated true .")
    with pytest.raises(kgtool.KgtoolError, match=message):
        act()
    assert review.log() == []


@pytest.mark.parametrize(("heir", "parent"), [(None, "Top"), ("B", "B")])
def test_the_children_of_a_deprecated_concept_keep_a_parent(load, stated, heir, parent):
    load("Top A B A1", TREE + ":A skos:related :B .")
    edit.deprecate("v", "A", replaced_by=heir)
    assert stated(SKOS.broader) == {("B", "Top"), ("A1", parent)} and not stated(SKOS.related)
    assert stated(OWL.deprecated) == {("A", "true")}
    assert [each.change for each in kgtool.diff("v")] == ["deprecated"]


def test_a_deprecated_concept_gets_the_publishers_own_mark_too(load, stated):
    mark = "https://physh.org/rdf/2018/01/01/core#deprecated"
    load("Top A B", f":A skos:broader :Top . :B <{mark}> true .")
    edit.deprecate("v", "A")
    assert stated(OWL.deprecated) == {("A", "true")}
    assert sum(str(predicate) == mark for _, predicate, _ in kgtool.export_graph("v")) == 2


def test_a_moved_top_concept_is_none_any_more(load, stated):
    load("Top A", ":s skos:hasTopConcept :Top , :A .")
    edit.move("v", "A", to="Top")
    assert stated(SKOS.hasTopConcept) == {("s", "Top")}


def test_values_follow_the_vocabularys_own(load):
    load("A B", ':B skos:notation "7"^^:code ; dcterms:source <https://example.org/book> .')
    for predicate, value in [
        ("notation", "8"),
        ("exactMatch", "https://other.example/a"),
        ("scopeNote", "See: x"),
    ]:
        edit.state("v", "A", predicate, value)
    edit.state("v", "A", "dcterms:issued", "2020-01-31")
    assert set(kgtool.export_graph("v").objects(EX.A)) == {
        *(SKOS.Concept, Literal("A", lang="en"), Literal("See: x", lang="en")),
        *(Literal("8", datatype=EX.code), Literal("2020-01-31", datatype=XSD.date)),
        Namespace("https://other.example/").a,
    }


@pytest.mark.parametrize(
    ("names", "more", "expected"),
    [
        ("p0007 p0009", ":p0011 owl:deprecated true .", ["p0012", "p0013"]),
        ("c9 c10", "", ["c11", "c12"]),
        ("Stars Apollo11", "", ["New_one", "Second"]),
    ],
)
def test_new_iris_follow_the_vocabulary(load, pairs, names, more, expected):
    load(names, more)
    run = pairs(f"{names.split()[0]},Second,broader")
    made = edit.add("v", "New one").concepts + review.accept(run, [1]).concepts
    assert made == [f"https://example.org/{name}" for name in expected]


def test_a_vocabulary_of_uuids_gets_a_uuid(load):
    load("002b6f36-b205-41ef-8810-90d621c01e9a 0030808d-6a1a-4ce5-974a-748b5ef3eeb1")
    [iri] = edit.add("v", "New").concepts
    assert [len(part) for part in iri.removeprefix(EX).split("-")] == [8, 4, 4, 4, 12]


def test_dates_are_kept_up(load, stated):
    dated = ' dcterms:created "2001-01-01"^^xsd:date ; dcterms:modified "2002-02-02"^^xsd:date .'
    load("A B", f":A {dated} :B {dated}")
    days = {datetime.now(UTC).date().isoformat()}
    edit.add("v", "N", parents="A")
    edit.rename("v", "B", "Bee")
    days.add(datetime.now(UTC).date().isoformat())
    created, modified = (dict(stated(each)) for each in (DCTERMS.created, DCTERMS.modified))
    assert len(stated(DCTERMS.modified)) == 3 and {created["N"], modified["N"], modified["B"]} <= days
    assert (created["B"], modified["A"]) == ("2001-01-01", "2002-02-02")
    assert [each.change for each in kgtool.diff("v")] == ["added", "relabelled"]


def test_a_skos_xl_vocabulary_gets_skos_xl_labels(turtle, stated, pairs):
    body = "".join(
        f":{name} a skos:Concept ; skosxl:prefLabel :l{name} . "
        f':l{name} skosxl:literalForm "{name}"@en ; dcterms:source "kept" .'
        for name in ("Cars", "Vans")
    )
    kgtool.load(turtle(body), name="v")
    edit.add("v", "Sedans", parents="Cars")
    edit.rename("v", "Cars", "Automobiles")
    review.accept(pairs("Sedans,Saloons,same-as", "Vans,Lorries,same-as"), everything=True)
    review.retract("v", "Vans", "altLabel", "Lorries")
    graph = kgtool.export_graph("v")
    assert not stated(SKOS.prefLabel) | stated(SKOS.altLabel)
    assert stated(XL.prefLabel / XL.literalForm) == {
        ("Cars", "Automobiles"),
        ("Vans", "Vans"),
        ("Sedans", "Sedans"),
    }
    assert stated(XL.altLabel / XL.literalForm) == {("Cars", "Cars"), ("Sedans", "Saloons")}
    assert (EX.Cars, XL.altLabel, EX.lCars) in graph and len(list(graph.subjects(RDF.type, XL.Label))) == 3
    assert [(each.change, each.old, each.new) for each in kgtool.diff("v")] == [
        ("added", "", "Automobiles"),
        ("relabelled", "Cars", "Automobiles"),
    ]


def test_instead_takes_another_parent_and_settles_the_proposal(load, stated, pairs, cli):
    load("A B Top", ":A skos:broader :Top .")
    run = pairs("A,New,broader", "A,Alias,same-as", "B,New,broader")
    cli("review", "accept", run, 1, "--instead", "B")
    cli("review", "accept", run, 2, "--instead", "B")
    assert ("New", "B") in stated(SKOS.broader) and stated(SKOS.altLabel) == {("B", "Alias")}
    assert [row.status for row in review.list_proposals(run, status="all")] == [
        "rejected",
        "rejected",
        "accepted",
    ]
    review.undo()
    assert [row.number for row in review.list_proposals(run)] == [2]


@pytest.mark.parametrize(
    ("stated_as", "mended"),
    [
        ('skos:prefLabel " Cars "@en', {("prefLabel", "Cars", "en")}),
        (
            'skos:prefLabel "Cars"@en ; skos:altLabel "Cars "@en , ""@en , "a\\n b\\u200B"@en',
            {("prefLabel", "Cars", "en"), ("altLabel", "a b", "en")},
        ),
        (
            'skos:prefLabel "Cars " ; skos:definition "Carriages"',
            {("prefLabel", "Cars", "en"), ("definition", "Carriages", "en")},
        ),
        (
            'skos:prefLabel "Cars"@en , "Autos"@ger',
            {("prefLabel", "Cars", "en"), ("prefLabel", "Autos", "de")},
        ),
    ],
)
def test_what_would_be_retyped_is_repaired(load, stated_as, mended):
    load("A", f":c a skos:Concept ; {stated_as} .")
    kgtool.check("v", propose=True, run="fixes")
    review.accept("fixes", everything=True)
    said = kgtool.export_graph("v").predicate_objects(EX.c)
    assert {(p.removeprefix(str(SKOS)), str(o), o.language) for p, o in said if p != RDF.type} == mended


def test_copies_of_a_preferred_label_follow_it(load, stated):
    load("A", ':A :title "A"@en , "A"@de ; skos:definition "A"@en .')
    edit.rename("v", "A", "Alpha")
    assert stated(EX["title"]) == {("A", "Alpha"), ("A", "A")} and stated(SKOS.definition) == {("A", "A")}


def test_text_is_in_the_language_of_the_label_that_was_given(load, stated):
    load("A B C", ':A skos:prefLabel "Ah"@de . :B skos:prefLabel "B"@de .')
    edit.add("v", "Neu", parents="Ah")
    edit.state("v", "Ah", "definition", "Eins.")
    said = {each for _, _, each in kgtool.export_graph("v") if str(each) in ("Neu", "Eins.")}
    assert [each.language for each in said] == ["de", "de"]
    for act in (lambda: edit.rename("v", "B", "Bee"), lambda: edit.add("v", "Bee", parents="B")):
        with pytest.raises(kgtool.KgtoolError, match="could be in de or en"):
            act()


def test_a_new_concept_is_like_its_siblings(load):
    load("Top A", ':s a skos:ConceptScheme . :A a :Descriptor ; rdfs:label "A"@en ; skos:broader :Top .')
    (made,) = edit.add("v", "B", parents="Top").concepts
    graph = kgtool.export_graph("v")
    assert sorted(graph.predicates(EX.A)) == sorted(graph.predicates(type(EX.A)(made)))


def test_a_day_that_does_not_exist_is_refused(load):
    load("A")
    with pytest.raises(kgtool.KgtoolError, match="not a date"):
        edit.state("v", "A", "dcterms:created", "2020-13-45")


def test_a_stray_number_does_not_carry_the_series_on(load):
    load(" ".join(f"c{number}" for number in [*range(1, 201), 867512]))
    assert edit.add("v", "New").concepts == ["https://example.org/c201"]


def test_an_accepted_synonym_stays_so_while_it_is_any_label(load, pairs):
    load("Cars")
    review.accept(run := pairs("Cars,Autos,same-as,0.9"), 1)

    def status():
        return [row.status for row in review.list_proposals(run, status="all")]

    edit.rename("v", "Cars", "Autos")
    assert status() == ["accepted"] and review.log()[0].state == "in force"
    edit.rename("v", "Autos", "Automobiles")
    assert status() == ["accepted"]
    review.undo()
    review.retract("v", "Autos", "prefLabel", "Autos")
    assert status() == ["pending"]


def test_a_notation_names_the_concept_that_has_it_now(load):
    load("A B", ':A skos:notation "K1" .')
    review.retract("v", "K1", "notation", "K1")
    edit.state("v", "B", "notation", "K1")
    edit.rename("v", "K1", "Bee")
    assert kgtool.export_graph("v").value(EX.B, SKOS.prefLabel) == Literal("Bee", lang="en")
