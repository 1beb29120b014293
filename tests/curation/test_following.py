"""What is kept up to date decision by decision is what working it all out afresh would give."""

import random
from contextlib import closing, suppress

import pytest
import rdflib
from pyoxigraph import Literal, NamedNode, Store, Triple

import kgtool
from kgtool import review
from kgtool.checks.faults import find_faults
from kgtool.checks.findings import Severity, parts_by_check
from kgtool.checks.shapes import packaged_rules
from kgtool.curation import integrity
from kgtool.curation.deciding import Choice, as_decision, decide, decide_run, undo_decisions
from kgtool.curation.desk import Desk
from kgtool.curation.queue import STATUSES, Selection
from kgtool.graphs.opening import open_graph
from kgtool.graphs.proposals import Proposal
from kgtool.namespaces import ITS, NIF, SKOS, SMS
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import quads
from kgtool.store.predictions import Change, Prediction
from kgtool.store.runs import Job, record_run

KNOWN = [f"c{number}" for number in range(14)]
NEW = ["n0", "n1", "N1", "n2", "n3", "n4", "alt0", "alt1"]
LINKS = ["broader"] * 8 + ["narrower", "related"] * 3 + ["exactMatch", "broadMatch", "relatedMatch"] * 2
LINKS += ["broaderTransitive", "narrowerTransitive"]


def tangled_vocabulary(chance):
    """With every kind of link, and with errors of its own."""
    body = ":s a skos:ConceptScheme . :set a skos:Collection ; skos:member :c1 ."
    body += ":Sub rdfs:subClassOf skos:Collection ."
    body += ':c0 skos:topConceptOf :s ; skos:altLabel "alt0"@en . :c2 skos:altLabel "alt1"@en .'
    body += ':c3 skosxl:altLabel [ skosxl:literalForm "n0"@en ] . :c4 skos:prefLabel "vier"@de , "Vier"@de .'
    body += ':odd a :Sub ; skos:prefLabel "n4"@en . :c5 skos:hiddenLabel "c6"@en .'
    for name in KNOWN:
        body += f':{name} a skos:Concept ; skos:prefLabel "{name}"@en ; skos:inScheme :s .'
    for _ in range(14):
        one, other = chance.sample(KNOWN, 2)
        body += f":{one} skos:{chance.choice(LINKS)} :{other} ."
    return body


@pytest.fixture(params=range(3))
def tangle(request, turtle, pair_run):
    chance = random.Random(request.param)
    kgtool.load(turtle(tangled_vocabulary(chance)), name="v")
    pairs = sorted({tuple(chance.sample(KNOWN + NEW, 2)) for _ in range(45)})
    kinds = ["broader"] * 5 + ["same-as"] * 2 + ["other"]
    pair_run([(*pair, chance.choice(kinds), chance.random()) for pair in pairs], vocab="v")
    with closing(Desk()) as desk:
        desk.prepare("run")
        yield chance, desk, len(pairs)


def take_a_step(chance, desk, size):
    with suppress(review.IntegrityError):
        if (roll := chance.random()) < 0.55:
            decide_run(desk, "run", "accept", [chance.randint(1, size)])
        elif roll < 0.65:
            decide_run(desk, "run", "reject", [chance.randint(1, size)])
        elif roll < 0.8:
            with desk.deciding():
                vocabulary = desk.vocabulary("v")
                triple = chance.choice(sorted([*vocabulary.source.match(), *vocabulary.edits.added], key=str))
                decide(desk, vocabulary, [Choice(Proposal(changes=(Change(triple, True),)), "retract")], None)
        elif standing := list(desk.log.in_force):
            undo_decisions(desk, [chance.choice(standing)])


def test_edits_and_statuses_are_those_of_a_fresh_reading(tangle):
    chance, desk, size = tangle
    for _ in range(40):
        take_a_step(chance, desk, size)
        with desk.reading(), open_graph("v") as fresh:
            followed = desk.vocabulary("v").edits
            assert followed.added.keys() == fresh.edits.added.keys()
            assert followed.removed.keys() == fresh.edits.removed.keys()
            proposals = fresh.proposals("run")
            for status in STATUSES:
                numbers = desk.queue("run").page(Selection(status=status, order="input")).numbers
                assert numbers == [each.number for each in proposals if each.status == status]
    assert desk.run("run").proposals(range(1, size + 1)) == proposals


def errors_of(vocabulary):
    graph = Store()
    graph.extend(quads(vocabulary.source.match()))
    vocabulary.edits.apply_to(graph)
    return parts_by_check(find_faults(graph, errors_only=True))


