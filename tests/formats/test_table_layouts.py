"""Vocabulary tables as other programs write them."""

import openpyxl
import pandas as pd
import pytest
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.errors import InputError
from kgtool.namespaces import DCTERMS, RDF, SKOS

V = "https://example.org/v/"
TREE = {("Oak", "Tree"), ("Ash", "Tree")}
FORMS = {
    "float parents": "id,term,parent\n1,Tree,\n2,Oak,1.0\n3,Ash,1.0\n",
    "float ids and an index": ",id,term,parent_id\n0,1.0,Tree,-1.0\n1,2.0,Oak,1\n2,3.0,Ash,1.0\n",
    "numbers, not Norwegian": "Term No.,Term,Parent No.\n1,Tree,0\n2,Oak,1\n3,Ash,1\n",
    "ids, not Indonesian": "label_id,label,broader\nT1,Tree,\nT2,Oak,T1\nT3,Ash,T1\n",
    "row numbers": "No,Term,Parent\n1,Tree,\n2,Oak,1\n3,Ash,1\n",
    "parent twice": "id,name,parent id,parent name\n1,Tree,,\n2,Oak,1,Tree\n3,Ash,,Tree\n",
    "BioPortal": "Class ID,Preferred Label,Obsolete,Parents,http://www.w3.org/2004/02/skos/core#prefLabel\n"
    f"{V}1,Tree,false,http://www.w3.org/2002/07/owl#Thing,\n{V}2,Oak,false,{V}1,\n{V}3,Ash,false,{V}1,\n",
    "IRIs between commas": f'URI,Label,Children URI\n{V}1,Tree,"{V}a,b,\n{V}3"\n"{V}a,b",Oak,\n{V}3,Ash,\n',
    "IRIs between spaces": f"URI,Label,Narrower\n{V}1,Tree,{V}2 {V}3\n{V}2,Oak,\n{V}3,Ash,\n",
    "a data frame's lists": "term,children\nTree,\"['Oak', 'Ash']\"\nOak,[]\nAsh,[]\n",
    "an inverse": "skos:prefLabel,^skos:broader\nTree,Oak;Ash\n",
    "an exponent": "id,term,parent\n10,Tree,\n2,Oak,1.00E+01\n3,Ash,10\n",
    "category and parent": "Category,Parent category\nOak,Tree\nAsh,Tree\n",
    "Opentheso": f"URI,identifier,skos:prefLabel@en,skos:broader,broaderId\n{V}a,1,Tree,,\n"
    f"{V}b,2,Oak,{V}a,1\n{V}c,3,Ash,{V}a,1\n",
    "links in a language": "label_en,parent_en\n# Draft\nOak,Tree\nAsh,Tree\n",
    "a total as a term": "id,term,parent,count\n1,Tree,,1\n2,Oak,1,1\n3,Ash,1,1\n,Total,,3\n",
    "dotted numbers": "Concept No,Term\n1,Tree\n1.1,Oak\n1.2,Ash\n",
    "everyday headers": "term,parent,use,outline,language\nOak,Tree,ships,In brief,Java\nAsh,Tree,oars,,C\n"
    "Tree,,,,Rust\n",
    "hashes": "term,NT\nTree,Oak##Ash\n",
    "prefixes": f'PREFIX,ex,{V}\nURI,skos:prefLabel,skos:narrower\nex:1,Tree,"ex:2, {V}3"\n'
    f"{V}2,Oak,\nex:3,Ash,\n",
    "Turtle's prefixes": f"@prefix ex: <{V}> .\nid,term,parent\nex:1,Tree,\nex:2,Oak,ex:1\nex:3,Ash,ex:1\n",
    "OBO ids": "id,term,parent\nPO:01,Tree,\nPO:02,Oak,PO:01\nPO:03,Ash,PO:01\n",
    "paths": "id,path\n2,Tree > Oak\n1,Tree\n3,Tree > Ash\n",
    "paths as terms": "term\nTree > Oak\nTree > Ash\n",
    "paths without a header": "Tree > Oak\nTree > Ash\n",
    "paths of parents": "term,path\nOak,Tree\nAsh,Tree > Ash\n",
    "levels with ids": "id,Level 1,Level 2\n1,Tree,\n2,,Oak\n3,Tree,Ash\n",
    "categories": "Category,Subcategory\nTree,Oak\nTree,Ash\n",
    "tree numbers": "term,tree numbers\nOak,B1.2.7|C5\nTree,B1\nAsh,B1.3\n",
    "dotted codes": "code,label\n1.10,Ash\n1,Tree\n1.1,Oak\n",
    "dotted codes without a header": "1,Tree\n1.1,Oak\n1.2,Ash\n",
    "a total": "id,term,parent,notation\n1,Tree,,1\n2,Oak,1,1\n3,Ash,1,1\nTotal,,,3\n",
    "several synonyms first": f"iri,label@en,parents,synonyms@en\n{V}2,Oak,Tree,a | b\n"
    f"{V}3,Ash,Tree,c | d\n{V}1,Tree,,e | f\n",
    "USE": "Term,BT,USE\nOak,Woody plant,\nWoody plant,,Arbor\nArbor,,Tree\nTree,,\nAsh,Tree,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_layout_gives_the_tree(saved, read, form):
    source = read(saved("t.csv", FORMS[form]))
    assert source.pairs(SKOS.broader) == TREE
    labels = [label for _, predicate, label in source.triples if predicate == SKOS.prefLabel]
    assert sorted(map(str, labels)) == ['"Ash"@en', '"Oak"@en', '"Tree"@en']
    assert source.concepts() == {"Tree", "Oak", "Ash"}


@pytest.mark.parametrize("form", ["paths", "tree numbers", "dotted codes", "USE", "float parents", "a total"])
def test_the_order_of_rows_has_no_effect(saved, read, form):
    header, *rows = FORMS[form].splitlines()
    backwards = saved("b.csv", "\n".join([header, *rows[::-1]]))
    assert read(backwards).triples == read(saved("f.csv", FORMS[form])).triples


@pytest.mark.parametrize(
    "text",
    [
        "id,label,language\n1,Tree,en\n1,Baum,de\n",
        "id,label,Lang\n1,Baum,German\n1,Tree,\n",
        "id,label_eng,label_ger,label_old\n1,Tree,Baum,x\n",
        "id,Label (English),Label [Deutsch]\n1,Tree,Baum\n",
        "English term,German term,short name,full name,common name,old term,new term\nTree,Baum,a,b,c,d,e\n",
        "concept_no,label_en,label_no,label_de\n1,Tree,,Baum\n",
        "id,en,de\n1,Tree,Baum\n",
        "id,label\n1,Tree\n1,Baum@de\n",
    ],
)
def test_a_language_is_told_from_a_header_a_column_or_a_cell(saved, read, text):
    named = [(s, o) for s, p, o in read(saved("t.csv", text)).triples if p == SKOS.prefLabel]
    assert {str(label) for _, label in named} == {'"Tree"@en', '"Baum"@de'}
    assert len(dict(named)) == 1


def test_a_header_that_only_looks_like_a_language_or_a_path_is_named_as_unread(saved, read):
    source = read(saved("t.csv", "term,label_no,language,path,\nDjango,Rammeverk,Python,img/a.png,x\n"))
    assert Literal("Rammeverk", language="no") in {value for _, _, value in source.triples}
    assert "Columns not read: 3 ('language', 'path', 'column 5')" in source.report


@pytest.mark.parametrize(
    ("cell", "synonyms"),
    [
        ("a##b", {"a", "b"}),
        ("R&amp;D; C#", {"R&amp;D", "C#"}),
        ("AT&T; Bell", {"AT&T", "Bell"}),
        ("Oak (tree; wood); Quercus", {"Oak (tree; wood)", "Quercus"}),
    ],
)
def test_separators_within_a_cell(saved, read, cell, synonyms):
    source = read(saved("t.csv", f"term,synonyms,synonym_en_2\nx,{cell},y\n"))
    assert {synonym for _, synonym in source.pairs(SKOS.altLabel)} == {*synonyms, "y"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("uri,label\nex:oak,Oak\n", "line 2: the prefix of 'ex:oak' is not declared"),
        ("id,label\nex:oak,Oak\n", "line 2: the prefix of 'ex:oak' is not declared"),
        (f"uri,label,parent\n{V}1,Oak,ex:tree\n", "line 2: the prefix of 'ex:tree'"),
        ("id,label,language\n1,Tree,en\n1,Baum,de/at\n", "line 3: 'de/at' is not a language"),
        ("id,term\nTotal,\n", "no terms"),
    ],
)
def test_what_cannot_be_known_is_refused(saved, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved("t.csv", text))


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_of_translations_only_adds_labels(saved, read, turtle, order):
    rdf = turtle(':a a skos:Concept ; skos:prefLabel "Oak"@en ; skos:broader :b .')
    both = read(*[rdf, saved("de.csv", "iri,label@de\nhttps://example.org/a,Eiche\n")][::order])
    added = Triple(NamedNode("https://example.org/a"), SKOS.prefLabel, Literal("Eiche", language="de"))
    assert both.triples == read(rdf).triples | {added}


