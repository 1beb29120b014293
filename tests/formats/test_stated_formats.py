"""`--from`, `--encoding`, and the table of formats."""

from pkgutil import resolve_name

import pytest

import kgtool
from kgtool.formats.known_formats import FORMATS, format_of

SKOS = "http://www.w3.org/2004/02/skos/core#"
RDF_XML = (
    f'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{SKOS}">'
    '<Concept r:about="urn:x:1"><prefLabel>čaj</prefLabel></Concept></r:RDF>'
)


def labels(name):
    return {row[0] for row in kgtool.query("SELECT ?l { ?c skos:prefLabel ?l }", graphs=name).values()}


def test_every_reader_and_writer_exists():
    for each in FORMATS.values():
        for name in filter(None, (each.reader, each.writer)):
            assert callable(resolve_name(f"kgtool.formats.{name}"))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.owl", "@prefix : <urn:x:> .", "turtle"),
        ("a.nq", "<urn:a> <urn:b> <urn:c> <urn:d> .", "nquads"),
        ("a.txt", f'<?xml version="1.0"?><!-- <a> --><!DOCTYPE r [<!ENTITY a "b">]>{RDF_XML}', "rdfxml"),
        ("a.xml", '<?xml version="1.0"?><collection><record/></collection>', "marcxml"),
        ("a.json", '[{"Code": "gnd:1"}]', "gnd-json"),
        ("a.csv", '{"a": 1}', "csv"),
        ("terms", "Optics", "text"),
    ],
)
def test_content_goes_before_an_extension_that_may_hold_anything(saved, name, content, expected):
    assert format_of(saved(name, content)).name == expected


@pytest.mark.parametrize(
    ("form", "content"),
    [("csv", "term,parent\nčaj,\n"), ("ttl", f'<urn:x:1> <{SKOS}prefLabel> "čaj" .'), ("RDF/XML", RDF_XML)],
)
def test_a_stated_format_and_encoding_are_believed(cli, saved, form, content):
    file = saved("export.dat", content.encode("cp1250"))
    assert "--from" in cli("load", file, "--as", "v", status=2).stderr
    cli("load", file, "--as", "v", "--from", form, "--encoding", "cp1250")
    assert labels("v") == {"čaj"}


def test_an_encoding_holds_for_a_folder_but_not_against_a_byte_order_mark(saved):
    saved("v/a.csv", "term\nCafé\n".encode("cp1252"))
    kgtool.load(saved("v/b.csv", "term\nThé\n".encode("utf-8-sig")).parent, name="v", encoding="cp1252")
    assert labels("v") == {"Café", "Thé"}


def test_records_take_an_encoding(saved):
    file = saved("r.csv", "title,abstract\nKäfer,Über Käfer\n".encode("cp1252"))
    assert kgtool.load(file, name="r", encoding="cp1252").content == "records"
    assert kgtool.query('ASK { ?r dcterms:title "Käfer" }').boolean


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from word", "no format 'word'"),
        ("--encoding rot13", "no encoding"),
        ("--encoding ascii", "not ascii"),
    ],
)
def test_a_wrong_statement_is_refused(cli, saved, options, cause):
    assert cause in cli("check", saved("t.txt", "Café"), *options.split(), status=2).stderr


def test_a_stored_source_has_no_format(cli, sky):
    assert "are for files" in cli("check", "sky", "--from", "csv", status=2).stderr
