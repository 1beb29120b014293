"""One command in the middle of another. Each pairing is staged, so no test waits on chance."""

import io
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import kgtool
from kgtool.curation.run_decisions import decide_run
from kgtool.curation.session import ReviewSession
from kgtool.store import runs
from kgtool.store.backups import write_backup
from kgtool.store.decisions import DecisionLog, hold_decisions
from kgtool.store.folder import StoreFolder
from kgtool.store.models import new_model, open_model
from kgtool.store.runs import Job, record_run
from kgtool.store.sources import Source
from tests.server_fixtures import wait_until

HOLDING = """
import os, signal
from kgtool.store.decisions import hold_decisions
from kgtool.store.folder import StoreFolder

with StoreFolder().write() as draft:
    hold_decisions(draft)
    draft.remove("sky")
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture
def reviewed(sky, pair_run):
    pair_run([("Stars", "Red giants", "broader", 0.9), ("Stars", "Blue giants", "broader", 0.8)])
    kgtool.review.accept("run", [1])


def names():
    return [entry.name for entry in kgtool.list_graphs()]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signal to suspend a process")
def test_a_suspended_writer_is_named_holds_up_no_reader_and_can_be_killed(
    reviewed, turtle, caplog, monkeypatch
):
    monkeypatch.setattr("kgtool.store.locks._SILENT_SECONDS", 0)
    monkeypatch.setattr(logging.getLogger("kgtool"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("kgtool"), "propagate", False)
    caplog.set_level(logging.INFO, "kgtool")
    with ThreadPoolExecutor(2) as others, subprocess.Popen([sys.executable, "-c", HOLDING]) as holder:
        try:
            assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
            assert len(kgtool.review.list_proposals("run")) == 1 and kgtool.query("ASK {}").boolean
            waiting = [
                others.submit(kgtool.load, turtle(":a :b :c ."), name="other"),
                others.submit(kgtool.review.accept, "run", [2]),
            ]
            wait_until(lambda: caplog.text.count(f"process {holder.pid}") == 2)
        finally:
            holder.send_signal(signal.SIGKILL)
    assert all(each.result() for each in waiting)
    assert names() == ["sky", "run", "other"] and len(kgtool.review.log()) == 2


@pytest.mark.parametrize("after", [0, 2])
@pytest.mark.parametrize("meddling", ["the same run", "drop the target", "restore"])
def test_a_run_stops_when_another_command_takes_its_ground(sky, tmp_path, monkeypatch, meddling, after):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    kgtool.backup(tmp_path / "empty.zip", store=_other_store(tmp_path))

    def record(predict):
        job = Job(task="test", target="sky", inputs={})
        return record_run(StoreFolder(), job, range(4), predict, name="r", target=Source(sky), batch_size=1)

    def predict(batch):
        if batch == [after]:
            wait_until(
                lambda: (
                    not after or getattr(StoreFolder().catalogue().entries.get("r"), "items_done", 0) == after
                )
            )
            {
                "the same run": lambda: record(lambda _: []),
                "drop the target": lambda: kgtool.drop("sky"),
                "restore": lambda: kgtool.restore(tmp_path / "empty.zip", replace=True),
            }[meddling]()
            left.append(StoreFolder().catalogue().entries)
        return []

    left = []
    with pytest.raises(kgtool.StoreError, match="Another command"):
        record(predict)
    assert [StoreFolder().catalogue().entries] == left


def _other_store(tmp_path):
    with StoreFolder(tmp_path / "other").write():
        return tmp_path / "other"


@pytest.mark.parametrize("name", ["model", "./model"])
def test_of_two_trainings_the_later_to_end_stands_whole(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with new_model(StoreFolder(), name, "relations", {}) as slow:
        (slow / "slow").touch()
        with new_model(StoreFolder(), name, "relations", {}) as quick:
            (quick / "quick").touch()
    with open_model(StoreFolder(), name, "relations") as model:
        assert (model.path / "slow").exists() and not (model.path / "quick").exists()


def test_files_put_in_a_models_folder_during_training_are_not_lost(tmp_path):
    with (
        pytest.raises(kgtool.ModelError, match="other files"),
        new_model(StoreFolder(), str(tmp_path / "model"), "relations", {}),
    ):
        (tmp_path / "model").mkdir()
        (tmp_path / "model" / "notes.txt").touch()
    assert (tmp_path / "model" / "notes.txt").exists()


def test_a_backup_is_of_the_store_as_it_was_when_it_began(reviewed, tmp_path):
    class Meddled(io.BytesIO):
        def write(self, content):
            if "sky" in names():
                kgtool.drop("sky", force=True)
            return super().write(content)

    write_backup(StoreFolder(), file := Meddled())
    (tmp_path / "all.zip").write_bytes(file.getvalue())
    kgtool.restore(tmp_path / "all.zip", replace=True)
    assert names() == ["sky", "run"] and [row.state for row in kgtool.review.log()] == ["in force"]


def test_a_reader_keeps_its_decisions_through_a_restore(reviewed, tmp_path, store):
    kgtool.backup(tmp_path / "empty.zip", store=_other_store(tmp_path))
    with StoreFolder().read() as snapshot:
        kgtool.restore(tmp_path / "empty.zip", replace=True)
        assert len(DecisionLog.of(snapshot).entries) == 1
    kgtool.restore(tmp_path / "empty.zip", replace=True)
    assert len(list(store.glob("decisions-*"))) == 1


def test_a_decision_cannot_slip_in_while_its_vocabulary_is_dropped(reviewed):
    with closing(ReviewSession()) as session, ThreadPoolExecutor(1) as reviewer:
        with StoreFolder().write() as draft:
            hold_decisions(draft)
            deciding = reviewer.submit(decide_run, session, "run", "accept", [2])
            draft.remove("sky")
        with pytest.raises(kgtool.KgtoolError, match="was dropped"):
            deciding.result()
