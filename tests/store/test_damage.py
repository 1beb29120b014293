"""A damaged store says so. It never gives a wrong answer, and never replaces a good backup."""

import shutil
from functools import partial

import pytest

import kgtool
from kgtool.store.folder import StoreFolder
from kgtool.store.models import MANIFEST, new_model, open_model
from tests.damage import DAMAGES, damaged


def save_model(name, weights=b"weights"):
    with new_model(StoreFolder(), name, "relations", {"language": "en"}) as folder:
        (folder / "weights").write_bytes(weights)


def use_model(name, task="relations"):
    with open_model(StoreFolder(), name, task) as model:
        return (model.path / "weights").read_bytes(), model.provenance


@pytest.fixture
def filled(sky, pair_run):
    pair_run([("Stars", "Red giants", "broader", 0.9)])
    kgtool.review.accept("run", [1], why="a reason")
    save_model("model")


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_changes_no_answer_and_no_backup(filled, store, tmp_path, damage):
    def backed_up():
        kgtool.backup(tmp_path / "backup.zip")
        kgtool.restore(tmp_path / "backup.zip", replace=True, store=tmp_path / "restored")
        return set(kgtool.export_graph("sky", store=tmp_path / "restored"))

    readings = [kgtool.list_graphs, kgtool.review.log, lambda: set(kgtool.export_graph("sky"))]
    readings += [partial(use_model, "model"), backed_up]
    expected = [read() for read in readings]
    patterns = "*.json", "*.jsonl", "*.gz", "weights", "CURRENT", "MANIFEST-*"
    for path in [
        path for pattern in patterns for path in store.rglob(pattern) if "discarded" not in str(path)
    ]:
        refusals = 0
        with damaged(path, DAMAGES[damage]):
            for read, answer in zip(readings, expected, strict=True):
                try:
                    assert read() == answer, path
                except kgtool.KgtoolError as error:
                    assert "damaged" in str(error) or "cut short" in str(error)
                    refusals += 1
        assert refusals, path


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_index_or_column_file_is_done_without(filled, store, pair_run, damage):
    pair_run([("Planets", "red giants", "broader", 0.5)], name="later")

    def read():
        return kgtool.review.list_proposals("run", status="all"), kgtool.propose(pairs, vocab="sky").known

    (pairs := store.parent / "pairs.csv").write_text(
        "subject,object,relation\nstars,variable stars,broader\n"
    )
    expected, paths = read(), [*store.glob("cache/*/index*"), *store.glob("versions/*/files/columns/*/*")]
    assert expected[1] == 1 and len(paths) == 3
    for path in paths:
        with damaged(path, DAMAGES[damage]):
            assert read() == expected


def test_oxigraphs_bare_error_for_a_damaged_table_is_explained(filled, store, cli):
    for path in store.rglob("*.sst"):
        path.write_bytes(b"\0" * path.stat().st_size)
    for command in ("export sky -o out.ttl", "review list run", "query classes", "drop run --force"):
        assert "Restore a backup" in cli(*command.split(), status=2).stderr


@pytest.mark.parametrize(("pattern", "word"), [("*.jsonl", b"a reason"), ("*.json", b"Turtle")])
def test_a_change_that_leaves_valid_json_is_noticed(filled, store, pattern, word):
    [path] = store.glob(pattern)
    path.write_bytes(path.read_bytes().replace(word, word.upper()))
    with pytest.raises(kgtool.StoreError, match="checksum"):
        kgtool.review.log()


def test_a_copy_without_its_empty_files_opens(filled, store):
    [lease] = store.glob("versions/*/readers.lock")
    lease.unlink()
    assert len(kgtool.review.log()) == 1


def test_a_stored_model_is_not_mistaken_for_another(filled):
    save_model("other", b"other weights")
    with StoreFolder().read() as snapshot:
        shutil.copytree(snapshot.model("other"), snapshot.model("model"), dirs_exist_ok=True)
    with pytest.raises(kgtool.ModelError, match="another model's"):
        use_model("model")
    with pytest.raises(kgtool.ModelError, match="trained for relations, not subjects"):
        use_model("other", "subjects")


def test_weights_that_the_manifest_does_not_list_are_refused(tmp_path):
    save_model(str(tmp_path / "model"))
    for harmless in ("README.md", "._weights.safetensors"):
        (tmp_path / "model" / harmless).touch()
    use_model(str(tmp_path / "model"))
    (tmp_path / "model" / "weights.safetensors").touch()
    with pytest.raises(kgtool.ModelError, match="not one of its files"):
        use_model(str(tmp_path / "model"))


@pytest.mark.parametrize(
    ("old", "new", "complaint"), [('"en"', '"eo"', "damaged"), ('"format": 1', '"format": 9', "newer kgtool")]
)
def test_a_changed_manifest_is_refused(tmp_path, old, new, complaint):
    save_model(str(tmp_path / "model"))
    manifest = tmp_path / "model" / MANIFEST
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(kgtool.ModelError, match=complaint):
        use_model(str(tmp_path / "model"))
