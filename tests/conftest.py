from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import kgtool
from kgtool.cli import main
from kgtool.namespaces import PREFIXES
from kgtool.packaged import packaged_path
from kgtool.terms import Pair, Relation

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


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
    from kgtool.relations.classify import classify_with
    from kgtool.relations.strategies import Verdict

    def record(rows, name="run", vocab="sky", **options):
        verdicts = {Pair(a, b): (relation and Relation(relation), score) for a, b, relation, score in rows}
        given = SimpleNamespace(
            provenance={"model": "given", "revision": str(hash(tuple(rows))), "prompt_hash": "none"},
            batch_size=50,
            classify=lambda pairs: [Verdict(*verdicts[pair], "as given", None) for pair in pairs],
        )
        return classify_with(given, "pairs", list(verdicts), vocab=vocab, run=name, **options)

    return record
