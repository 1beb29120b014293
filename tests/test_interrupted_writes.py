"""Every kind of write, killed at a step of its work on files, or starved of space."""

import gc
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import kgtool
from kgtool.packaged import packaged_path
from kgtool.store.decisions import DecisionLog
from kgtool.store.folder import StoreFolder

#: Runs a command, and kills it at the given step among those that change a file. With 0, counts the steps.
KILLING = """
import os, sys
from kgtool.cli import main

last, steps = int(sys.argv.pop(1)), 0

def count(event, details):
    global steps
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "os.link", "os.mkdir", "os.truncate"):
        steps += 1
        if steps == last:
            os.kill(os.getpid(), 9)

sys.dont_write_bytecode = True
sys.addaudithook(count)
main(standalone_mode=False)
print(steps)
"""
WRITES = {
    "load": "load new.ttl --as sky --replace",
    "run": "mentions extract article.txt --run found",
    "decision": "review accept run 2",
    "edit": "edit merge sky Planets --into Stars",
    "undo": "review undo 1",
    "drop": "drop spare",
    "restore": "restore old.zip --replace",
    "backup": "backup old.zip",
    "export": "export sky -o out.ttl",
}


@pytest.fixture
def fresh(tmp_path, monkeypatch, store, sky, pair_run, turtle):
    """Puts the store and the files back as they were before any of the writes."""
    monkeypatch.chdir(tmp_path)
    turtle("".join(f':c{n} skos:prefLabel "c{n}"@en .\n' for n in range(300)), "new.ttl")
    Path("article.txt").write_text("Data were analysed with SPSS 22.")
    Path("out.ttl").write_text("# an earlier export")
    kgtool.backup("old.zip")
    kgtool.load(packaged_path("examples/sky-pairs.csv"), name="spare")
    pair_run([("Stars", "Red giants", "broader", 0.9), ("Stars", "Blue giants", "broader", 0.8)])
    kgtool.review.accept("run", [1])
    kept = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-kept"))

    def put_back():
        gc.collect()  # Closes the databases that were read, since Windows deletes no open file.
        shutil.rmtree(store)
        shutil.copytree(kept, tmp_path, dirs_exist_ok=True)

    return put_back


def state():
    """What a user can see."""
    with StoreFolder().read() as snapshot, ZipFile("old.zip") as backup:
        entries = snapshot.catalogue.entries.values()
        return (
            {each.name: (each.state, len(list(snapshot.graph(each).match()))) for each in entries},
            [each.action for each in DecisionLog.of(snapshot).entries],
            len(kgtool.export_graph("sky")),
            (backup.testzip(), len(backup.namelist())),
            Path("out.ttl").read_text(),
        )


def killed_at(step, command):
    return subprocess.run([sys.executable, "-c", KILLING, str(step), *command.split()], capture_output=True)


@pytest.mark.parametrize("command", WRITES.values(), ids=WRITES)
def test_a_killed_or_starved_write_is_whole_or_absent_and_can_be_repeated(fresh, cli, command):
    before = state()
    steps = int(killed_at(0, command).stdout.split()[-1])
    after = state()
    assert after != before

    def check_and_repeat():
        assert state() in (before, after)
        if state() == before:
            cli(*command.split())
            assert state() == after and not list(Path().glob(".kgtool-*"))

    for step in sorted({1 + steps // 3, 1 + 2 * steps // 3, steps}):
        # RocksDB chooses how many files there are to link or remove, so a run may end before that step.
        while step:
            fresh()
            done = killed_at(step, command)
            if done.returncode:
                break
            step = int(done.stdout.split()[-1])
        assert done.returncode in (-9, 9), done.stderr
        check_and_repeat()
    if sys.platform == "win32":  # It has no limit on the size of a process's files.
        return
    import resource

    for room in (100, 3000):
        fresh()
        done = subprocess.run(
            [sys.executable, "-B", "-m", "kgtool", *command.split()],
            capture_output=True,
            text=True,
            preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        assert done.returncode in (0, 2) and "Traceback" not in done.stderr
        assert state() == (before if done.returncode else after), done.stderr
        check_and_repeat()
