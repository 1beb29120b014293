"""Queries see the same, whenever the database gets what only they read."""

import shutil

import pytest
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.namespaces import KG, RDF
from kgtool.packaged import packaged_path
from kgtool.store import runs
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import in_memory
from kgtool.store.runs import record_run
from tests.damage import DAMAGES, damaged
from tests.store.test_runs import JOB, P, predict, stop_at, stored

MERGED = "SELECT ?s ?p ?o { ?s ?p ?o }"
NAMED = "SELECT DISTINCT ?s ?p ?o { GRAPH ?g { ?s ?p ?o } }"


def answer(query, **options):
    return sorted(map(str, kgtool.query(query, **options).rows))


def held():
    with StoreFolder().read() as snapshot:
        entries = snapshot.catalogue.entries.values()
        return sorted({str(tuple(triple)) for each in entries for triple in snapshot.graph(each).match()})


@pytest.fixture
def run(sky):
    return record_run(StoreFolder(), JOB, range(250), predict, name="run")


def test_a_runs_graph_matches_any_pattern_as_the_database_does(run):
    statement = NamedNode(f"{run.graph.value}#101")
    with StoreFolder().read() as snapshot:
        graph = snapshot.graph(run)
        whole = in_memory(graph.match())
        assert len(list(graph.match())) == run.triples
        for subject in (None, statement, NamedNode(f"{run.graph.value}#251"), P):
            for predicate in (None, RDF.object, RDF.type, KG.rank, KG.task, P):
                for value in (None, Literal(100), Literal(1), RDF.Statement, P):
                    found, expected = (each.match(subject, predicate, value) for each in (graph, whole))
                    assert sorted(found, key=str) == sorted(expected, key=str)
        assert Triple(statement, RDF.object, Literal(100)) in graph


def test_a_run_that_is_queried_half_way_is_whole_at_the_end(sky, monkeypatch):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        record_run(StoreFolder(), JOB, range(9), stop_at(7), batch_size=3)
    assert answer(MERGED) == held()
    entry = record_run(StoreFolder(), JOB, range(9), predict, batch_size=3)
    before = held()
    assert stored(entry) == predict(range(9))
    assert answer(MERGED) == answer(NAMED) == held() == before
    assert not StoreFolder().catalogue().deferred


def test_a_query_beside_a_writer_sees_everything_and_commits_nothing(run):
    with StoreFolder().write():
        assert answer(MERGED) == held()
        assert len(answer(MERGED, graphs="run")) == run.triples
    assert StoreFolder().catalogue().deferred == {"sky": 0, "run": 0}


@pytest.mark.parametrize("dropped", ["run", "twin"])
def test_a_drop_leaves_what_others_hold_whether_they_were_indexed_or_not(run, dropped):
    kgtool.query(MERGED)
    kgtool.load(packaged_path("examples/sky.ttl"), name="twin")
    record_run(StoreFolder(), JOB, range(3), predict, name="later")
    kgtool.drop(dropped)
    assert answer(MERGED) == answer(NAMED) == held()


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_backup_restores_for_queries_too(run, tmp_path, store, is_indexed):
    expected = answer(MERGED) if is_indexed else held()
    kgtool.backup(tmp_path / "all.zip")
    shutil.rmtree(store)
    kgtool.restore(tmp_path / "all.zip")
    assert held() == answer(MERGED) == answer(NAMED) == expected


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_predictions_are_never_taken_for_none(run, store, tmp_path, damage):
    [path] = store.glob("versions/*/files/predictions/*/*")
    with damaged(path, DAMAGES[damage]):
        for read in (lambda: stored(run), lambda: answer(MERGED), lambda: kgtool.backup(tmp_path / "a.zip")):
            with pytest.raises(kgtool.KgtoolError, match="damaged"):
                read()
