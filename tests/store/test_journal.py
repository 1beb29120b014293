import shutil
import sys
from contextlib import closing

import pytest

import kgtool
from kgtool import review
from kgtool.curation.run_decisions import decide_run
from kgtool.curation.session import ReviewSession
from kgtool.store.folder import StoreFolder

DECIDED = (
    "SELECT ?action { GRAPH <urn:kgtool:decisions> { ?d kg:action ?action ; kg:number ?n } } ORDER BY ?n"
)


@pytest.fixture
def journal(sky, pair_run, store):
    pair_run([("Stars", name, "broader", 0.9) for name in ("Pulsars", "Novae", "Teapots")])
    review.accept("run", [1], why='a "line"\nand\u2028another')
    [path] = store.glob("decisions-*.jsonl")
    return path


def test_a_line_that_a_crash_cut_short_is_no_decision(journal):
    journal.write_bytes(journal.read_bytes() * 2)
    with journal.open("ab") as file:
        file.truncate(journal.stat().st_size - 9)
    assert [row.why for row in review.log()] == ['a "line"\nand\u2028another']
    review.reject("run", [3])
    assert [(row.number, row.action) for row in review.log()] == [(1, "accept"), (2, "reject")]


def test_a_damaged_journal_is_named(journal):
    journal.write_bytes(b"garbage\n" + journal.read_bytes())
    with pytest.raises(kgtool.StoreError, match="damaged"):
        review.log()


def test_a_journal_that_has_gone_is_not_taken_for_an_empty_one(journal, tmp_path):
    journal.unlink()
    for verb in (
        lambda: review.list_proposals("run"),
        lambda: kgtool.export_graph("sky"),
        lambda: kgtool.backup(tmp_path / "all.zip"),
    ):
        with pytest.raises(kgtool.StoreError, match="missing"):
            verb()


@pytest.mark.skipif(sys.platform == "win32", reason="it deletes no open store")
def test_a_session_notices_that_an_older_copy_has_taken_the_stores_place(journal, store, tmp_path):
    shutil.copytree(store, tmp_path / "copy")
    with closing(ReviewSession()) as session:
        decide_run(session, "run", "reject", [3])
        session.prepare("run")
        shutil.rmtree(store)
        shutil.copytree(tmp_path / "copy", store)
        decide_run(session, "run", "accept", [2])
    assert [(row.number, row.action) for row in review.log()] == [(1, "accept"), (2, "accept")]


def test_neither_a_decision_nor_a_query_for_it_waits_for_a_writer(journal):
    with StoreFolder().write():
        review.reject("run", [3])
        assert kgtool.query(DECIDED).values() == [["accept"], ["reject"]]
    assert kgtool.query(DECIDED).values() == [["accept"], ["reject"]]


def test_restoring_replaces_the_decisions(journal, tmp_path, store):
    kgtool.backup(tmp_path / "all.zip")
    session = ReviewSession()
    decide_run(session, "run", "reject", [3])
    kgtool.restore(tmp_path / "all.zip", replace=True)
    assert decide_run(session, "run", "accept", [2]).decisions[0].number == 2
    session.close()
    assert kgtool.query(DECIDED).values() == [["accept"], ["accept"]]
    assert len(list(store.glob("decisions-*.jsonl"))) == 1


def test_half_a_character_never_reaches_the_log(journal):
    with pytest.raises(kgtool.KgtoolError, match="Unicode"):
        review.reject("run", [3], why="\ud800")
    assert len(review.log()) == 1
