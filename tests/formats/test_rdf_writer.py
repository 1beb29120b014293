import difflib
import io
import json
import random
import re

import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import (
    BlankNode,
    CanonicalizationAlgorithm,
    Dataset,
    Literal,
    Quad,
    RdfFormat,
    Triple,
    parse,
)
from rdflib.compare import isomorphic

from kgtool.errors import KgtoolError
from kgtool.formats.rdf_writer import dump_rdf, write_rdf
from kgtool.namespaces import RDF, SKOS, XSD, Namespace

EX = Namespace("http://example.org/")
EXTENSIONS = ["ttl", "rdf", "jsonld", "nt"]
SYNTAXES = ["turtle", "rdfxml", "jsonld", "ntriples"]
AWKWARD = rf"""
@prefix : <http://example.org/> . @prefix doi: <https://doi.org/> . @prefix xsd: <{XSD.iri}> .
:a a :Thing, [] ; :p "01"^^xsd:int, 1.50, 1e3, "1"^^xsd:boolean, "x"^^xsd:date, ""^^xsd:int, "", " ", ""@en,
    "a\r\nb\t", "<&]]>\"\\", "\u0085\u2028", "hue"@en-GB, "<b>x</b>"^^{RDF.XMLLiteral}, "{{ }}"^^{RDF.JSON},
    doi:x, <doi:10.1/x>, <http://example.org/a.>, <http://example.org/?a=1&b='2'>,
    <http://example.org/é> ;
    <http://other.example/1st> (1 2 3 4), (1 3 2 4), (1 1 1), [ :p 1 ], [ :p 1 ] .
:b a "a literal" .
"""


def canonical(triples):
    dataset = Dataset(Quad(*triple) for triple in triples)
    dataset.canonicalize(CanonicalizationAlgorithm.RDFC_1_0)
    return {str(quad) for quad in dataset}


def dumped(triples, syntax):
    stream = io.BytesIO()
    dump_rdf(triples, stream, syntax, prefixes={"ex": EX.iri})
    return stream.getvalue().decode()


def export(source, path):
    write_rdf(
        source.triples, path, prefixes=source.reading.prefixes, language_tags=source.reading.language_tags
    )
    return path


@pytest.mark.parametrize("extension", [*EXTENSIONS, "ttl.gz"])
def test_export_loses_nothing_and_a_second_export_has_the_same_bytes(saved, read, tmp_path, extension):
    source = read(saved("in.ttl", AWKWARD))
    again = read(export(source, tmp_path / f"first.{extension}"))
    assert canonical(again.triples) == canonical(source.triples)
    assert (
        export(again, tmp_path / f"second.{extension}").read_bytes()
        == (tmp_path / f"first.{extension}").read_bytes()
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_another_parser_reads_the_same_graph(saved, read, tmp_path, extension):
    written = rdflib.Graph().parse(export(read(saved("in.ttl", AWKWARD)), tmp_path / f"out.{extension}"))
    assert isomorphic(
        written, rdflib.Graph().parse(data=dumped(read(tmp_path / "in.ttl").triples, "ntriples"))
    )


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_language_tags_keep_their_written_case(saved, read, tmp_path, extension):
    tags = ["en-GB", "zh-Hans-CN", "pt-br", "DE"]
    source = read(saved("in.ttl", "".join(f'{EX.a} {EX.p} "x"@{tag} .\n' for tag in tags)))
    assert {triple.object.language for triple in source.triples} == {tag.lower() for tag in tags}
    again = read(export(source, tmp_path / f"out.{extension}"))
    assert set(re.findall(r"@([\w-]+)", export(again, tmp_path / "last.nt").read_text())) == set(tags)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_one_more_triple_changes_only_its_own_lines(syntax):
    triples = [quad.triple for quad in parse(AWKWARD, RdfFormat.TURTLE)] + [Triple(EX.b, SKOS.broader, EX.a)]
    # JSON wants a comma after what used to be a property's last value.
    before = re.split(",?\n", dumped(triples, syntax))
    for new in (
        Triple(EX.a, SKOS.broader, EX.z),
        Triple(EX.b, SKOS.broader, EX.z),
        Triple(EX.b, SKOS.broader, EX.Z),
    ):
        after = re.split(",?\n", dumped([new, *triples], syntax))
        changes = [line for line in difflib.ndiff(before, after) if line[0] in "+-"]
        assert all(line.startswith("+") for line in changes)
        assert 1 <= len(changes) <= (3 if syntax == "jsonld" else 1)


@settings(max_examples=300)
@given(
    st.sets(st.tuples(st.integers(0, 7), st.sampled_from("pq"), st.integers(0, 9)), max_size=14), st.randoms()
)
def test_bytes_depend_on_neither_order_nor_blank_node_ids(edges, shuffler):
    def graph():
        nodes = [*(BlankNode() for _ in range(8)), EX.a, Literal("x")]
        return shuffler.sample([Triple(nodes[s], EX[p], nodes[o]) for s, p, o in edges], len(edges))

    text = dumped(graph() * 2, "ntriples")
    assert text == dumped(graph(), "ntriples")
    assert canonical(quad.triple for quad in parse(text, RdfFormat.N_TRIPLES)) == canonical(graph())


def test_thousands_of_look_alike_blank_nodes_are_named_alike_each_time():
    star = ", ".join(["[ :p [] ]"] * 1500)
    text = f"@prefix : <{EX.iri}> . :a :p ({'1 ' * 3000}), [ :p [ :p {star} ], [ :p {star} ] ] ."
    first, second = ([quad.triple for quad in parse(text, RdfFormat.TURTLE)] for _ in range(2))
    random.Random(0).shuffle(second)
    assert dumped(first, "ntriples") == dumped(second, "ntriples")
    assert dumped(first, "ntriples").count("\n") == len(first)


@pytest.mark.parametrize(
    "triple",
    [Triple(EX.a, EX.p, Literal("\x01")), Triple(EX.a, EX["1"], EX.b), Triple(EX.a, RDF.li, EX.b)],
)
def test_what_rdf_xml_cannot_hold_is_an_error_and_the_old_file_stays(saved, triple):
    path = saved("out.rdf", "old")
    with pytest.raises(KgtoolError, match="RDF/XML cannot hold"):
        write_rdf([triple], path)
    assert path.read_text() == "old"


def test_an_empty_graph_is_valid_json_ld():
    assert json.loads(dumped([], "jsonld")) == {"@context": {}, "@graph": []}


def test_no_shared_vocabulary_loses_or_respells_a_triple(shared_data, read, tmp_path):
    folder = shared_data / "vocabularies"
    context = folder / "rda-concepts_langmap.context.jsonld"
    paths = [path for path in sorted(folder.iterdir()) if path != context]
    for path in [
        *paths,
        shared_data / "gnd/gnd-subject-categories.rdf",
        shared_data / "gnd/rdf/gnd-ontology.rdf",
    ]:
        source = read(path, context=context if path.suffix == ".jsonld" else None)
        # Oxigraph's own parser is the reference wherever it can read the file alone.
        plain = path.suffix in (".ttl", ".nt")
        expected = canonical((quad.triple for quad in parse(path=path)) if plain else source.triples)
        for extension in EXTENSIONS:
            written = export(source, tmp_path / f"out.{extension}")
            assert canonical(quad.triple for quad in parse(path=written)) == expected, (path.name, extension)
        if plain:
            tags = (
                set(re.findall(r'"@([a-z]{2}-[\w-]+)', file.read_text("utf-8"))) for file in (path, written)
            )
            assert next(tags) == next(tags)
