"""Which rows of a table are one concept, where they stand, and which cells say nothing."""

import openpyxl
import pytest
from openpyxl.styles import Alignment

import kgtool
from kgtool.errors import InputError
from kgtool.namespaces import SKOS

TREE = {("Trees", "Plants"), ("Oaks", "Trees"), ("Birds", "Animals")}


def texts(source, predicate=SKOS.prefLabel):
    return sorted(f"{o.value}@{o.language or ''}" for _, p, o in source.triples if p == predicate)


def paths(source):
    up = [(s, o) for s, p, o in source.triples if p == SKOS.broader]

    def of(node):
        above = [path + "/" for child, parent in up if child == node for path in of(parent)]
        return [path + source.names[node] for path in above or [""]]

    return {path for node in source.names for path in of(node)}


@pytest.mark.parametrize(
    "text",
    [
        "code,label\n1,A\n1.9,Other\n1.9.1,x\n2,B\n2.9,Other\n2.9.1,y",
        "outline number,label\n1,A\n1.9,Other\n1.9.1,x\n2,B\n2.9,Other\n2.9.1,y",
        "1,A\n1.9,Other\n1.9.1,x\n2,B\n2.9,Other\n2.9.1,y",
        "code,label,parent code\n1,A,\n19,Other,1\n191,x,19\n2,B,\n29,Other,2\n291,y,29",
        "Code,Level 1,Level 2,Level 3\n19,A,Other,\n191,,,x\n29,B,Other,\n291,,,y",
        "Level 1,Level 2,Level 3,Definition\nA,Other,,of A\n,,x,\nB,Other,,of B\n,,y,",
        "Term,Definition\nA,\n  Other,of A\n    x,\nB,\n  Other,of B\n    y,",
    ],
)
def test_one_term_with_two_codes_or_definitions_is_two_concepts(saved, read, text):
    source = read(saved("t.csv", text))
    assert paths(source) == {"A", "A/Other", "A/Other/x", "B", "B/Other", "B/Other/y"}
    assert "kept apart by code or definition: 1 ('Other')" in source.report


def test_the_iris_of_homonyms_do_not_depend_on_the_order_of_rows(saved, read):
    one = read(saved("a.csv", "code,term\n7,Bank\n8,Bank\n9,Loan"))
    assert one.triples == read(saved("b.csv", "code,term\n9,Loan\n8,Bank\n7,Bank")).triples
    assert {node.value.rpartition(":")[2] for node in one.names} == {"Bank.7", "Bank.8", "Loan"}


@pytest.mark.parametrize(
    "text",
    [
        "term,parent\nC,A\nC,B",
        "Level 1,Level 2\nA,C\nB,C",
        "Level 1,Level 2,Definition\nA,C,same\nB,C,same",
        "path\nA > C > x\nB > C > y",
        "term,tree number\nA,A01\nB,B01\nC,A01.5\nC,B01.7",
    ],
)
def test_a_merge_by_term_is_named(saved, read, text):
    source = read(saved("t.csv", text))
    assert texts(source).count("C@en") == 1 and {"A/C", "B/C"} <= paths(source)
    assert "read as one concept: 1 ('C')" in source.report


def test_two_terms_are_refused_for_an_id_and_reported_for_an_iri(saved, read):
    with pytest.raises(InputError, match="line 3: 'Oak' and 'Ash' have the same id, 2"):
        read(saved("t.csv", "id,term\n2,Oak\n2,Ash"))
    assert "1 ('Ash beside Oak')" in read(saved("t.csv", "iri,term\nurn:x:2,Oak\nurn:x:2,Ash")).report


def test_a_gap_in_dotted_numbers_is_bridged_and_named(saved, read):
    source = read(saved("t.csv", "id,term\n1,A\n1.1,B\n1.2.1,C\n3.1,D"))
    assert paths(source) == {"A", "A/B", "A/C", "D"}
    assert "2 ('1.2.1', '3.1')" in source.report


