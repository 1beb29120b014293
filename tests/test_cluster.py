"""A real Dask cluster of two worker processes on loopback."""

import logging
import os
import signal
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest
from distributed import Client, LocalCluster

import kgtool
from kgtool.cluster import open_executor
from kgtool.formats.table_writer import write_table
from kgtool.parallel import in_batches
from kgtool.relations.probe import packaged_pairs
from tests.server_fixtures import PATIENCE, wait_until


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=None, **settings) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def address(client):
    client.wait_for_workers(2, timeout=PATIENCE)
    return client.scheduler.address


@contextmanager
def killing_a_worker(client, monkeypatch):
    """Kills a worker as a job commits for the first time, with batches still under way."""
    worker, pid = min(client.run(os.getpid).items())
    victims = [pid]

    class Killer(logging.Handler):
        def emit(self, _):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)
                monkeypatch.setattr("kgtool.store.runs.COMMIT_SECONDS", 5)

    monkeypatch.setattr("kgtool.store.runs.COMMIT_SECONDS", 0)
    monkeypatch.setattr("kgtool.progress.SECONDS_APART", 0)
    logger = logging.getLogger("kgtool.progress")
    monkeypatch.setattr(logger, "handlers", [Killer()])
    logger.setLevel(logging.INFO)
    yield
    logger.setLevel(logging.NOTSET)
    assert not victims
    # Or the next test might count on it.
    wait_until(lambda: worker not in client.nthreads())


def counted_model(tally):
    with tally.open("a") as file:
        print(os.getpid(), file=file)
    return SimpleNamespace(provenance={"model": "doubling"})


def own_model():
    return SimpleNamespace(provenance={"revision": str(os.getpid())})


def doubled(_, numbers):
    return [2 * number for number in numbers]


def test_each_worker_opens_the_model_once_and_the_input_streams(address, tmp_path):
    numbers = iter(range(1000))
    with open_executor(partial(counted_model, tmp_path / "tally"), address) as model:
        results = model.stream(doubled, in_batches(numbers, 10))
        assert next(results) == 0 and numbers.__length_hint__() > 900
        assert list(results) == list(range(2, 2000, 2))
    opened = (tmp_path / "tally").read_text().split()
    assert len(opened) == len(set(opened)) == 2


def test_workers_with_different_models_are_refused(address):
    with (
        pytest.raises(kgtool.KgtoolError, match=r"differs.*revision"),
        open_executor(own_model, address) as model,
    ):
        list(model.stream(doubled, in_batches(range(1000), 10)))


def test_a_cluster_without_workers_is_left(monkeypatch):
    monkeypatch.setattr("kgtool.cluster.SECONDS_WITHOUT_WORKERS", 0.2)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(kgtool.KgtoolError, match="no workers"),
        open_executor(own_model, empty.scheduler_address),
    ):
        pass


def test_a_lost_scheduler_is_a_message():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **settings) as cluster,
        pytest.raises(kgtool.KgtoolError, match="is gone"),
        open_executor(own_model, cluster.scheduler_address) as model,
    ):
        results = model.stream(doubled, in_batches(range(1000), 10))
        next(results)
        cluster.close()
        list(results)


def test_a_workers_failure_is_a_message(address, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("subject,object\nStars,Giants\n")
    command = ["relations", "classify", tmp_path / "pairs.csv", "--model", tmp_path, "--cluster", address]
    assert "On a worker" in cli(*command, status=2).stderr


def test_subjects_are_the_same_after_a_worker_dies(client, address, library, monkeypatch, tmp_path):
    records = library.write_lines(tmp_path / "many.jsonl", library.made_up_records(2000, seed=3))
    suggest = partial(kgtool.subjects.suggest, records, model=library.model, limit=3)
    suggest(run="here", output=tmp_path / "here.jsonl")
    with killing_a_worker(client, monkeypatch):
        suggest(run="there", output=tmp_path / "there.jsonl", cluster=address)
    assert (tmp_path / "there.jsonl").read_text() == (tmp_path / "here.jsonl").read_text()


def test_mentions_are_the_same_after_a_worker_dies(client, address, monkeypatch, tmp_path):
    (tmp_path / "articles").mkdir()
    for number in range(200):
        text = f"We asked {number} people. Data were analysed with SPSS version {number % 30}.0 (IBM)."
        (tmp_path / "articles" / f"{number}.txt").write_text(text)
    kgtool.mentions.extract([tmp_path / "articles"], run="here", output=tmp_path / "here.jsonl")
    with killing_a_worker(client, monkeypatch):
        kgtool.mentions.extract(
            [tmp_path / "articles"], run="there", output=tmp_path / "there.jsonl", cluster=address
        )
    assert (tmp_path / "there.jsonl").read_text() == (tmp_path / "here.jsonl").read_text()
    assert (tmp_path / "there.jsonl").read_text().count('"Application"') == 200


def test_pairs_are_the_same_on_a_cluster(address, cli, monkeypatch, tmp_path, small_encoder):
    monkeypatch.chdir(tmp_path)
    rows = [(pair.subject, pair.object, str(pair.relation)) for pair in packaged_pairs()[:200]]
    write_table(tmp_path / "pairs.csv", ["subject", "object", "relation"], rows)
    kgtool.relations.train(["pairs.csv"], model="./model", encoder=small_encoder, probe_pairs=0)
    for run, options in {"here": [], "there": ["--cluster", address]}.items():
        cli(
            "relations",
            "classify",
            "pairs.csv",
            "--model",
            "./model",
            "--run",
            run,
            "-o",
            f"{run}.csv",
            *options,
        )
    assert kgtool.show("there").entry.digest == kgtool.show("here").entry.digest
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
