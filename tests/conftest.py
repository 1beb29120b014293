import hashlib
import logging
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import kgtool
from kgtool.cli import main
from kgtool.namespaces import PREFIXES
from kgtool.packaged import packaged_path
from kgtool.terms import Pair, Relation
from tests.model_fixtures import SERVER_KEY

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")
# Or examples draw on the literals of whichever modules earlier tests have imported. No setting stops that.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session", autouse=True)
def environment_of_the_suite(tmp_path_factory):
    """Keeps the user's settings and keys out of the tests, and the tests out of the user's cache."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("KGTOOL_")}
    ours = {"KGTOOL_CACHE": str(tmp_path_factory.mktemp("cache")), "KGTOOL_API_KEY": SERVER_KEY}
    with mock.patch.dict(os.environ, kept | ours, clear=True):
        yield


@pytest.fixture(scope="module", autouse=True)
def environment_of_the_file(tmp_path_factory):
    """Chance decides which files share a process, so none may see another's cache, or what Dask exports."""
    with mock.patch.dict(os.environ, KGTOOL_CACHE=str(cache := tmp_path_factory.mktemp("cache"))):
        yield
    shutil.rmtree(cache, ignore_errors=True)  # It may hold a gigabyte of int8 weights.


@pytest.fixture(autouse=True)
def plain_logger():
    """Undoes what a command does to the library's logger."""
    yield
    logger = logging.getLogger("kgtool")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's data, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """The folder of the default store, new for each test."""
    folder = tmp_path / "store"
    monkeypatch.setenv("KGTOOL_STORE", str(folder))
    return folder


@pytest.fixture
def cli():
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def turtle(tmp_path):
    """Writes Turtle to a file. The empty prefix is example.org."""

    def write(body, name="vocabulary.ttl"):
        prefixes = {**PREFIXES, "": "https://example.org/"}
        head = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in prefixes.items())
        (tmp_path / name).write_text(head + body, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def sky():
    """The example vocabulary, loaded as `sky`."""
    return kgtool.load(packaged_path("examples/sky.ttl"), name="sky")


@pytest.fixture
def pair_run():
    """Stores given answers as a run: rows of subject, object, relation and score."""
    from kgtool.relations.verdicts import Verdict

    def record(rows, name="run", vocab="sky", **options):
        verdicts = {Pair(a, b): (relation and Relation(relation), score) for a, b, relation, score in rows}
        revision = hashlib.sha256(repr(rows).encode()).hexdigest()
        given = SimpleNamespace(
            provenance={"model": "given", "revision": revision, "prompt_hash": "none"},
            batch_size=50,
            classify=lambda pairs: [Verdict(*verdicts[pair], "as given", None) for pair in pairs],
        )
        with mock.patch.dict(kgtool.relations.classify.__globals__, open_classifier=lambda **_: given):
            return kgtool.relations.classify(list(verdicts), vocab=vocab, run=name, **options)

    return record
