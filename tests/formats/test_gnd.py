import pytest
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.gnd import gnd_node
from kgtool.namespaces import DCTERMS, GND, SKOS
from tests.sample_files import GND_FORMS as FORMS
from tests.sample_files import GND_RECORDS, authority_record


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
    source = read(saved("child.xml", GND_RECORDS[1]), saved("parent.xml", GND_RECORDS[0]))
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
            f"<collection>{GND_RECORDS[0]}{authority_record('245$aA book', leader='00000nam')}</collection>",
            "catalogue record",
        ),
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
