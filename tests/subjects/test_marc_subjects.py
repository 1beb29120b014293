"""Subject fields as catalogues write them, and as kgtool does."""

import json

import pymarc
import pytest

import kgtool
from kgtool import InputError
from kgtool.formats.gnd import GNDO
from kgtool.formats.records.reader import RecordReader
from kgtool.namespaces import GND
from kgtool.subjects import export, import_results
from kgtool.subjects.vocabulary import read_vocabulary

LCSH, MESH = "http://id.loc.gov/authorities/subjects/", "http://id.nlm.nih.gov/mesh/"
FAST = "http://id.worldcat.org/fast/"


def record(*fields, leader="00000nam a2200000 c 4500", number="b1"):
    """Of fields such as `650 _0 $aBees`."""
    made = pymarc.Record(leader=leader)
    made.add_field(pymarc.Field("001", data=number))
    for text in fields:
        subfields = [pymarc.Subfield(part[0], part[1:]) for part in text.split("$")[1:]]
        made.add_field(pymarc.Field(text[:3], pymarc.Indicators(*text[4:6].replace("_", " ")), subfields))
    return made


@pytest.fixture(params=["books.xml", "books.mrc"])
def saved(request, tmp_path):
    def save(*records):
        path = tmp_path / request.param
        xml = b"<collection>%s</collection>" % b"".join(map(pymarc.record_to_xml, records))
        path.write_bytes(xml if path.suffix == ".xml" else b"".join(each.as_marc() for each in records))
        return path

    return save


def subject_fields(path):
    [read] = (
        pymarc.parse_xml_to_array(str(path))
        if path.suffix == ".xml"
        else pymarc.MARCReader(path.read_bytes())
    )
    return [
        f"{each.tag} {''.join(each.indicators).replace(' ', '_')} "
        + "".join(f"${code}{text}" for code, text in each.subfields if code != "8")
        for each in read.fields
        if each.tag.startswith("6")
    ]


def accept(books, subjects):
    results = [{"uri": iri, "label": label, "score": 0.9} for iri, label in subjects.items()]
    books.with_name("run.jsonl").write_text(json.dumps({"document_id": "b1", "results": results}))
    import_results(books.with_name("run.jsonl"), records=books, run="run")
    kgtool.review.accept("run", above=0.5)


def exported(books, **options):
    export("run", books.with_stem("copy"), marc=books, **options)
    return subject_fields(books.with_stem("copy"))


READ = {
    "650 _7 $aBees$2fast$0(OCoLC)fst00000011": [FAST + "11"],
    f"651 _7 $aPeru$2fast$0(OCoLC)fst00000012$0{FAST}12": [FAST + "12"],
    "650 12 $aWaxes$0(DNLM)D000001Q000032": [MESH + "D000001"],
    "650 _0 $aHives$0(DLC)sh 85000001": [LCSH + "sh85000001"],
    "655 _7 $aMaps$0(uri) https://example.org/maps": ["https://example.org/maps"],
    "600 17 $aDoe$0https://portal.example/1$0(DE-588)11-1": [GND + "11-1"],
    "650 _0 $aHoney$xAnalysis$zPeru.$0(XX-1)77": ["Honey--Analysis--Peru"],
    "600 10 $aDoe, Jo,$d1900-1980,$eauthor.": ["Doe, Jo, 1900-1980"],
    "610 20 $aAcme, Inc.": ["Acme, Inc."],
    "689 00 $aBank$gMöbel$Ds": ["Bank (Möbel)"],
    "653 __ $aswarms$aqueens": ["swarms", "queens"],
    "689 0_ $5DE-1": [],
}


def test_every_subject_field_is_read_by_its_id_or_else_its_text(saved):
    records = [record("245 00 $aBees", field, number=str(at)) for at, field in enumerate(READ)]
    assert [list(each.subjects) for each in RecordReader([saved(*records)])] == list(READ.values())


