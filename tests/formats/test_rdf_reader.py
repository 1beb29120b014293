import gzip
import json

import pytest
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse

from kgtool.errors import InputError, KgtoolError
from kgtool.namespaces import RDF, SKOS, XSD

A, P = NamedNode("http://example.org/a"), NamedNode("http://example.org/p")
TURTLE = '@prefix ex: <http://example.org/> .\nex:a ex:p "Café" .\n'
CAFE = {Triple(A, P, Literal("Café"))}


def xml(body, prolog=""):
    return f'{prolog}<rdf:RDF xmlns:rdf="{RDF.iri}" xmlns:ex="http://example.org/">\n{body}\n</rdf:RDF>'


def described(text):
    return f'<rdf:Description rdf:about="{A.value}"><ex:p>{text}</ex:p></rdf:Description>'


FORMS = {
    "plain.ttl": TURTLE,
    "bom.TTL": TURTLE.encode("utf-8-sig"),
    "utf16.ttl": TURTLE.encode("utf-16"),
    "packed.ttl.gz": gzip.compress(TURTLE.encode()),
    "turtle.owl": "# comment\n" + TURTLE,
    "no-extension": TURTLE,
    "a.nt": f'{A} {P} "Café" .\n',
    "a.nq": f'{A} {P} "Café" <urn:kgtool:catalogue> .\n',
    "a.skos": xml(described("Café")),
    "latin.rdf": xml(described("Café"), '<?xml version="1.0" encoding="ISO-8859-1"?>').encode("latin-1"),
    "utf16.xml": xml(described("Café"), '<?xml version="1.0" encoding="UTF-16"?>').encode("utf-16"),
    "entity.rdf": xml(described("&c;"), '<!DOCTYPE rdf:RDF [<!ENTITY c "Café">]>'),
    "bare.rdf": described("Café").replace(" ", f' xmlns:rdf="{RDF.iri}" xmlns:ex="http://example.org/" ', 1),
    "a.json": json.dumps([{"@id": A.value, P.value: "Café"}]).encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_syntax_and_encoding_gives_the_same_triple(saved, read, name):
    assert read(saved(name, FORMS[name])).triples == CAFE


def test_nothing_is_normalised(saved, read):
    source = read(saved("v.ttl", f'{A} {P} "01"^^{XSD.int}, " e\u0301 "; {SKOS.broader} {P} .'))
    assert {triple.object for triple in source.triples} == {
        Literal("01", datatype=XSD.int),
        Literal(" e\u0301 "),
        P,
    }
    assert (len(source.triples), source.report) == (3, "")


def test_blank_nodes_are_the_same_each_time_and_apart_between_files(saved, read):
    paths = [saved(f"folder/{name}.ttl", f"{A} {P} _:x, [] .") for name in "ab"]
    saved("folder/README.md", "Our vocabulary")
    source = read(paths[0].parent)
    assert source.triples == read(*paths).triples
    assert len({triple.object for triple in source.triples}) == 4
    assert "README.md" in source.report


def test_a_trig_file_cannot_name_another_graph(saved, read):
    source = read(saved("v.trig", f'<urn:kgtool:catalogue> {{ {A} {P} "Café" }}'))
    assert source.triples == CAFE
    assert "Named graphs merged into the one source: 1 ('urn:kgtool:catalogue')" in source.report


def test_a_space_in_an_iri_is_repaired_without_repeating_or_renaming_anything(saved, read):
    path = saved(
        "v.ttl", f"{A} {P} _:x, [], <http://example.org/b c>, <http://example.org/d\n> . _:x {P} 1 ."
    )
    source = read(path)
    objects = {triple.object for triple in source.triples}
    assert {NamedNode("http://example.org/b%20c"), NamedNode("http://example.org/d")} < objects
    assert len(source.triples) == 5
    assert {s for s, _, _ in source.triples if isinstance(s, BlankNode)} < objects
    assert "Invalid IRIs trimmed or percent-encoded: 2" in source.report


def test_a_json_ld_node_with_an_invalid_iri_does_not_vanish(saved, read):
    document = json.dumps({"@id": "http://example.org/b c", P.value: "x", "colour": "red"})
    assert not list(parse(document, RdfFormat.JSON_LD))
    source = read(saved("v.jsonld", document))
    assert source.triples == {Triple(NamedNode("http://example.org/b%20c"), P, Literal("x"))}
    assert "'colour'" in source.report


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.ttl", f'<a> {P} "Café" .'),
        ("v.rdf", xml(described("Café").replace(A.value, "a"))),
        ("v.jsonld", json.dumps({"@id": "a", P.value: "Café"})),
    ],
)
def test_relative_iris_take_the_base_and_never_the_files_path(saved, read, name, content):
    assert read(saved(name, content), base="http://example.org/").triples == CAFE
    source = read(saved(name, content))
    assert source.pairs(P) == {("https://base.invalid/a", "Café")}
    assert "as no base IRI was given" in source.report


