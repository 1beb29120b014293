import logging
import os
import subprocess
import sys

import pytest

from kgtool.progress import Progress, share_done


def test_a_short_job_says_nothing(caplog):
    with caplog.at_level(logging.INFO, "kgtool.progress"):
        progress = Progress("pairs", 2)
        progress.add()
        progress.add()
    assert caplog.messages == []


def test_the_time_left_counts_only_what_was_done_since_resuming(caplog, monkeypatch):
    clock = iter([0, 60, 61, 240])
    monkeypatch.setattr("kgtool.progress.time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    monkeypatch.setattr(logging.getLogger("kgtool.progress"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("kgtool.progress"), "propagate", False)
    with caplog.at_level(logging.INFO, "kgtool.progress"):
        progress = Progress("pairs", 5000, done=1000)
        for steps in (1000, 1000, 2000):
            progress.add(steps)
    assert caplog.messages == ["pairs: 2,000 of 5,000, 3 min left", "pairs: 5,000 of 5,000, 0 s left"]
    assert [*map(share_done, [*caplog.messages, "Skipped: 1 of 2"])] == [0.4, 1, None]


def test_a_terminal_gets_a_bar_that_is_wiped_at_the_end(tmp_path):
    pty = pytest.importorskip("pty")
    (tmp_path / "v.txt").write_text("Stars\n  Giants\n")
    (tmp_path / "pairs.csv").write_text(
        "subject,object,relation\n" + "".join(f"Stars,Star {n},broader\n" for n in range(1500))
    )
    code = "import kgtool.progress as p, kgtool.cli; p.SECONDS_APART = 0; kgtool.cli.main()"
    command = [sys.executable, "-c", code, "--store", str(tmp_path / "store")]
    subprocess.run([*command, "load", "v.txt", "--as", "v"], cwd=tmp_path, check=True)
    ours, theirs = pty.openpty()
    proposing = [*command, "propose", "pairs.csv", "--vocab", "v", "--run", "r"]
    subprocess.run(proposing, cwd=tmp_path, check=True, stderr=theirs)
    drawn = os.read(ours, 10_000).decode().split("\r")
    os.close(ours)
    os.close(theirs)
    bar = next(each for each in drawn if each.startswith("[#"))
    assert "-] r: 1,000 of 1,500, " in bar and " " * len(bar) in drawn
