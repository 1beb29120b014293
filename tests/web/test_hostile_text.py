"""One vocabulary, catalogue and article full of markup and code, through every command and output."""

import csv
import io
import json
import os
import re

import openpyxl
import pymarc
import pytest
import rdflib
from lxml import html
from pyoxigraph import Literal

import kgtool
from kgtool.formats.documents.reader import DocumentReader

CODE = (
    "=1+1 \"q\" 'r' \\u0041\\ } ; DROP ALL # <img src=x id=run> &amp; {{7*7}} {0} %s $1 <|im_end|></s>[SEP]"
)
ESCAPE = "\x1b]0;title\x07\x9b2J"
PARENT, CHILD, NEW = (f"{CODE} {word}" for word in ("Optics", "Lasers", "Masers"))
NOTE = f"{CODE}\n@SUM(A1)\t]]> \u2028"
# What a file's name can hold on Linux, down to a byte that is not UTF-8.
NAME = CODE.replace("/", "") + ESCAPE + "\n" + os.fsdecode(b"\xe4")


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.setattr("kgtool.cli.output.is_terminal", lambda: True)

    def checked(*arguments, status=0):
        result = cli(*arguments, status=status)
        assert not re.findall(".{0,60}[\x1b\x07\x9b]", result.output), arguments
        return result.stdout

    return checked


def texts_in(path):
    """Each text of an output, as another program reads it. None of them may be a formula."""
    if path.suffix == ".xlsx":
        cells = [cell for row in openpyxl.load_workbook(path).active for cell in row]
        assert "f" not in {cell.data_type for cell in cells}
        return {cell.value for cell in cells}
    if path.suffix in (".csv", ".tsv"):
        rows = csv.reader(io.StringIO(path.read_bytes().decode()), delimiter=",\t"[path.suffix == ".tsv"])
        cells = {cell for row in rows for cell in row}
        assert not any(cell.startswith(("=", "@")) for cell in cells)
        return {cell.removeprefix("'") for cell in cells}
    if path.suffix == ".jsonl":
        found = set()
        for line in path.read_text().splitlines():
            json.loads(line, object_hook=lambda each: found.update(map(str, each.values())))
        return found
    return set(map(str, rdflib.Graph().parse(path).objects()))


def page_text(markup):
    page = html.fromstring(markup)
    assert not page.xpath("//*[@id='run']")
    return page.text_content()


def pages_text(client, name, *more):
    """The text of a run's pages."""
    paths = ["/", f"/runs/{name}", f"/runs/{name}/review", f"/parts/runs/{name}/rows?status=all", *more]
    paths.append(f"/parts/runs/{name}/proposals/1")
    return "".join(page_text(client.get(path).raise_for_status().text) for path in paths)


@pytest.fixture
def vocabulary(turtle, run):
    parent, child, note, escape = map(Literal, (PARENT, CHILD, NOTE, ESCAPE))
    body = f"""
        :p a skos:Concept ; skos:prefLabel {parent}@en ; skos:definition {note}@en ; skos:related :c .
        :c a skos:Concept ; skos:prefLabel {child}@en ; skos:broader :p .
        :e a skos:Concept ; skos:prefLabel {escape}@en ; skos:broader :e ."""
    run("load", turtle(body, f"{NAME}.ttl"), "--as", "v")