def test_xml_base_and_language_on_the_root_reach_each_description(saved, read):
    text = xml(described("a\r\nb").replace(A.value, "a"))
    text = text.replace(">", ' xml:base="http://example.org/" xml:lang="fi">', 1)
    assert read(saved("v.rdf", text)).triples == {Triple(A, P, Literal("a\nb", language="fi"))}


def test_a_remote_context_is_not_fetched_and_a_local_copy_stands_in(saved, read, silent_server):
    context = [f"{silent_server.address}/context", {"id": "@id"}]
    path = saved("v.jsonld", json.dumps({"@context": context, "id": A.value, "p": "Café"}))
    with pytest.raises(InputError, match="--context FILE"):
        read(path)
    assert read(path, context=saved("c.jsonld", json.dumps({"@context": {"p": P.value}}))).triples == CAFE
    assert not silent_server.was_called()


def test_rdf_xml_cut_at_any_point_is_refused(saved, read):
    whole = xml(described("a") + described("b"))
    assert len(list(parse(whole.removesuffix("</rdf:RDF>"), RdfFormat.RDF_XML))) == 2
    for length in range(len(whole)):
        with pytest.raises(InputError):
            read(saved("v.rdf", whole[:length]))


def test_an_entity_bomb_is_refused(saved, read):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(InputError, match="may not grow without bound"):
        read(saved("v.rdf", xml(described("&e9;"), f'<!DOCTYPE rdf:RDF [<!ENTITY e0 "ha">{entities}]>')))


