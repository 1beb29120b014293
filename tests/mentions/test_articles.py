"""What an article's layout must not turn into a mention, and what must not be lost with it."""

import json

import pytest

import kgtool
from kgtool.formats.documents.pdf import read_pdf
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.documents.reader import DocumentReader
from kgtool.graphs.documents import open_documents
from kgtool.store.folder import StoreFolder
from tests.sample_files import pdf

LINES = [
    "We measured the wings of moths in four valleys.",
    "All sta-",
    "tistical analyses were performed using SPSS",
    "and the scales were counted with ImageJ",
    "as before. Models were fitted in R version",
    "4.1.2 with default settings.",
]
BODY = [(700 - 24 * at, line, 72) for at, line in enumerate(LINES)]
TITLE = "On the wings of moths in four valleys of the north"
PROSE = "We counted the moths that were caught, and this was repeated where our traps had been moved. " * 7


def numbers(left, step=1, size=10):
    return [(height, 21 + at * step, left, size) for at, (height, *_) in enumerate(BODY)]


def woven(first, second):
    return [each for pair in zip(first, second, strict=True) for each in pair]


def read(*paths):
    with DocumentReader(paths) as reader:
        return list(reader)


def one(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    [document] = read(folder / name)
    return document


def mined(document):
    return " ".join(" ".join(document.text[start:end].split()) for start, end in document.sentences)


def typed(document, *types):
    return [each.text for each in document.mentions if each.type in types]


NUMBERED = {
    "before each line": woven(numbers(40), BODY),
    "after each line, and small": woven(BODY, numbers(55, size=6)),
    "in the right margin": woven(BODY, numbers(540)),
    "all at once": numbers(40) + BODY,
    "in fives": woven(numbers(40, step=5), BODY),
}


@pytest.mark.parametrize("layout", NUMBERED)
def test_line_numbers_are_no_part_of_a_pdfs_text(tmp_path, layout, caplog):
    caplog.set_level("INFO")
    document = one(tmp_path, "a.pdf", pdf(*NUMBERED[layout]))
    assert mined(document) == " ".join(LINES).replace("- ", "")
    assert "a.pdf: 6 numbers" in caplog.text


def test_versions_that_count_up_at_the_starts_of_lines_stay(tmp_path):
    lines = ["We used SPSS", "22 and then SPSS", "23 and lastly SPSS", "24 for the rest."]
    page = pdf(*((700 - 12 * at, line) for at, line in enumerate(lines)))
    assert mined(one(tmp_path, "a.pdf", page)) == " ".join(lines)


def test_a_pdfs_raised_numbers_and_cells_are_marked(tmp_path):
    raised = [(700, "We used SPSS 22"), (704, "14,15", 129, 6), (700, "for each cm", 148), (704, "2", 201, 6)]
    page = pdf(*raised, (688, "FlowJo"), (688, "10.5", 200))
    assert mined(one(tmp_path, "a.pdf", page)) == "We used SPSS 22 [14,15] for each cm2 FlowJo | 10.5"


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ("SAS<sup>14</sup>", "SAS [14]"),
        ("SPSS 22<sup>3,4</sup>", "SPSS 22 [3,4]"),
        ('MEGA <xref ref-type="bibr">7</xref>', "MEGA [7]"),
        ('(Lee, <xref ref-type="bibr">2004</xref>)', "(Lee, 2004)"),
        ("3×10<sup>5</sup> of <sup>13</sup>C", "3×10⁵ of 13C"),
    ],
)
def test_citation_numbers_in_xml_are_marked(tmp_path, xml, text):
    assert one(tmp_path, "a.xml", f"<article><body><p>{xml}</p></body></article>").text == text


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        ("Trees were built with the program MEGA (see Section 3.6).", []),
        ("Folding was predicted using the program PSIPRED (Jones, 1999).", []),
        ("Models were built with the help of I-TASSER (van der Berg 2008, 2009).", []),
        ("Analyses were run with the software SPSS 84.2 88.4 91.5 in all.", []),
        ("Results of the software ImageJ | 84.2 | 12 |", []),
        ("2 Analyses using the software Galaxy\n2.1 Overview\nIt ran.", []),
        ("Reads were mapped using Bowtie (12, 13) and counted with ImageJ¹² and MATLAB.13", []),
        ("Images were analysed with ImageJ (23). " + "".join(f"See Lee ({n}). " for n in range(1, 9)), []),
        ("1 We used SPSS\n2 and counted cells with ImageJ\n3 in R version\n4 4.1.2 as before.", ["4.1.2"]),
        ("Cells were counted using ImageJ12,13 software.", []),
        ("Cells were counted using ImageJ12." + "".join(f" It was shown{n}." for n in range(13, 22)), []),
        ("Scans were analysed using SPM12." + "".join(f" It was shown{n}." for n in range(33, 42)), ["12"]),
        ("Data were analysed using the software SISVAR (FERREIRA, 2011).", []),
        ("Analyses were performed using SPSS (22).", ["22"]),
        ("Analyses were performed using SPSS 22.0 (Table 2).", ["22.0"]),
        ("Data were analysed using STATA 11.1 (StataCorp, 2009).", ["11.1", "2009"]),
        ("Data were entered into Microsoft Excel 2013 and analysed.", ["2013"]),
    ],
)
def test_only_a_programs_own_numbers_are_its_versions(built_in, text, versions):
    [document] = built_in.extract([text_document(text)])
    assert any(each.is_software for each in document.mentions)
    assert typed(document, "Version", "Release") == versions


