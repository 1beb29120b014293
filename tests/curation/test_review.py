import json
import random

import networkx
import pytest
from rdflib import DCTERMS, OWL, RDF, SKOS, Literal, Namespace

import kgtool
from kgtool import review
from kgtool.packaged import packaged_path

SKY = Namespace("https://example.org/sky/")
EX = Namespace("https://example.org/")


def changes(name="sky", source=None):
    before = kgtool.export_graph(source or packaged_path("examples/sky.ttl"))
    after = kgtool.export_graph(name)
    return set(after - before), set(before - after)


def en(text):
    return Literal(text, lang="en")


def test_an_accepted_link_to_a_new_term_makes_a_whole_concept(sky, pair_run):
    pair_run([("stars", "Red giants", "broader", 0.9), ("Comets", "Teapots", "other", 0.95)])
    assert changes() == (set(), set())
    review.accept("run", above=0.9)
    assert changes() == (
        {
            (SKY.Red_giants, RDF.type, SKOS.Concept),
            (SKY.Red_giants, SKOS.prefLabel, en("Red giants")),
            (SKY.Red_giants, SKOS.inScheme, SKY[""]),
            (SKY.Red_giants, SKOS.broader, SKY.Stars),
            (SKY.Stars, SKOS.narrower, SKY.Red_giants),
        },
        set(),
    )


def test_a_new_synonym_becomes_a_label_and_its_links_follow(sky, pair_run):
    pair_run([("Suns", "Stars", "same-as", 0.9), ("Exoplanets", "Suns", "narrower", 0.8)])
    review.accept("run", [2])
    review.accept("run", [1])
    assert changes()[0] == {
        (SKY.Stars, SKOS.altLabel, en("Suns")),
        (SKY.Exoplanets, SKOS.broader, SKY.Stars),
        (SKY.Stars, SKOS.narrower, SKY.Exoplanets),
    }
    review.retract("sky", "Stars", "altLabel", "Suns")
    assert (SKY.Stars, SKOS.altLabel, en("Suns")) not in changes()[0]


def test_synonymous_concepts_merge_and_one_is_deprecated(sky, pair_run):
    pair_run([("Comets", "Planets", "same-as", 0.9)])
    review.accept("run", [1])
    graph = kgtool.export_graph("sky")
    assert graph.value(SKY.Planets, OWL.deprecated) == Literal(True)
    assert graph.value(SKY.Planets, DCTERMS.isReplacedBy) == SKY.Comets
    assert graph.value(SKY.Comets, SKOS.altLabel) == en("Planets")
    assert list(graph.objects(SKY.Exoplanets, SKOS.broader)) == [SKY.Comets]
    assert not list(graph.subject_predicates(SKY.Planets))
    review.undo()
    assert changes() == (set(), set())


def test_a_cycle_is_refused_with_its_reason(sky, pair_run, cli):
    pair_run([("Exoplanets", "Astronomy", "broader", 0.9)])
    message = cli("review", "accept", "run", 1, status=2).stderr
    assert "hierarchy-cycle" in message and "1: Astronomy has parent Exoplanets" in message
    assert review.log() == []


def test_a_batch_is_refused_when_only_the_whole_breaks(sky, pair_run):
    pair_run([("Stars", "Comets", "broader", 0.9), ("stars", "comets", "narrower", 0.8)])
    with pytest.raises(review.IntegrityError):
        review.accept("run", above=0.5)
    assert [row.number for row in review.list_proposals("run", finding="any")] == [1, 2]
    outcome = review.accept("run", above=0.5, skip_conflicts=True)
    assert (len(outcome.decisions), list(outcome.skipped)) == (1, [2])


def test_a_score_alone_merges_no_concepts(sky, pair_run):
    pair_run([("Stars", "Comets", "broader", 0.9), ("stars", "comets", "same-as", 0.99)])
    assert [row.number for row in review.list_proposals("run", finding="any")] == [2, 1]
    outcome = review.accept("run", above=0.5)
    assert len(outcome.decisions) == 1 and "by number" in outcome.skipped[2]
    assert not any(predicate == OWL.deprecated for _, predicate, _ in changes()[0])