def test_a_heading_finds_its_concept_however_it_is_punctuated(turtle):
    labels = {"a": "Bank <Möbel>", "b": "Honey", "c": "Honey -- Analysis", "d": "C", "e": "C++"}
    known = read_vocabulary(
        turtle("".join(f':{key} skos:prefLabel "{text}" .' for key, text in labels.items()))
    )
    cited = [
        "Bank (Möbel)",
        "Honey--Peru",
        "Honey--Analysis--Peru",
        "C.",
        "c++.",
        "Wax",
        "http://example.org/b",
    ]
    assert list(map(known.number, cited)) == [0, 1, 2, 3, 4, None, 1]


@pytest.mark.parametrize(
    "title",
    ["$aInsects :$ba guide.$nVolume 2,$pBees /$cJo Doe.", "$aInsects$ba guide$nVolume 2$pBees$cJo Doe"],
)
def test_a_title_is_the_same_with_and_without_the_records_punctuation(saved, title):
    [read] = RecordReader([saved(record(f"245 00 {title}"))])
    assert read.title == "Insects : a guide. Volume 2, Bees"


def test_unimarc_is_read_by_its_own_tags_and_not_written(saved):
    fields = (
        "101 0_ $afre",
        "200 1_ $aLe miel$eun guide",
        "330 __ $aRésumé.",
        "520 __ $aAutre",
        "606 __ $aMiel",
    )
    books = saved(record(*fields, "676 __ $a638"))
    [read] = RecordReader([books])
    assert (read.title, read.abstract, read.language) == ("Le miel : un guide", "Résumé.", "fr")
    assert read.subjects == ("Miel",)
    accept(books, {GND + "1-1": "Honig"})
    with pytest.raises(InputError, match="UNIMARC"):
        exported(books)


def test_other_kinds_of_record_are_no_books(saved):
    holdings = record("852 __ $aShelf", leader="00000ny  a2200000   4500", number="h1")
    entry = kgtool.load(saved(record("245 00 $aBees", "300 __ $a9 p."), holdings), name="books")
    assert entry.repairs == ["MARC fields not read: 1 ('300')", "Holdings records left out: 1 ('h1')"]
    with pytest.raises(InputError, match="classification record"):
        list(RecordReader([saved(record("153 __ $a595$jInsects", leader="00000nw  a2200000n  4500"))]))
    with pytest.raises(InputError, match="no records with a title"):
        kgtool.load(saved(record("300 __ $a9 p.")), name="blank")


def test_odd_indicators_are_read_without_a_log_line(tmp_path, caplog):
    data = record("245 00 $aBees").as_marc().replace(b"00\x1faBees", b"000\x1faBee")
    (tmp_path / "a.mrc").write_bytes(data)
    assert ([each.title for each in RecordReader([tmp_path / "a.mrc"])], caplog.text) == (["Bee"], "")


WRITTEN = {
    (LCSH + "sh1", "Bees--Behavior--Peru--20th century--Maps"): (
        f"650 _0 $aBees$xBehavior$zPeru$y20th century$vMaps$0{LCSH}sh1"
    ),
    (LCSH + "sh2", "France--History"): f"651 _0 $aFrance$xHistory$0{LCSH}sh2",
    (MESH + "D000001", "Waxes"): f"650 _2 $aWaxes$0(DNLM)D000001$0{MESH}D000001",
    (FAST + "11", "Bees"): f"650 _7 $aBees$0(OCoLC)fst00000011$0{FAST}11$2fast",
    (GND + "1-1", "Bank <Möbel>"): f"650 _7 $aBank$gMöbel$0(DE-588)1-1$0{GND}1-1$2gnd",
    (GND + "2-2", "Bank Geld"): f"650 _7 $0(DE-588)2-2$0{GND}2-2$2gnd",
    ("https://example.org/hive", "Hives"): "650 _4 $aHives$0https://example.org/hive",
}


def test_a_heading_is_written_as_its_vocabulary_has_it_and_only_once(saved, caplog):
    books = saved(record("245 00 $aBees"))
    accept(books, dict(WRITTEN.keys()))
    assert sorted(exported(books)) == sorted(WRITTEN.values())
    assert "id alone" in caplog.text and "Bank Geld" in caplog.text
    assert export("run", books.with_stem("again"), marc=books.with_stem("copy")) == 0
    assert "650 _7 $aHives$0https://example.org/hive$2own" in exported(books, source_code="own")


