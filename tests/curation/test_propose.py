import csv
import random

import openpyxl
import pytest
from rdflib import OWL, SKOS

import kgtool
from kgtool import edit, review
from kgtool.packaged import packaged_path

RICH = """:s a skos:ConceptScheme ; skos:hasTopConcept :Top . :Top dcterms:source "a book" .
    :A skos:broader :Top ; skos:altLabel "a; one"@en , "Aa"@en ; skos:notation "01"^^xsd:int ;
       skos:related :B ; skos:definition "First.\\nSecond; third."@en ;
       skos:changeNote [ rdf:value "checked"@en ] .
    :B skos:broader :Top ; skos:exactMatch <https://other.example/b> . :C skos:broader :A ."""


def sentences(run):
    return [f"{row.subject} {row.relation} {row.object}" for row in review.list_proposals(run)]


def exported(name, tmp_path):
    kgtool.export(name, tmp_path / "exported.nt")
    return (tmp_path / "exported.nt").read_text()


def test_pairs_are_numbered_by_row_without_what_is_there(load, pairs):
    load("A B", ':B skos:broader :A ; skos:altLabel "Bee"@en .')
    run = pairs("A,B,broader", "A,New,broader", "B,bee,same-as", "A,Tea,other")
    assert [row.number for row in review.list_proposals(run)] == [2, 4]
    with pytest.raises(kgtool.InputError, match=r"pair 2 .* has no relation"):
        pairs("A,B,broader", "A,C,")


def test_a_chatbots_outline_is_placed_parents_first(load, proposed, stated):
    load("Stars Novae", ":Novae skos:broader :Stars .")
    outline = "Here is a taxonomy:\n\n- **Stars**\n  - Novae\n  - Giants\n    - Red giants\n- Teapots\n"
    run = proposed(outline, ".md")
    assert sentences(run) == [
        "Giants has parent Stars",
        "Red giants has parent Giants",
        "Teapots is a concept",
    ]
    with pytest.raises(review.IntegrityError, match="accepted first"):
        review.accept(run, [2])
    review.accept(run, [2, 1])
    assert stated(SKOS.broader) == {("Novae", "Stars"), ("Giants", "Stars"), ("Red_giants", "Giants")}


def test_a_table_only_adds_and_a_new_concept_comes_whole(load, proposed, stated):
    load("Stars", ':Stars skos:altLabel "Suns"@en .')
    run = proposed(
        "term,label@de,parent,synonyms,definition\nstars,Sterne,,,\nGiants,Riesen,Stars,Big ones,Large.\n"
    )
    assert sentences(run) == ["Giants has parent Stars", "Stars has prefLabel Sterne@de"]
    review.accept(run, everything=True)
    assert stated(SKOS.altLabel) == {("Stars", "Suns"), ("Giants", "Big ones")}
    assert stated(SKOS.definition) == {("Giants", "Large.")} and ("Giants", "Riesen") in stated(
        SKOS.prefLabel
    )


def test_rdf_keeps_its_literals_and_notes_and_is_proposed_once(load, turtle, tmp_path):
    load("A")
    more = turtle(
        """<urn:x:a> skos:prefLabel "A"@en ; skos:notation "007"^^xsd:int ; skos:note [ rdf:value "n" ] .
        :own skos:prefLabel "Own"@en ; skos:broader <urn:x:a> ; skos:inScheme <urn:x:s> .
        <urn:x:s> a skos:ConceptScheme .""",
        "more.ttl",
    )
    assert kgtool.propose(more, vocab="v", run="more").proposals == 3
    review.accept("more", everything=True)
    text = exported("v", tmp_path)
    assert '"007"' in text and '"n"' in text and "<https://example.org/own> " in text and "urn:x" not in text
    assert kgtool.propose(more, vocab="v").run is None


def test_sssom_is_read_from_this_vocabularys_end(load, proposed, stated):
    load("A B")
    head = "# curie_map:\n#   ex: https://example.org/\n#   o: https://other.example/\n"
    rows = [
        "subject_id predicate_id object_id predicate_modifier",
        "ex:A skos:exactMatch o:a ",
        "o:b skos:broadMatch ex:B ",
        "ex:B skos:exactMatch o:a Not",
    ]
    run = proposed(head + "\n".join(rows).replace(" ", "\t"), ".sssom.tsv")
    review.accept(run, everything=True)
    assert stated(SKOS.exactMatch) == {("A", "https://other.example/a")}
    assert stated(SKOS.narrowMatch) == {("B", "https://other.example/b")}


