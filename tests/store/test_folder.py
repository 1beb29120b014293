import json
import subprocess
import sys
import threading
import time

import pytest
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Store, Triple

import kgtool
from kgtool.store.catalogue import FILE_NAME
from kgtool.store.folder import StoreFolder

GRAPH = NamedNode("urn:x:graph")
COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"


def numbered(number):
    return Triple(NamedNode("urn:x:s"), NamedNode("urn:x:p"), Literal(number))


def test_reading_creates_no_store(store):
    for verb in (kgtool.list_graphs, lambda: kgtool.query(COUNT), lambda: kgtool.drop("x")):
        with pytest.raises(kgtool.KgtoolError, match="no store"):
            verb()
    assert not store.exists()


def test_a_folder_with_other_files_is_left_alone(store, turtle):
    store.mkdir()
    (store / "thesis.docx").touch()
    with pytest.raises(kgtool.StoreError, match="holds other files"):
        kgtool.load(turtle(":a :b :c ."), name="x")
    assert [path.name for path in store.iterdir()] == ["thesis.docx"]


def test_a_newer_format_is_refused(store, sky):
    catalogue = json.loads((store / FILE_NAME).read_text())
    (store / FILE_NAME).write_text(json.dumps(catalogue | {"format": 99}))
    with pytest.raises(kgtool.StoreError, match="newer kgtool"):
        kgtool.list_graphs()


def test_a_failed_write_changes_nothing(sky):
    with pytest.raises(ZeroDivisionError), StoreFolder().write() as draft:
        draft.remove("sky")
        draft.add([numbered(1)], GRAPH, DefaultGraph())
        raise ZeroDivisionError
    assert kgtool.list_graphs() == [sky]
    assert kgtool.query(COUNT).values() == [[sky.triples]]


def test_a_reader_keeps_its_version_while_others_write(store, sky):
    with StoreFolder().read() as snapshot:
        kgtool.drop("sky")
        with StoreFolder().write() as draft:
            draft.add([numbered(1)], GRAPH, DefaultGraph())
            assert kgtool.query(COUNT).values() == [[0]]
        assert len(list(snapshot.graph(sky).match())) == sky.triples
        assert snapshot.original("sky").exists()
    del snapshot, draft  # Windows deletes no file that a database has open.
    with StoreFolder().write():
        pass
    assert len(list((store / "versions").iterdir())) == 1


def test_writers_and_readers_at_once_lose_nothing():
    with StoreFolder().write():
        pass
    seen = []

    def work(first):
        for number in range(first, first + 4):
            with StoreFolder().write() as draft:
                draft.add([numbered(number), numbered(-number)], GRAPH)
            with StoreFolder().read() as snapshot:
                seen.append(len(list(snapshot.database.quads_for_pattern(None, None, None, GRAPH))))

    workers = [threading.Thread(target=work, args=(first,)) for first in (10, 20, 30)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(seen) == 12 and max(seen) == 24
    assert all(count % 2 == 0 for count in seen)


@pytest.mark.parametrize("delay", [0, 0.15, 0.4])
def test_a_killed_replace_leaves_the_old_or_the_new_source(store, sky, turtle, delay):
    large = turtle("".join(f':c{n} skos:prefLabel "c{n}" .\n' for n in range(20_000)))
    with subprocess.Popen(
        [sys.executable, "-m", "kgtool", "load", large, "--as", "sky", "--replace"]
    ) as load:
        while load.poll() is None and not list((store / "versions").glob("draft-*")):
            time.sleep(0.002)
        time.sleep(delay)
        load.kill()
    [entry] = kgtool.list_graphs()
    assert entry.triples in (sky.triples, 20_000)
    assert kgtool.query(COUNT).values() == [[entry.triples]]
    assert len(kgtool.export_graph("sky")) == entry.triples
    kgtool.drop("sky")
    assert len(list((store / "versions").iterdir())) == 1


def test_oxigraph_repeats_triples_in_a_union_but_the_store_does_not(turtle):
    plain = Store()
    plain.extend(Quad(*numbered(1), NamedNode(name)) for name in ("urn:x:1", "urn:x:2"))
    assert len(list(plain.query("SELECT * { ?s ?p ?o }", use_default_graph_as_union=True))) == 2
    for name in ("one", "two"):
        kgtool.load(turtle(":a :b :c ."), name=name)
    assert kgtool.query(COUNT).values() == kgtool.query(COUNT, graphs=["one", "two"]).values() == [[1]]


@pytest.mark.parametrize(("dropped", "left"), [("small", 31), ("large", 2)])
def test_drop_keeps_triples_that_another_graph_holds(turtle, dropped, left):
    kgtool.load(turtle(":a :b :c , :small ."), name="small")
    kgtool.load(turtle(":a :b :c , " + ", ".join(map(str, range(30))) + " ."), name="large")
    kgtool.drop(dropped)
    assert kgtool.query(COUNT).values() == [[left]]
    assert kgtool.query("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }").values() == [[left]]
