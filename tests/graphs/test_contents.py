import random

import pytest

import kgtool
from kgtool.graphs.records import open_records
from kgtool.relations.classify import open_pairs
from kgtool.store.folder import StoreFolder

BOOKS = "id,title,abstract,subjects\nb1,Bees,On honey,urn:s:1\nb2,Ships,On sails,urn:s:2\n"
PAIRS = "subject,object,relation\nStars,Giants,broader\nSun,Sol,\n"


def records(given):
    with open_records(given, StoreFolder()) as opened:
        return set(opened.records)


def pairs(given):
    return open_pairs(given, StoreFolder())[1]


@pytest.fixture(params=[("records", BOOKS, records), ("pairs", PAIRS, pairs)], ids=lambda each: each[0])
def is_the_same(request, tmp_path):
    content, table, read = request.param
    (tmp_path / "table.csv").write_text(table)
    kgtool.load(tmp_path / "table.csv", name="first")

    def check(source, **options):
        assert kgtool.load(source, name="again", **options).content == content
        assert read("again") == read("first")
        assert options or read(source) == read("first")

    return check


@pytest.mark.parametrize("syntax", ["ttl", "xml", "jsonld", "nt"])
def test_exported_records_and_pairs_serve_as_such_again(is_the_same, tmp_path, syntax):
    kgtool.export("first", path := tmp_path / f"export.{syntax}")
    if syntax == "nt":
        lines = path.read_text().splitlines()
        path.write_text("\n".join(random.Random(1).sample(lines, len(lines))))
    is_the_same(path)


def test_so_do_published_ones(is_the_same, oxigraph, tmp_path):
    graph = f"urn:test:{tmp_path.name}"
    kgtool.publish("first", endpoint=oxigraph, graph=graph)
    is_the_same(oxigraph, graphs=[graph])


def test_a_vocabulary_that_cites_books_is_still_a_vocabulary(turtle):
    books = "".join(f":b{n} a dcterms:BibliographicResource .\n" for n in range(600))
    assert kgtool.load(turtle(books + ":a a skos:Concept ."), name="cites").content == "graph"


def test_a_triple_that_two_graphs_share_counts_once(turtle, oxigraph, tmp_path):
    files = [turtle(f':a :p "both" , "{name}" .', f"{name}.ttl") for name in "ab"]
    graphs = [f"urn:test:shared:{name}" for name in "ab"]
    for file, graph in zip(files, graphs, strict=True):
        kgtool.publish(file, endpoint=oxigraph, graph=graph)
    assert kgtool.load(files, name="files").triples == 3
    assert kgtool.load(oxigraph, graphs=graphs, name="graphs").triples == 3
    kgtool.publish("graphs", endpoint=oxigraph, graph="urn:test:shared:joined")
    kgtool.export("graphs", tmp_path / "joined.nt")
    assert len((tmp_path / "joined.nt").read_text().splitlines()) == 3


def test_loading_waits_for_an_endpoint_no_longer_than_asked(cli, silent_server):
    refused = cli("load", silent_server.address, "--as", "slow", "--timeout", 0.05, status=2)
    assert "did not answer in 0.05 seconds" in refused.output