def test_a_link_that_puts_related_concepts_in_one_line_is_refused(turtle, pair_run):
    labels = "".join(f':{name} a skos:Concept ; skos:prefLabel "{name}"@en . ' for name in "abcd")
    kgtool.load(turtle(labels + ":a skos:related :d ; skos:broader :b . :d skos:narrower :c ."), name="v")
    pair_run([("c", "b", "broader", 0.9), ("a", "e", "broader", 0.6)], vocab="v")
    outcome = review.accept("run", above=0.5, skip_conflicts=True)
    assert list(outcome.skipped) == [1] and "related-clash" in outcome.skipped[1]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_accepted_the_hierarchy_stays_acyclic(pair_run, seed):
    chance = random.Random(seed)
    pairs = {tuple(chance.sample("abcdefghij", 2)) for _ in range(25)}
    kinds = ["broader"] * 5 + ["same-as", "other"]
    run = pair_run([(*pair, chance.choice(kinds), chance.random()) for pair in sorted(pairs)], vocab=None).run
    assert review.accept("run", above=0, skip_conflicts=True).decisions
    graph = kgtool.export_graph(run.target)
    links = set(graph.subject_objects(SKOS.broader))
    assert links and networkx.is_directed_acyclic_graph(networkx.DiGraph(list(links)))
    assert links == {(child, parent) for parent, child in graph.subject_objects(SKOS.narrower)}
    assert all((node, RDF.type, SKOS.Concept) in graph for link in links for node in link)


def test_an_old_fault_blocks_neither_decisions_nor_undoing_its_repair(turtle, pair_run):
    source = turtle(':a skos:broader :b ; skos:prefLabel "a" . :b skos:broader :a .')
    kgtool.load(source, name="v")
    pair_run([("a", "new", "broader", 0.9)], vocab="v")
    assert review.accept("run", [1]).decisions
    review.retract("v", "https://example.org/b", "narrower", "a")
    assert changes("v", source)[1] == {(EX.a, SKOS.broader, EX.b)}
    review.undo()
    assert changes("v", source)[1] == set()


def test_an_undo_that_would_close_a_cycle_is_refused(sky, pair_run):
    [retraction] = review.retract("sky", "Exoplanets", "skos:broader", "Planets").decisions
    pair_run([("Exoplanets", "Planets", "broader", 0.9), ("Planets", "Exoplanets", "broader", 0.9)])
    assert [row.number for row in review.list_proposals("run")] == [1]
    review.accept("run", [1])
    with pytest.raises(review.IntegrityError, match="hierarchy-cycle"):
        review.undo([retraction.number])


def test_a_rejection_outlives_runs_spellings_and_versions(sky, pair_run, tmp_path):
    pair_run([("Cosmic microwave background", "Pulsars", "broader", 0.9)], name="first")
    review.reject("first", [1], why="no")
    with pytest.raises(kgtool.StoreError, match="--force"):
        kgtool.drop("first")
    kgtool.drop("first", force=True)
    again = [("pulsars", "Relic radiation", "narrower", 0.99)]
    pair_run(again, name="second", base="https://example.org/elsewhere/")
    grown = tmp_path / "grown.ttl"
    grown.write_text(packaged_path("examples/sky.ttl").read_text() + 'sky:p7 skos:prefLabel "Pulsars"@en .')
    assert review.list_proposals("second") == []
    kgtool.load(grown, name="sky", replace=True)
    pair_run(again, name="third")
    assert review.list_proposals("third") == [] and review.accept("third", above=0).decisions == []
    review.undo()
    assert len(review.list_proposals("third")) == 1


def test_an_ambiguous_term_is_not_guessed(turtle, pair_run):
    labels = ':a skos:prefLabel "Mercury"@en . :b skos:prefLabel "Mercury"@en .'
    kgtool.load(turtle(labels), name="v")
    pair_run([("Metals", "Mercury", "broader", 0.9)], vocab="v")
    with pytest.raises(review.IntegrityError, match="several concepts"):
        review.accept("run", [1])


def test_the_log_only_grows_and_says_who_and_why(sky, pair_run, cli):
    pair_run([("Stars", "Red giants", "broader", 0.9), ("Stars", "Teapots", "broader", 0.3)])
    cli("review", "accept", "run", "--above", 0.5, "--who", "first")
    cli("review", "reject", "run", "--below", 0.5, "--who", "second", "--why", 'a "pot"')
    cli("review", "undo", "--who", "first")
    rows = json.loads(cli("review", "log", "--format", "json").stdout)
    assert [(row["action"], row["statement"], row["state"], row["who"], row["why"]) for row in rows] == [
        ("accept", "Red giants has parent Stars", "undone", "first", ""),
        ("reject", "Teapots has parent Stars", "in force", "second", 'a "pot"'),
        ("undo", "decision 1", "", "first", ""),
    ]
    assert "Red giants" in cli("review", "list", "run").stdout


def test_a_respelt_literal_can_be_retracted(turtle):
    source = turtle(':a skos:notation "01"^^xsd:int , "02"^^xsd:int .')
    kgtool.load(source, name="v")
    review.retract("v", "https://example.org/a", "notation", "1")
    assert [str(value) for value in kgtool.export_graph("v").objects()] == ["02"]
