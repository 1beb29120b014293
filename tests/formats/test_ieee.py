from pyoxigraph import Literal

from kgtool.formats.rdf_writer import write_rdf
from kgtool.namespaces import RDFS, SKOS

TURTLE = f"""@prefix rdfs: <{RDFS.iri}> . @prefix skos: <{SKOS.iri}> . @base <https://ieee-thesaurus.org/> .
<kites> a skos:Concept; rdfs:label "Kites", "KITES";
    skos:prefLabel <kite_tests>; skos:narrower <box_kites\n> .
<box_kites\n> a skos:Concept; rdfs:label "Box  kites"; skos:altLabel <cell_kites_2_0> .
<cell_kites_2_0> a skos:Concept; rdfs:label "Cell kites 2.0"; skos:prefLabel <box_kites\n> .
<kite_tests> a skos:Concept; rdfs:label "Kite tests"; skos:related <kites>; skos:altLabel <kites> .
"""
TABLE = """subject,predicate,object
Kites,NT,Box kites
Box kites,UF,Cell kites 2.0
KITES,USE,Kite tests
Kite tests,RT,Kites
"""


def test_the_turtle_becomes_correct_skos_and_says_what_was_repaired(saved, read):
    source = read(saved("t.ttl", TURTLE))
    assert source.concepts() == {"Kites", "Box kites", "Kite tests"}
    assert source.pairs(SKOS.altLabel) == {("Box kites", "Cell kites 2.0"), ("Kite tests", "KITES")}
    assert source.pairs(SKOS.broader) == {("Box kites", "Kites")}
    assert source.pairs(SKOS.related) == {("Kites", "Kite tests"), ("Kite tests", "Kites")}
    assert "turned into synonyms (skos:altLabel): 2" in source.report
    assert "missing inverse: 2 ('Kites NT Box kites', " in source.report


def test_table_and_turtle_give_the_same_triples(saved, read):
    table = read(saved("t.csv", TABLE), base="https://ieee-thesaurus.org/")
    assert table.triples == read(saved("t.ttl", TURTLE)).triples


def test_an_export_is_not_converted_again(saved, read, tmp_path):
    source = read(saved("t.ttl", TURTLE))
    write_rdf(source.triples, tmp_path / "out.ttl")
    again = read(tmp_path / "out.ttl")
    assert (again.reading.format, again.triples) == ("Turtle", source.triples)


def test_use_references_are_followed_to_a_descriptor_and_circles_lose_no_term(saved, read):
    source = read(saved("t.csv", "term,relation,target\na,USE,b\nb,USE,c\nc,SN,A note\nx,USE,y\ny,USE,x\n"))
    assert source.pairs(SKOS.altLabel) == {("c", "a"), ("c", "b"), ("x", "y")}
    assert source.pairs(SKOS.scopeNote) == {("c", "A note")}


def test_the_real_table_and_turtle_differ_only_in_labels_that_the_turtle_conflates(shared_data, read):
    turtle = read(shared_data / "ieee" / "ieee-thesaurus_2023.ttl")
    table = read(shared_data / "ieee" / "cleaned_ieee_thesaurus_2023.csv")
    assert len(turtle.concepts()) == 7112
    differing = turtle.triples ^ table.triples
    assert len(differing) == 8
    assert all(isinstance(triple.object, Literal) for triple in differing)


def test_the_real_editions_share_their_iris(shared_data, read):
    old, new = (read(shared_data / "ieee" / f"ieee-thesaurus_{year}.ttl").names for year in (2022, 2023))
    assert len(old.keys() & new.keys()) > 0.97 * len(old)
