"""Trees as people, publishers and chatbots write them in text."""

from itertools import combinations

import pytest

from kgtool.errors import InputError
from kgtool.formats.input_file import input_file
from kgtool.namespaces import SKOS

TREE = {("Trees", "Plants"), ("Oaks", "Trees"), ("Grasses", "Plants"), ("Dogs", "Animals")}
BULLETS = "- Plants\n  - Trees\n    - Oaks\n  - Grasses\n- Animals\n  - Dogs\n"
INDENTED = BULLETS.replace("- ", "")
DRAWN = "Plants\n├── Trees\n│   └── Oaks\n│\n└── Grasses\nAnimals\n└── Dogs\n"
BEFORE, AFTER = "Sure! Here is a small taxonomy:\n\n", "\nLet me know if you would like more levels! 🌱\n"
FORMS = {
    "bullets": BULLETS,
    "other bullets": "* Plants\n    + Trees\n        • Oaks\n    + Grasses\n* Animals\n    + Dogs",
    "dashes for depth": "Plants\n- Trees\n-- Oaks\n- Grasses\nAnimals\n- Dogs",
    "sentences": BEFORE + BULLETS + AFTER,
    "sentences close by": "Here's the taxonomy:\n" + BULLETS + "This covers the main groups.",
    "sentences and no marks": BEFORE + INDENTED + "\nIt is a start.\n" + AFTER,
    "sentences without stops": f"Below is the hierarchy\n\n{BULLETS}\nHope this helps",
    "tight paths": "Plants>Trees>Oaks\nPlants>Grasses\nAnimals>Dogs",
    "fence": f'Here is the "tree":\n\n```text\n{INDENTED}```\n{AFTER}',
    "fence alone": f"```\n{DRAWN}```",
    "fence and afterword": f"```markdown\n{BULLETS}```\n{AFTER}",
    "offers": BULLETS + "\n---\n\nIf you like, I can also:\n- add synonyms\n- write SKOS\n",
    "notes": BULLETS + "\n**Notes:**\n- Oaks could also stand under timber.\n",
    "drawn": DRAWN,
    "drawn narrowly": ".\n├─ Plants\n│  ├─ Trees\n│  │  └─ Oaks\n│  └─ Grasses\n└─ Animals\n   └─ Dogs",
    "drawn in ASCII": "Plants\n|-- Trees\n|   `-- Oaks\n+-- Grasses\nAnimals\n\\-- Dogs",
    "headings": "# Plants\n## Trees\n### Oaks\n## Grasses\n# Animals\n## Dogs",
    "title": "# A Taxonomy of Life\n\n## 1. Plants\n### 1.1 Trees\n- Oaks\n"
    "### 1.2 Grasses\n## 2. Animals\n- Dogs",
    "headings with text": "## 🌱 Plants\nThese make their own food.\n- Trees\n  - Oaks\n- Grasses\n"
    "## **Animals**\n- [Dogs](https://example.org/dogs)",
    "bold lines": "**Proposed hierarchy**\n\n**Plants**\n- Trees\n  - *Oaks*\n- Grasses\n\n"
    "**Animals:**\n- Dogs",
    "bold numbers": "**1. Plants**\n1. Trees\n   - Oaks\n2. Grasses\n\n**2. Animals**\n1. Dogs",
    "glosses": "1. **Plants**: organisms that need light\n   - **Trees** – tall and woody\n"
    "     - Oaks (e.g., cork oak)\n   - Grasses: plants with narrow leaves\n"
    "2. **Animals:** They move.\n   - `Dogs`",
    "numbers anew": "1. Plants\n   1. Trees\n      1. Oaks\n   2. Grasses\n2. Animals\n   1. Dogs",
    "numbers and bullets": "1) Plants\n- Trees\n  - Oaks\n- Grasses\n2) Animals\n- Dogs",
    "Roman": "I. Plants\nA. Trees\n1. Oaks\nB. Grasses\nII. Animals\nA. Dogs",
    "letters": "1.\tPlants\n\ta.\tTrees\n\t\ti.\tOaks\n\tb.\tGrasses\n2.\tAnimals\n\ta.\tDogs",
    "colons": "Plants:\n- Trees:\n  - Oaks\n- Grasses\n\nAnimals:\n- Dogs",
    "outline numbers": "Life\n\n1.1.1 Oaks\n1. Plants\n2.1 Dogs\n1.1 Trees\n1.2 Grasses\n2. Animals",
    "outline numbers and tabs": "1.0\tPlants\n1.1\tTrees\n1.1.1\tOaks\n1.2\tGrasses\n2.0\tAnimals\n2.1\tDogs",
    "tree numbers": "Oaks;B01.2.5\nPlants;B01\nTrees;B01.2\nGrasses;B01.7\nAnimals;B02\nDogs;B02.100",
    "paths": "# Version 2\nPlants > Trees > Oaks\nPlants > Grasses\nAnimals > Dogs",
    "paths with ids": "1 - Plants\n7 - Plants > Trees\n3 - Plants > Trees > Oaks\n4 - Plants > Grasses\n"
    "5 - Animals > Dogs",
    "paths as bullets": BEFORE + "- Plants → Trees → Oaks\n- Plants → Grasses\n- Animals → Dogs",
    "slashes": "Plants\nPlants/Trees\nPlants/Trees/Oaks\nPlants/Grasses\nAnimals\nAnimals/Dogs",
    "Markdown table": BEFORE + "| Term | Parent |\n|---|:--|\n| **Plants** | — |\n| Trees | Plants |\n"
    "| Oaks | Trees |\n| Grasses | Plants |\n| Dogs | Animals |\n" + AFTER,
    "table in a fence": f"{BEFORE}```csv\nterm,parent\n"
    + "".join(f"{a},{b}\n" for a, b in sorted(TREE))
    + f"```{AFTER}",
}


