import gzip

import pytest

from kgtool.errors import InputError
from kgtool.formats.pairs import read_pairs
from kgtool.namespaces import KG
from kgtool.terms import Pair, Relation, term_node

CLEAN = 'subject,object,relation\nSeñal,"Waves, long",broader\nNA,3.10,other\nCafé – bar,null,same-as\n'
PAIRS = [
    Pair("Señal", "Waves, long", Relation.BROADER),
    Pair("NA", "3.10", Relation.OTHER),
    Pair("Café – bar", "null", Relation.SAME_AS),
]


def separated_by(separator):
    return CLEAN.replace(",", separator).replace(f"Waves{separator}", "Waves,")


RESAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": separated_by("\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons": separated_by(";").replace('"', ""),
    "separator hint": "sep=;\n" + separated_by(";"),
    "spaces after commas": separated_by(", "),
    "title and empty rows": "Pairs, second draft\n\n" + CLEAN.replace("\nNA", "\n,,\n  \nNA"),
    "other headers": CLEAN.replace("subject,object,relation", "Topic A,TOPIC_B ,Original_Label"),
    "no header": CLEAN.partition("\n")[2],
    "header repeated": CLEAN.replace("NA,", "subject,object,relation\nNA,"),
    "labels in other case": CLEAN.replace("same-as", "Same As").replace("broader", "BROADER"),
    "decomposed and padded": CLEAN.replace("ñ", "n\u0303")
    .replace(" – ", "\xa0–  ")
    .replace("NA", "NA\u200b"),
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_list_gives_the_same_pairs(saved, form):
    assert read_pairs(saved("pairs.CSV", RESAVED[form])) == PAIRS


def test_our_own_output_reads_back_and_unparsed_is_no_label(saved):
    path = saved("out.csv", "subject,object,relation,score\na,b,unparsed,\n'-omics,c,narrower,0.9\n")
    assert read_pairs(path) == [Pair("a", "b"), Pair("-omics", "c", Relation.NARROWER)]


def test_gold_labels_win_over_predictions_beside_them(saved):
    path = saved("both.csv", "subject,object,relation,original_label\na,b,other,broader\n")
    assert read_pairs(path) == [Pair("a", "b", Relation.BROADER)]


def test_what_a_pair_list_holds_besides_is_named(saved, caplog):
    read_pairs(saved("p.csv", "Draft\nsubject,object,verdict\na,b,broader\n"))
    assert "Columns not read: 1 ('verdict')" in caplog.text
    assert "Rows above the pairs left out: 1" in caplog.text


def test_a_stray_quote_in_tsv_is_text(saved):
    path = saved("pairs.tsv", 'subject\tobject\n"Smart" cities\tCities\n"3.5 inch\tDisks\na\tb\n')
    assert [pair.subject for pair in read_pairs(path)] == ['"Smart" cities', '"3.5 inch', "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("subject,object\nWaves, long,Optics\n", "line 2: the row has 3 cells"),
        ('subject,object\na,b\n"c,d\ne,f\n', "line 3: a quoted cell is not closed"),
        ('subject,object\n"a\nb",c\nd,\n', "line 4: the object is empty"),
        ("subject,object,relation\na,b,wider\n", "line 2: 'wider' is not a relation"),
        ("subject,object\n#NAME?,b\n", "spreadsheet error #NAME?"),
        ("subject,object,object\na,b,c\n", "both 'object' and 'object'"),
        ("Optics,Lasers\nSound,Echo\n", "no header names the columns subject, object"),
        ("subject,object\n", "no pairs"),
        ("", "empty"),
        ("subject,object\nCafé,x\n".encode() + "Señal,y\n".encode("cp1252"), "line 3: .* not Unicode"),
        # These bytes are part of the name of the test, on which parallel workers must agree.
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "gzip data is damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old .xls"),
        (b"PK\x03\x04" + bytes(100), "not a readable xlsx"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_pairs(saved("pairs.csv", content))


def test_rows_of_several_files_are_numbered_through_and_duplicates_stay(saved, read):
    source = read(
        saved("1.csv", "subject,object,label\na,b,other\na,b,\n"), saved("2.tsv", "subject\tobject\nb\tc")
    )
    assert source.reading.content == "pairs"
    assert sorted(position for _, position in source.pairs(KG.position)) == ["0", "1", "2"]
    assert [relation for _, relation in source.pairs(KG.relation)] == ["other"]
    assert source.pairs(KG.text) == {(term_node(text).value, text) for text in "abc"}


def test_pairs_and_a_vocabulary_are_not_one_source(saved, read):
    with pytest.raises(InputError, match="cannot be one source"):
        read(saved("pairs.csv", CLEAN), saved("terms.txt", "Optics\n"))


def test_the_papers_gold_set_is_balanced(shared_data):
    pairs = read_pairs(shared_data / "relation-pairs" / "IEEE-Rel-1K.csv")
    assert [sum(pair.relation == relation for pair in pairs) for relation in Relation] == [250] * 4
