import csv
import datetime

import openpyxl
import pytest

import kgtool
from kgtool.errors import InputError

NAMES = """
:bodies a skos:Concept ; skos:prefLabel "Celestial bodies"@en .
:earth a skos:Concept ; skos:prefLabel "Earth (planet)"@en, "Erde"@de ; skos:broader :bodies ;
    skos:notation "B3" .
:moon a skos:Concept ; skos:prefLabel "The Moon"@en ; skos:broader :bodies .
:mars a skos:Concept ; skos:prefLabel "Mars"@en ; skos:broader :bodies .
:giants a skos:Concept ; skos:prefLabel "Giant stars"@en .
:galaxies a skos:Concept ; skos:prefLabel "Galaxies, spiral"@en .
:nebulae a skos:Concept ; skos:prefLabel "Nebulae"@en .
:history a skos:Concept ; skos:prefLabel "History of astronomy"@en .
:scopes a skos:Concept ; skos:prefLabel "Telescopes"@en, "Fernröhre"@de .
:planet a skos:Concept ; skos:prefLabel "Mercury (planet)"@en .
:metal a skos:Concept ; skos:prefLabel "Mercury (element)"@en .
:apollo a skos:Concept ; skos:prefLabel "Apollo 11"@en .
:library a skos:Concept ; skos:prefLabel "School library"@en .
:aids a skos:Concept ; skos:prefLabel "AIDS"@en .
:micro a skos:Concept ; skos:prefLabel "Microeconomics"@en .
:universe a skos:Concept ; skos:prefLabel "Universe"@en .
:old skos:prefLabel "Spyglasses"@en ; owl:deprecated true ; dcterms:isReplacedBy :scopes .
:gone skos:prefLabel "Aether"@en ; owl:deprecated true .
"""
FOUND = {
    "earth": ["Earth", "earth (Planet)", "Erde", "B3", "https://example.org/earth"],
    "moon": ["moon", " THE  MOON "],
    "giants": ["Stars, giant", "giant star", "Gaint stars"],
    "galaxies": ["spiral galaxy"],
    "nebulae": ["nebula"],
    "history": ["Astronomy history", "Astronomy, history of"],
    "scopes": ["Telescpoes", "Telscope", "tele-scopes", "Fernroehre", "Spyglasses"],
    "planet": ["Mercury (planet)"],
}
STRANGERS = ["Mercury", "Mercury (god)", "Mars (god)", "Maps", "Apollo 12", "Apollo 1.1", "Library school"]
STRANGERS += ["Aid", "Macroeconomics", "University", "Aether", "Stars", "Cheese", "?", ""]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_names_are_found_in_their_everyday_forms_and_strangers_are_not(turtle, tmp_path, store):
    wanted = {text: f"https://example.org/{name}" for name, texts in FOUND.items() for text in texts}
    wanted |= dict.fromkeys(STRANGERS, "")
    with (table := tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "Key word"), *enumerate(wanted)])
    result = kgtool.reconcile(table, vocab=turtle(NAMES), column="keyword")
    assert dict(zip(wanted, (row[2] for row in result.rows), strict=True)) == wanted
    assert all((row[4] or 0) >= 0.5 if row[2] else row[3:] == ["", None] for row in result.rows)
    assert not store.exists()


def test_the_table_keeps_its_order_and_columns_and_follows_decisions(cli, turtle, tmp_path):
    kgtool.load(turtle(NAMES), name="names")
    kgtool.edit.rename("names", "Mars", "Red planet")
    (table := tmp_path / "in.csv").write_text('note;name;note\n"a;b";Mars;=1+1\n007;Cheese\nc;Erde;d\n')
    cli("reconcile", table, "--vocab", "names", "--column", "name", "-o", out := tmp_path / "out.csv")
    assert rows_of(out) == [
        ["note", "name", "note", "match_iri", "match_label", "match_score"],
        ["a;b", "Mars", "'=1+1", "https://example.org/mars", "Red planet", "0.95"],
        ["007", "Cheese", "", "", "", ""],
        ["c", "Erde", "d", "https://example.org/earth", "Erde", "1.0"],
    ]
    again = kgtool.reconcile(out, vocab="names", column="name")
    assert again.header[3::3] == ["earlier_match_iri", "match_iri"]
    assert (
        "would be lost"
        in cli("reconcile", out, "--vocab", "names", "--column", "name", "-o", out, status=2).stderr
    )


def test_a_list_may_hold_commas_and_a_table_must_have_the_column(turtle, tmp_path):
    (table := tmp_path / "in.csv").write_text('name\nStars, giant\n"Galaxies, spiral"\n')
    assert kgtool.reconcile(table, vocab=turtle(NAMES), column="name").matched == 2
    with pytest.raises(InputError, match="no header names the columns term"):
        kgtool.reconcile(table, vocab=turtle(NAMES), column="term")
    table.write_text("id,name\n1,Stars, giant\n")
    with pytest.raises(InputError, match="3 cells"):
        kgtool.reconcile(table, vocab=turtle(NAMES), column="name")


def test_a_workbook_s_dates_and_errors_are_passed_on(turtle, tmp_path):
    book = openpyxl.Workbook()
    for row in ["seen", "name", "count", "price"], [datetime.date(2020, 3, 1), "moon", 7, "#N/A"]:
        book.active.append(row)
    book.save(table := tmp_path / "in.xlsx")
    [row] = kgtool.reconcile(table, vocab=turtle(NAMES), column="name").rows
    assert row[:5] == ["2020-03-01", "moon", "7", "#N/A", "https://example.org/moon"]