@pytest.mark.parametrize(
    "text",
    [
        "Term,Definition\nPlants,p\n  Trees,t\n    Oaks,o\nAnimals,a\n  Birds,b",
        "Term,Definition\n Plants ,p\n  Trees,t\n    Oaks,o\nAnimals,a\n  Birds,b",
        'id;term\n1;Plants\n2;"\tTrees"\n3;\t\tOaks\n4;Animals\n5;\tBirds',
        "id, term\n1, Plants\n2,  Trees\n3,   Oaks\n4, Animals\n5,  Birds",
        "Plants\n  Trees\n    Oaks\nAnimals\n  Birds",
        "term,parent\nPlants,\\N\nTrees,Plants\nOaks,Trees\nAnimals,\\N\nBirds,Animals",
        "term,path\nTrees,Plants/Trees\nOaks,Plants/Trees/Oaks\nBirds,Animals/Birds",
        "id,term,path\n1,Plants,\n2,Trees,/Plants\n3,Oaks,/Plants/Trees\n4,Birds,/Animals",
        "Level 1,Level 2,Level 3\nPlants,Trees,Oaks\n-,Trees,nan\nAnimals,Birds,N/A\n-,-,-",
        "Level 1,Level 2,Level 3\nPlants,NA,NA\nPlants,Trees,NA\nPlants,Trees,Oaks\nAnimals,Birds,NA\n"
        "Animals,NA,NA\nPlants,NA,NA",
    ],
)
def test_indents_slashes_and_levels_give_the_tree(saved, read, text):
    source = read(saved("t.csv", text))
    assert source.pairs(SKOS.broader) == TREE and len(source.names) == 5


@pytest.mark.parametrize(
    "text",
    [
        "term,definition\nOak,o\n Ash,a",
        "term,definition\n    Oak,o\nAsh,a",
        "term,parent\nOak,\n   Ash,",
        "term,path\nOak,/trees/oak\nAsh,/trees/ash",
    ],
)
def test_padding_and_the_paths_of_pages_give_no_tree(saved, read, text):
    assert paths(read(saved("t.csv", text))) == {"Oak", "Ash"}


def test_a_slash_within_a_term_is_no_step(saved, read):
    source = read(saved("t.csv", "term,path\nTCP/IP,Nets/TCP/IP\nUDP,Nets/TCP/IP/UDP"))
    assert source.pairs(SKOS.broader) == {("TCP/IP", "Nets"), ("UDP", "TCP/IP")}


