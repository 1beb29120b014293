"""Changing one's mind about a proposal changes no more than that proposal."""

import random
from contextlib import closing, suppress

import pytest
from rdflib import SKOS

import kgtool
from kgtool import KgtoolError, edit, review
from kgtool.curation.session import ReviewSession
from kgtool.vocabulary.rebase import replay

NUMBERED = "".join(
    f':{number} a skos:Concept ; skos:prefLabel "{name}"@en . ' for number, name in enumerate("ABC", 1)
)


def named(predicate):
    graph = kgtool.export_graph("v")
    labels = {
        node: str(text) for node, text in graph.subject_objects(SKOS.prefLabel) if text.language == "en"
    }
    return {tuple(labels.get(end, str(end)) for end in pair) for pair in graph.subject_objects(predicate)}


@pytest.fixture(params=["named", "numbered"])
def run(request, load, pairs):
    """`New` is accepted under `A`, and has been given a definition and a child."""
    load("A B C") if request.param == "named" else load("", NUMBERED)
    run = pairs("A,New,broader,0.9", "B,New,broader,0.5", "C,Other,broader,0.4")
    review.accept(run, [1])
    edit.state("v", "New", "definition", "Recent.")
    edit.add("v", "Child", parents=["New"])
    return run


def instead(run):
    return review.accept(run, [1], instead="B")


def second_parent_first(run):
    review.accept(run, [2])
    return review.reject(run, [1])


def rejection_first(run):
    assert len(review.reject(run, [1]).revised) == 2 and not named(SKOS.broader)
    return review.accept(run, [2])


@pytest.mark.parametrize("way", [instead, second_parent_first, rejection_first])
def test_a_new_concept_that_gets_another_parent_keeps_what_was_said_of_it(run, way, tmp_path):
    told = way(run).revised
    assert all(line.endswith("applies again") for line in told) and len(told) == 2 * (way is rejection_first)
    assert named(SKOS.broader) == {("New", "B"), ("Child", "New")}
    assert named(SKOS.definition) == {("New", "Recent.")}
    assert [row.state for row in review.log()][:3] == ["superseded", "in force", "in force"]
    before = set(kgtool.export_graph("v"))
    kgtool.export("v", tmp_path / "next.ttl")
    kgtool.load(tmp_path / "next.ttl", name="v", replace=True)
    assert set(kgtool.export_graph("v")) == before


def test_another_new_concept_does_not_inherit_from_a_rejected_one(run):
    review.reject(run, [1])
    review.accept(run, [3])
    assert named(SKOS.broader) == {("Other", "C")} and not named(SKOS.definition)
    review.accept(run, [2])
    assert named(SKOS.broader) == {("Other", "C"), ("New", "B"), ("Child", "New")}
    assert named(SKOS.definition) == {("New", "Recent.")}


@pytest.mark.parametrize("take_back", [lambda run: review.reject(run, [2]), lambda _: review.undo()])
def test_the_concept_goes_with_its_last_place(run, take_back):
    rejection_first(run)
    take_back(run)
    assert {text for _, text in named(SKOS.prefLabel)} == {"A", "B", "C"}


def test_undoing_a_correction_puts_everything_back(run):
    before = set(kgtool.export_graph("v"))
    instead(run)
    review.undo()
    assert set(kgtool.export_graph("v")) == before


def test_a_second_correction_replaces_the_first(run):
    instead(run)
    review.accept(run, [1], instead="C")
    assert named(SKOS.broader) == {("New", "C"), ("Child", "New")}
    assert not review.accept(run, [1], instead="C").decisions
    review.undo()
    assert named(SKOS.broader) == {("New", "B"), ("Child", "New")}


def test_a_correction_spares_what_was_accepted_from_a_dropped_run_of_that_name(load, tmp_path, monkeypatch):
    def propose(row):
        (tmp_path / "pairs.csv").write_text(f"subject,object,relation\n{row}")
        kgtool.propose(tmp_path / "pairs.csv", vocab="v", run="run")

    load("A B C")
    propose("A,Alpha,same-as")
    with monkeypatch.context() as earlier:
        earlier.setattr("kgtool.curation.decisions.now", lambda: "2020-01-01T00:00:00Z")
        review.accept("run", [1])
    kgtool.drop("run", force=True)
    propose("B,Gamma,same-as")
    review.reject("run", [1])
    review.accept("run", [1], instead="C")
    assert named(SKOS.altLabel) == {("A", "Alpha"), ("C", "Gamma")}


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_of_mind_leave_what_the_log_gives_afresh(load, pairs, seed):
    load("", NUMBERED) if seed % 2 else load("A B C")
    run = pairs("A,New,broader", "B,New,broader", "C,Other,broader", "New,Other,broader")
    chance = random.Random(seed)
    for step in range(25):
        number, term = [chance.randint(1, 4)], chance.choice(["New", "Other"])
        with suppress(KgtoolError):
            match chance.choice(["accept", "accept", "reject", "correct", "define", "add", "undo"]):
                case "accept":
                    review.accept(run, number)
                case "reject":
                    review.reject(run, number)
                case "correct":
                    review.accept(run, number, instead=chance.choice("ABC"))
                case "define":
                    edit.state("v", term, "definition", f"Sense {step}")
                case "add":
                    edit.add("v", f"Child {step}", parents=[term])
                case "undo":
                    review.undo()
        with closing(ReviewSession(None)) as session, session.reading():
            graph = session.vocabulary("v")
            logged = set(graph.added), set(graph.removed)
            graph.rewind(1)
            replay(graph, graph.log.about("v"))
            assert (set(graph.added), set(graph.removed)) == logged, (step, review.log())
