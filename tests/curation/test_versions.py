"""What becomes of decisions and runs when their source is replaced or dropped."""

import pytest
from rdflib import SKOS, Namespace

import kgtool
from kgtool import review

EX = Namespace("https://example.org/")
CONCEPTS = "".join(f':{name} a skos:Concept ; skos:prefLabel "{name}"@en . ' for name in "ABCD")


def links():
    return set(kgtool.export_graph("v").subject_objects(SKOS.broader))


def states():
    return [row.state for row in review.log() if row.action != "undo"]


@pytest.fixture
def decided(turtle, pair_run):
    """B has been put under A, and D under C."""
    kgtool.load(turtle(CONCEPTS), name="v")
    pair_run([("A", "B", "broader", 0.9), ("C", "D", "broader", 0.9)], vocab="v")
    review.accept("run", above=0)


@pytest.mark.parametrize(
    ("stated", "check"),
    [(":A skos:broader :B .", "hierarchy-cycle"), (":A skos:related :B .", "related-clash")],
)
def test_a_version_that_contradicts_a_decision_loads_only_without_it(decided, turtle, cli, stated, check):
    new, before = turtle(CONCEPTS + stated), kgtool.list_graphs()
    said = cli("load", new, "--as", "v", "--replace", status=2).stderr
    assert f"decision 1 (B has parent A): {check}" in said and "--undo-conflicts" in said
    assert kgtool.list_graphs() == before and states() == ["in force", "in force"]
    assert "Undid decision 1" in cli("load", new, "--as", "v", "--replace", "--undo-conflicts").stderr
    assert states() == ["undone", "in force"]
    assert (EX.D, EX.C) in links() and (EX.B, EX.A) not in links()
    cli("check", "v")
    assert kgtool.query("SELECT ?undone { [] kg:undoes/kg:number ?undone }").values() == [[1]]


def test_of_decisions_that_close_a_cycle_together_the_later_gives_way(decided, turtle):
    new = turtle(CONCEPTS + ":A skos:broader :D . :C skos:broader :B .")
    kgtool.load(new, name="v", replace=True, undo_conflicts=True)
    assert states() == ["in force", "undone"]


def test_a_new_versions_own_errors_block_nothing(decided, turtle):
    kgtool.load(turtle(CONCEPTS + ":x skos:broader :y . :y skos:broader :x ."), name="v", replace=True)
    assert states() == ["in force", "in force"]


def test_a_link_that_is_no_longer_redundant_is_not_lost(turtle):
    chain = CONCEPTS + ":C skos:broader :A , :B . "
    kgtool.load(turtle(chain + ":B skos:broader :A ."), name="v")
    kgtool.check("v", propose=True, run="repairs")
    review.accept("repairs", [row.number for row in review.list_proposals("repairs")])
    assert (EX.C, EX.A) not in links()
    kgtool.load(turtle(chain), name="v", replace=True)
    assert states() == ["suspended: what made it redundant is gone, so it would be lost"]
    assert (EX.C, EX.A) in links()


def test_a_dropped_sources_decisions_and_runs_leave_its_successor_alone(decided, turtle):
    with pytest.raises(kgtool.StoreError, match="load --replace"):
        kgtool.drop("v")
    kgtool.drop("v", force=True)
    kgtool.load(turtle(CONCEPTS + ":other a skos:Concept ."), name="v")
    assert not links() and states() == ["undone", "undone"]
    with pytest.raises(kgtool.KgtoolError, match="was dropped"):
        review.accept("run", above=0)
    kgtool.load(turtle(CONCEPTS), name="v", replace=True)
    assert len(review.list_proposals("run")) == 2


def test_the_export_loads_as_the_next_version_without_reviving_a_merged_concept(turtle, pair_run, tmp_path):
    kgtool.load(turtle(CONCEPTS), name="v")
    answers = [("B", "C", "broader", 0.9), ("A", "B", "same-as", 0.8), ("New", "B", "same-as", 0.7)]
    pair_run(answers, vocab="v")
    review.accept("run", everything=True)
    kgtool.export("v", tmp_path / "next.ttl")
    kgtool.load(tmp_path / "next.ttl", name="v", replace=True)
    assert links() == {(EX.C, EX.A)}
