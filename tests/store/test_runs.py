import random
import subprocess
import sys
from dataclasses import replace

import pytest
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.curation.review_queue import _joined
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.namespaces import KG
from kgtool.store import run_columns, runs
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_reader import RunReader
from kgtool.store.runs import Job, record_run

JOB = Job(task="relations", target="sky", inputs={"numbers": "00"}, parameters={"model": "m", "layer": "3"})
P = NamedNode("urn:x:p")


def predict(batch):
    return [Prediction(Triple(P, P, Literal(item)), item / 100) for item in batch]


def stored(entry):
    with StoreFolder().read() as snapshot:
        return [each for _, each in RunReader(snapshot, entry.name).predictions()]


def stop_at(item):
    def until(batch):
        if item in batch:
            raise KeyboardInterrupt
        return predict(batch)

    return until


def test_predictions_come_back_whole_and_are_never_asserted():
    companions = tuple(Operation(Triple(P, P, Literal(n)), n % 2 == 0) for n in range(12))
    given = [
        Prediction(Triple(P, P, P), 0.1 + 0.2, 'a "b"\n', 3, True, companions),
        Prediction(Triple(P, P, P)),
    ]
    assert stored(record_run(StoreFolder(), JOB, given, list)) == given
    assert not kgtool.query("ASK { <urn:x:p> ?p ?o }").boolean


@pytest.mark.parametrize("count", [3, 700])
@pytest.mark.parametrize("text", ['" .\n<urn:a> <urn:b> <urn:c> <urn:d> .\r\\\0\u2028\U0001f41d', "_:b"])
def test_any_text_is_stored_as_text_by_each_of_the_loaders(count, text):
    fact, detail = Triple(P, NamedNode("urn:x:fact"), Literal(text)), (P, Literal(text))
    given = [Prediction(Triple(P, P, Literal(f"{text}{n}")), float("inf"), text) for n in range(count)]
    detailed = [replace(each, details=(detail, detail), context=(fact,)) for each in given]
    entry = record_run(StoreFolder(), JOB, detailed, list)
    assert stored(entry) == given
    assert kgtool.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").values() == [[entry.triples]]
    assert kgtool.query("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }").values() == [[entry.triples]]


def test_a_plain_triple_is_asserted_once_and_is_no_prediction(monkeypatch):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    entry = record_run(
        StoreFolder(), JOB, range(2), lambda each: [Triple(P, P, P), *predict(each)], batch_size=1
    )
    assert (entry.predictions, stored(entry)) == (2, predict(range(2)))
    assert kgtool.query("ASK { <urn:x:p> ?p <urn:x:p> }").boolean
    assert kgtool.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").values() == [[entry.triples]]


def test_a_stopped_run_resumes_under_its_generated_name(monkeypatch):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, iter(range(10)), stop_at(7), batch_size=3)
    [unfinished] = kgtool.list_graphs()
    assert (unfinished.state, unfinished.items_done) == ("unfinished", 6)
    entry = record_run(StoreFolder(), JOB, range(10), stop_at(0), batch_size=3)
    assert entry.name == unfinished.name
    assert stored(entry) == predict(range(10))
    assert kgtool.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").values() == [[entry.triples]]
    assert record_run(StoreFolder(), JOB, range(10), predict).name == f"{entry.name}-2"


def test_a_killed_run_resumes_from_its_last_commit():
    script = f"""
import os, runpy, time
test = runpy.run_path({__file__!r})
test["runs"].COMMIT_SECONDS = 0
folder = test["StoreFolder"]()
def predict(batch):
    if 6 in batch:
        while getattr(folder.catalogue().entries.get("run"), "items_done", 0) < 6:
            time.sleep(0.01)
        os.kill(os.getpid(), 9)
    return test["predict"](batch)
test["record_run"](folder, test["JOB"], range(10), predict, name="run", batch_size=3)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode in (-9, 9)
    entry = record_run(StoreFolder(), JOB, range(10), stop_at(5), name="run", batch_size=3)
    assert stored(entry) == predict(range(10))


@pytest.mark.parametrize("change", [{"inputs": {"numbers": "01"}}, {"parameters": {"model": "n"}}])
def test_another_job_cannot_take_a_used_name(change):
    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, range(10), stop_at(7), name="run", batch_size=3)
    with pytest.raises(kgtool.StoreError, match="other input, model or settings"):
        record_run(StoreFolder(), replace(JOB, **change), range(10), predict, name="run")


def test_an_unfinished_run_is_not_evaluated_reviewed_or_exported(sky, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, range(10), stop_at(7), name="run", batch_size=3)
    for verb in (
        lambda: kgtool.evaluate("run", gold="sky"),
        lambda: kgtool.review.accept("run", above=0),
        lambda: kgtool.export("run", tmp_path / "run.ttl"),
    ):
        with pytest.raises(kgtool.StoreError, match="unfinished"):
            verb()


def test_a_job_that_fails_at_once_leaves_its_name_free():
    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, range(10), stop_at(0), name="run")
    assert not StoreFolder().catalogue().entries


def test_the_sources_that_a_run_needs_are_committed_with_its_first_results(turtle, monkeypatch):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    own, other = (
        vocabulary_source(turtle(f":{n} :p :o .", f"{n}.ttl"), StoreFolder()) for n in ("sky", "sea")
    )
    for last, names in ((0, set()), (3, {"sky", "sea", "run"})):
        with pytest.raises(KeyboardInterrupt):
            record_run(
                StoreFolder(),
                JOB,
                range(6),
                stop_at(last),
                name="run",
                target=own,
                beside=[other],
                batch_size=3,
            )
        assert StoreFolder().catalogue().entries.keys() == names


@pytest.mark.parametrize("seed", range(4))
def test_columns_spell_the_proposals_across_commits_stops_and_restarted_numbering(monkeypatch, seed):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(run_columns, "_MOST_TERMS_HELD", 8)
    chance, nodes = random.Random(seed), [NamedNode(f"urn:x:{number}") for number in range(12)]
    triples = [Triple(*chance.choices(nodes, k=3)) for _ in range(20)]
    meaning, stop = Triple(nodes[0], KG.denotes, nodes[1]), chance.randrange(4, 20)

    def proposing(batch):
        if stop in batch:
            raise KeyboardInterrupt
        return [Prediction(triples[item], context=(meaning,)) for item in batch]

    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, range(20), proposing, batch_size=2)
    stop = None
    entry = record_run(StoreFolder(), JOB, range(20), proposing, batch_size=2)
    with StoreFolder().read() as snapshot:
        parts = RunReader(snapshot, entry.name).columns()
    places, columns = _joined(parts)
    assert {part.known > 0 for part in parts[1:]} == {True, False}
    assert [[list(places)[place] for place in row] for row in columns.T] == [
        [str(nodes[1] if term == nodes[0] else term) for term in triple] for triple in triples
    ]
