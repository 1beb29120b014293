"""A job that stores no result stores nothing else either."""

from pathlib import Path

import pytest

import kgtool
from kgtool.graphs import open_graph
from kgtool.graphs.staged_sources import vocabulary_source
from kgtool.store.folder import StoreFolder
from kgtool.store.runs import Job, record_run

VOCABULARY = "".join(f':{name} a skos:Concept ; skos:prefLabel "{name}"@en . ' for name in "ABC")
VOCABULARY += ":C skos:broader :A , :B . :B skos:broader :A ."


@pytest.mark.parametrize(
    "command",
    [
        "taxonomy build terms.txt --llm none",
        "taxonomy extend vocabulary.ttl terms.txt",
        "taxonomy audit vocabulary.ttl",
        "mentions extract terms.txt",
        "subjects suggest terms.txt --vocab vocabulary.ttl",
        "check vocabulary.ttl --propose",
    ],
)
def test_a_used_run_name_leaves_the_store_as_it_was(tmp_path, monkeypatch, sky, turtle, cli, command):
    monkeypatch.chdir(tmp_path)
    turtle(VOCABULARY)
    Path("terms.txt").write_text("Stars\nRed giants\n")
    before = StoreFolder().catalogue()
    assert "belongs to" in cli(*command.split(), "--run", "sky", status=2).stderr
    assert StoreFolder().catalogue() == before


@pytest.mark.parametrize("with_file", [True, False])
def test_refused_pairs_leave_no_vocabulary(sky, turtle, pair_run, with_file):
    with pytest.raises(kgtool.StoreError, match="belongs to"):
        pair_run([("A", "B", "broader", 0.9)], name="sky", vocab=turtle(VOCABULARY) if with_file else None)
    assert kgtool.list_graphs() == [sky]


def record(source, predict):
    job = Job(task="test", target=source.entry.name, inputs={})
    return record_run(StoreFolder(), job, [1], predict, name="run", target=source)


def test_a_job_that_fails_at_once_makes_no_store(turtle, store):
    with pytest.raises(ZeroDivisionError):
        record(vocabulary_source(turtle(VOCABULARY), StoreFolder()), lambda _: 1 / 0)
    assert not store.exists()


@pytest.mark.parametrize("stored", [True, False])
def test_a_job_stops_if_its_target_changes_before_its_first_results(turtle, stored):
    if stored:
        kgtool.load(turtle(VOCABULARY), name="vocabulary")

    def meanwhile(_):
        kgtool.load(turtle(":x :y :z ."), name="vocabulary", replace=True)
        return []

    with pytest.raises(kgtool.StoreError, match="Another command"):
        record(vocabulary_source(turtle(VOCABULARY), StoreFolder()), meanwhile)
    assert [entry.triples for entry in kgtool.list_graphs()] == [1]


def test_repeating_a_job_brings_back_its_dropped_target(turtle):
    for _ in range(2):
        record(vocabulary_source(turtle(VOCABULARY), StoreFolder()), lambda _: [])
        assert kgtool.review.list_proposals("run") == []
        kgtool.drop("vocabulary")


def test_a_large_vocabulary_file_is_looked_up_on_disk(turtle, pair_run, monkeypatch):
    monkeypatch.setattr(open_graph, "_MOST_TRIPLES_HELD", 0)
    pair_run([("A", "C", "broader", 0.9)], vocab=turtle(VOCABULARY))
    assert kgtool.review.list_proposals("run")[0].notes == ["already stated"]
