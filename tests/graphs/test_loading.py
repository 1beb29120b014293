import pytest
import rdflib
from rdflib.compare import isomorphic

import kgtool
from kgtool.packaged import packaged_path

EVERYTHING = "SELECT * { GRAPH ?g { ?s ?p ?o } }"
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="urn:e:">'
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
BAD_FILES = {
    "late-error.ttl": "<urn:a> <urn:b> <urn:c> .\n" * 20_000 + "<urn:a> <urn:b>",
    "truncated.rdf": RDF_XML + '<rdf:Description rdf:about="urn:a"><e:p>x</e:p></rdf:Description>',
    "bomb.rdf": f'<!DOCTYPE r [<!ENTITY e0 "ha">{ENTITIES}]>{RDF_XML}'
    '<rdf:Description rdf:about="urn:a"><e:p>&e10;</e:p></rdf:Description></rdf:RDF>',
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_leaves_the_store_as_it_was(sky, tmp_path, name):
    (tmp_path / name).write_text(BAD_FILES[name])
    before = set(kgtool.query(EVERYTHING).rows)
    with pytest.raises(kgtool.InputError, match=name):
        kgtool.load(tmp_path / name, name="sky", replace=True)
    assert set(kgtool.query(EVERYTHING).rows) == before


def test_a_file_cannot_write_into_another_graph(sky, tmp_path):
    (tmp_path / "a.trig").write_text("<urn:kgtool:graph:sky> { <urn:a> <urn:b> <urn:c> }")
    kgtool.load(tmp_path / "a.trig", name="other")
    assert kgtool.query("SELECT ?g { GRAPH ?g { <urn:a> ?p ?o } }").values() == [["urn:kgtool:graph:other"]]


def test_a_used_name_needs_replace(sky, turtle):
    with pytest.raises(kgtool.StoreError, match="--replace"):
        kgtool.load(turtle(":a :b :c ."), name="sky")
    kgtool.load(turtle(":a :b :c ."), name="sky", replace=True)
    assert len(kgtool.query(EVERYTHING).rows) == 1


@pytest.mark.parametrize("name", ["", "a b", "../up", "stw.ttl", "a>b"])
def test_a_name_is_never_a_path_or_syntax(turtle, name):
    with pytest.raises(kgtool.KgtoolError, match="cannot be a name"):
        kgtool.load(turtle(":a :b :c ."), name=name)


def test_blank_nodes_of_two_sources_stay_apart(turtle):
    files = [turtle("_:b :p 1 .", name) for name in ("a.ttl", "b.ttl")]
    for file in files:
        kgtool.load(file, name=file.stem)
    for graphs in ([], files):
        assert len(kgtool.query("SELECT DISTINCT ?s { ?s ?p 1 }", graphs=graphs).rows) == 2


def test_rdflib_graphs_go_in_and_come_out():
    graph = rdflib.Graph().parse(packaged_path("examples/sky.ttl"))
    graph.add((rdflib.BNode(), rdflib.RDF.value, rdflib.Literal("two\nlines\u2028")))
    kgtool.load(graph, name="sky")
    assert isomorphic(kgtool.export_graph("sky"), graph)
    assert isomorphic(kgtool.query("CONSTRUCT WHERE { ?s ?p ?o }").to_rdflib(), graph)
