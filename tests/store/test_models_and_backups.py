import pytest

import kgtool
from kgtool.store.folder import StoreFolder
from kgtool.store.models import new_model, open_model

EVERYTHING = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"


def train(model, weights, task="relations"):
    with new_model(StoreFolder(), model, task, {"data": "none"}) as folder:
        (folder / "weights.txt").write_text(weights)


def weights(model, store=None):
    with open_model(StoreFolder(store), model, "relations") as opened:
        return (opened.path / "weights.txt").read_text()


@pytest.mark.parametrize("model", ["named", "./models/at-a-path"])
def test_a_model_is_replaced_whole_or_not_at_all(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(model, "first")
    with pytest.raises(ZeroDivisionError), new_model(StoreFolder(), model, "relations", {}):
        raise ZeroDivisionError
    with pytest.raises(kgtool.ModelError):
        train(model, "other task", task="subjects")
    assert weights(model) == "first"
    train(model, "second")
    assert weights(model) == "second"


def test_a_model_never_replaces_other_files_or_a_source(tmp_path, sky):
    for model in (str(tmp_path), "sky"):
        with pytest.raises(kgtool.ModelError, match=r"other files|belongs to"):
            train(model, "")


def test_a_damaged_model_is_named(tmp_path):
    train(str(tmp_path / "m"), "whole")
    (tmp_path / "m" / "weights.txt").write_text("whol")
    with pytest.raises(kgtool.ModelError, match=r"weights\.txt is missing or changed"):
        weights(str(tmp_path / "m"))


def test_a_backup_holds_everything(sky, pair_run, turtle, tmp_path):
    kgtool.load(turtle(':a :b "01"^^xsd:int , [ :c "x"@EN ] .'), name="spelt")
    pair_run([("Stars", "Red giants", "broader", 0.9)])
    kgtool.review.accept("run", [1])
    train("model", "kept")
    kgtool.backup(tmp_path / "all.zip")
    copy = tmp_path / "copy"
    assert kgtool.restore(tmp_path / "all.zip", store=copy) == kgtool.list_graphs()
    assert set(kgtool.query(EVERYTHING, store=copy).rows) == set(kgtool.query(EVERYTHING).rows)
    assert weights("model", copy) == "kept"
    for name in ("sky", "spelt"):
        kgtool.export(name, tmp_path / "a.ttl")
        kgtool.export(name, tmp_path / "b.ttl", store=copy)
        assert (tmp_path / "a.ttl").read_bytes() == (tmp_path / "b.ttl").read_bytes()


def test_restore_loses_nothing_by_default_or_on_a_bad_file(sky, tmp_path):
    kgtool.backup(tmp_path / "all.zip")
    with pytest.raises(kgtool.StoreError, match="not empty"):
        kgtool.restore(tmp_path / "all.zip")
    damaged = bytearray((tmp_path / "all.zip").read_bytes())
    damaged[damaged.index(b".nt.gz") + 200] ^= 0xFF
    (tmp_path / "damaged.zip").write_bytes(damaged)
    (tmp_path / "short.zip").write_bytes(damaged[:500])
    for name in ("damaged.zip", "short.zip"):
        with pytest.raises(kgtool.InputError, match="not a whole kgtool backup"):
            kgtool.restore(tmp_path / name, replace=True)
    assert len(kgtool.export_graph("sky")) == sky.triples