def test_the_neighbourhood_has_the_conflicts_that_the_whole_has(tangle, monkeypatch):
    chance, desk, size = tangle
    refused = 0
    for _ in range(40):
        take_a_step(chance, desk, size)
        with desk.reading():
            vocabulary = desk.vocabulary("v")
            proposals = desk.run("run").proposals(chance.sample(range(1, size + 1), 2))
            choices = [Choice(each, "accept") for each in proposals if not each.obstacle]
            made = desk.log.numbered(as_decision(each, vocabulary, "me") for each in choices)
            standing = list(desk.log.in_force.values())
            for change in ((made, []), ([], chance.sample(standing, min(2, len(standing))))):
                before = errors_of(vocabulary)
                with vocabulary.supposing(*change) as exchange:
                    found = []
                    for few in (1000, -1):
                        monkeypatch.setattr(integrity, "_FEW_NODES", few)
                        monkeypatch.setattr(integrity, "_TRIPLES_A_NODE", 1e9)
                        guard = integrity.IntegrityGuard(vocabulary, len(desk.log.entries))
                        found.append(sorted(each.error.key for each in guard.conflicts(exchange)))
                    after = errors_of(vocabulary)
                assert found[0] == found[1]
                assert not found[0] or any(after[check] - before[check] for check in after)
                refused += bool(found[0])
    assert refused


def test_the_neighbourhood_knows_every_error_of_skos():
    errors = (rule for rule in packaged_rules().values() if rule.severity is Severity.ERROR)
    assert {rule.check for rule in errors if f"<{SKOS.iri}>" in rule.select} == {
        *("hierarchy-cycle", "related-clash", "mapping-clash"),
        *("double-preflabel", "label-clash", "double-literal-form"),
        *("scheme-is-concept", "collection-clash"),
    }, "curation/neighbourhood.py must provide for each of these"


def test_a_desk_follows_commands_and_new_versions(sky, pair_run, turtle):
    pair_run([("Stars", "Pulsars", "broader", 0.9), ("Stars", "Teapots", "broader", 0.2)])
    with closing(Desk()) as desk:
        desk.prepare("run")
        review.reject("run", [2])
        with desk.reading():
            assert desk.queue("run").counts() == {"pending": 1, "accepted": 0, "rejected": 1}
        kgtool.load(turtle(':Comets skos:prefLabel "Comets"@en .'), name="sky", replace=True)
        with pytest.raises(review.IntegrityError, match="no longer has"):
            decide_run(desk, "run", "accept", [1])


def test_two_names_of_one_concept_are_no_cycle(sky, pair_run):
    pair_run([("Cosmic microwave background", "Relic radiation", "broader", 0.9)])
    [row] = review.list_proposals("run")
    assert (row.subject, row.object) == ("Relic radiation", "Cosmic microwave background")
    assert "name the same concept" in row.notes[0]
    assert not kgtool.check("sky", with_run="run").fails()
    assert list(review.accept("run", above=0.5, skip_conflicts=True).skipped) == [1]


def test_a_new_term_is_spelt_as_it_was_listed(sky, pair_run):
    pair_run([("Stars", "red giants", "broader", 0.9), ("Variable stars", "Red Giants", "broader", 0.8)])
    review.accept("run", [2])
    assert review.log()[0].statement == "red giants has parent Variable stars"


def test_a_mention_that_overlaps_an_accepted_one_stays_pending(sky):
    sentence = NamedNode("urn:x:sentence")

    def mention(text, start):
        phrase = NamedNode(f"urn:x:{start}-{len(text)}")
        said = {NIF.anchorOf: text, NIF.beginIndex: start, NIF.endIndex: start + len(text)}
        facts = [Triple(phrase, predicate, Literal(value)) for predicate, value in said.items()]
        facts += [
            Triple(phrase, NIF.referenceContext, sentence),
            Triple(sentence, NIF.isString, Literal("GNU R, Stata")),
        ]
        return Prediction(Triple(phrase, ITS.taClassRef, SMS.Application), 0.9, context=tuple(facts))

    found = [mention("GNU R", 0), mention("R", 4), mention("Stata", 7)]
    record_run(StoreFolder(), Job(task="mentions", target="sky", inputs={}), found, list, name="found")
    review.accept("found", [1])
    [(number, reason)] = review.accept("found", above=0, skip_conflicts=True).skipped.items()
    assert (number, reason.partition(":")[0]) == (2, "overlapping-mentions")
    review.undo([1])
    assert (None, None, rdflib.Literal("GNU R, Stata")) in kgtool.export_graph("sky")
    assert review.accept("found", [2]).decisions
