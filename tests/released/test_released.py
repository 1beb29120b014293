"""Stores, backups and models that a release wrote open whole in this version. Never freeze them again."""

import json
import shutil
from pathlib import Path

import pytest

import kgtool
from kgtool.store.catalogue import FILE_NAME, FORMAT
from kgtool.store.models import MODEL_FORMAT
from tests.released.observing import PREDICTIONS, contents

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
#: These read in 8-bit integers where the processor can, and processors round those differently.
ROUNDED = {"relations-probe", "relations-adapter", "subjects-adapter", "mentions-best"}


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def expected(request, tmp_path, monkeypatch):
    """Unpacks an archive, whose store becomes the default one."""
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_bytes())


def test_todays_format_is_frozen():
    assert MODEL_FORMAT <= FORMAT
    assert f"format-{FORMAT}.tar.xz" in [archive.name for archive in ARCHIVES]


def test_a_store_opens_whole_and_can_be_written_to(expected):
    assert contents() == expected["contents"]
    undos = len(kgtool.review.undo(who="editor").decisions)
    kgtool.load("shop.csv", name="shop")
    later = contents()
    assert later["log"][:-undos] == expected["contents"]["log"]
    assert later["entries"].keys() == {"shop", *expected["contents"]["entries"]}


def test_a_backup_restores_whole(expected, store):
    shutil.rmtree(store)
    kgtool.restore("backup.zip")
    assert contents() == expected["contents"]
    assert PREDICTIONS["subjects-fast"]("subjects-fast")


@pytest.mark.parametrize("model", PREDICTIONS)
def test_a_model_predicts_as_it_did(expected, model):
    if model not in expected["predictions"]:
        pytest.skip("that release had no such model")
    # Near a tie, rounding may choose another relation.
    least = 0.8 if model.startswith("relations") else 0
    clear = {item: score for item, score in expected["predictions"][model].items() if score >= least}
    found = PREDICTIONS[model](model)
    assert clear
    tolerance = 0.1 if model in ROUNDED else 0.005
    assert {item: found.get(item, 0) for item in clear} == pytest.approx(clear, abs=tolerance)


@pytest.mark.parametrize(
    "command", ["list", "query classes", "load sky.ttl --as other", "review undo", "backup new.zip"]
)
def test_a_store_from_a_newer_version_is_refused_and_left_alone(expected, store, cli, command):
    catalogue = store / FILE_NAME
    catalogue.write_text(json.dumps(json.loads(catalogue.read_bytes()) | {"format": FORMAT + 1}))
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    assert "Upgrade kgtool" in cli(*command.split(), status=2).stderr
    assert {path: path.read_bytes() for path in before} == before