def test_a_table_beside_rdf_may_name_its_concepts_by_label(saved, read, turtle):
    rdf = turtle(
        ':s a skos:ConceptScheme . :a a skos:Concept ; skos:prefLabel "Tree"@en ; skos:inScheme :s .'
    )
    both = read(rdf, saved("more.csv", "label@en,label@de,parent\nTree,Baum,\nOak,,Tree\n"))
    tree, oak = NamedNode("https://example.org/a"), NamedNode("urn:kgtool:concept:Oak")
    assert both.triples - read(rdf).triples == {
        Triple(tree, SKOS.prefLabel, Literal("Baum", language="de")),
        Triple(tree, SKOS.narrower, oak),
        Triple(oak, SKOS.broader, tree),
        Triple(oak, RDF.type, SKOS.Concept),
        Triple(oak, SKOS.prefLabel, Literal("Oak", language="en")),
        Triple(oak, SKOS.inScheme, NamedNode("https://example.org/s")),
    }


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name.replace("_", " "))
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_skos_play_reads_alike_from_a_workbook_and_csv(saved, read, tmp_path):
    rows = [
        ["ConceptScheme URI", V + "s"],
        ["dct:title@de", "Bäume"],
        ["Identifier", "Label", "Synonyms", "Source", "Type"],
        ["URI", "skos:prefLabel@en", "skos:altLabel@en(separator='/')", "dct:source", "rdf:type"],
        [V + "1", "Oak", "a/b", V + "book"],
        [V + "2", "By height", "", "", "skos:Collection"],
    ]
    source = read(workbook(tmp_path / "t.xlsx", Trees=rows))
    assert source.triples == read(saved("t.csv", "\n".join(map(",".join, rows)))).triples
    assert source.pairs(SKOS.inScheme) == {("Oak", "Bäume")}
    assert source.pairs(SKOS.altLabel) == {("Oak", "a"), ("Oak", "b")}
    assert source.pairs(DCTERMS.source) == {("Oak", V + "book")}
    assert "no concepts left out: 1 ('By height')" in source.report


