"""Each kind of export loads back as the same graph, or says what it left out."""

import logging
import re
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.formats.rdf_writer import write_rdf
from kgtool.formats.vocabulary_sheet import write_vocabulary_table
from kgtool.namespaces import OWL, RDF, SKOS

PIECES = [
    *"ab|;,\\#\"'=>/()@0",
    " | ",
    "; ",
    " > ",
    "##",
    "&amp;",
    "ex:",
    "root",
    "1.0",
    "term",
    "é",
    "@fr",
    "BT",
    "[]",
    "['a']",
]
TIDY = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map(lambda p: " ".join("".join(p).split()))
UNTIDY = st.lists(st.sampled_from([*PIECES, " ", "\n", "\t", "\u200b", "http://x/", "```"])).map("".join)
TABLES, SYNTAXES = ["csv", "tsv", "xlsx"], ["ttl", "nt", "rdf", "jsonld"]
SCHEME = NamedNode("urn:kgtool:scheme")
some = settings(max_examples=60, suppress_health_check=list(HealthCheck))


@st.composite
def vocabularies(draw, texts, languages=("en", "de", "pt-br")):
    """With all that reading adds: a scheme, top concepts and inverses."""
    nodes = [NamedNode(f"https://example.org/{name}") for name in ("a", "b;c", "d,e", "f#g", "h")]
    literals = st.builds(lambda text, tag: Literal(text, language=tag), texts, st.sampled_from(languages))
    triples = {Triple(SCHEME, RDF.type, SKOS.ConceptScheme)}
    for at, node in enumerate(nodes):
        names = draw(st.lists(literals, min_size=1, max_size=2, unique_by=lambda each: each.language))
        said = [
            (RDF.type, SKOS.Concept),
            (SKOS.inScheme, SCHEME),
            *((SKOS.prefLabel, each) for each in names),
        ]
        for role in (SKOS.altLabel, SKOS.hiddenLabel, SKOS.definition, SKOS.scopeNote):
            said += [(role, each) for each in draw(st.lists(literals, max_size=2)) if each not in names]
        said += [(SKOS.notation, Literal(each)) for each in draw(st.lists(texts, max_size=2))]
        others = st.lists(st.sampled_from(nodes[:at]), max_size=3) if at else st.just([])
        parents = draw(others)
        for link, inverse, targets in (
            (SKOS.broader, SKOS.narrower, parents),
            (SKOS.related, SKOS.related, draw(others)),
        ):
            said += [(link, each) for each in targets]
            triples |= {Triple(each, inverse, node) for each in targets}
        if draw(st.booleans()):
            said.append((OWL.deprecated, Literal(True)))
        elif not parents:
            said.append((SKOS.topConceptOf, SCHEME))
            triples.add(Triple(SCHEME, SKOS.hasTopConcept, node))
        triples |= {Triple(node, *each) for each in said}
    return triples


@pytest.mark.parametrize("kind", TABLES)
@some
@given(triples=vocabularies(TIDY))
def test_separators_in_labels_survive_a_table(read, tmp_path, caplog, kind, triples):
    write_vocabulary_table(triples, tmp_path / f"v.{kind}")
    assert read(tmp_path / f"v.{kind}").triples == triples
    assert not caplog.messages


@pytest.mark.parametrize("kind", TABLES + SYNTAXES)
@some
@given(triples=vocabularies(UNTIDY, ("en", "de", None)))
def test_an_export_counts_exactly_what_does_not_load_back(read, tmp_path, caplog, kind, triples):
    triples.add(Triple(NamedNode("https://example.org/a"), SKOS.exactMatch, NamedNode("urn:x:a")))
    write_rdf(triples, tmp_path / "source.nt")
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        kgtool.export(tmp_path / "source.nt", tmp_path / f"v.{kind}")
    back = read(tmp_path / f"v.{kind}").triples
    said = {name: int(count) for count, name in re.findall(r"(\d+) skos:(\w+)", caplog.text)}
    assert said == Counter(each.predicate.value.removeprefix(SKOS.iri) for each in triples - back)
    assert kind in TABLES or back == triples


@some
@given(triples=vocabularies(TIDY), order=st.randoms())
def test_no_order_of_triples_or_rows_has_an_effect(read, tmp_path, triples, order):
    write_vocabulary_table(triples, first := tmp_path / "first.csv")
    write_vocabulary_table(
        order.sample(sorted(triples, key=str), len(triples)), second := tmp_path / "second.csv"
    )
    assert first.read_bytes() == second.read_bytes()
    header, *rows = first.read_text().splitlines()
    second.write_text("\n".join([header, *order.sample(rows, len(rows))]))
    assert read(second).triples == triples


def test_an_editor_may_add_a_row_without_an_id_and_type_a_parent(read, turtle, tmp_path):
    source = turtle(':1 skos:prefLabel "Trees"@en ; skos:narrower :2 . :2 skos:prefLabel "Oaks"@en .')
    kgtool.export(source, sheet := tmp_path / "v.csv")
    sheet.write_text(sheet.read_text() + ",Cork oaks,oaks\n,Old cork oaks,Cork oaks; Trees\n")
    back = read(sheet)
    assert back.names[NamedNode("https://example.org/2")] == "Oaks"
    assert back.pairs(SKOS.broader) == {
        ("Oaks", "Trees"),
        ("Cork oaks", "Oaks"),
        ("Old cork oaks", "Cork oaks"),
        ("Old cork oaks", "Trees"),
    }


def test_an_ontology_is_written_by_its_classes(read, turtle, tmp_path, caplog):
    source = turtle(
        """:tree a owl:Class ; rdfs:label "tree"@en ; rdfs:subClassOf owl:Thing .
        :oak a owl:Class ; rdfs:label "oak"@en ; rdfs:subClassOf :tree, [ a owl:Restriction ] .
        :old a owl:Class ; rdfs:label "shrub"@en ; owl:deprecated true .
        :grows a owl:ObjectProperty ; rdfs:label "grows"@en ; owl:deprecated true ."""
    )
    kgtool.export(source, tmp_path / "v.csv")
    back = read(tmp_path / "v.csv")
    assert (back.concepts(), back.pairs(SKOS.broader)) == ({"tree", "oak", "shrub"}, {("oak", "tree")})
    assert "3 rdfs:subClassOf" in caplog.text
