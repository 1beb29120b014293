import csv

import pytest
import yaml

import kgtool
from kgtool.curation.cards import RunView
from kgtool.curation.decisions import IntegrityError
from kgtool.curation.session import for_one_command
from kgtool.errors import InputError, KgtoolError, ResultsPending
from kgtool.mappings import Concept, Name, align
from kgtool.namespaces import SKOS
from tests.models.hosted_services import run_batch

OURS, THEIRS = "https://example.org/", "https://example.com/body#"
THESAURUS = """
:organs a skos:Concept ; skos:prefLabel "Organs"@en .
:heart a skos:Concept ; skos:prefLabel "Heart"@en ; skos:broader :organs .
:valves a skos:Concept ; skos:prefLabel "Heart valves"@en ; skos:broader :heart .
:kidney a skos:Concept ; skos:prefLabel "Kidneys"@en ; skos:broader :organs .
:gullet a skos:Concept ; skos:prefLabel "Gullet"@en ; skos:broader :organs .
:tax a skos:Concept ; skos:prefLabel "=Income \\"tax\\""@en .
"""
ONTOLOGY = f"""
@prefix b: <{THEIRS}> . @prefix o: <http://www.geneontology.org/formats/oboInOwl#> .
b:Organ a owl:Class .
b:c1 a owl:Class ; rdfs:label "Heart" ; rdfs:subClassOf b:Organ .
b:c2 a owl:Class ; rdfs:label "Valve_of_the_Heart" ;
    rdfs:subClassOf [ owl:onProperty b:part_of ; owl:someValuesFrom b:c1 ] .
b:c3 a owl:Class ; rdfs:label "Kidney" ; rdfs:subClassOf b:Organ .
b:c4 a owl:Class ; rdfs:label "Oesophagus" ; o:hasRelatedSynonym [ rdfs:label "gullet" ] ;
    rdfs:subClassOf b:Organ .
b:c5 a owl:Class ; rdfs:label "Kidneys" ; owl:deprecated true .
"""
KINDS = "wooden steel glass paper stone woollen leather copper plastic golden rubber silver"
THINGS = "boats chairs doors bridges toys shoes bowls clocks coins roofs masks pipes lamps boxes bells"
RIGHT = {"organs": "Organ", "heart": "c1", "valves": "c2", "kidney": "c3", "gullet": "c4"}


@pytest.fixture
def pair(turtle):
    return turtle(THESAURUS, "ours.ttl"), turtle(ONTOLOGY, "theirs.ttl")


@pytest.fixture
def proposed(pair, tmp_path):
    """Stores rows of our name, a kind of match, their name and a confidence, as the run `r`."""

    def propose(*rows, both=True):
        for each in pair[: 1 + both]:
            kgtool.load(each, name=each.stem)
        lines = [
            f"#curie_map:\n#  a: {OURS}\n#  b: {THEIRS}",
            "subject_id\tpredicate_id\tobject_id\tconfidence",
        ]
        lines += ["a:{}\tskos:{}Match\tb:{}\t{}".format(*row.split()) for row in rows]
        (path := tmp_path / "given.sssom.tsv").write_text("\n".join(lines))
        return kgtool.propose(path, vocab="ours", run="r")

    return propose


def exact(mappings):
    likely = (each for each in mappings if each.predicate == SKOS.exactMatch.value and each.confidence >= 0.5)
    return {each.subject.removeprefix(OURS): each.object.removeprefix(THEIRS) for each in likely}


def sssom(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    metadata = yaml.safe_load("\n".join(line[1:] for line in lines if line[0] == "#"))
    return metadata, list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))


