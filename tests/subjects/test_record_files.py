import gzip
import json
from dataclasses import replace

import pytest

import kgtool
from kgtool import InputError
from kgtool.formats.records.reader import RecordReader, holds_records
from kgtool.formats.table_writer import write_table
from kgtool.graphs.records import open_records
from kgtool.store.folder import StoreFolder
from kgtool.subjects import Record

BEES = Record(
    "Bienen", "Über Honig; und Wachs", "de", "Book", ("urn:s:1", "urn:s:2"), "b1", "urn:kgtool:record:b1"
)


def read(*paths, **options):
    return list(RecordReader(paths, **options))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "annif.csv",
            "document_id,text,subject_uris,title,language,type\n"
            "b1,Über Honig; und Wachs,<urn:s:1> <urn:s:2>,Bienen,de,Book\n".encode(),
        ),
        (
            "excel.csv",
            "Neuzugänge\r\n\r\nID;Titel;Abstract;Sprache;Typ;Subjects\r\n"
            'b1; Bienen ;"Über Honig; und Wachs";GER;book;urn:s:1|urn:s:2\r\n;;;;;\r\n'.encode("utf-8-sig"),
        ),
        (
            "flat.jsonl",
            b'\xef\xbb\xbf{"id": "b1", "title": "Bienen", "abstract": "U\\u0308ber Honig; und Wachs", '
            b'"language": "de-AT", "type": "Book", "subjects": ["urn:s:1", "urn:s:2"]}\r\n\r\n',
        ),
        (
            "array.jsonl",
            '[\n{"id": "b1", "title": "Bienen", "abstract": "Über Honig; und Wachs",\n'
            '"language": "ger.", "type": "Book", "subjects": ["urn:s:1", "urn:s:2"]}\n]'.encode(),
        ),
        (
            "annif.jsonl.gz",
            gzip.compress(
                json.dumps(
                    {
                        "document_id": "b1",
                        "text": BEES.abstract,
                        "metadata": {"title": "Bienen", "language": "de", "type": "Book"},
                        "subjects": [{"uri": "urn:s:1"}, {"uri": "urn:s:2"}],
                    }
                ).encode(),
                mtime=0,
            ),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_to_save_a_record_reads_and_loads_the_same(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == [BEES]
    assert kgtool.load(tmp_path / name, name="books").content == "records"
    with open_records("books", StoreFolder()) as stored:
        assert list(stored.records) == [BEES]


def test_a_workbook_may_name_subjects_by_label_or_gnd_id(tmp_path):
    write_table(
        tmp_path / "books.xlsx",
        ["Title", "Subjects"],
        [["Bees", "Imkerei; Honig"], ["Ships", "(DE-588)4052385-8"]],
    )
    assert [each.subjects for each in read(tmp_path / "books.xlsx")] == [
        ("Imkerei", "Honig"),
        ("https://d-nb.info/gnd/4052385-8",),
    ]


def test_annifs_tsv_keeps_stray_quotes_and_repeated_titles(tmp_path):
    (tmp_path / "corpus.tsv").write_text(
        '"Bees" at work\t<urn:s:1> <urn:s:2>\nTitle\t<urn:s:1>\nTitle\t<urn:s:3>\n'
    )
    records = read(tmp_path / "corpus.tsv")
    assert [each.abstract for each in records] == ['"Bees" at work', "Title", "Title"]
    assert len({each.iri for each in records}) == 3


@pytest.mark.parametrize("separator", "\t;,")
def test_annifs_tsv_may_have_been_through_a_spreadsheet(tmp_path, separator):
    rows = ["Bees\t<urn:s:1>", '"The ""tall"" ships, again"\t"<urn:s:2> <urn:s:3>"']
    (tmp_path / "corpus.tsv").write_text("\r\n".join(rows).replace("\t", separator))
    assert [(each.abstract, each.subjects) for each in read(tmp_path / "corpus.tsv")] == [
        ("Bees", ("urn:s:1",)),
        ('The "tall" ships, again', ("urn:s:2", "urn:s:3")),
    ]


def test_a_folder_of_texts_takes_subjects_from_the_files_beside_them(tmp_path):
    for name, text in {
        "a.txt": "Bees",
        "a.tsv": "<urn:s:1>\tbees\n",
        "b.txt": "Ships",
        "README.txt": "Ours",
    }.items():
        (tmp_path / name).write_text(text)
    assert [(each.abstract, each.subjects) for each in read(tmp_path)] == [
        ("Bees", ("urn:s:1",)),
        ("Ships", ()),
    ]


def test_tibkat_json_ld_gives_its_text_and_nothing_that_names_the_gold(tmp_path):
    node = {
        "@id": "urn:book:1",
        "@type": "bibo:Book",
        "title": "Bienen",
        "abstract": ["Eins", "Zwei"],
        "language": "http://id.loc.gov/vocabulary/iso639-1/de",
        "subject": "Imkerei",
        "dcterms:subject": {"@id": "gnd:4006516-9"},
    }
    (tmp_path / "1.jsonld").write_text(
        json.dumps({"@graph": [{"@id": "gnd:4006516-9", "sameAs": "Imkerei"}, node]})
    )
    subjects = ("http://d-nb.info/gnd/4006516-9",)
    assert read(tmp_path) == [
        Record("Bienen", "Eins\nZwei", "de", "Book", subjects, "urn:book:1", "urn:book:1")
    ]
    assert holds_records([tmp_path])


def test_one_bad_file_of_several_is_skipped_but_never_loaded(tmp_path, store):
    (tmp_path / "a.json").write_text('{"document_id": "a", "text": "half a pair: \\ud83d"}')
    (tmp_path / "b.json").write_text('{"text": ')
    reader = RecordReader([tmp_path])
    assert [each.identifier for each in reader] == ["a"]
    assert "b.json, line 1" in next(iter(reader.skipped))
    with pytest.raises(InputError, match=r"b\.json"):
        kgtool.load(tmp_path, name="books")
    assert not store.exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("empty.jsonl", "", "the file is empty"),
        ("empty.txt", "\n", "is empty"),
        ("other.csv", "name,age\nAda,3\n", "no header names"),
        ("other.xml", "<html/>", "no MARC records"),
        ("book.epub", "PK", "no known format"),
    ],
)
def test_a_file_without_records_gets_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "<urn:s:1>\tBees\n",
        "subject\tobject\nbees\thoney\n",
        "term\tparent\nAbstract\tText\n",
        "term\turi\nBees\turn:s:1\n",
        "Abstract\nAlgebra\n",
        "term\ttitle_id\tsubject\nBees\t7\tInsects\n",
    ],
)
def test_vocabularies_and_pair_lists_are_not_taken_for_records(tmp_path, text):
    (tmp_path / "table.tsv").write_text(text)
    assert not holds_records([tmp_path / "table.tsv"])


def test_annifs_three_formats_hold_one_corpus(shared_data):
    tsv, table, lines = (
        read(shared_data / f"annif-formats/documents.{kind}") for kind in ("tsv", "csv", "jsonl")
    )
    assert len(tsv) > 6000
    assert tsv == table
    assert [replace(each, subjects=set(each.subjects)) for each in lines] == [
        replace(each, subjects=set(each.subjects)) for each in tsv
    ]


def test_tibkats_own_files_agree_with_their_json_lines(shared_data):
    originals = {each.iri: each for each in read(shared_data / "tib-sid/jsonld")}
    twins = [
        (each, originals[each.iri])
        for each in RecordReader([shared_data / "tib-sid/dev.jsonl.gz"])
        if each.iri in originals
    ]
    assert len(originals) == 120
    assert twins
    for line, original in twins:
        assert (line.type, line.language, set(line.subjects)) == (
            original.type,
            original.language,
            set(original.subjects),
        )
        assert line.abstract.split() == original.abstract.split()