def test_an_articles_licence_is_not_mined_and_a_programs_is(built_in):
    kept = "Our software Mothfinder is distributed under the terms of the MIT License."
    text = f"{kept} We used SPSS\nThis is an Open\nAccess article distributed under the terms of a licence."
    [document] = built_in.extract([text_document(text)])
    assert mined(document) == f"{kept} We used SPSS"
    assert typed(document, "Application") == ["Mothfinder", "SPSS"]


@pytest.mark.parametrize(
    "heading",
    ["\nA Appendix\n", "\nB. Baseline details\n", "A.1 Settings", "\nS1 Text\n", f"Anhang\n{PROSE}"],
    ids=lambda text: text[:14],
)
def test_a_reference_list_ends_where_an_appendix_starts(heading):
    entries = "Doe J. 2020.\nA Simple Guide to\nStata. Moth Letters.\nRoe R (2021) MEGA."
    text = mined(text_document(f"Moths\n\nText.\n\nReferences\n\n{entries}\n{heading}\nCells were counted."))
    assert "Cells were counted." in text
    assert "Stata" not in text and "MEGA" not in text


@pytest.mark.parametrize("title", ["Contents\n", ""])
def test_a_contents_list_hides_nothing(title):
    body = "Traps\nWe used R, as in 2019.\n\nWings\nAnd SPSS.\n\nReferences\n\nDoe J (2020) Stata."
    text = mined(text_document(f"{PROSE}\n\n{title}Traps\nWings\nReferences\n\n{body}"))
    assert "We used R" in text and "SPSS" in text and "Stata" not in text


@pytest.mark.parametrize(
    ("front", "are_same"),
    [
        ("", [True]),
        # This PDF has over twice the text of its XML, and so is read too.
        ("doi:10.1234/moth Advance Access publication 1 May", [True, True]),
        ("doi:10.1234/reply", [False, True]),
    ],
)
def test_a_pdf_and_its_xml_are_one_paper(tmp_path, front, are_same):
    (tmp_path / "a.pdf").write_bytes(pdf((750, front), (700, TITLE[:24]), (688, TITLE[24:])))
    (tmp_path / "b.xml").write_text(
        '<article><front><article-meta><article-id pub-id-type="doi">10.1234/moth</article-id>'
        f"<title-group><article-title>{TITLE}</article-title></title-group></article-meta></front></article>"
    )
    assert [each.id == "10.1234/moth" for each in read(tmp_path)] == are_same


def test_a_pdfs_title_is_in_large_type_and_printers_marks_are_not_read(tmp_path):
    front = [(-20, "moth12.tex Page 1"), (770, "MOTH LETTERS", 50, 24)]
    title = [(740, TITLE[:24], 50, 16), (720, TITLE[24:], 50, 16)]
    body = [(680 - 12 * line, "We set traps for moths in the valley.") for line in range(5)]
    (tmp_path / "a.pdf").write_bytes(
        pdf(*front, *title, *body).replace(b"<</Root", b"<</Info<</Title(moth12 1..9)>>/Root")
    )
    document = read_pdf(tmp_path / "a.pdf")
    assert document.title == TITLE and ".tex" not in document.text
    (tmp_path / "a.pdf").write_bytes(pdf((770, "Moths", 50, 24), (740, "Ann Lee and Bo Ek", 50, 16), *body))
    assert not read_pdf(tmp_path / "a.pdf").title


