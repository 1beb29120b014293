import pytest
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.vocabulary_sheet import write_vocabulary_table
from kgtool.namespaces import OWL, SKOS, SKOSXL

TREE = {("Lasers", "Optics"), (".NET lasers", "Lasers"), ("Lenses", "Optics")}
FORMS = {
    "dots.txt": "Optics\n.....Lasers\n...........NET lasers\n.....Lenses\n",
    "single-dots.txt": "Optics\n. Lasers\n.. .NET lasers\n. Lenses\n",
    "tabs.txt": "Optics\r\n\tLasers\r\n\r\n\t\t.NET lasers\r\n\tLenses".encode("utf-16"),
    "margin.txt": "   Optics\n      Lasers\n         .NET lasers\n      Lenses\n",
    "single-spaces.txt": "Optics\n Lasers\n  .NET lasers\n Lenses\n",
    "bullets.md": "- Optics\n  - Lasers\n    - .NET lasers\n  - Lenses\n",
    "staircase.csv": "Optics,,\n,Lasers,\n,,.NET lasers\n,Lenses,\n",
    "levels.csv": "Level 1,Level 2,Level 3\nOptics,Lasers,.NET lasers\n,Lenses,\n",
    "parents.csv": "Term;Broader term\nOptics;-\nLasers;optics.\n.NET lasers;Lasers\nLenses;Optics\n",
    "no-row-for-parent.txt": "child\tparent\nLasers\tOptics\n.NET lasers\tLasers\nLenses\tOptics\n",
    "children.csv": 'term,narrower,synonym\nOptics,"Lasers, Lenses",\nLasers,.NET lasers,\nLenses,,\n',
    "codes.csv": "subject,predicate,object\nOptics,NT,Lasers\n.NET lasers,BT,Lasers\nLenses,bt,Optics\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_to_keep_a_tree_gives_the_same_skos(saved, read, name):
    source = read(saved(name, FORMS[name]), base="http://example.org/t", language="en-GB")
    assert source.pairs(SKOS.broader) == TREE
    assert source.pairs(SKOS.narrower) == {(parent, child) for child, parent in TREE}
    assert source.pairs(SKOS.hasTopConcept) == {("http://example.org/t", "Optics")}
    assert source.pairs(SKOS.topConceptOf) == {("Optics", "http://example.org/t")}
    assert {name for name, _ in source.pairs(SKOS.inScheme)} == source.concepts()
    lasers = NamedNode("http://example.org/t/Lasers")
    assert Triple(lasers, SKOS.prefLabel, Literal("Lasers", language="en-gb")) in source.triples


def test_a_plain_list_is_kept_as_spelt_whatever_its_terms_look_like(saved, read):
    terms = ["Optics", ".NET", "Concept", "Name, personal", "NA", '"Smart" cities', "optics"]
    source = read(saved("terms.txt", "\n".join(terms).replace("\nNA", "\n NA ")))
    assert (source.concepts(), source.pairs(SKOS.broader)) == (set(terms), set())


def test_a_row_with_the_terms_subject_and_object_is_not_a_header(saved, read):
    source = read(saved("grammar.csv", "term,related\nVerb,\nSubject,Object\nObject,Verb\n"))
    assert source.concepts() == {"Verb", "Subject", "Object"}


def test_columns_carry_languages_ids_and_several_values(saved, read):
    text = (
        "id,label_de,prefLabel@en,parent id,Synonym 1,Synonym 2,deprecated,colour\n"
        '1,Optik,Optics,,"Light; Optics | Rays, visible",Photonics,,red\n'
        "2,Linse,Lens,1,,,\n3,Alt,Old,,,,Yes\n"
    )
    source = read(saved("t.csv", text))
    one, two, three = (NamedNode(f"urn:kgtool:concept:{number}") for number in "123")
    assert Triple(one, SKOS.prefLabel, Literal("Optik", language="de")) in source.triples
    assert Triple(two, SKOS.broader, one) in source.triples
    assert {synonym for _, synonym in source.pairs(SKOS.altLabel)} == {"Light", "Rays, visible", "Photonics"}
    assert Triple(three, OWL.deprecated, Literal(True)) in source.triples
    assert {s for s, p, _ in source.triples if p == SKOS.topConceptOf} == {one}
    assert "Columns not read: 1 ('colour')" in source.report


def test_the_inputs_own_modelling_faults_are_not_hidden(saved, read):
    source = read(saved("t.csv", "term,parent,related\na,b;c,b\nb,c,\nc,a,\n"))
    assert source.pairs(SKOS.broader) == {("a", "b"), ("a", "c"), ("b", "c"), ("c", "a")}
    assert source.pairs(SKOS.related) == {("a", "b"), ("b", "a")}


def test_annif_subjects_keep_their_iris(saved, read):
    source = read(saved("s.tsv", "\ufeff<http://example.org/1>\tkivi, vanha\t1.10\n"), language="fi")
    assert source.names == {NamedNode("http://example.org/1"): "kivi, vanha"}
    assert source.pairs(SKOS.notation) == {("kivi, vanha", "1.10")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,term,parent\n1,Bank,\n2,Bank,\n3,Loan,Bank\n", "line 4: 'Bank' names 2 concepts"),
        ("t.csv", "id,term,parent\n1,Bank,9\n", "line 2: no row has the id 9"),
        ("t.csv", "term,parent\n,Optics\n", "line 2: the term is empty"),
        ("t.csv", "term,deprecated\na,perhaps\n", "'perhaps' does not say"),
        ("t.csv", "Lasers;Optics\nLenses;Optics\n", "no header names the columns"),
        ("t.csv", "x,y,label\nLasers,Optics,narrower\n", "no header names the columns"),
        ("t.csv", "subject,predicate,object\na,BT,b\na,XT,c\n", "line 3: 'XT' is not a thesaurus relation"),
        ("t.txt", "Optics\n        Lasers\n    Lenses\n", "line 3: 'Lenses' is indented differently"),
        ("t.txt", "Lasers\tOptics\n", "line 1: there is a tab"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(saved, read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(name, content))


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx"])
def test_a_vocabulary_sheet_reads_back(saved, read, tmp_path, extension):
    source = read(
        saved(
            "v.ttl",
            f"""@prefix : <http://example.org/> . @prefix skos: <{SKOS.iri}> .
            :a a skos:Concept; skos:prefLabel "=Bank; old"@en, "Bank"@de; skos:altLabel "a|b"@en, "c\\\\"@en;
                skos:narrower :b, :c; skos:notation "007"; skos:definition "One\\ntwo; three"@en .
            :b a skos:Concept; skos:prefLabel "Twin"@en; skos:related :c .
            :c a skos:Concept; skos:prefLabel "Twin"@en; skos:broader <mailto:outside@example.org> .
            :d {SKOSXL.prefLabel} [ {SKOSXL.literalForm} "Gone"@en-GB ]; {OWL.deprecated} true .""",
        )
    )
    write_vocabulary_table(source.triples, tmp_path / f"v.{extension}")
    back = read(tmp_path / f"v.{extension}")
    assert {triple for triple in source.triples if "skos-xl" not in triple.predicate.value} < back.triples
    assert back.names[NamedNode("http://example.org/d")] == "Gone"


@pytest.mark.parametrize("name", ["physh.ttl", "tadirah-2.0.3.ttl", "gnd-geographic-area-codes.ttl"])
def test_a_real_vocabulary_keeps_its_hierarchy_through_a_sheet(shared_data, read, tmp_path, name):
    def links(source):
        up = {(s, o) for s, p, o in source.triples if p == SKOS.broader}
        return up | {(o, s) for s, p, o in source.triples if p == SKOS.narrower}

    source = read(shared_data / "vocabularies" / name)
    write_vocabulary_table(source.triples, tmp_path / "v.csv")
    assert links(read(tmp_path / "v.csv")) == links(source)