def test_an_external_entity_is_not_read(saved, read):
    prolog = f'<!DOCTYPE rdf:RDF [<!ENTITY other SYSTEM "{saved("other.txt", "private").as_uri()}">]>'
    with pytest.raises(InputError, match="declared in the file itself"):
        read(saved("v.rdf", xml(described("&other;"), prolog)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.ttl", TURTLE + "ex:a ex:p", "line 3: this is not valid Turtle"),
        ("v.ttl", TURTLE + "ex:a no:p 1 .", "line 3: .*prefix no:"),
        ("v.ttl", TURTLE + "ex:a ex:p <http://example.org/b .\nex:c ex:p <http://example.org/d> .", "line 3"),
        ("v.ttl", TURTLE + "ex:a ex:p <<( ex:a ex:p 1 )>> .", "RDF 1.2 triple terms"),
        ("v.ttl", TURTLE + "ex:a ex:p 1 {| ex:p 2 |} .", "RDF 1.2 triple terms"),
        ("v.ttl", TURTLE.encode("cp1252"), "Save the file as UTF-8"),
        ("v.ttl", "# nothing\n", "no statements"),
        ("v.ttl", f'{A} {P} "{"x" * 2**25}" .', "v.ttl: .*16"),
        ("v.rdf", xml(described("a") + "\n<rdf:Description>text</rdf:Description>"), "line 3: .*RDF/XML"),
        ("v.rdf", "<html><body>Not found</body></html>", "this is a web page"),
        ("v.json", '{"name": "x"}', "no JSON-LD statements"),
        ("v.json", '{"a:b":' * 100_000 + "1" + "}" * 100_000, "nested"),
        ("v.pdf", "%PDF", "no known format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(saved, read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(name, content))


def test_a_missing_file_and_bad_options_are_clear_errors(saved, read, tmp_path):
    with pytest.raises(InputError, match="there is no such file"):
        read(tmp_path / "none.ttl")
    with pytest.raises(KgtoolError, match="not a language tag"):
        read(saved("t.txt", "Optics"), language="en GB")
    with pytest.raises(KgtoolError, match="not an absolute IRI"):
        read(saved("t.txt", "Optics"), base="topics")


def test_deeply_nested_triple_terms_are_refused_before_they_crash_the_parser(read, tmp_path):
    path = tmp_path / "deep.nt"
    path.write_text("<a:a> <a:b> " + "<<( <a:a> <a:b> " * 100_000 + "<a:c>" + " )>>" * 100_000 + " .\n")
    with pytest.raises(InputError, match="triple terms"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "v.rdf",
            '<rdf:Description xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" rdf:about="urn:a">\n'
            '<rdf:value xml:lang="en_GB">Bees</rdf:value>\n<rdf:value xml:lang="seefootnote">Ants</rdf:value>'
            "</rdf:Description>",
        ),
        ("v.ttl", '# seefootnote\n<urn:a> <urn:p> "Bees"@en_GB ,\n"Ants"@seefootnote .'),
        (
            "v.jsonld",
            '{"@id": "urn:a", "urn:p": [\n{"@value": "Bees", "@language": "en_GB"},\n'
            '{"@value": "Ants", "@language": "seefootnote"}]}',
        ),
    ],
)
def test_a_bad_language_tag_is_located_and_costs_nothing_else(saved, read, name, content):
    source = read(saved(name, content))
    assert {str(value) for _, _, value in source.triples} == {'"Bees"@en-gb', '"Ants"'}
    assert "seefootnote (line 3)" in source.report


@pytest.mark.parametrize("tag", ["de-", "de_", "123", "日本語", "en/de", "", "de--"])
@pytest.mark.parametrize("text", ['"B"', "'B'", '"""\nB"""'])
def test_a_tag_outside_turtles_grammar_costs_only_itself(saved, read, tag, text):
    content = f"""<urn:a> <urn:p> "A"@en,"@x_y, 'z'@de- .", "C"@zh_Hans_CN,\n{text}@{tag}."""
    source = read(saved("v.ttl", content))
    assert {(value.value.strip(), value.language) for _, _, value in source.triples} == {
        ("A", "en"),
        ("@x_y, 'z'@de- .", None),
        ("C", "zh-hans-cn"),
        ("B", None),
    }
    assert f"kept without one: 1 ('{tag} (line " in source.report


def test_a_remote_context_is_named_by_its_address(saved, read):
    with pytest.raises(InputError, match=r"https://example\.invalid/context"):
        read(saved("v.jsonld", '{"@context": ["https://example.invalid/context"], "id": "urn:a"}'))


@pytest.mark.parametrize(
    ("many", "last", "form", "content"),
    [
        ('gndo:preferredNameForTheSubjectHeading "T"', ':z skos:prefLabel "Z" .', "Turtle", "graph"),
        (":p :q", ':z gndo:preferredNameForTheSubjectHeading "Z" .', "GND RDF", "graph"),
        (":p :q", ':z a dcterms:BibliographicResource ; dcterms:title "Z" .', "Turtle", "records"),
    ],
)
def test_no_order_of_triples_changes_what_a_file_is_taken_for(turtle, read, many, last, form, content):
    prefix = "@prefix gndo: <https://d-nb.info/standards/elementset/gnd#> .\n"
    lines = [*(f":n{number} {many} ." for number in range(600)), last]
    forwards, backwards = (read(turtle(prefix + "\n".join(each))) for each in (lines, lines[::-1]))
    assert forwards.triples == backwards.triples
    assert {(each.reading.format, each.reading.content) for each in (forwards, backwards)} == {
        (form, content)
    }
