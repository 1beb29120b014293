"""Decisions apply in order, each to the graph as it was, and every reader sees the same graph."""

from contextlib import closing

import pytest
from rdflib import DCTERMS, OWL, RDF, SKOS, Literal

import kgtool
from kgtool import edit, review
from kgtool.curation.cards import RunView
from kgtool.curation.concept_tree import Tree, node_from
from kgtool.curation.facts import facts_of
from kgtool.curation.session import ReviewSession
from kgtool.curation.tree_roots import outline_of

SEDANS = ":Cars skos:broader :Vehicles . :Sedans skos:broader :Cars , :Vehicles ."


def statuses(run):
    return [
        row.status for row in sorted(review.list_proposals(run, status="all"), key=lambda row: row.number)
    ]


def states():
    return [row.state for row in review.log() if row.action != "undo"]


def test_a_merge_after_a_repair_leaves_no_orphan(load, stated):
    load("Vehicles Cars Sedans", SEDANS)
    kgtool.check("v", propose=True, run="fixes")
    review.accept("fixes", everything=True)
    edit.merge("v", "Cars", into="Vehicles")
    assert stated(SKOS.broader) == {("Sedans", "Vehicles")}


@pytest.mark.parametrize("by", ["version", "retraction"])
def test_a_repair_is_stale_once_its_link_is_needed(load, stated, by):
    load("Vehicles Cars Sedans", SEDANS)
    kgtool.check("v", propose=True, run="fixes")
    if by == "version":
        load("Vehicles Cars Sedans", ":Cars skos:broader :Vehicles . :Sedans skos:broader :Vehicles .")
    else:
        review.retract("v", "Sedans", "broader", "Cars")
    assert review.list_proposals("fixes")[0].notes[0].startswith("stale")
    with pytest.raises(review.IntegrityError, match="stale"):
        review.accept("fixes", [1])
    assert not review.accept("fixes", everything=True, force=True).decisions
    assert ("Sedans", "Vehicles") in stated(SKOS.broader)


@pytest.mark.parametrize("known", ["", " Motorcars"])
@pytest.mark.parametrize("scores", [(0.9, 0.8), (0.8, 0.9)])
@pytest.mark.parametrize(
    "how", [{"above": 0.5, "skip_conflicts": True}, {"above": 0.5}, {"everything": True}]
)
def test_a_rejection_bars_its_statement_through_a_synonym(load, stated, pairs, known, scores, how):
    load("Cars Fruit" + known)
    run = pairs(
        "Fruit,Cars,broader,0.7",
        f"Cars,Motorcars,same-as,{scores[0]}",
        f"Fruit,Motorcars,broader,{scores[1]}",
    )
    review.reject(run, [1])
    review.accept(run, **how)
    assert ("Cars", "Fruit") not in stated(SKOS.broader)
    review.accept(run, [2])
    assert not stated(SKOS.broader) and statuses(run) == ["rejected", "accepted", "rejected"]
    review.accept(run, [3])
    assert stated(SKOS.broader) == {("Cars", "Fruit")}


@pytest.mark.parametrize("known", ["", " Motorcars"])
@pytest.mark.parametrize("order", [(2, 3), (3, 2)])
def test_a_rejection_takes_out_what_a_synonym_brought_in(load, stated, pairs, known, order):
    load("Cars Fruit" + known)
    run = pairs("Fruit,Cars,broader", "Cars,Motorcars,same-as", "Fruit,Motorcars,broader")
    for number in order:
        review.accept(run, [number])
    assert stated(SKOS.broader) == {("Cars", "Fruit")} and statuses(run) == ["accepted"] * 3
    review.reject(run, [1])
    assert not stated(SKOS.broader) and stated(SKOS.altLabel) == {("Cars", "Motorcars")}
    review.undo()
    assert stated(SKOS.broader) == {("Cars", "Fruit")}


def test_what_was_retracted_comes_back_by_number_and_not_by_score(load, stated, pairs):
    load("Stars Bodies", ':Stars skos:broader :Bodies ; skos:altLabel "Suns"@en .')
    review.retract("v", "Stars", "altLabel", "Suns")
    review.retract("v", "Stars", "broader", "Bodies")
    run = pairs("Stars,Suns,same-as,0.9", "Bodies,Suns,broader,0.9")
    assert statuses(run) == ["rejected", "pending"]
    review.accept(run, [1])
    assert not review.accept(run, above=0).decisions
    review.accept(run, [2])
    assert (stated(SKOS.altLabel), stated(SKOS.broader)) == ({("Stars", "Suns")}, {("Stars", "Bodies")})
    assert states() == ["superseded", "superseded", "in force", "in force"]


@pytest.mark.parametrize("later", [(), ("move",), ("move", "rename")])
def test_a_term_that_a_version_had_and_lost_stays_away(load, stated, pairs, tmp_path, later):
    load("A B")
    run = pairs("A,New,broader")
    review.accept(run, [1])
    if "move" in later:
        edit.move("v", "New", to="B")
    kgtool.export("v", tmp_path / "next.ttl")
    if "rename" in later:
        edit.rename("v", "New", "Newer")
    kgtool.load(tmp_path / "next.ttl", name="v", replace=True)
    assert states()[0] == "absorbed" or "rename" in later
    load("A B")
    assert {concept for concept, _ in stated(RDF.type)} == {"A", "B"}
    assert statuses(run) == ["pending"]


