"""Decisions that only go wrong together, or across versions."""

import random

import networkx
import pytest
from rdflib import OWL, SKOS, Literal, Namespace

import kgtool
from kgtool import review

EX = Namespace("https://example.org/")


def en(text):
    return Literal(text, lang="en")


@pytest.fixture
def accept(pair_run):
    def run_and_accept(*rows):
        name = f"run{len(kgtool.list_graphs())}"
        pair_run([(*row, 0.9) for row in rows], name=name, vocab="v")
        return review.accept(name, everything=True)

    return run_and_accept


def stated(predicate):
    return set(kgtool.export_graph("v").subject_objects(predicate))


@pytest.mark.parametrize("known", ["", ':Machine skos:altLabel "ML"@en .'])
def test_a_shared_acronym_merges_no_concepts(load, accept, known):
    load("Machine Markup", known)
    accept(("Machine", "ML", "same-as"), ("Markup", "ML", "same-as"))
    assert stated(SKOS.altLabel) == {(EX.Machine, en("ML")), (EX.Markup, en("ML"))}
    assert not stated(OWL.deprecated)


def test_a_live_concept_outlasts_a_deprecated_synonym(load, accept):
    load("Old Live", ":Old owl:deprecated true .")
    accept(("Old", "Live", "same-as"))
    assert stated(OWL.deprecated) == {(EX.Old, Literal(True))}


def test_a_merge_carries_over_top_status_languages_and_collections(load, accept):
    load("A B", ':B skos:topConceptOf :s ; skos:narrower :A ; skos:prefLabel "Be"@de . :set skos:member :B .')
    accept(("A", "B", "same-as"))
    assert stated(SKOS.topConceptOf) == {(EX.A, EX.s)}
    assert stated(SKOS.member) == {(EX.set, EX.A)}
    assert (EX.A, Literal("Be", lang="de")) in stated(SKOS.prefLabel)


def test_a_retraction_follows_a_new_concept_into_the_next_version(load, accept):
    load("A B")
    accept(("A", "N", "broader"), ("B", "N", "broader"))
    review.retract("v", "N", "broader", "A")
    load("A B", ':c77 skos:prefLabel "N"@en .')
    assert stated(SKOS.broader) == {(EX.c77, EX.B)}


def test_decisions_that_no_longer_fit_are_suspended(load, accept):
    load("A B D E")
    accept(("A", "D", "same-as"), ("A", "B", "broader"), ("E", "New", "same-as"))
    load("B D E New")
    assert not stated(OWL.deprecated) | stated(SKOS.broader)
    assert all(row.state.startswith("suspended") for row in review.log())
    load("A B D E")
    assert stated(SKOS.broader) == {(EX.B, EX.A)}


def test_a_retracted_label_names_nothing(load, accept):
    load("A B", ':A skos:altLabel "Wrong"@en .')
    review.retract("v", "A", "altLabel", "Wrong")
    accept(("B", "Wrong", "broader"))
    assert stated(SKOS.broader) == {(EX.Wrong, EX.B)}


def test_a_rejection_holds_under_an_accepted_synonym(load, accept, pair_run):
    load("A P")
    pair_run([("P", "A", "broader", 0.9)], vocab="v")
    review.reject("run", [1])
    accept(("A", "Syn", "same-as"))
    assert accept(("P", "Syn", "broader")).decisions == []


def test_a_retraction_stands_when_a_later_acceptance_is_rejected(load, pair_run):
    load("A B", ":A skos:broader :B .")
    review.retract("v", "A", "broader", "B")
    pair_run([("B", "A", "broader", 0.9)], vocab="v")
    review.accept("run", [1])
    assert stated(SKOS.broader)
    review.reject("run", [1])
    assert not stated(SKOS.broader)


