"""What a really full disk does to each kind of write. `test_full_disk.py` mounts one and runs these."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import kgtool
from kgtool.formats.table_writer import write_table
from kgtool.mentions.learning.estimators import fit_crf
from kgtool.models.cache import recall, remember
from kgtool.models.vector_cache import VectorCache
from kgtool.packaged import packaged_path
from kgtool.store.folder import StoreFolder
from kgtool.store.models import new_model, open_model
from tests.web.conftest import running

DISK = Path(os.environ["SMALL_DISK"])
SKY = packaged_path("examples/sky.ttl")


@pytest.fixture(autouse=True)
def emptied():
    for path in DISK.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def full(room=0):
    with (DISK / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(DISK).free - room)
    try:
        yield
    finally:
        (DISK / "filler").unlink()


def files():
    return {path: path.is_file() and path.read_bytes() for path in DISK.rglob("*") if path.suffix != ".lock"}


@pytest.fixture
def reviewed(sky, pair_run):
    pair_run([("Stars", "Red giants", "broader", 0.9), ("Stars", "Blue giants", "broader", 0.8)])
    kgtool.review.accept("run", [1])


@pytest.mark.parametrize(
    "command",
    [
        ["load", SKY, "--as", "sky", "--replace"],
        ["drop", "sky", "--force"],
        ["review", "accept", "run", 2, "--why", "x" * 5000],
    ],
    ids=["load", "drop", "decide"],
)
def test_the_store_stays_as_it_was(reviewed, store, cli, command):
    small = shutil.copytree(store, DISK / "store", ignore=shutil.ignore_patterns("discarded-*"))
    before = files()
    with full():
        assert "which is unchanged" in cli("--store", small, *command, status=2).stderr
    assert files() == before
    cli("--store", small, *command)


def test_a_server_refuses_a_decision_that_it_cannot_keep(reviewed, store, monkeypatch):
    monkeypatch.setenv("KGTOOL_STORE", str(shutil.copytree(store, DISK / "store")))
    decision = {"action": "accept", "numbers": [2], "why": "😀" * 1000}
    with running() as client:
        with full():
            assert client.post("/api/runs/run/decisions", json=decision).status_code == 507
            assert len(kgtool.review.log()) == 1
        assert client.post("/api/runs/run/decisions", json=decision).is_success
    assert len(kgtool.review.log()) == 2


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("export sky -o", "sky.ttl"),
        ("export sky -o", "sky.xlsx"),
        ("review sheet run -o", "sheet.csv"),
        ("check sky -o", "report.html"),
        ("relations sample sky --size 8 -o", "gold.csv"),
        ("backup", "all.zip"),
    ],
)
def test_an_earlier_output_stays(reviewed, cli, command, name):
    cli(*command.split(), DISK / name)
    before = files()
    with full():
        assert f"{DISK / name}: cannot be written" in cli(*command.split(), DISK / name, status=2).stderr
    assert files() == before


def test_an_earlier_model_stays():
    def train(size):
        with new_model(StoreFolder(), str(DISK / "model"), "relations", {}) as folder:
            save_file({"weights": np.ones(size)}, folder / "weights")

    train(1)
    before = files()
    with full(8192), pytest.raises(kgtool.ModelError, match="no room"):
        train(10_000)
    assert files() == before
    with open_model(StoreFolder(), str(DISK / "model"), "relations"):
        pass


def test_a_query_names_the_folder_that_cannot_hold_its_answer(sky, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(DISK))
    with full(), pytest.raises(kgtool.KgtoolError, match="TMPDIR"):
        kgtool.query("classes")


def test_a_full_cache_only_costs_time(monkeypatch):
    monkeypatch.setenv("KGTOOL_CACHE", str(DISK))
    with full():
        remember("heads", "key", b"a head")
        vectors = VectorCache("embeddings", "key").vectors(["a"], lambda _: [{"a": np.ones(3)}])
    assert recall("heads", "key") is None and vectors.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize("room", [0, 4096])
def test_a_full_folder_of_temporary_files_is_named(monkeypatch, store, turtle, room):
    monkeypatch.setattr("tempfile.tempdir", str(DISK))
    source = turtle("".join(f":c{n} :p {n * 7919} ." for n in range(5000)))
    sentences = [([[f"word {n}"], ["end"]], ["B", "O"]) for n in range(2000)]
    with full(room):
        for job in (
            lambda: kgtool.load(source, name="v"),
            lambda: fit_crf(sentences, sparsity=0, shrinkage=1, iterations=2),
            lambda: write_table(source.with_suffix(".xlsx"), ["a"], ([n] for n in range(5000))),
        ):
            with pytest.raises(kgtool.KgtoolError, match="TMPDIR"):
                job()
    assert not files() and not store.exists()
