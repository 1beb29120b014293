"""Records as reference managers, databases and repositories export them, and as kgtool does."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgtool
from kgtool import InputError
from kgtool.formats.rdf_writer import write_rdf
from kgtool.formats.records.reader import RecordNamer, RecordReader
from kgtool.formats.records.record import record_triples
from kgtool.graphs.records import open_records
from kgtool.store.folder import StoreFolder
from kgtool.subjects import Record
from kgtool.subjects.runs import stored_results

EXPORTS = {
    "RIS": "Provider: A library\n\nTY  - BOOK\nID  - b1\nTI  - Bees in\n  winter\nAB  - On honey.\n"
    "LA  - German\nKW  - Bees\nKW  - Wax\nAU  - Doe\nER  - \n\nTY  - BOOK\nT1  - Ships\nER  -",
    "Web of Science": "FN Clarivate\nVR 1.0\nPT J\nAU Doe\nTI Bees in\n   winter\nLA German\nDE Bees; Wax\n"
    "ID OTHER\nAB On honey.\nUT b1\nER\n\nPT J\nTI Ships\nER\n\nEF",
    "its table": "PT\tAU\tTI\tLA\tDE\tID\tAB\tUT\n"
    "J\tDoe\tBees in winter\tGerman\tBees; Wax\tX\tOn honey.\tb1\t\n"
    "J\t\tShips\t\t\t\t\t\t\n",
    "PubMed": "PMID- 1\n"
    "TI  - Bees in\n      winter\nAB  - On honey.\nAU  - Doe\nLA  - ger\nMH  - *Bees\nMH  - Wax\n\n"
    "PMID- 2\nTI  - Ships\n",
    "Zotero": "Key,Title,Abstract Note,Language,Manual Tags,AU\n"
    "b1,Bees in winter,On honey.,de,Bees; Wax,Doe\n"
    "b2,Ships,,,,\n",
    "DSpace": "id,dc.title[en],dc.title[],dc.description.abstract[en],dc.subject[en],dc.language.iso,AU\n"
    "b1,Bees in winter,,On honey.,Bees||Wax,de,Doe\nb2,,Ships,,,,\n",
    "numbered": "id;title;abstract;lang;subject 1;subject 2;AU\nb1;Bees in winter;On honey.;de;Bees;Wax;Doe\n"
    "b2;Ships;;;;;\n",
    "a row a subject": "id,title,abstract,lang,subject,AU\n"
    "1.0,Bees in winter,On honey.,de,Bees,\n2.0,Ships,,,,\n"
    "1.0,,,,Wax,\n",
}


@pytest.mark.parametrize("form", EXPORTS)
def test_an_export_gives_its_records_and_names_what_is_not_read(tmp_path, form, caplog):
    (tmp_path / "export.txt").write_text(EXPORTS[form], newline="\r\n")
    bees, ships = RecordReader([tmp_path / "export.txt"])
    assert (bees.title, bees.abstract, bees.language) == ("Bees in winter", "On honey.", "de")
    assert (bees.subjects, ships.title) == (("Bees", "Wax"), "Ships")
    assert bees.identifier in ("b1", "1")
    assert "'AU'" in caplog.text
    assert kgtool.load(tmp_path / "export.txt", name="books").content == "records"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "@book{doe,\n title={Bees}}", "BibTeX"),
        ("a.txt", "%0 Book\n%T Bees\n", "EndNote"),
        ("a.txt", "=LDR  00000nam\n=245  10$aBees\n", "MARC as text"),
        (
            "a.xml",
            '<?xml version="1.0"?><OAI-PMH><record><mods xmlns="urn:/mods/"/></record></OAI-PMH>',
            "MODS",
        ),
        ("a.jsonl", '{"title": "", "body": "Bees"}', "'body'"),
    ],
)
def test_an_export_that_is_not_read_is_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        list(RecordReader([tmp_path / name]))


def test_a_cell_may_mix_iris_and_labels(tmp_path):
    (tmp_path / "a.csv").write_text('title,subjects\nBees,"urn:s:Ulm,_Donau; Wax; urn:s:1,urn:s:2"\n')
    [record] = RecordReader([tmp_path / "a.csv"])
    assert record.subjects == ("urn:s:Ulm,_Donau", "Wax", "urn:s:1", "urn:s:2")


def test_an_id_tells_one_record_within_a_file(cli, tmp_path, library):
    (books := tmp_path / "books").mkdir()
    (books / "a.csv").write_text("id,title,abstract\n1,Bees,\n1,Ships,\n")
    (books / "b.csv").write_text("id,title,abstract\n1,Moths,\n")
    (books / "cover.png").write_bytes(b"\x89PNG")
    result = cli("subjects", "suggest", books, "--model", library.model, status=1)
    assert "'Ships' repeats the id '1'" in result.stderr and "cover.png" in result.stderr
    assert "for 2 records" in result.stdout
    assert "repeats the id" in cli("load", books, "--as", "all", status=2).stderr


def test_data_frames_and_stated_formats_give_the_same_suggestions(tmp_path, library):
    import pandas as pd

    (tmp_path / "a.dat").write_bytes("TY  - BOOK\nTI  - Süße honey hive\nER  - ".encode("cp1252"))
    given = [
        (tmp_path / "a.dat", {"from_format": "ris", "encoding": "cp1252"}),
        (pd.DataFrame({"id": [1.0], "title": ["Süße honey hive"]}), {}),
        (pd.DataFrame({"title": ["Süße honey hive"]}), {}),
    ]
    for records, options in given:
        [result] = kgtool.subjects.suggest(records, model=library.model, **options).results()
        assert result.record.title + result.record.abstract == "Süße honey hive"
        assert result.suggestions[0].label == "Imkerei"


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx"])
def test_exported_suggestions_are_imported_as_they_were(tmp_path, library, name):
    first = kgtool.subjects.suggest(library.new, model=library.model, limit=2, output=tmp_path / name)
    kgtool.subjects.import_results(tmp_path / name, records=library.new, run="again")
    assert list(stored_results(StoreFolder(), "again")) == list(first.results())


TEXTS = st.text("aü ;|,\"'<&\\\n\t#", max_size=8)


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.builds(Record, TEXTS.map("T{}".format), TEXTS, subjects=st.tuples(TEXTS), identifier=TEXTS),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["a.ttl", "a.nt", "a.xml", "a.json"]),
)
def test_records_in_rdf_read_back_the_same(records, name):
    records = list(map(RecordNamer().finished, records))
    with tempfile.TemporaryDirectory() as folder:
        write_rdf([each for record in records for each in record_triples(record)], Path(folder, name))
        with open_records(Path(folder, name), StoreFolder(folder)) as again:
            assert set(again.records) == set(records)
