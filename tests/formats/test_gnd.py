import json

import pytest
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.gnd import GND, GNDO, gnd_node
from kgtool.namespaces import DCTERMS, SKOS

SUBJECTS = [
    {"Code": "gnd:1-9", "Name": "Gera\u0308t", "Alternate Name": ["Apparat"], "Definition": "Ein Ding"},
    {"Code": "gnd:2-X", "Name": "Lupe (Optik)", "Related Subjects": ["Gerät", "Unbekannt"]},
]
TURTLE = f"""@prefix g: <{GNDO.iri}> .
<http://d-nb.info/gnd/1-9> g:preferredNameForTheSubjectHeading "Gera\u0308t"; g:variantName "Apparat";
    g:definition "Ein Ding"@de; <https://d-nb.info/standards/elementset/dnb#deprecatedUri> "{GND}3-5" .
<{GND}2-X> g:preferredNameForTheSubjectHeading "Lupe (Optik)"; g:broaderTermGeneric <{GND}1-9> .
"""


def record(*fields, leader="00000nz"):
    def subfields(text):
        return "".join(f'<subfield code="{part[0]}">{part[1:]}</subfield>' for part in text.split("$")[1:])

    body = "".join(f'<datafield tag="{field[:3]}">{subfields(field)}</datafield>' for field in fields)
    return f"<record><leader>{leader}</leader>{body}</record>\n"


RECORDS = [
    record("035$a(DE-588)1-9$z(DE-588)3-5", "150$aGera\u0308t", "450$aApparat", "677$aEin Ding"),
    record("035$a(DE-101)77", "035$a(DE-588)2-X", "150$aLupe$gOptik", "550$0(DE-588)1-9$aGerät$4obge"),
]
FORMS = {
    "subjects.json": json.dumps(SUBJECTS),
    "subjects.ttl": TURTLE,
    "collection.xml": f'<collection xmlns="http://www.loc.gov/MARC21/slim">{"".join(RECORDS)}</collection>',
    "oai": f"<list>{''.join(f'<record><metadata>{text}</metadata></record>' for text in RECORDS)}</list>",
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_german_concepts(saved, read, name):
    source = read(saved(name, FORMS[name]))
    assert source.concepts() == {"Gerät", "Lupe (Optik)"}
    assert Triple(NamedNode(GND + "1-9"), SKOS.prefLabel, Literal("Gerät", language="de")) in source.triples
    assert source.pairs(SKOS.altLabel) == {("Gerät", "Apparat")}
    assert source.pairs(SKOS.definition) == {("Gerät", "Ein Ding")}
    if name.endswith("json"):
        assert source.pairs(SKOS.related) == {("Gerät", "Lupe (Optik)"), ("Lupe (Optik)", "Gerät")}
        assert "no other subject has that name: 1 ('Unbekannt')" in source.report
    else:
        assert source.pairs(SKOS.narrower) == {("Gerät", "Lupe (Optik)")}
        assert source.pairs(DCTERMS.isReplacedBy) == {(GND + "3-5", "Gerät")}


def test_a_parent_may_stand_in_another_file(saved, read):
    source = read(saved("child.xml", RECORDS[1]), saved("parent.xml", RECORDS[0]))
    assert source.pairs(SKOS.topConceptOf) == {("Gerät", "Gemeinsame Normdatei")}
    assert source.report == ""


def test_every_spelling_of_an_id_is_one_concept(saved, read):
    spellings = ["gnd:2-X", "http://d-nb.info/gnd/2-X", "https://d-nb.info/gnd/2-X", "(DE-588)2-x"]
    assert set(map(gnd_node, spellings)) == {NamedNode(GND + "2-X")}
    listed = saved("list.tsv", "<http://d-nb.info/gnd/2-X>\tMagnifier\n")
    assert list(read(listed).names) == [NamedNode("http://d-nb.info/gnd/2-X")]
    assert len(read(listed, saved("subjects.json", FORMS["subjects.json"])).concepts()) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.xml",
            f"<collection>{RECORDS[0]}{record('245$aA book', leader='00000nam')}</collection>",
            "catalogue record",
        ),
        ("a.xml", record("150$aLupe"), "no GND id"),
        ("a.xml", FORMS["collection.xml"][:-5], "not well-formed"),
        ("a.json", FORMS["subjects.json"][:-5], "not valid JSON"),
        ("a.json", '[{"Code": "gnd:1-9"}]', "subject 1 has"),
    ],
)
def test_bad_records_are_refused(saved, read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(name, content))


def test_the_real_records_are_read(shared_data, read):
    folder = shared_data / "gnd"
    marc = read(*folder.glob("record-eg*"), folder / "gnd-1074025261-subject.xml")
    assert (len(marc.concepts()), len(marc.pairs(SKOS.broader))) == (4, 6)
    rdf = read(*folder.glob("rdf/*.ttl"))
    assert len(rdf.concepts()) == 13
    assert ("Landwirtschaftsstatistik", "Agrarstatistik") in rdf.pairs(SKOS.altLabel)


def test_a_huge_number_is_refused_and_does_not_crash_ijson(saved, read):
    with pytest.raises(InputError, match="not valid JSON"):
        read(saved("subjects.json", '[{"Code": "gnd:1-9", "Name": ' + "9" * 5000 + "}]"))