def test_a_thesaurus_is_mapped_to_an_ontology_reviewed_and_exported(cli, pair, tmp_path):
    result = kgtool.mappings.match(*pair, run="r", output=(out := tmp_path / "r.sssom.tsv"))
    assert exact(result.mappings) == RIGHT
    metadata, rows = sssom(out)
    assert (metadata["curie_map"]["b"], rows[0]["mapping_tool"]) == (THEIRS, "kgtool")
    assert kgtool.evaluate("r", gold=out)[0].precision == 1

    number = [each.subject for each in result.mappings].index(OURS + "gullet") + 1
    with for_one_command(None) as session, session.reading():
        shown = RunView(session, "r", lambda _, language: language).card(number)
    trees = [(each.vocabulary, len(each.ancestors), each.concept.label) for each in shown.places]
    assert trees == [("", 1, "Gullet"), ("theirs", 1, "Oesophagus")]
    assert "the synonym “gullet”" in shown.row.evidence

    kgtool.review.reject("r", number, who="ann")
    kgtool.review.accept("r", everything=True, who="ann")
    assert not kgtool.query("ASK { ?a skos:exactMatch ?b }", graphs="theirs", curated=True).boolean
    assert all(each.startswith(OURS) for each in kgtool.export_graph("ours").subjects())
    cli("export", "ours", "-o", out)
    stated = [(row["object_label"], row["reviewer_label"], row["mapping_tool"]) for row in sssom(out)[1]]
    assert len(stated) == 4 and ("Kidney", "ann", "kgtool") in stated
    cli("export", "r", "-o", out)
    assert [row["object_id"] for row in sssom(out)[1] if row["predicate_modifier"] == "Not"] == ["b:c4"]
    assert exact(kgtool.mappings.match("ours", "theirs").mappings) == {}


def test_files_of_one_name_are_two_vocabularies_and_one_file_is_not(pair, tmp_path):
    (tmp_path / "other").mkdir()
    assert (
        exact(kgtool.mappings.match(pair[0], pair[1].rename(tmp_path / "other/ours.ttl")).mappings) == RIGHT
    )
    with pytest.raises(KgtoolError, match="the same"):
        kgtool.mappings.match(pair[0], "ours")


def test_two_lists_do_not_share_the_iris_that_their_terms_get(tmp_path):
    for name, terms in {"a": "Comets\nPlanets", "b": "Comets\nCheese"}.items():
        (tmp_path / f"{name}.txt").write_text(terms)
    found = exact(kgtool.mappings.match(tmp_path / "a.txt", tmp_path / "b.txt").mappings)
    assert found == {"urn:kgtool:concept:Comets": "urn:kgtool:concept:b:Comets"}


def test_homonyms_follow_their_parents_and_no_concept_has_two_exact_matches():
    def side(prefix, order):
        concepts = [Concept(f"{prefix}:{name}", [Name(name)]) for name in ("Planets", "Metals")]
        return concepts + [Concept(f"{prefix}:{at}", [Name("Mercury")], parents=[at]) for at in order]

    found = align(side("a", (0, 1)), side("b", (1, 0)))
    likely = {(each.source.iri, each.target.iri) for each in found if each.probability >= 0.5}
    assert likely == {(f"a:{each}", f"b:{each}") for each in ("Planets", "Metals", 0, 1)}


def test_homonyms_without_parents_follow_their_definitions():
    ours = [Concept("a:1", [Name("Mercury")], "The planet nearest to the Sun.")]
    meanings = "A heavy metal that is liquid when cold.", "The innermost planet of the solar system."
    theirs = [Concept(f"b:{at}", [Name("Mercury")], each) for at, each in enumerate(meanings)]
    assert [each.target.iri for each in align(ours, theirs) if each.probability >= 0.5] == ["b:1"]
    assert align([Concept("a:1", [Name("?")])], [Concept("b:1", [Name("Cheese")])]) == []


def test_stated_mappings_teach_the_habits_of_a_crosswalk():
    names = [f"{kind} {thing}" for kind in KINDS.split() for thing in THINGS.split()]
    theirs = [Concept(f"b:{name}", [Name(f"History of {name}")]) for name in names]

    def narrower(stated):
        matches = [{f"b:{name}": SKOS.narrowMatch} if name in stated else {} for name in names]
        ours = [
            Concept(f"a:{name}", [Name(name)], matches=own) for name, own in zip(names, matches, strict=True)
        ]
        likely = (each for each in align(ours, theirs) if each.probability >= 0.5)
        return {
            (each.source.iri[2:], each.target.iri[2:])
            for each in likely
            if each.predicate == SKOS.narrowMatch
        }

    unstated = {(name, name) for name in names[::20]}
    assert narrower(set(names) - set(names[::20])) == unstated and not narrower(()) >= unstated