@pytest.mark.parametrize("name", ["answer.md", "answer.txt"])
@pytest.mark.parametrize("form", FORMS)
def test_an_outline_reads_as_its_tree(saved, read, name, form):
    source = read(saved(name, FORMS[form]))
    assert source.pairs(SKOS.broader) == TREE
    assert source.concepts() == {term for link in TREE for term in link}


def test_one_odd_term_does_not_change_how_a_long_list_is_read(saved, read):
    terms = ["... years old", "Love: first series", *(f"Topic {number}" for number in range(30))]
    for mark in ("", "- "):
        source = read(saved("a.txt", f"{mark}Root\n" + "".join(f"  {mark}{term}\n" for term in terms)))
        assert source.pairs(SKOS.broader) == {(term, "Root") for term in terms}


def test_an_item_of_an_outline_is_no_header(saved, read):
    source = read(saved("a.md", "- Lexicography\n  - Terms, Definitions\n  - Glosses\n"))
    assert source.concepts() == {"Lexicography", "Terms, Definitions", "Glosses"}


def test_what_is_no_term_is_named(saved, read):
    report = read(saved("a.md", BEFORE + "- **Oaks**: trees with acorns\n" + AFTER)).report
    assert "sentences left out: 2 ('Sure! Here" in report
    assert "Explanations after a term left out: 1" in report


@pytest.mark.parametrize(
    "terms",
    [
        ["A. thaliana", "B. subtilis", "C. elegans", "E. coli", "J. S. Bach"],
        ["1. FC Köln", "802.11 networks", "3D printing", "1984", "2 Chronicles"],
        ["Input", "Input/output", "Age > 65", "C#", "#MeToo", "A*", "__init__"],
        ["Age", "Age > 65"],
        ["Acme Tools and Parts Inc.", "Star Wars: a new hope", "Yahoo!", "Other food products n.e.c."],
    ],
)
def test_a_plain_list_keeps_what_only_looks_like_marks(saved, read, terms):
    source = read(saved("terms.txt", "\n".join(terms)))
    assert (source.concepts(), source.pairs(SKOS.broader)) == (set(terms), set())


