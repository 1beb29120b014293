"""Input past a limit is refused while little of it is in memory."""

import gzip
import io
import json
import random
import tracemalloc
import zipfile

import openpyxl
import pytest

import kgtool
from kgtool import KgtoolError
from kgtool.child_process import Limits
from kgtool.formats import files
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.tables import read_table
from tests.sample_files import pdf

MIB = 2**20
RDF_XML = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'


def memory_to_refuse(read, message):
    """In Python's own objects."""
    tracemalloc.start()
    try:
        with pytest.raises(KgtoolError, match=message):
            read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "start", "filling", "message"),
    [
        ("rows.csv", b"term,parent\n", b"a,b\n", "limit of 64 MiB"),
        ("line.csv", b"term,parent\n", b"a", "line is over the limit"),
        ("line.txt", b"", b"a", "line is over the limit"),
        ("line.jsonl", b'{"text": "', b"a", "line is over the limit"),
        ("spaces.jsonld", b'{"@id": "urn:a", "urn:p":', b" ", "limit of 64 MiB"),
        ("name.json", b'[{"Code": "gnd:1-9", "Name": "', b"a", "item is over the limit"),
        ("deep.json", b'[{"Code": "gnd:1-9", "Name": ', b'{"a":', "nested"),
        ("tag.rdf", RDF_XML + b'<rdf:Description rdf:about="urn:', b"a", "tag is over the limit"),
        ("other.xml", b"<wiki>", b"<page/>", "neither RDF/XML nor MARCXML"),
        ("utf-16.ttl", '<urn:a> <urn:p> "'.encode("utf-16"), b"a\0", "limit of 16"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_small_gzip_file_cannot_fill_the_memory(saved, read, monkeypatch, name, start, filling, message):
    monkeypatch.setattr(files, "MAX_WHOLE_BYTES", 64 * MIB)
    bomb = saved(f"{name}.gz", gzip.compress(start) + gzip.compress(filling * (MIB // len(filling))) * 200)
    assert memory_to_refuse(lambda: read(bomb), message) < 64 * MIB


@pytest.mark.parametrize("kind", ["csv", "txt", "ttl", "json", "jsonl", "xlsx"])
def test_a_video_is_refused_by_its_first_bytes(saved, read, kind):
    video = saved(f"video.{kind}", b"\0\0\0\x18ftypmp42" + random.Random(1).randbytes(2**16))
    with video.open("r+b") as file:
        file.truncate(200 * MIB)
    assert memory_to_refuse(lambda: read(video), "not a text file") < 64 * MIB


def test_a_text_that_the_store_could_not_read_again_is_refused(saved, store):
    record = json.dumps({"document_id": "long", "text": "a" * 16_100_000})
    with pytest.raises(KgtoolError, match="limit of 16 MB"):
        kgtool.load(saved("long.json", record), name="long")
    assert not store.exists()


def test_a_pdf_with_a_huge_page_is_skipped_and_the_next_is_read(saved, monkeypatch):
    monkeypatch.setattr("kgtool.formats.documents.pdf._LIMITS", Limits(memory_bytes=200 * MIB))
    plot = pdf((700, "A plot) Tj ET " + "1 1 m 2 2 l S " * 2_000_000 + "BT ("))
    reader = DocumentReader([saved("plot.pdf", plot), saved("next.txt", "We used R.")])
    assert [each.text for each in reader] == ["We used R."]
    assert "plot.pdf: Its reader was stopped at 200 MiB" in next(iter(reader.skipped))


def test_a_workbook_whose_empty_part_was_merged_is_read(saved):
    book, clean, merged = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["term"])
    book.active.append(["Optics"])
    book.active.merge_cells("C1:D2")
    book.save(clean)
    with zipfile.ZipFile(clean) as parts, zipfile.ZipFile(merged, "w") as copy:
        for name in parts.namelist():
            copy.writestr(name, parts.read(name).replace(b"C1:D2", b"C1:XFD1048576"))
    rows = read_table(saved("merged.xlsx", merged.getvalue()), {"term": ["term"]}, ["term"])
    assert rows == [(2, {"term": "Optics"})]
