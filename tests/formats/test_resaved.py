"""The readers beside those of tables, on files as Windows, spreadsheets and scripts save them."""

import json
import re

import pytest

import kgtool
from kgtool import InputError
from kgtool.checks.waivers import read_baseline
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.files import read_text
from kgtool.formats.records.reader import RecordReader
from kgtool.formats.records.results import read_annif_results
from kgtool.namespaces import SKOS
from tests.sample_files import MARC, pdf

ANNIF_CORPUS = "Bees\t<urn:s:1>\nShips\t<urn:s:2>\n"
RESULTS = [
    {"document_id": name, "text": "Käfer", "results": [{"uri": "urn:s:1", "score": 0.5}]} for name in "ab"
]
AS_LINES = "".join(json.dumps(each, ensure_ascii=False) + "\r\n" for each in RESULTS)


@pytest.mark.parametrize(
    ("word", "page"),
    [("El Niño", "cp1252"), ("Gdańsk", "cp1250"), ("König", "cp850"), ("König", "mac-roman")],
)
def test_a_code_page_is_never_guessed(saved, word, page):
    with pytest.raises(InputError, match=r"line 2: the text is not Unicode\. Save it as UTF-8"):
        read_text(saved("terms.txt", f"Stars\n{word}".encode(page)))


@pytest.mark.parametrize(
    "new", ["Ants\nMoths\nWasps\nFlies\n", "Ants\nMoths\nWasps\nFlies\n\n", "#MeToo and the law\nA\nB\nC\n"]
)
def test_records_without_subjects_at_the_top_are_not_taken_for_titles(saved, new):
    reader = RecordReader([saved("corpus.tsv", new + ANNIF_CORPUS)])
    assert [each.abstract for each in reader] == [*new.strip().split("\n"), "Bees", "Ships"]


def test_an_ontology_that_cites_a_paper_is_not_taken_for_records(turtle):
    ontology = turtle(':paper a dcterms:BibliographicResource ; dcterms:title "On bees" . :Bee a owl:Class .')
    assert kgtool.load(ontology, name="bees").content == "graph"


@pytest.mark.parametrize("titles", ["Our books\n", "Our books\t\n\t\n", "# From the catalogue\n# 2024\n"])
def test_titles_above_annifs_corpus_are_no_records(saved, titles):
    reader = RecordReader([saved("corpus.tsv", titles + ANNIF_CORPUS)])
    assert ([each.abstract for each in reader], reader.skipped) == (["Bees", "Ships"], {})


def test_records_without_subjects_stay_but_a_row_that_may_be_none_is_named(saved):
    mixed = RecordReader([saved("mixed.tsv", f"Moths\n{ANNIF_CORPUS}Ants\n")])
    assert [each.abstract for each in mixed] == ["Moths", "Bees", "Ships", "Ants"]
    doubtful = RecordReader([saved("doubtful.tsv", f"Values\t\n{ANNIF_CORPUS}Total\t2\n")])
    assert [each.abstract for each in doubtful] == ["Bees", "Ships"]
    title, total = doubtful.skipped
    assert "line 1: 'Values' may be a title" in title
    assert "line 4: the second column has '2'" in total


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("subjects.tsv", "<urn:s:1>\tBees\n<urn:s:2>\tShips\n"),
        ("pairs.csv", "Stars,Giants,broader\nSun,Sol,same-as\n"),
        ("thesaurus.csv", "Optics,NT,Lasers,\nLight,USE,Optics,\n"),
    ],
)
def test_a_title_may_stand_above_a_table_without_a_header(saved, read, name, rows):
    titled = read(saved(f"titled-{name}", "Second draft\n\n" + rows))
    assert titled.triples == read(saved(name, rows)).triples
    assert "Second draft" in titled.report


