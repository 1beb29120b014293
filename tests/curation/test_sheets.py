import csv

import openpyxl
import pytest
from rdflib import SKOS

import kgtool
from kgtool import review

ROWS = [
    ("Stars", "Red giants", "broader", 0.9),
    ("Stars", "=Überriesen; 1", "broader", 0.8),
    ("Stars", "x", "broader", 0.1),
]


def fill_in(path, decisions, **saved_as):
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row, cells in zip(rows, decisions, strict=False):
        for column, value in cells.items():
            row[header.index(column)] = value
    with path.open("w", encoding=saved_as.pop("encoding", "utf-8"), newline="") as file:
        csv.writer(file, **saved_as).writerows([header, *reversed(rows)])


def statuses():
    return [row.status for row in review.list_proposals("run", status="all")]


@pytest.fixture
def sheet(sky, pair_run, tmp_path):
    pair_run(ROWS)
    review.sheet("run", tmp_path / "sheet.csv")
    return tmp_path / "sheet.csv"


@pytest.mark.parametrize("saved_as", [{}, {"delimiter": ";", "encoding": "utf-8-sig"}])
def test_a_sorted_and_resaved_sheet_comes_back(sheet, saved_as):
    fill_in(sheet, [{"decision": " Accept"}, {"decision": "no", "reason": "not a star"}], **saved_as)
    review.apply(sheet)
    assert statuses() == ["accepted", "rejected", "pending"]
    assert review.apply(sheet).decisions == []
    assert {row.why for row in review.log()} == {"", "not a star"}


def test_a_workbook_comes_back_and_holds_no_formula(sheet, cli):
    path = sheet.with_suffix(".xlsx")
    cli("review", "sheet", "run", "-o", path)
    book = openpyxl.load_workbook(path)
    assert book.active["B3"].data_type == "s"
    book.active["A3"] = "accept"
    book.save(path)
    cli("review", "apply", path)
    assert statuses() == ["pending", "accepted", "pending"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"decision": "maybe"}, "not a decision"),
        ({"decision": "accept", "relation": "has child"}, "goes under `instead`"),
        ({"decision": "accept", "id": ""}, "no valid id"),
    ],
)
def test_one_bad_row_decides_nothing(sheet, cells, cause):
    fill_in(sheet, [{"decision": "accept"}, cells])
    with pytest.raises(kgtool.InputError, match=f"line 3.*{cause}"):
        review.apply(sheet)
    assert review.log() == []


def test_a_sheet_does_not_apply_to_a_later_run_of_the_same_name(sheet, pair_run):
    fill_in(sheet, [{"decision": "accept"}])
    kgtool.drop("run")
    pair_run(ROWS[::-1])
    with pytest.raises(kgtool.InputError, match="not from the run"):
        review.apply(sheet)


def test_a_filled_in_sheet_is_not_overwritten(sheet):
    fill_in(sheet, [{"decision": "accept"}])
    with pytest.raises(kgtool.KgtoolError, match="holds decisions"):
        review.sheet("run", sheet)


def test_a_sheet_overrules_nobody_unseen_and_keeps_its_reasons(sky, pair_run, tmp_path):
    pair_run([("Stars", "Novae", "broader", 0.9)], name="stale")
    review.sheet("stale", path := tmp_path / "stale.csv")
    head, row = path.read_text(encoding="utf-8-sig").splitlines()
    path.write_text(f"{head}\n{row.replace(',,stale/', ',unsure,stale/')}\n", encoding="utf-8")
    with pytest.raises(kgtool.KgtoolError, match="holds decisions"):
        review.sheet("stale", path)
    path.write_text(f"{head}\naccept{row}\n", encoding="utf-8")
    review.reject("stale", [1], who="first")
    with pytest.raises(kgtool.InputError, match="first has rejected"):
        review.apply(path, who="second")
    assert review.apply(path, who="first").decisions


def test_the_rows_of_one_term_stand_together(sky, pair_run, tmp_path):
    pair_run([*ROWS[:2], ("Planets", "Red giants", "broader", 0.2)])
    review.sheet("run", tmp_path / "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [0.9, 0.2, 0.8]


def test_a_workbook_shows_each_candidate_and_takes_another(load, pairs, stated, tmp_path):
    more = (
        ':B skos:broader :A ; skos:scopeNote "About B."@en . :C skos:altLabel "sea"@en ; skos:notation "3" .'
    )
    load("A B C", more)
    run = pairs("B,New,broader,0.9", "B,SEA,broader,0.8")
    review.sheet(run, path := tmp_path / "sheet.xlsx")
    sheet = (book := openpyxl.load_workbook(path)).active
    columns = {header.value: cells for header, *cells in sheet.iter_cols()}
    shown = {
        name: [cell.value for cell in columns[name]] for name in ("subject", "term", "path", "definition")
    }
    assert shown == {
        "subject": ["New", "C"],
        "term": ["New", "SEA"],
        "path": ["A > B"] * 2,
        "definition": ["About B."] * 2,
    }
    listed = [str(each.sqref) for each in sheet.data_validations.dataValidation]
    assert sheet.auto_filter.ref and sorted(each[0] for each in listed) == ["A", "E"]
    columns["instead"][0].value = "3"
    book.save(path)
    review.apply(path)
    assert stated(SKOS.broader) == {("B", "A"), ("New", "C")}
    assert [row.status for row in review.list_proposals(run, status="all")] == ["rejected", "pending"]