def test_an_undo_cannot_lose_a_link_that_was_removed_as_redundant(load, accept):
    load("A B P", ":A skos:broader :B . :P skos:broader :B .")
    accept(("P", "A", "broader"))
    kgtool.check("v", propose=True, run="fixes")
    review.accept("fixes", above=1)
    assert stated(SKOS.broader) == {(EX.A, EX.P), (EX.P, EX.B)}
    for withdraw in (lambda: review.reject("run1", [1]), lambda: review.undo([1])):
        [revised] = withdraw().revised
        assert revised.startswith("decision 2") and "suspended" in revised
        assert stated(SKOS.broader) == {(EX.A, EX.B), (EX.P, EX.B)}
        if review.log()[-1].action == "reject":
            assert "applies again" in review.undo().revised[-1]


def test_a_chain_of_new_concepts_joins_its_ancestors_scheme(load, accept):
    load("A B P", ":A skos:inScheme :main . :B skos:inScheme :main . :P skos:inScheme :minor .")
    accept(("N1", "N2", "broader"), ("P", "N1", "broader"))
    assert {(EX.N1, EX.minor), (EX.N2, EX.minor)} <= stated(SKOS.inScheme)


def test_an_xl_label_is_retracted_by_its_text(load):
    load("A", ':A skosxl:altLabel [ skosxl:literalForm "Other"@en ] ; skos:altLabel "Other"@en .')
    review.retract("v", "A", "altLabel", "Other")
    assert not any("altLabel" in predicate for predicate in kgtool.export_graph("v").predicates())


def test_each_skipped_link_would_close_a_cycle(load, pair_run):
    load("n0")
    chance = random.Random(1)
    pairs = sorted({tuple(chance.sample([f"n{n}" for n in range(40)], 2)) for _ in range(120)})
    pair_run([(*pair, "broader", chance.random()) for pair in pairs], vocab="v")
    skipped = review.accept("run", above=0, skip_conflicts=True).skipped
    kept = networkx.DiGraph(pair for number, pair in enumerate(pairs, 1) if number not in skipped)
    assert skipped and networkx.is_directed_acyclic_graph(kept)
    assert all(networkx.has_path(kept, *reversed(pairs[number - 1])) for number in skipped)


def test_outputs_spare_unrelated_files_and_the_store(load, pair_run, tmp_path, store):
    load("A")
    pair_run([("A", "B", "broader", 0.9)], vocab="v")
    thesaurus = tmp_path / "thesaurus.csv"
    thesaurus.write_text("term,parent\nA,B\n")
    for verb in (
        lambda: kgtool.backup(thesaurus),
        lambda: review.sheet("run", thesaurus),
        lambda: kgtool.export("v", store / "kgtool-catalogue.json"),
    ):
        with pytest.raises(kgtool.KgtoolError, match="Choose an"):
            verb()
    kgtool.backup(tmp_path / "all.zip")
    assert kgtool.backup(tmp_path / "all.zip")


def test_tables_link_by_synonym_and_lists_are_not_misread(tmp_path):
    (tmp_path / "a.csv").write_text("term,parent,use for\nOptics,,Photonics\nLasers,Photonics,\n")
    (tmp_path / "a.md").write_text("# Topics\n\n- Optics\n  - Lasers\n")
    for name in ("a.csv", "a.md"):
        assert set(kgtool.export_graph(tmp_path / name).objects(None, SKOS.prefLabel)) == {
            en("Optics"),
            en("Lasers"),
        }
    (tmp_path / "a.txt").write_text("Optics\n  BT Physics\n")
    with pytest.raises(kgtool.InputError, match="thesaurus display"):
        kgtool.export_graph(tmp_path / "a.txt")


def test_a_link_that_widens_an_old_cycle_is_skipped(load, pair_run):
    load("A B C D", ":A skos:broader :B . :B skos:broader :C . :C skos:broader :A .")
    pair_run([("A", "B", "broader", 0.9), ("C", "A", "broader", 0.8), ("A", "D", "broader", 0.7)], vocab="v")
    assert sorted(review.accept("run", above=0, skip_conflicts=True).skipped) == [1, 2]