def test_vocexcel_is_read_from_all_its_sheets(read, tmp_path):
    file = workbook(
        tmp_path / "t.xlsx",
        Concept_Scheme=[["Vocabulary IRI*", V + "s"], ["Preferred Label*", "Trees"], ["Version", "2"]],
        Concepts=[
            ["Concept IRI*", "Preferred Label*", "Alternate Label", "Narrower Concept IRIs"],
            ["What names this concept for good", "Its name"],
            ["t:1", "Tree", "a, b\\, c", "t:2,\nt:3"],
            ["t:2", "Oak"],
            ["t:3", "Ash"],
        ],
        Additional_Concept_Properties=[["Concept IRI", "Exact Match IRI"], ["t:2", "urn:x:oak"]],
        Collections=[["Collection IRI*", "Preferred Label*", "Definition*"], ["t:9", "Tall", "x"]],
        Prefixes=[["Prefix", "Namespace"], ["t", V]],
    )
    source = read(file)
    assert (source.pairs(SKOS.broader), source.pairs(SKOS.hasTopConcept)) == (TREE, {("Trees", "Tree")})
    assert source.pairs(SKOS.altLabel) == {("Tree", "a"), ("Tree", "b, c")}
    assert source.pairs(SKOS.exactMatch) == {("Oak", "urn:x:oak")}
    assert "Sheets not read: 1 ('Collections')" in source.report


@pytest.mark.parametrize(
    ("name", "concepts", "link"),
    [
        ("skos-play-1", 184, ("Acajou", "Bois")),
        ("vocexcel-030", 35, ("bauxitic nodules", "bauxitic induration")),
        ("vocexcel-070", 3, None),
    ],
)
def test_the_real_workbooks(shared_data, read, name, concepts, link):
    source = read(shared_data / "spreadsheets" / f"{name}.xlsx")
    nodes = {s for s, p, o in source.triples if (p, o) == (RDF.type, SKOS.Concept)}
    assert len(nodes) == concepts
    assert all(node.value.startswith("http") and node in source.names for node in nodes)
    assert link in (source.pairs(SKOS.broader) or {None})


def test_a_data_frame_is_a_table_and_results_make_one():
    frame = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "term": ["Tree", "Oak", "=Ash"],
            "parent": [None, 1, 1],
            "alias": [[], ["a;b", "c"], None],
        }
    )
    kgtool.load(frame.set_index("id"), name="v")
    query = "SELECT ?a ?b ?l { ?a skos:broader ?b OPTIONAL { ?a skos:altLabel ?l } } ORDER BY ?a ?l"
    one, two, three = (f"urn:kgtool:concept:{number}" for number in "123")
    assert list(map(tuple, kgtool.query(query).values())) == [
        (two, one, "a;b"),
        (two, one, "c"),
        (three, one, None),
    ]
    assert kgtool.query("ASK { ?a skos:broader ?b }", graphs=frame).boolean
    waivers = pd.DataFrame({"check": ["undocumented"], "reason": ["none needed"]})
    findings = pd.DataFrame(kgtool.check(frame, waivers=waivers).findings)
    assert list(findings.columns[:4]) == ["check", "severity", "focus", "message"]
    assert "not-http-iri" in set(findings.check) and "undocumented" not in set(findings.check)
