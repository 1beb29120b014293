import csv
import datetime
import io

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from kgtool.errors import InputError, KgtoolError
from kgtool.formats import files
from kgtool.formats.cells import visible
from kgtool.formats.table_writer import write_delimited, write_table
from kgtool.formats.tables import read_table

COLUMNS = {"term": ["term"], "parent": ["parent"]}
FORMULAS = ["=1+1", "+A1", "-omics", "@SUM(A1)", " =1", "\t=1"]
AWKWARD = [
    *FORMULAS,
    "'=1",
    " '=1",
    "'tis",
    "#N/A",
    "-0.5",
    "007",
    "a\nb",
    'a"b',
    "<r>&</r>",
    "_x0041_",
    "a\n```\nb",
]


def terms(path):
    return [row.cells["term"] for row in read_table(path, COLUMNS, ["term"])]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["term", "parent"])
    return book


@pytest.fixture
def xlsx(tmp_path):
    def save(book):
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx", "t.csv.gz"])
@settings(max_examples=25)
@given(texts=st.lists(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])).filter(visible)))
def test_what_is_written_reads_back(tmp_path_factory, name, texts):
    path = tmp_path_factory.mktemp("table") / name
    write_table(path, ["term", "parent"], [[text, "x"] for text in AWKWARD + texts])
    assert terms(path) == [visible(text) for text in AWKWARD + texts]


def test_text_never_becomes_a_formula(tmp_path):
    stream = io.StringIO()
    write_delimited(stream, ["term"], [[text] for text in [*FORMULAS, "a\r=1"]])
    rows = list(csv.reader(io.StringIO(stream.getvalue(), newline="")))
    assert rows[1:] == [["'" + text] for text in FORMULAS] + [["a\r=1"]]
    write_table(tmp_path / "t.xlsx", ["term"], [*([text] for text in FORMULAS), [0.5]])
    types = [cell.data_type for (cell,) in openpyxl.load_workbook(tmp_path / "t.xlsx").active]
    assert types == ["s"] * (1 + len(FORMULAS)) + ["n"]


@pytest.mark.parametrize("kind", ["xlsx", "tsv.gz"])
def test_no_name_or_clock_reaches_the_bytes(tmp_path, monkeypatch, kind):
    write_table(tmp_path / f"a.{kind}", ["term"], [["Optics"]])
    monkeypatch.setattr("time.time", lambda: 2e9)
    write_table(tmp_path / f"b.{kind}", ["term"], [["Optics"]])
    assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved):
    path = saved("t.xlsx", "old")
    with pytest.raises(KgtoolError, match="past xlsx's limits"):
        write_table(path, ["term"], [["x" * 40_000]])
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_replacing_keeps_permissions_and_links(saved, tmp_path):
    target = saved("target.csv", "old")
    target.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(target)
    with files.replacing(tmp_path / "link.csv") as file:
        file.write(b"new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_missing_folder_is_a_clear_error(tmp_path):
    with pytest.raises(KgtoolError, match="cannot be written: No such file"):
        write_table(tmp_path / "none" / "t.csv", ["term"], [])


def test_a_table_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_WHOLE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        terms(saved("t.csv", "term\nOptics\nLasers\n"))


def test_rows_have_their_line_and_every_column(saved):
    rows = read_table(saved("t.csv", "Title\n\nnote,TERM\nx,a\n\ny,b\n"), COLUMNS, ["term"])
    assert rows == [(4, {"term": "a", "parent": ""}), (6, {"term": "b", "parent": ""})]


def test_cells_read_as_they_are_shown(book, xlsx):
    cells = [(802, "General"), (802.11, "General"), (3.1, "0.00"), (7, "000"), (0.5, "0%"), (True, "General")]
    for value, number_format in cells:
        book.active.append([value])
        book.active.cell(book.active.max_row, 1).number_format = number_format
    assert terms(xlsx(book)) == ["802", "802.11", "3.10", "007", "50%", "TRUE"]


@pytest.mark.parametrize(
    ("value", "message"),
    [(datetime.date(2024, 9, 11), "a date"), ("#N/A", "spreadsheet error"), ("=A1", "never calculated")],
)
def test_a_cell_that_lost_its_text_is_refused_only_where_it_is_read(book, xlsx, value, message):
    book.active.append(["Optics", "", value])
    assert terms(xlsx(book)) == ["Optics"]
    book.active.append(["Lasers", value])
    with pytest.raises(InputError, match=f"line 3: the parent cell holds .*{message}"):
        terms(xlsx(book))


def test_a_calculated_formula_gives_its_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "term")
        sheet.write_formula("A2", '=PROPER("optics")', value="Optics")
    assert terms(tmp_path / "t.xlsx") == ["Optics"]


def test_a_merged_parent_holds_for_each_row(book, xlsx):
    book.active.append(["Lasers", "Optics"])
    book.active.append(["Lenses"])
    book.active.merge_cells("B2:B3")
    book.active["XFD1048576"].number_format = "0.0"
    assert [row.cells["parent"] for row in read_table(xlsx(book), COLUMNS, ["term"])] == ["Optics"] * 2


def test_the_sheet_with_the_table_is_found_and_two_are_refused(book, xlsx):
    book.active.append(["Optics"])
    book.create_sheet("Notes", 0).append(["Term", "means a preferred label"])
    assert terms(xlsx(book)) == ["Optics"]
    book.create_sheet("Copy").append(["term", "parent"])
    with pytest.raises(InputError, match=r"several sheets.*'Copy'"):
        terms(xlsx(book))