@pytest.mark.parametrize("name", ["annif.json", "annif.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("text", [AS_LINES, json.dumps(RESULTS, indent=1)], ids=["lines", "array"])
def test_json_may_be_lines_or_an_array_under_either_name(saved, name, encoding, text):
    path = saved(name, text.encode(encoding))
    assert [each.abstract for each in RecordReader([path])] == ["Käfer", "Käfer"]
    assert [each.document_id for each in read_annif_results(path)] == ["a", "b"]


def test_an_article_that_is_there_only_for_word_counts_as_skipped(saved):
    folder = saved("papers/a.txt", "We used R.").parent
    for name in ("a.docx", "b.docx"):
        saved(f"papers/{name}", b"PK")
    [skipped] = DocumentReader([folder]).skipped
    assert "b.docx: this format is not read" in skipped


def test_a_table_says_what_it_has_no_column_for(cli, turtle, tmp_path):
    vocabulary = turtle(':a skos:prefLabel "Ants" ; skos:inScheme :s ; skos:exactMatch :x , :y .')
    assert "no column for 2 statements" in cli("export", vocabulary, "-o", tmp_path / "a.csv").output


def test_a_query_may_be_saved_by_powershell(saved, turtle):
    query = saved("query.rq", 'ASK {\r\n?s ?p "Gerät" }'.encode("utf-16"))
    assert kgtool.query(query, graphs=[turtle(':a :p "Gerät" .')]).boolean


def test_a_baseline_that_a_merge_has_broken_is_refused_with_its_line(saved):
    with pytest.raises(InputError, match=r"line 2: .*<<<<<<< HEAD"):
        read_baseline(saved("baseline.json", '{"baseline": {\n<<<<<<< HEAD\n}}'))


def test_a_table_of_results_may_have_decimal_commas_and_names_the_line_of_a_bad_score(saved):
    table = "document_id;uri;score\na;urn:s:1;0,75\n"
    assert [each.suggestions[0].score for each in read_annif_results(saved("r.csv", table))] == [0.75]
    with pytest.raises(InputError, match="line 3: the score 'n/a' is not a number"):
        list(read_annif_results(saved("r.csv", table + "a;urn:s:2;n/a\n")))


@pytest.mark.parametrize("separator", ";,")
def test_sssom_may_have_another_separator(saved, read, separator):
    text = "#curie_map:\t\t\n#  a: urn:a/\t\t\nsubject_id\tpredicate_id\tobject_id\na:1\tskos:exactMatch\ta:2"
    source = read(saved("m.sssom.tsv", text.replace("\t", separator)))
    assert source.pairs(SKOS.exactMatch) == {("urn:a/1", "urn:a/2")}


def test_placeholders_in_a_table_of_records_are_empty_cells(saved):
    [record] = RecordReader([saved("r.csv", "title,abstract,subjects,ddc\nBees,nan,-,n/a\n")])
    assert (record.title, record.abstract, record.subjects, record.class_numbers) == ("Bees", "", (), ())


def test_a_quoted_text_of_an_annif_corpus_may_hold_a_tab(saved):
    records = RecordReader([saved("r.tsv", ANNIF_CORPUS + '"Wax\tand honey"\t<urn:s:1>\n')])
    assert [(each.abstract, each.subjects) for each in records][-1] == ("Wax and honey", ("urn:s:1",))


def test_marcxml_reads_the_same_after_an_editor_has_wrapped_it(saved):
    wrapped = re.sub(r"(<m:leader>|\"008\">)", r"\1\n    ", MARC).replace("Vom Honig", "Vom\n      Honig")
    assert list(RecordReader([saved("b.xml", wrapped)])) == list(RecordReader([saved("a.xml", MARC)]))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_pdf_reads_the_same_after_its_pages_were_turned(saved, degrees):
    upright = pdf((700, "We used"), (700, "R 4.1 and", 92), (688, "then"), (688, "SPSS.", 73))
    turned = upright.replace(b"/MediaBox", b"/Rotate %d/MediaBox" % degrees)
    assert [each.text for each in DocumentReader([saved("a.pdf", turned)])] == [
        "We used R 4.1 and\nthen SPSS."
    ]


@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("<!DOCTYPE html><p>Sign in", "web page")])
def test_a_failed_download_is_named_as_such(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        list(RecordReader([saved("paper.pdf", content)]))