AWKWARD = [
    *("Age > 65", "p>0.05", "TCP/IP", "3D printing", "1984", "2.5D integration", "802.11 standards", "C#"),
    *("# of citations", "360 degree video", "List<T> class", "C>T transition", "std::vector", "BMI >= 30"),
]


@pytest.mark.parametrize("name", ["terms.txt", "terms.md", "terms.csv"])
def test_ordinary_terms_stay_whole_in_any_company(saved, read, name):
    terms = [*AWKWARD, "Supply > demand", "Optics"]
    stems = [*terms, "Age", "p", "TCP", "C", "std", "Supply", "Age > 80"]
    for listed in [*([term] for term in terms), *combinations(terms, 2), terms[::-1], stems]:
        source = read(saved(name, "term\n" * name.endswith("csv") + "\n".join(listed)))
        assert (source.concepts(), source.pairs(SKOS.broader)) == (set(listed), set())


@pytest.mark.parametrize(
    "form",
    [
        "Plants\n  Trees\n    {}\n  Grasses",
        "- Plants\n  - Trees\n    - {}\n  - Grasses",
        "## Plants\n### Trees\n#### {}\n### Grasses",
        "1 Plants\n1.1 Trees\n1.1.1 {}\n1.2 Grasses",
        "1 Plants\n  1.1 Trees\n    - {}\n  1.2 Grasses",
        "Plants;B01\nTrees;B01.2\n{};B01.2.5\nGrasses;B01.7",
        "Plants\nPlants > Trees\nPlants > Trees > {}\nPlants > Grasses",
        "Plants → Trees → {}\nPlants → Grasses",
    ],
)
def test_ordinary_terms_stay_whole_in_a_tree(saved, read, form):
    for term in AWKWARD:
        links = read(saved("tree.txt", form.format(term))).pairs(SKOS.broader)
        assert links == {("Trees", "Plants"), ("Grasses", "Plants"), (term, "Trees")}


@pytest.mark.parametrize(
    ("name", "content", "links"),
    [
        ("a.txt", "Plants > Trees > Oaks", {("Trees", "Plants"), ("Oaks", "Trees")}),
        ("a.txt", "Plants > Trees\nAnimals > Dogs", {("Trees", "Plants"), ("Dogs", "Animals")}),
        ("a.txt", "Plants\nAnimals\nPlants > Trees", {("Trees", "Plants")}),
        ("a.txt", "# C#\n## Types ##\n# F#\n## Units", {("Types", "C#"), ("Units", "F#")}),
        ("a.csv", "id,path\n1,Novels > 1984", {("1984", "Novels")}),
    ],
)
def test_the_smallest_trees(saved, read, name, content, links):
    assert read(saved(name, content)).pairs(SKOS.broader) == links


def test_comments_above_a_lone_header_are_no_terms(saved, read):
    source = read(saved("terms.csv", "# Exported in May\nterm\nOaks\n# of citations\n"))
    assert source.concepts() == {"Oaks", "# of citations"}


def test_a_publishers_numbers_stay_as_notations_and_a_count_does_not(saved, read):
    assert ("Oaks", "B01.2.5") in read(saved("a.txt", FORMS["tree numbers"])).pairs(SKOS.notation)
    assert not read(saved("b.txt", FORMS["outline numbers"])).pairs(SKOS.notation)


def test_stated_terms_are_taken_as_spelt(saved, read):
    terms = {"term,parent", "- A", "A > B", "# C"}
    assert read(input_file(saved("t.csv", "\n".join(sorted(terms))), "terms", None)).concepts() == terms


@pytest.mark.parametrize(
    ("content", "cause"),
    [(f"{BEFORE}```turtle\n@prefix : <urn:x:> .\n:a :b :c .\n```", "Markdown fence"), ("---\n", "no terms")],
)
def test_an_answer_without_an_outline_is_refused(saved, read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved("answer.md", content))