@pytest.fixture
def edited(load, tmp_path):
    """Exports `v` as CSV. Gives a function that changes cells by IRI, or adds rows, and proposes it."""
    load("Top A B C", RICH)
    kgtool.export("v", path := tmp_path / "v.csv")

    def propose(*new_rows, **changes):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row | changes.get(row["iri"].rpartition("/")[2], {}) for row in csv.DictReader(file)]
        rows = [row for row in [*rows, *new_rows] if not row.pop("deleted", False)]
        with (tmp_path / "edited.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
            writer.writeheader()
            writer.writerows(rows)
        return kgtool.propose(tmp_path / "edited.csv", vocab="v", run="edits")

    return propose


def test_an_unedited_sheet_proposes_nothing_even_after_later_decisions(edited):
    assert edited().run is None
    edit.rename("v", "A", "Later")
    edit.move("v", "C", to="B")
    assert edited(C={"deleted": True}).run is None


def test_only_the_cells_that_changed_are_proposed(edited, tmp_path, stated):
    before = set(exported("v", tmp_path).splitlines())
    edited(
        {"label@en": "New", "parents": "Alpha", "definition@en": "Fresh."},
        A={"label@en": "Alpha", "synonyms@en": r"a\; one", "related": ""},
        B={"label@de": "Be", "parents": "C"},
    )
    assert sorted(sentences("edits")) == [
        "A has prefLabel Alpha@en (in place of A@en)",
        "A no longer has altLabel Aa@en",
        "A no longer is related to B",
        "B has parent C (in place of Top)",
        "B has prefLabel Be@de",
        "New has parent A",
    ]
    review.accept("edits", everything=True)
    assert len(before - set(exported("v", tmp_path).splitlines())) == 4
    assert stated(SKOS.broader) == {("A", "Top"), ("B", "C"), ("C", "A"), ("New", "A")}
    assert [each.change for each in kgtool.diff("v")] == [
        "added",
        "moved",
        "relabelled",
        "translated",
        "synonyms",
        "related",
    ]


def test_a_sheet_swaps_labels_corrects_notes_and_deprecates(edited, stated):
    swapped = {"label@en": "Aa", "synonyms@en": r"a\; one | A", "definition@en": "Other.", "notation": "02"}
    edited(A=swapped, C={"deprecated": "yes"})
    review.accept("edits", everything=True)
    assert ("A", "Aa") in stated(SKOS.prefLabel) and stated(SKOS.altLabel) == {("A", "a; one"), ("A", "A")}
    assert (stated(SKOS.definition), stated(SKOS.notation)) == ({("A", "Other.")}, {("A", "02")})
    assert stated(OWL.deprecated) == {("C", "true")}


def test_a_mistyped_parent_is_no_new_concept(edited):
    with pytest.raises(kgtool.InputError, match="line 4: 'Tpo' names no concept"):
        edited(B={"parents": "Tpo"})


def test_a_workbook_goes_round(load, tmp_path, cli):
    load("Top A B C", RICH)
    cli("export", "v", "-o", path := tmp_path / "v.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["B2"] = "=Alpha"
    book.active["B2"].data_type = "s"
    book.save(path)
    assert "Stored 1 proposal" in cli("propose", path, "--vocab", "v", "--run", "edits").stdout
    assert sentences("edits") == ["A has prefLabel =Alpha@en (in place of A@en)"]


def any_version(chance):
    names = chance.sample([f"c{number}" for number in range(9)], 7)
    said = [
        lambda: f"skos:broader :{chance.choice(names)}",
        lambda: f"skos:narrower :{chance.choice(names)}",
        lambda: f"skos:related :{chance.choice(names)}",
        lambda: f'skos:altLabel "{chance.choice("abcdefghi")}"@{chance.choice(["en", "de"])}',
        lambda: (
            f'skos:notation "{chance.choice(["1", "02", "003"])}"^^xsd:{chance.choice(["int", "string"])}'
        ),
        lambda: (
            f'skos:note [ rdf:value "{chance.choice("xy")}" ; rdfs:seeAlso ( 1 {chance.choice([2, 3])} ) ]'
        ),
        lambda: f'skosxl:altLabel [ skosxl:literalForm "{chance.choice("abc")}"@en ]',
        lambda: f'dcterms:modified "200{chance.randrange(3)}-01-01T00:00:00+00:00"^^xsd:dateTime',
        lambda: f"owl:deprecated true ; dcterms:isReplacedBy :{chance.choice(names)}",
    ]
    body = f"[] a owl:Axiom ; owl:annotatedSource :{chance.choice(names)} ."
    body += f' :s owl:versionInfo "{chance.random()}" .'
    for name in names:
        more = "".join(f" ; {each()}" for each in chance.sample(said, 3))
        body += f':{name} a skos:Concept ; skos:prefLabel "{chance.choice("abcdefghi")}"@en {more} .\n'
    return body


@pytest.mark.parametrize("seed", range(5))
def test_accepting_a_whole_version_gives_exactly_its_triples(turtle, tmp_path, seed):
    chance = random.Random(seed)
    versions = [turtle(any_version(chance), f"{number}.ttl") for number in range(3)]
    kgtool.load(versions[0], name="v")
    edit.add("v", "Ours", language="en")
    for step, version in enumerate([*versions[1:], versions[0], versions[1]]):
        kgtool.propose(version, vocab="v", whole=True, run=f"step{step}")
        review.accept(f"step{step}", everything=True, force=True)
        assert exported("v", tmp_path) == exported(version, tmp_path)
        assert not review.list_proposals(f"step{step}") and kgtool.diff(version, "v") == []
    kgtool.load(versions[1], name="v", replace=True)
    assert exported("v", tmp_path) == exported(versions[1], tmp_path)


def test_the_ieee_thesaurus_is_made_from_its_last_edition(shared_data, tmp_path):
    old, new = (shared_data / f"ieee/ieee-thesaurus_{year}.ttl" for year in (2022, 2023))
    kgtool.load(old, name="v")
    kgtool.propose(new, vocab="v", whole=True, run="next")
    assert review.accept("next", everything=True, force=True).errors
    assert exported("v", tmp_path) == exported(new, tmp_path)


def test_the_same_version_proposes_nothing(sky, cli):
    said = cli("propose", packaged_path("examples/sky.ttl"), "--vocab", "sky", "--whole").stdout
    assert "nothing to propose" in said and len(kgtool.list_graphs()) == 1


def test_a_second_round_in_one_sheet_can_take_back_the_first(edited, stated):
    new = {"label@en": "New", "parents": "Top"}
    edited(new, A={"label@en": "Alhpa"}, C={"parents": "B"})
    review.accept("edits", everything=True)
    assert edited(new, A={"label@en": "Alhpa"}, C={"parents": "B"}).run is None
    kgtool.drop("edits", force=True)
    edited(new | {"parents": "B, C"}, A={"label@en": "Alpha"})
    review.accept("edits", everything=True)
    assert stated(SKOS.broader) == {("A", "Top"), ("B", "Top"), ("C", "A"), ("New", "B"), ("New", "C")}
    assert ("A", "Alpha") in stated(SKOS.prefLabel) and ("A", "Alhpa") not in stated(SKOS.altLabel)


def test_a_move_in_a_sheet_replaces_one_made_since(edited):
    edit.move("v", "C", to="B")
    edit.rename("v", "Top", "Summit")
    edited(C={"parents": "Top"})
    assert sentences("edits") == ["C has parent Summit (in place of B)"]


@pytest.mark.parametrize("label", ["A", "Aa"])
def test_a_new_row_is_a_concept_though_another_had_its_label(edited, stated, label):
    edited({"label@en": label, "parents": "B", "definition@en": "New."}, A={"label@en": "Alpha"})
    review.accept("edits", everything=True)
    (made,) = (concept for concept, text in stated(SKOS.definition) if text == "New.")
    assert made != "A" and (made, label) in stated(SKOS.prefLabel) and (made, "B") in stated(SKOS.broader)


def test_a_sheet_gives_no_two_concepts_one_label(edited):
    for rows, cells in [([{"label@en": "B"}], {}), ([], {"label@en": "B"})]:
        with pytest.raises(kgtool.InputError, match="is called 'B' already"):
            edited(*rows, C=cells)


def test_a_sheet_does_not_replace_the_vocabulary_that_it_holds_little_of(load, tmp_path):
    load("A B", ":B skos:broader :A ; dcterms:source " + ", ".join(map(str, range(30))) + " .")
    before = exported("v", tmp_path)
    kgtool.export("v", tmp_path / "v.xlsx")
    with pytest.raises(kgtool.KgtoolError, match="propose it"):
        kgtool.load(tmp_path / "v.xlsx", name="v", replace=True)
    assert exported("v", tmp_path) == before


def test_a_concept_is_named_in_the_language_of_the_label_that_is_proposed(load, proposed):
    load("", ':a a skos:Concept ; skos:prefLabel "Stars"@en , "Stjärnor"@sv ; skos:altLabel "Solar"@sv .')
    run = proposed("term@en,synonyms@en\nStars,Suns\n", language="sv")
    assert sentences(run) == ["Stars has altLabel Suns@en"]