def test_excels_indent_button_gives_the_tree(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Term", "Definition"])
    for term, indent in [("Plants", 0), ("Trees", 1), ("Oaks", 2), ("Animals", 0), ("Birds", 1)]:
        book.active.append([term, "x"])
        book.active.cell(book.active.max_row, 1).alignment = Alignment(indent=indent)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").pairs(SKOS.broader) == TREE


def test_placeholders_are_no_values_but_terms_like_them_are(saved, read):
    rows = "term,label_de,synonyms,definition\na,-,nan,n/a\nb,nan,-,\nc,,NA,\nd,,NaN,\nnan,,['x' 'y'],"
    source = read(saved("t.csv", rows))
    assert texts(source) == ["a@en", "b@en", "c@en", "d@en", "nan@en"]
    assert texts(source, SKOS.altLabel) == ["NA@en", "NaN@en", "x@en", "y@en"]
    assert not source.pairs(SKOS.definition) and "Placeholders read as empty cells: 3" in source.report
    regions = read(saved("t.csv", "Level 1,Level 2\nNA,Canada\nNA,Cuba\nNA,Mexico\nFloats,NaN"))
    assert {"NA/Cuba", "Floats/NaN"} < paths(regions)


@pytest.mark.parametrize(
    "text",
    [
        "ID,Label,,Parent\n,en,de,\n1,Plants,Pflanzen,\n2,Trees,Bäume,1",
        "ID,Label,Label,Parent\nID,English,German,Parent\n1,Plants,Pflanzen,\n2,Trees,Bäume,1",
        "ID,Label,,Parent,,Status\n,en,de,ID,Name,2020\n1,Plants,Pflanzen\n2,Trees,Bäume,1,Plants,new",
        ",English,,German,\nID,Term,Parent,Term,Synonyms\n1,Plants,,Pflanzen,\n2,Trees,1,Bäume,",
        "Level 1 (de),Level 1 (en),Level 2 (en),Level 2 (de)\nPflanzen,Plants,Trees,Bäume",
        "id,level1_en,level1_de,level2_en,level2_de\n1,Plants,Pflanzen,,\n2,,,Trees,Bäume",
    ],
)
def test_languages_in_a_second_header_row_or_in_levels(saved, read, text):
    source = read(saved("t.csv", text))
    assert texts(source) == ["Bäume@de", "Pflanzen@de", "Plants@en", "Trees@en"]
    ((child, parent),) = source.pairs(SKOS.broader)
    assert child in ("Trees", "Bäume") and parent in ("Plants", "Pflanzen")
    assert "--language" not in source.report


def test_a_first_row_of_languages_is_no_header(saved, read):
    assert read(saved("t.csv", "code,label\nde,German\nfr,French")).concepts() == {"German", "French"}


def test_the_report_says_which_language_was_assumed(saved, read):
    table = saved("t.csv", "Begriff\nBäume")
    assert "English (@en), as no language was given: 1 ('Bäume')" in read(table).report
    assert not read(table, language="de").report


def test_an_export_keeps_untagged_labels_odd_synonyms_and_kinds_of_broader(read, turtle, tmp_path):
    source = turtle(
        """:a a skos:Concept ; skos:prefLabel "木", "Trees"@en ; skos:altLabel "n/a"@en ; :has :c .
        :b a skos:Concept ; skos:prefLabel "Oaks"@en ;
            <http://purl.org/iso25964/skos-thes#broaderGeneric> :a .
        :c a skos:Concept ; skos:prefLabel "Bark"@en . :has rdfs:subPropertyOf skos:narrower ."""
    )
    kgtool.export(source, tmp_path / "v.csv")
    back = read(tmp_path / "v.csv")
    assert texts(back) == ["Bark@en", "Oaks@en", "Trees@en", "木@"]
    assert texts(back, SKOS.altLabel) == ["n/a@en"]
    assert {(s.value[-1], o.value[-1]) for s, p, o in back.triples if p == SKOS.broader} == {
        ("b", "a"),
        ("c", "a"),
    }


def test_a_padded_label_is_not_exported_as_indentation(read, turtle, tmp_path):
    kgtool.export(turtle(':a skos:prefLabel "Ash"@en . :b skos:prefLabel "    Oak"@en .'), tmp_path / "v.csv")
    assert paths(read(tmp_path / "v.csv")) == {"Ash", "Oak"}


@pytest.mark.parametrize("levels", ["1 2 3 1 2", "0 1 2 0 1", "1.0 2.0 3.0 1.0 2.0"])
def test_a_column_of_levels_gives_the_tree(saved, read, levels):
    rows = zip(levels.split(), ["Plants", "Trees", "Oaks", "Animals", "Birds"], strict=True)
    source = read(saved("t.csv", "Level,Term\n" + "\n".join(map(",".join, rows))))
    assert source.pairs(SKOS.broader) == TREE


@pytest.mark.parametrize("levels", ["1 3 2 1", "2 1 2 2", "1 1 2 2", "easy hard easy hard"])
def test_levels_that_walk_no_tree_are_named_as_unread(saved, read, levels):
    rows = zip("abcd", levels.split(), strict=True)
    source = read(saved("t.csv", "Term,Level\n" + "\n".join(map(",".join, rows))))
    assert not source.pairs(SKOS.broader)
    assert "Levels that give no tree, as they are sorted, skip one or are no numbers" in source.report


def test_a_row_without_its_level_is_refused(saved, read):
    with pytest.raises(InputError, match="line 4: the level is empty"):
        read(saved("t.csv", "Level,Term\n1,A\n2,B\n,C\n1,D"))


def test_a_parent_goes_before_a_level(saved, read):
    source = read(saved("t.csv", "Level,Term,Parent\n1,A,\n2,B,C\n1,C,"))
    assert source.pairs(SKOS.broader) == {("B", "C")}


def test_a_thesaurus_link_finds_its_term_despite_the_spelling(saved, read):
    rows = "Optics,NT,Lasers\nLight,USE,OPTICS\nLenses,BT,optics.\nAids,RT,Lenses\nAIDS,BT,Diseases"
    source = read(saved("t.csv", "subject,predicate,object\n" + rows))
    assert source.concepts() == {"Optics", "Lasers", "Lenses", "Aids", "AIDS", "Diseases"}
    assert source.pairs(SKOS.altLabel) == {("Optics", "Light")}
