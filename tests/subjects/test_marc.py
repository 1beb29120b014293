import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pymarc
import pytest
from click.testing import CliRunner

import kgtool
from kgtool import KgtoolError
from kgtool.cli import main
from kgtool.formats.records.reader import RecordReader
from kgtool.store.folder import StoreFolder
from kgtool.subjects import export, import_results
from kgtool.subjects.reviewed import read_review, without_retracted
from kgtool.subjects.vocabulary import read_vocabulary
from tests.sample_files import MARC as XML

GND = "https://d-nb.info/gnd/"
ADDED = re.compile(
    rb'\s*<(\w+:|)datafield tag="(650|883)"[^>]*>\s*<\1subfield code="8">\d+\\p<'
    rb'(?:(?!</\1datafield).)*?(?:"2">gnd|>kgtool)<.*?</\1datafield>',
    re.DOTALL,
)


@pytest.fixture(params=["xml", "utf-8", "marc-8"])
def catalogue(request, tmp_path):
    path = tmp_path / "books.xml"
    path.write_text(XML)
    if request.param == "xml":
        return path
    chunks = [record.as_marc() for record in pymarc.parse_xml_to_array(str(path))]
    coding = b"a" if request.param == "utf-8" else b" "
    (tmp_path / "books.mrc").write_bytes(b"".join(chunk[:9] + coding + chunk[10:] for chunk in chunks))
    return tmp_path / "books.mrc"


def parsed(path):
    return (
        pymarc.parse_xml_to_array(str(path))
        if path.suffix == ".xml"
        else list(pymarc.MARCReader(path.read_bytes()))
    )


def accept_for(records, identifiers, tmp_path):
    hits = [
        ("3-3", "Bank (Möbel) & <mehr>", 0.9),
        ("4-4", "Bank (Möbel)", 0.8),
        ("2-2", "Da", 0.7),
        ("5-5", "Nein", 0.1),
    ]
    results = [
        {"uri": f"http://d-nb.info/gnd/{code}", "label": label, "score": score} for code, label, score in hits
    ]
    (tmp_path / "run.jsonl").write_text(
        "\n".join(json.dumps({"document_id": each, "results": results}) for each in identifiers)
    )
    import_results(tmp_path / "run.jsonl", records=records, run="run")
    kgtool.review.accept("run", above=0.5)


def test_a_record_is_read_without_the_headings_that_a_machine_assigned(catalogue):
    first, _ = RecordReader([catalogue])
    assert (first.title, first.abstract, first.language, first.type) == (
        "Die Bienen : ein Buch",
        "Vom Honig.",
        "de",
        "Book",
    )
    assert first.subjects == (GND + "2-2",)
    assert next(iter(RecordReader([catalogue], machine_subjects=True))).subjects == (GND + "1-1", GND + "2-2")


def test_accepted_subjects_are_added_once_with_their_provenance_and_nothing_else_changes(catalogue, tmp_path):
    accept_for(catalogue, ["b1"], tmp_path)
    copy = catalogue.with_stem("copy")
    assert export("run", copy, marc=catalogue) == 2
    (before, other), (after, same) = parsed(catalogue), parsed(copy)
    new = [field for field in after.fields if field.get("8") in ("2\\p", "3\\p")]
    assert [str(field) for field in after.fields if field not in new] == list(map(str, before.fields))
    assert str(same) == str(other)
    assert [field.tag for field in after.fields] == sorted(field.tag for field in after.fields)
    assert (new[1]["a"], new[1]["0"], new[1]["2"]) == ("Bank", "(DE-588)4-4", "gnd")
    assert new[1]["g"] == ("M&#x00F6;bel" if after.leader[9] == " " else "Möbel")
    assert (new[3].tag, new[3]["8"], new[3]["a"], new[3]["c"]) == ("883", new[1]["8"], "kgtool", "0.800")
    if copy.suffix == ".xml":
        assert ADDED.sub(b"", copy.read_bytes()) == catalogue.read_bytes()
    assert export("run", catalogue.with_stem("again"), marc=copy) == 0
    assert catalogue.with_stem("again").read_bytes() == copy.read_bytes()
    with pytest.raises(KgtoolError, match="is an input"):
        export("run", catalogue, marc=catalogue)


def test_a_subject_that_no_model_suggested_is_accepted_instead(tmp_path, turtle):
    (books := tmp_path / "books.xml").write_text(XML)
    accept_for(books, ["b1"], tmp_path)
    with pytest.raises(KgtoolError, match="store lacks its vocabulary"):
        kgtool.review.accept("run", [4], instead="Imkerei")
    names = {"2-2": "Da", "3-3": "Bank", "4-4": "Bank (Möbel)", "5-5": "Nein", "6-6": "Imkerei"}
    said = (
        f'<http://d-nb.info/gnd/{code}> a skos:Concept ; skos:prefLabel "{name}"@de .'
        for code, name in names.items()
    )
    kgtool.load(turtle("".join(said)), name="gnd")
    kgtool.review.accept("run", [4], instead="Imkerei")
    export("run", tmp_path / "copy.xml", marc=books)
    written = {field.get("0"): field.get("a") for field in parsed(tmp_path / "copy.xml")[0].get_fields("650")}
    assert written["(DE-588)6-6"] == "Imkerei" and "(DE-588)5-5" not in written


