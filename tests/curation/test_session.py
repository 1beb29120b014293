from contextlib import closing

import pytest
import rdflib
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool import review
from kgtool.curation.run_decisions import decide_run
from kgtool.curation.session import ReviewSession
from kgtool.namespaces import ITS, NIF, SMS
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run


def test_a_session_follows_commands_and_new_versions(sky, pair_run, turtle):
    pair_run([("Stars", "Pulsars", "broader", 0.9), ("Stars", "Teapots", "broader", 0.2)])
    with closing(ReviewSession()) as session:
        session.prepare("run")
        review.reject("run", [2])
        with session.reading():
            assert session.queue("run").counts() == {"pending": 1, "accepted": 0, "rejected": 1}
        kgtool.load(turtle(':Comets skos:prefLabel "Comets"@en .'), name="sky", replace=True)
        with pytest.raises(review.IntegrityError, match="vocabulary lacks"):
            decide_run(session, "run", "accept", [1])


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