def test_each_article_in_a_wrapper_is_a_document(tmp_path):
    articles = "".join(
        f"<record><article><front/><body><p>{each}</p></body></article></record>" for each in "AB"
    )
    (tmp_path / "set.xml").write_text(f"<OAI-PMH>{articles}</OAI-PMH>")
    assert [each.text for each in read(tmp_path / "set.xml")] == ["A", "B"]


def test_what_is_left_out_is_named_and_no_text_is_an_error(cli, articles):
    (articles / "slides.pptx").write_bytes(b"PK")
    (articles / "b.txt").write_text("Moths\n\nReferences\n\nDoe J (2020) Moths.")
    told = cli("mentions", "extract", articles).stderr
    assert "slides.pptx" in told and "Reference lists, not mined: 1 ('b.txt" in told and "empty.txt" in told
    assert "has any text" in cli("mentions", "extract", articles / "empty.txt", status=2).stderr


@pytest.mark.parametrize("name", ["run.xml", "run.json", "run.nt", "run.jsonl"])
def test_an_exported_run_reads_back_with_its_mentions(articles, tmp_path, name):
    found = [each for each in kgtool.mentions.extract(articles, run="run").documents() if each.mentions]
    kgtool.export("run", tmp_path / name)
    with open_documents(tmp_path / name, StoreFolder()) as again:
        assert [each.as_json() for each in again if each.mentions] == [each.as_json() for each in found]


@pytest.mark.parametrize("name", ["gold.xml", "gold.json", "gold.jsonl", "gold.brat"])
def test_an_exported_corpus_loads_back(corpus, tmp_path, name):
    def annotations(source):
        with open_documents(source, StoreFolder()) as [document]:
            return document.iri, [(each.text, each.label) for each in document.mentions], document.relations

    kgtool.load(corpus, name="gold")
    kgtool.export("gold", tmp_path / name)
    kgtool.load(tmp_path / name, name="again")
    assert annotations("again") == annotations(tmp_path / name) == annotations("gold")


@pytest.mark.parametrize(
    "parts",
    [
        """:paper nif:broaderContext <https://www.ncbi.nlm.nih.gov/pmc/articles/PMC7> .
        :part a nif:Context, nif:Sentence ; nif:broaderContext :paper ; nif:isString "In SAS." .
        :sas nif:referenceContext :part .""",
        ":sas nif:referenceContext :paper .",
    ],
    ids=["SoMeSci", "no sentences"],
)
def test_other_peoples_nif_is_read(turtle, tmp_path, parts):
    file = turtle(f"""{parts} :paper a nif:Context ; nif:isString "In SAS." .
        :sas nif:anchorOf "SAS" ; nif:beginIndex 3 ; nif:endIndex 6 ; its:taClassRef sms:Application .""")
    kgtool.export(file, tmp_path / "out.jsonl")
    document = json.loads((tmp_path / "out.jsonl").read_text())
    assert [each["text"] for each in document["mentions"]] == ["SAS"]
    assert document["id"].endswith("PMC7" if "PMC7" in parts else "paper")


def test_a_stated_format_an_encoding_and_a_data_frame_give_documents(tmp_path):
    import pandas as pd

    text = "Müller's data were analysed using SPSS 25."
    (tmp_path / "a.dat").write_bytes(text.encode("cp1252"))
    (tmp_path / "b.xml").write_bytes(f"<article><body><p>{text}</p></body></article>".encode("cp1252"))
    for given, options in [
        (tmp_path / "a.dat", {"from_format": "text", "encoding": "cp1252"}),
        (tmp_path / "b.xml", {"encoding": "cp1252"}),
        (pd.DataFrame({"doi": ["10.1234/a"], "text": [text]}), {}),
        (pd.DataFrame({"text": [text]}), {}),
    ]:
        [document] = kgtool.mentions.extract(given, **options).documents()
        assert (document.text, typed(document, "Version")) == (text, ["25"])


def test_the_shared_pdfs_give_only_true_versions(shared_data, built_in):
    pdfs, xml = sorted((shared_data / "articles").glob("*.pdf")), shared_data / "articles/PMC3130168.xml"
    *others, from_pdf, from_xml = built_in.extract([*read(*pdfs), *read(xml)])
    assert [typed(each, "Version", "Release") for each in others] == [[], ["2"]]  # Of "GNU GPLv2".
    assert sorted(typed(from_pdf, "Version", "Release")) == ["3.0"] * 4 + ["4.0"] * 3
    assert [each.name for each in read(pdfs[-1], xml)] == [str(xml)]
    assert {each.identity for each in from_pdf.mentions} == {each.identity for each in from_xml.mentions}
    assert not any("Access" in one.text for each in [*others, from_pdf] for one in each.mentions)