def test_a_large_model_is_asked_about_the_doubtful_concepts_only(turtle, tmp_path):
    ours = turtle(THESAURUS.replace("Gullet", "Oesophageal tube"), "ours.ttl")
    given = {"source": ours, "target": turtle(ONTOLOGY, "theirs.ttl"), "llm": f"batch:{tmp_path}/asked#m"}
    with pytest.raises(ResultsPending):
        kgtool.mappings.match(**given)
    assert not (tmp_path / "store").exists()

    def answer(item):
        letters = [key for key, each in item["candidates"].items() if each["name"] == "Oesophagus"]
        return {"verdict": "exact", "choices": letters} if "tube" in item["name"] else {"verdict": "none"}

    asked = [item["name"] for item in run_batch(tmp_path / "asked", answer)]
    assert "Oesophageal tube" in asked and "Heart" not in asked
    judged = [each for each in kgtool.mappings.match(**given).mappings if "so it is" in each.evidence]
    assert exact(judged) == {"gullet": "c4"}


@pytest.mark.parametrize(
    ("rows", "check"),
    [
        (["heart exact c1 0.9", "heart exact c3 0.8"], "double-exact-match"),
        (["heart exact c1 0.9", "kidney exact c1 0.8"], "double-exact-match"),
        (["heart exact Organ 0.9", "organs exact c1 0.8"], "mapping-cycle"),
        (["organs broad c1 0.9", "valves narrow Organ 0.8"], "mapping-cycle"),
    ],
)
def test_what_a_mapping_would_break_is_found_and_refused(proposed, rows, check):
    proposed(*rows, "gullet exact c4 0.7")
    [error] = [each for each in kgtool.check("ours", with_run="r").findings if each.severity == "error"]
    assert (error.check, len(error.causes)) == (check, 2)
    with pytest.raises(IntegrityError, match=check):
        kgtool.review.accept("r", everything=True)
    outcome = kgtool.review.accept("r", everything=True, skip_conflicts=True)
    assert (len(outcome.decisions), len(outcome.skipped)) == (2, 1)


def test_without_the_other_vocabulary_two_matches_in_a_namespace_are_a_warning(proposed):
    proposed("heart exact c1 0.9", "heart exact c3 0.8", both=False)
    found = {each.check: each.severity for each in kgtool.check("ours", with_run="r").findings}
    assert found["double-exact-match"] == "warning"


def test_another_match_is_taken_from_the_other_vocabulary(proposed):
    proposed("kidney exact c1 0.6")
    kgtool.review.accept("r", 1, instead="Kidney")
    assert kgtool.query(
        f"ASK {{ <{OURS}kidney> skos:exactMatch <{THEIRS}c3> }}", graphs="ours", curated=True
    ).boolean


def test_a_run_is_scored_from_a_half_up_against_an_alignment_either_way_round(cli, proposed, tmp_path):
    proposed(
        "heart exact c1 0.9",
        "kidney exact c2 0.5",
        "gullet exact c4 0,4",
        "tax exact c3 1",
        "valves broad c1 1",
    )
    cells = "".join(
        f'<map><Cell><entity1 rdf:resource="{THEIRS}{theirs}"/><entity2 rdf:resource="{OURS}{ours}"/>'
        f"<relation>{relation}</relation></Cell></map>"
        for ours, relation, theirs in [*((a, "=", b) for a, b in RIGHT.items()), ("valves", "&gt;", "c1")]
    )
    (gold := tmp_path / "reference.rdf").write_text(
        '<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment" '
        f'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>{cells}</Alignment></rdf:RDF>'
    )
    [scored] = kgtool.evaluate("r", gold=gold)
    assert (scored.precision, scored.judged_precision, scored.recall, scored.f1) == (1 / 3, 0.5, 0.2, 0.25)
    assert scored.relations["broadMatch"].f1 == 1
    assert "exactMatch" in cli("evaluate", "r", "--gold", gold).stdout


def test_sssom_keeps_text_as_text_and_refuses_a_bad_confidence(cli, proposed, tmp_path):
    proposed("tax related c1 0.25")
    cli("export", "r", "-o", out := tmp_path / "out.sssom.tsv")
    assert [(row["subject_label"], row["confidence"]) for row in sssom(out)[1]] == [
        ('\'=Income "tax"', "0.25")
    ]
    out.write_text(out.read_text().replace("0.25", "high"))
    with pytest.raises(InputError, match="'high' is no number"):
        kgtool.propose(out, vocab="ours")