def test_a_table_of_accepted_subjects_follows_the_review(tmp_path, turtle, cli):
    (books := tmp_path / "books.xml").write_text(XML)
    accept_for(books, ["b1"], tmp_path)
    names = {"2-2": "Da", "3-3": "Bank", "4-4": "Sitz", "5-5": "Nein", "6-6": "Imkerei", "7-7": "Wachs"}
    said = (f'<{GND}{code}> a skos:Concept ; skos:prefLabel "{name}"@de .' for code, name in names.items())
    kgtool.load(turtle("".join(said)), name="gnd")
    kgtool.review.reject("run", [1, 3])
    for correction in ("Wachs", "Imkerei"):
        kgtool.review.accept("run", [4], instead=correction)
    cli("subjects", "export", "run", "--accepted", "-o", table := tmp_path / "accepted.csv")
    assert table.read_text(encoding="utf-8-sig").splitlines() == [
        "document_id,title,uri,label,score",
        f"b1,Die Bienen : ein Buch,{GND}4-4,Bank (Möbel),0.8",
        f"b1,Die Bienen : ein Buch,{GND}6-6,Imkerei,",
    ]


def test_a_retracted_heading_is_taken_out(catalogue, tmp_path):
    accept_for(catalogue, ["b1"], tmp_path)
    copy, [record, _] = catalogue.with_stem("copy"), RecordReader([catalogue])
    export("run", copy, marc=catalogue)
    (before, other) = parsed(copy)
    kgtool.review.retract("books", record.iri, "dcterms:subject", GND + "2-2")
    kgtool.review.retract("books", record.identifier, "dcterms:subject", "(DE-588)3-3")
    export("run", catalogue.with_stem("again"), marc=copy)
    after, same = parsed(catalogue.with_stem("again"))
    kept = [field for field in before.fields if field.tag != "689" and field.get("8") != "2\\p"]
    assert list(map(str, after.fields)) == list(map(str, kept)) and len(kept) == len(before.fields) - 3
    assert str(same) == str(other)
    export("run", copy, marc=catalogue)
    assert next(iter(RecordReader([copy], machine_subjects=True))).subjects == (GND + "1-1", GND + "4-4")


def test_a_heading_of_several_subjects_goes_only_with_the_last(tmp_path, caplog):
    books, copy = tmp_path / "books.xml", tmp_path / "copy.xml"
    cited = "".join(f'<subfield code="0">(DE-588){code}</subfield>' for code in ("7-7", "8-8"))
    books.write_text(
        '<record><controlfield tag="001">b1</controlfield>'
        '<datafield tag="245"><subfield code="a">Bienen</subfield></datafield>'
        f'<datafield tag="650">{cited}</datafield></record>'
    )
    accept_for(books, ["b1"], tmp_path)
    [record] = RecordReader([books])
    for code, left in [("7-7", (GND + "7-7", GND + "8-8")), ("8-8", ())]:
        kgtool.review.retract("books", record.iri, "dcterms:subject", GND + code)
        export("run", copy, marc=books)
        assert [each.subjects for each in RecordReader([copy])] == [left]
    assert caplog.text.count(f"joins the retracted {GND}7-7") == 1


def test_a_retracted_subject_is_not_among_a_language_models_lessons(catalogue, turtle):
    kgtool.load(catalogue, name="books")
    first, second = RecordReader([catalogue])
    kgtool.review.retract("books", first.iri, "dcterms:subject", GND + "2-2")
    review = read_review(
        StoreFolder(), read_vocabulary(turtle(f'<{GND}2-2> a skos:Concept ; skos:prefLabel "Da"@de .'))
    )
    assert first.subjects and list(without_retracted([first, second], review)) == [
        replace(first, subjects=()),
        second,
    ]


def test_a_folder_is_exported_whole_or_not_at_all(tmp_path):
    (tmp_path / "books").mkdir()
    (tmp_path / "books" / "a.xml").write_text(XML)
    accept_for(tmp_path / "books", ["b1"], tmp_path)
    (tmp_path / "books" / "b.xml").write_text(XML.replace("UTF-8", "UTF-16").replace("b1", "b3"), "utf-16")
    with pytest.raises(KgtoolError, match="UTF-16"):
        export("run", tmp_path / "copies", marc=tmp_path / "books")
    assert not (tmp_path / "copies").exists()


def test_a_damaged_binary_record_does_not_lose_the_next(tmp_path):
    (tmp_path / "books.xml").write_text(XML)
    first, second = (record.as_marc() for record in pymarc.parse_xml_to_array(str(tmp_path / "books.xml")))
    (tmp_path / "books.mrc").write_bytes(first[:60] + first[90:] + b"\r\n" + second + b"\r\n")
    reader = RecordReader([tmp_path / "books.mrc"])
    assert [each.title for each in reader] == ["Schiffe"]
    assert "record 1 is damaged" in next(iter(reader.skipped))


