import pytest

import kgtool
from kgtool.formats.documents.reader import DocumentReader

ARTICLE = """<article><front><journal-meta><journal-title-group><journal-title>Burrows</journal-title>
</journal-title-group></journal-meta><article-meta><article-id pub-id-type="doi">10.1234/{0}</article-id>
<title-group><article-title>Study {0}</article-title></title-group><pub-date><year>2022</year></pub-date>
<pub-date><year>{1}</year></pub-date></article-meta></front><body><p>{2}</p></body></article>"""
STUDIES = [
    ("a", 2020, "Data were analysed using SPSS 25 and Stata 14."),
    ("b", 2021, "Data were analysed using SPSS 26."),
    ("c", 2021, "Mice were housed in pairs."),
]


@pytest.fixture
def studies(tmp_path):
    articles = "".join(ARTICLE.format(*each) for each in STUDIES)
    (path := tmp_path / "set.xml").write_text(f"<pmc-articleset>{articles}</pmc-articleset>")
    return path


def test_every_article_has_a_row_and_counts_in_its_year(studies):
    kgtool.mentions.extract(studies, run="run")
    [stata] = [row.number for row in kgtool.review.list_proposals("run") if row.subject == "Stata"][:1]
    table = [row[:5] for row in kgtool.query("software-by-article").values()]
    assert table == [
        ["10.1234/a", "Study a", "2020", "Burrows", "SPSS; Stata"],
        ["10.1234/b", "Study b", "2021", "Burrows", "SPSS"],
        ["10.1234/c", "Study c", "2021", "Burrows", None],
    ]
    kgtool.review.reject("run", [stata])
    by_year = [[*row[:4], float(row[4])] for row in kgtool.query("software-by-year", graphs="run").values()]
    assert by_year == [["SPSS", "2020", 1, 1, 1], ["SPSS", "2021", 1, 2, 0.5]]


@pytest.mark.parametrize("name", ["out.jsonl", "out.brat"])
def test_year_and_journal_survive_an_export(studies, tmp_path, name):
    kgtool.mentions.extract(studies, output=tmp_path / name)
    with DocumentReader([tmp_path / name]) as reader:
        assert [(each.year, each.journal) for each in reader] == [(year, "Burrows") for _, year, _ in STUDIES]


def test_a_year_without_a_use_has_a_row(studies):
    kgtool.mentions.extract(studies)
    rows = [row[:4] for row in kgtool.query("software-by-year").values()]
    assert rows[2:] == [["Stata", "2020", 1, 1], ["Stata", "2021", 0, 2]]


def test_a_version_anywhere_in_the_paper_counts(tmp_path):
    (tmp_path / "a.txt").write_text("Data were analysed using SPSS 25. Tests were performed using SPSS.")
    kgtool.mentions.extract(tmp_path / "a.txt")
    assert [row[1:3] for row in kgtool.query("incomplete-mentions").values()] == [["SPSS", "citation"]]