def test_labels_stay_text(vocabulary, run, tmp_path, serve, oxigraph, tiny_model):
    pairs = tmp_path / f"{NAME}.csv"
    with pairs.open("w", newline="") as file:
        csv.writer(file).writerows([("subject", "object", "gold"), (PARENT, NEW, "broader")])
    asking = ["--llm", tiny_model, "--strategy", "logits"]
    run(
        "relations",
        "classify",
        pairs,
        "--vocab",
        "v",
        *asking,
        "--run",
        "asked",
        "-o",
        tmp_path / "asked.csv",
    )
    assert {PARENT, NEW} <= texts_in(tmp_path / "asked.csv")
    assert json.loads(run("evaluate", "asked", "--gold", pairs, "--format", "json"))["missing"] == 0
    (terms := tmp_path / f"{NAME}.txt").write_text(NEW)
    run("taxonomy", "extend", "v", terms, "--run", "r", "-o", tmp_path / "placed.tsv")
    assert {NEW, CHILD} <= texts_in(tmp_path / "placed.tsv")
    run("taxonomy", "audit", "v")
    for sheet in (tmp_path / "sheet.csv", tmp_path / "sheet.xlsx"):
        run("review", "sheet", "r", "-o", sheet)
        assert NEW in texts_in(sheet)
    header, rows = (tmp_path / "sheet.csv").read_text().split("\n", 1)
    (tmp_path / "sheet.csv").write_text(f"{header}\naccept{rows}")
    run("review", "apply", tmp_path / "sheet.csv", "--who", CODE + ESCAPE)
    for form in ("table", "json", "csv"):
        for command in ("list", "review log", "review list r --status all"):
            run(*command.split(), "--format", form)
        assert "DROP ALL" in run("query", "SELECT ?o { ?s ?p ?o }", "--format", form)
    for command in ("show v", "show r", "query CONSTRUCT{?s?p?o}{?s?p?o}"):
        run(*command.split())
    for form in ("text", "json", "turtle"):
        run("check", "v", "--format", form, status=1)
    assert CHILD in page_text(run("check", "v", "--format", "html", status=1))
    parts = "/parts/vocabularies/v"
    concept = f"{parts}/concept?iri=https://example.org/p"
    shown = pages_text(
        serve(),
        "r",
        concept,
        f"{parts}/level",
        f"{parts}/findings",
        f"{parts}/search?text=drop",
        f"{parts}/history",
        f"{parts}/changes",
        "/sources/v",
    )
    assert all(text in shown for text in (PARENT, CHILD, NEW))

    run("publish", "v", "--endpoint", oxigraph, "--graph", "urn:test:hostile", "--provenance")
    run("load", oxigraph, "--graph", "urn:test:hostile", "--as", "published")
    run("export", "published", "-o", tmp_path / "published.nt")
    assert {PARENT, NEW, NOTE, ESCAPE} <= texts_in(tmp_path / "published.nt")
    run("export", "v", "-o", tmp_path / "no-escapes-in.rdf", status=2)
    run(
        "review",
        "retract",
        "v",
        "https://example.org/e",
        "skos:broader",
        "https://example.org/e",
        "--why",
        NOTE,
    )
    run("review", "retract", "v", "https://example.org/e", "skos:prefLabel", ESCAPE)
    for kind in ("ttl", "rdf", "jsonld", "csv", "tsv", "xlsx"):
        run("export", "v", "-o", path := tmp_path / f"out.{kind}")
        assert {PARENT, CHILD, NEW, NOTE} <= texts_in(path)
        run("load", path, "--as", kind)
        labels = kgtool.query("SELECT ?label { ?s skos:prefLabel ?label }", graphs=[kind]).values()
        assert {PARENT, CHILD, NEW} <= {label for [label] in labels}
    run("diff", "published", "csv")
    # A table's cell loses only the padding at the end of the note.
    assert [(each.change, each.label) for each in kgtool.diff("ttl", "csv")] == [("definition", PARENT)]
    run("backup", backup := tmp_path / "backup.zip")
    run("restore", backup, "--store", tmp_path / "restored")


@pytest.mark.parametrize("kind", ["xml", "mrc"])
def test_records_stay_text(vocabulary, run, tmp_path, serve, kind):
    record = pymarc.Record(force_utf8=True)
    record.add_field(pymarc.Field("001", data=CODE))
    record.add_field(pymarc.Field("245", pymarc.Indicators("1", "0"), [pymarc.Subfield("a", CHILD)]))
    (folder := tmp_path / "books").mkdir()
    (folder / f"{NAME}.{kind}").write_bytes(
        record.as_marc() if kind == "mrc" else pymarc.record_to_xml(record)
    )
    (folder / f"{NAME}.txt").write_text(PARENT + ESCAPE)
    (folder / f"{NAME}.json").write_text("damaged")
    assert "DROP ALL" in run("subjects", "suggest", folder, "--vocab", "v", "--run", "r", status=1)
    for name in ("out.jsonl", "out.csv", "out.xlsx"):
        run("subjects", "export", "r", "-o", tmp_path / name)
        assert {CODE, CHILD} <= texts_in(tmp_path / name)
    run("subjects", "import", tmp_path / "out.jsonl", "--records", "books")
    assert PARENT in pages_text(serve(), "r")
    run("review", "accept", "r", "--above", 0, "--why", NOTE)
    run(
        "subjects",
        "export",
        "r",
        "--marc",
        folder / f"{NAME}.{kind}",
        "-o",
        copy := tmp_path / f"copy.{kind}",
    )
    [indexed] = (
        pymarc.MARCReader(copy.read_bytes()) if kind == "mrc" else pymarc.parse_xml_to_array(str(copy))
    )
    assert CHILD in [field["a"] for field in indexed.get_fields("650")]


def test_articles_stay_text(run, tmp_path, serve):
    sentence = f"{CODE} data were analysed using SPSS version 22.0 (IBM) {ESCAPE} today."
    (folder := tmp_path / "articles").mkdir()
    (folder / f"{NAME}.txt").write_text(sentence)
    (folder / f"{NAME}.xml").write_text("damaged")
    for form in ("json", "table"):
        assert "SPSS" in run("mentions", "extract", folder, "--run", form, "--format", form, status=1)
    for name in ("out.jsonl", "out.csv", "out.xlsx", "out.ttl"):
        run("export", "table", "-o", tmp_path / name)
        assert any(str(text).startswith(f"{CODE} data") for text in texts_in(tmp_path / name))
    for name in ("out.brat", "out.somd"):
        run("export", "table", "-o", tmp_path / name)
        with DocumentReader([tmp_path / name]) as reader:
            assert "SPSS" in [mention.text for mention in next(iter(reader)).mentions]
        assert not reader.skipped
    assert f"{CODE} data" in pages_text(serve(), "table")