def test_a_heading_that_a_record_has_in_any_form_is_not_added(saved):
    has = ["650 _0 $aBees.", "650 _2 $aWaxes", "651 _7 $0(DE-588)1-1", "689 00 $aBank$gMöbel"]
    books = saved(record("245 00 $aBees", *has))
    accept(
        books, {LCSH + "sh1": "Bees", LCSH + "sh2": "Waxes", GND + "1-1": "Ulm", GND + "2-2": "Bank <Möbel>"}
    )
    assert set(exported(books)) - set(has) == {f"650 _0 $aWaxes$0{LCSH}sh2"}


def test_a_model_carries_its_vocabularys_kinds_and_language_into_marc(saved, turtle, tmp_path):
    concepts = {"1-1": ("Country", "Neue Welt", "New World"), "2-2": ("Person", "Doe, Jo", "Jo Doe")}
    vocab = turtle(
        "".join(
            f"<{GND}{code}> a skos:Concept, <{GNDO.iri}{kind}> ; "
            f'skos:prefLabel "{german}"@de, "{english}"@en .'
            for code, (kind, german, english) in concepts.items()
        )
    )
    (tmp_path / "train.tsv").write_text(f"Neue Welt\t<{GND}1-1>\nJo Doe\t<{GND}2-2>\n")
    kgtool.subjects.train(tmp_path / "train.tsv", vocab=vocab, model="m", profile="fast", language="en")
    books = saved(record("245 00 $aJo Doe und die Neue Welt"))
    [result] = kgtool.subjects.suggest(books, model="m", run="run").results()
    assert {each.label for each in result.suggestions} == {"New World", "Jo Doe"}
    kgtool.review.accept("run", above=0)
    assert [each.partition("$0")[0] for each in exported(books)] == ["600 17 $aDoe, Jo", "651 _7 $aNeue Welt"]


def test_authority_records_give_their_own_subfields(saved, tmp_path):
    authority = record("035 __ $a(DE-588)1-1", "151 __ $aHessen$zNord", leader="00000nz  a2200000n  4500")
    (tmp_path / "gnd.xml").write_bytes(pymarc.record_to_xml(authority))
    books = saved(record("245 00 $aBees"))
    accept(books, {GND + "1-1": "Hessen Nord"})
    assert exported(books, vocab=tmp_path / "gnd.xml")[0].startswith("651 _7 $aHessen$zNord$0")


def test_retracting_leaves_chains_without_gaps(saved):
    first = ["689 00 $0(DE-588)1-1", "689 0_ $5DE-1"]
    second = ["689 10 $0(DE-588)2-2", "689 11 $0(DE-588)1-1", "689 12 $aGeschichte$Az", "689 1_ $5DE-2"]
    books = saved(record("245 00 $aBees", "650 _0 $aHoney.", *first, *second))
    accept(books, {GND + "2-2": "Da"})
    for subject in (GND + "1-1", "Honey"):
        kgtool.review.retract("books", "urn:kgtool:record:b1", "dcterms:subject", subject)
    assert exported(books) == ["689 00 $0(DE-588)2-2", "689 01 $aGeschichte$Az", "689 0_ $5DE-2"]


@pytest.mark.parametrize(("given", "stated"), [("fi", ""), (None, "fi")])
def test_a_model_answers_in_the_language_that_it_was_trained_in(turtle, given, stated):
    vocab = turtle(':a skos:prefLabel "kissa"@fi, "katt"@sv . :b skos:prefLabel "hund"@sv .')
    corpus = [kgtool.subjects.Record("kissa", language=stated, subjects=("https://example.org/a",))]
    kgtool.subjects.train(corpus, vocab=vocab, model="m", profile="fast", language=given)
    [result] = kgtool.subjects.suggest(corpus, model="m").results()
    assert result.suggestions[0].label == "kissa"