def test_one_word_in_two_languages_is_two_terms(load, pairs):
    load("Presents Poisons")
    runs = [pairs("Presents,Gift,broader", language="en"), pairs("Poisons,Gift,broader", language="de")]
    review.accept(runs[0], [1])
    runs.append(pairs("Poisons,Gift,broader", language="de"))
    review.accept(runs[1], [1])
    graph = kgtool.export_graph("v")
    english, german = (graph.value(None, SKOS.prefLabel, Literal("Gift", lang=tag)) for tag in ("en", "de"))
    assert english != german and statuses(runs[2]) == ["accepted"]
    assert [len(list(graph.objects(each, SKOS.broader))) for each in (english, german)] == [1, 1]


def test_a_term_does_not_drift_to_a_concept_that_gains_its_name(load, stated, pairs):
    load("Planets Quicksilver Metals")
    run = pairs("Planets,Mercury,broader", "Metals,Hg,broader")
    review.accept(run, [1])
    load("Planets Quicksilver Metals", ':Quicksilver skos:altLabel "mercury"@en , "Hg"@en .')
    assert stated(SKOS.broader) == {("Mercury", "Planets")} and states() == ["in force"]
    with pytest.raises(review.IntegrityError, match="no longer new"):
        review.accept(run, [2])


def test_lists_cards_and_findings_show_nothing_that_was_retracted(load, pairs):
    load("Bus", ':Car a skos:Concept ; skos:prefLabel "Automobile"@en , "Car"@en ; owl:deprecated true .')
    run = pairs("Automobile,Bus,broader", "Bus,Car,broader")
    review.retract("v", "Car", "prefLabel", "Automobile")
    review.retract("v", "Car", "owl:deprecated", "true")
    with closing(ReviewSession()) as session, session.reading():
        tree = Tree(session.vocabulary("v"), outline_of(session.vocabulary("v")), session.queue(run), None)
        shown = [
            RunView(session, run, lambda _, language: language).card(1),
            [tree.branches(level, 0, 9) for level in tree.tops()],
            facts_of(tree, node_from("https://example.org/Car")),
        ]
        assert not tree.search("Auto")[0]
    findings = [each.message for each in kgtool.check("v", with_run=run).findings]
    text = repr([*shown, review.list_proposals(run), findings])
    assert findings and not any(
        word in text for word in ("Automobile", "deprecated=True", "deprecated concept")
    )


def test_a_preview_does_not_bring_back_a_respelt_literal(load, pairs, turtle):
    load("A B", ':A skos:notation "01"^^xsd:integer .')
    review.retract("v", "A", "notation", "01")
    shapes = turtle(
        ":S sh:targetClass skos:Concept ; sh:property [ sh:path skos:notation ; sh:maxCount 0 ] .", "s.ttl"
    )
    assert not kgtool.check("v", with_run=pairs("A,B,broader"), shapes=shapes).fails()


def test_an_undo_says_what_it_undid_and_what_follows(load, pairs, cli):
    load("A B")
    edit.add("v", "New", parents="A")
    edit.move("v", "B", to="New")
    run = pairs("New,Other,other")
    review.accept(run, [1])
    assert cli("review", "accept", run, 1).stdout == "Nothing new.\n"
    assert "Undid decision 3 (New is not linked to Other)" in cli("review", "undo").stdout
    said = cli("review", "undo", 1).stdout
    assert "Undid decision 1 (New is added under A)" in said
    assert "decision 2 (B is moved from the top to New) is suspended" in said


def test_rulings_do_not_multiply_with_synonyms(load, pairs):
    load("A B")
    review.accept(pairs(*(f"{name},{name}{n},same-as" for name in "AB" for n in range(50))), everything=True)
    run = pairs(*(f"A{n},B{n},broader" for n in range(50)))
    review.reject(run, [1])
    assert statuses(run) == ["rejected"] * 50
    with closing(ReviewSession()) as session, session.reading():
        assert len(session.vocabulary("v").rulings) == 101


def test_a_number_that_the_publisher_has_used_meanwhile_is_given_up(turtle, stated):
    def version(*more):
        labels = enumerate(["Top", "Side", *more], 1)
        body = "".join(
            f':c{number} a skos:Concept ; skos:prefLabel "{label}"@en . ' for number, label in labels
        )
        kgtool.load(turtle(body), name="v", replace=True)

    version()
    assert edit.add("v", "Ours", parents="Top").concepts == ["https://example.org/c3"]
    edit.state("v", "Ours", "definition", "Our own.")
    version("Theirs")
    assert stated(SKOS.broader) == {("c4", "c1")} and stated(SKOS.definition) == {("c4", "Our own.")}
    assert ("c3", "Theirs") in stated(SKOS.prefLabel)


def test_a_merge_that_would_orphan_a_child_is_refused(load, stated, pairs):
    load("Cars Motorcars Sedans", ":Sedans skos:broader :Motorcars .")
    review.reject(run := pairs("Cars,Sedans,broader", "Cars,Motorcars,same-as"), [1])
    [lost] = [each for each in kgtool.check("v", with_run=run).findings if each.check == "lost-parent"]
    assert [cause.number for cause in lost.causes] == [2]
    with pytest.raises(review.IntegrityError, match="“Sedans” would be left without a parent"):
        review.accept(run, [2])
    [error] = review.accept(run, [2], force=True).errors
    assert review.log()[-1].despite == [error]
    assert stated(OWL.deprecated) and stated(DCTERMS.isReplacedBy) == {("Motorcars", "Cars")}


def test_a_cycle_through_a_sub_property_is_refused(load, stated):
    load("A B C", ":partOf rdfs:subPropertyOf skos:broader . :B :partOf :A .")
    with pytest.raises(review.IntegrityError, match="hierarchy-cycle"):
        edit.move("v", "A", to="B")
    edit.move("v", "B", to="C")
    edit.move("v", "A", to="B")
    assert stated(SKOS.broader) == {("B", "C"), ("A", "B")} and not kgtool.check("v").fails()