def test_real_records_keep_every_byte(shared_data, tmp_path):
    records = list(RecordReader([shared_data / "marc"]))
    assert len(records) == 29
    assert all(each.title and "<<" not in each.title for each in records)
    assert sum(bool(each.subjects) for each in records) > 20
    accept_for(shared_data / "marc", [each.identifier for each in records], tmp_path)
    assert export("run", tmp_path / "copies", marc=shared_data / "marc") == 29 * 3
    for file in (shared_data / "marc").iterdir():
        assert ADDED.sub(b"", (tmp_path / "copies" / file.name).read_bytes()) == file.read_bytes()


def test_another_book_with_the_same_number_gets_no_subjects(catalogue, tmp_path):
    accept_for(catalogue, ["b1"], tmp_path)
    (tmp_path / "other.xml").write_text(XML.replace("Bienen", "Steuern"))
    with pytest.raises(KgtoolError, match="none of the records"):
        export("run", tmp_path / "other-copy.xml", marc=tmp_path / "other.xml")


def test_a_subject_is_one_whichever_way_a_run_spells_its_id(catalogue, tmp_path):
    accept_for(catalogue, ["b1"], tmp_path)
    notes = {row.object: row.notes for row in kgtool.review.list_proposals("run", status="all")}
    assert (notes["Da"], notes["Nein"]) == (["already stated"], [])
    subjects = kgtool.query("SELECT ?id { ?book dcterms:subject ?id }", graphs=["books"], curated=True)
    assert sorted(each for (each,) in subjects.values()) == [GND + "2-2", GND + "3-3", GND + "4-4"]
    kgtool.review.reject("run", below=0.5)
    other = tmp_path / "other.jsonl"
    other.write_text((tmp_path / "run.jsonl").read_text().replace("http:", "https:"))
    import_results(other, records=catalogue, run="other")
    assert kgtool.review.list_proposals("other") == []


@pytest.fixture
def books(tmp_path):
    """Records with a run, beside a table of the GND that spells its ids with `http`."""
    keyword = '<m:datafield tag="653"><m:subfield code="a">See fahrt</m:subfield></m:datafield>'
    (path := tmp_path / "books.xml").write_text((keyword + "</m:record>").join(XML.rsplit("</m:record>", 1)))
    labels = {"2-2": "Honig", "3-3": "Imker", "4-4": "Bank", "5-5": "Nein", "6-6": "Wachs"}
    rows = (f"<http://d-nb.info/gnd/{code}>\t{label}\n" for code, label in labels.items())
    (tmp_path / "gnd.tsv").write_text("".join(rows))
    kgtool.load(tmp_path / "gnd.tsv", name="gnd")
    accept_for(path, ["b1"], tmp_path)
    return path


@pytest.mark.parametrize("spelt", ["gnd:6-6", "(DE-588)6-6", GND + "6-6", "http://d-nb.info/gnd/6-6"])
def test_what_a_person_chose_or_confirmed_is_read_back_as_a_persons(books, spelt):
    [wrong] = kgtool.review.list_proposals("run")
    [right] = [each for each in kgtool.review.list_proposals("run", status="all") if "3-3" in each.triple]
    kgtool.review.undo()
    kgtool.review.accept("run", [right.number])
    kgtool.review.accept("run", [wrong.number], instead=spelt)
    kgtool.review.accept("run", above=0.5)
    export("run", copy := books.with_stem("copy"), marc=books)
    assert [each.indicator1 for each in parsed(copy)[0].get_fields("883")[1:]] == ["1", "2", "0"]
    assert set(next(iter(RecordReader([copy]))).subjects) == {GND + each for each in ("2-2", "3-3", "6-6")}


def test_the_manuals_query_joins_both_spellings_of_the_gnd(books):
    manual = (Path(__file__).parents[2] / "docs/subjects.md").read_text()
    command = shlex.split(re.search(r"kgtool (query '[^`]*)", manual)[1])
    output = CliRunner().invoke(main, command).output
    assert re.findall("Bank|Honig|Imker|Nein|Wachs", "".join(sorted(output.split()))) == [
        "Bank",
        "Honig",
        "Imker",
    ]


def test_a_subject_that_a_record_cites_with_http_is_not_added_again(tmp_path):
    record = {"document_id": "b1", "text": "Honig", "subjects": [{"uri": "http://d-nb.info/gnd/2-2"}]}
    (tmp_path / "books.jsonl").write_text(json.dumps(record))
    accept_for(tmp_path / "books.jsonl", ["b1"], tmp_path)
    noted = [row.object for row in kgtool.review.list_proposals("run", status="all") if row.notes]
    assert noted == ["Da"]
    subjects = kgtool.query("SELECT ?s { ?record dcterms:subject ?s }", graphs="books", curated=True).values()
    assert sorted(each[-3:] for [each] in subjects) == ["2-2", "3-3", "4-4"]
