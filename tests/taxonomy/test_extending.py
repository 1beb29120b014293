import csv

import pandas as pd
import pytest
from rdflib import SKOS, Literal, URIRef

import kgtool
from kgtool.errors import KgtoolError
from kgtool.packaged import packaged_path
from tests.models.hosted_services import hosting, serving_answers

NEW = ["Spiral galaxies", "Neutron stars", "Income tax", "Comet", "Stars"]


@pytest.fixture
def extend(small_encoder):
    def run(vocab, terms, **options):
        result = kgtool.taxonomy.extend(vocab, terms, encoder=small_encoder, run="run", **options)
        return {each.term: each for each in result.placements}

    return run


@pytest.mark.parametrize("form", ["file", "frame", "column", "any one column"])
def test_only_the_term_column_of_a_table_is_placed(sky, extend, tmp_path, form):
    frame = pd.DataFrame({"term": [*NEW[:2], None], "parent": ["Nebulous things", "Stars", None]})
    frame.to_csv(tmp_path / "new.csv", index=False)
    given = {"file": tmp_path / "new.csv", "frame": frame, "column": frame.term}
    placed = extend("sky", given.get(form, frame[["term"]].rename(columns={"term": "candidates"})))
    assert list(pd.DataFrame(list(placed.values())).term) == NEW[:2]


def test_each_term_gets_a_verdict(sky, extend):
    placed = extend("sky", NEW)
    assert [each.verdict for each in placed.values()] == ["parent", "parent", "nowhere", "synonym", "known"]
    assert placed["Spiral galaxies"].parents[0].label == "Galaxies"
    assert placed["Comet"].synonym.label == "Comets"
    assert not {"Stars", "Variable stars"} & {each.label for each in placed["Stars"].parents}


def test_other_terms_are_another_job_even_if_the_vocabulary_is_named_like_their_list(extend):
    kgtool.load(packaged_path("examples/sky.ttl"), name="terms")
    extend("terms", ["Spiral galaxies"])
    with pytest.raises(KgtoolError, match="other input"):
        extend("terms", ["Neutron stars"])


def test_the_command_writes_five_candidates_whatever_the_verdict(sky, cli, tmp_path, small_encoder):
    (tmp_path / "new.txt").write_text("\ufeff" + "\r\n\r\n".join(NEW), encoding="utf-8")
    out = tmp_path / "out.csv"
    cli("taxonomy", "extend", "sky", tmp_path / "new.txt", "-o", out, "--encoder", small_encoder)
    header, *rows = csv.reader(out.read_text().splitlines())
    assert header == ["term", "parent", "parent_label", "rank", "score"]
    assert [(row[0], row[3]) for row in rows] == [(term, rank) for term in NEW for rank in "12345"]
    assert rows[0][1] == "https://example.org/sky/Galaxies"


def test_accepting_every_score_takes_only_the_verdicts(sky, extend, cli):
    extend("sky", NEW)
    assert len(kgtool.review.accept("run", above=0).decisions) == 3
    cli("check", "sky", "--fail-on", "warning")


def test_an_accepted_term_can_be_the_next_ones_parent(sky, extend, small_encoder):
    extend("sky", ["Spiral galaxies"])
    kgtool.review.accept("run", above=0)
    again = kgtool.taxonomy.extend("sky", ["Barred spiral galaxies"], encoder=small_encoder)
    assert again.placements[0].parents[0].label == "Spiral galaxies"


def test_a_large_vocabulary_teaches_its_own_habits(shop, as_file, extend):
    # Here a kind of shoe stands under Bread, which no general model would guess.
    odd = type(shop)(shop.concepts, "en", [(child, (parent + 14) % 16) for child, parent in shop.links])
    best = extend(as_file(odd), ["Scottish shoes"])["Scottish shoes"].parents[0]
    assert (best.label, best.score > 0.5) == ("Bread", True)


def test_labels_are_read_in_the_terms_language_without_deprecated_concepts(turtle, extend):
    vocabulary = turtle("""
        :tax skosxl:prefLabel [ skosxl:literalForm "Steuer"@de ], [ skosxl:literalForm "Taxes"@en ] .
        :law skos:prefLabel "Versicherung"@de, "Insurance"@en .
        :old skos:prefLabel "Lohnsteuern"@de, "Wage taxes"@en ; owl:deprecated true .
    """)
    parents = extend(vocabulary, ["Lohnsteuer"])["Lohnsteuer"].parents
    assert [each.label for each in parents] == ["Steuer", "Versicherung"]


def test_a_language_with_short_labels_does_not_win_unfamiliar_terms(turtle, extend):
    vocabulary = turtle("""
        :a skos:prefLabel "Erfassung von Datenbeständen"@de, "取得"@ja ; skos:broader :b .
        :b skos:prefLabel "Forschungstätigkeiten im Allgemeinen"@de, "研究"@ja .
    """)
    parents = extend(vocabulary, ["Handschriftenerkennung"])["Handschriftenerkennung"].parents
    assert parents and all(each.label.isascii() or "ä" in each.label for each in parents)


def test_the_rest_of_a_known_terms_row_is_offered(sky, extend, tmp_path):
    (tmp_path / "new.csv").write_text("term,synonyms,term@de\nComets,Hairy stars,Kometen\n")
    extend("sky", tmp_path / "new.csv")
    offered = {row.object for row in kgtool.review.list_proposals("run") if row.score is None}
    assert offered == {"Hairy stars@en", "Kometen@de"}


def test_one_concept_is_enough(turtle, extend):
    placed = extend(turtle(':a skos:prefLabel "Boats"@en .'), ["Fishing boats", "Boats"])
    assert [[parent.score > 0 for parent in each.parents] for each in placed.values()] == [[True], [False]]


@pytest.mark.parametrize(("terms", "message"), [([" "], "holds no terms"), (["x" * 301], "the limit is 300")])
def test_a_bad_list_is_refused_before_anything_is_stored(terms, message, store, turtle):
    with pytest.raises(KgtoolError, match=message):
        kgtool.taxonomy.extend(turtle(':a skos:prefLabel "Boats"@en .'), terms)
    assert not store.exists()


def sky_concept(name):
    return URIRef(f"https://example.org/sky/{name}")


def test_a_new_term_can_be_anothers_parent(sky, extend):
    placed = extend("sky", ["Barred spiral galaxies", "Spiral galaxies"])
    assert [each.parents[0].label for each in placed.values()] == ["Spiral galaxies", "Galaxies"]
    kgtool.review.accept("run", above=0)
    parent = URIRef(placed["Barred spiral galaxies"].parents[0].concept)
    assert kgtool.export_graph("sky").value(parent, SKOS.broader) == sky_concept("Galaxies")


def test_a_child_waits_for_its_new_parent_and_holds_up_no_other(sky, extend, tmp_path):
    (tmp_path / "new.csv").write_text("term,parent\nBarred spirals,Spirals\nSpirals,\nRed dwarfs,Stars\n")
    placed = extend("sky", tmp_path / "new.csv")
    child, parent, other = (placed[term].parents[0] for term in ("Barred spirals", "Spirals", "Red dwarfs"))
    assert parent.score < 0.99 == child.score
    outcome = kgtool.review.accept("run", above=0.99)
    assert outcome.skipped == {child.number: "its parent is a new term, which must be accepted first"}
    assert [each.prediction.rpartition("#")[2] for each in outcome.decisions] == [str(other.number)]


def test_a_small_vocabulary_teaches_what_its_definitions_mean(extend, turtle, tmp_path):
    # A definition names a stranger first and the parent last, which no general rule would guess.
    kinds = ["violin", "bridge", "bread", "glacier", "vaccine", "telescope"]
    lines = [f':{kind} skos:prefLabel "{kind}"@en .' for kind in kinds]
    for n in range(120):
        said = f"unlike any {kinds[(n + 1 + n // 6 % 5) % 6]}, rather a {kinds[n % 6]}"
        lines.append(
            f':c{n} skos:prefLabel "q{n}"@en ; skos:definition "{said}"@en ; skos:broader :{kinds[n % 6]} .'
        )
    (tmp_path / "new.csv").write_text('term,definition\nZorb,"unlike any bread, rather a glacier"\n')
    assert extend(turtle("\n".join(lines)), tmp_path / "new.csv")["Zorb"].parents[0].label == "glacier"


def test_a_tables_definitions_synonyms_and_parents_are_used_and_kept(sky, extend, tmp_path):
    (tmp_path / "new.csv").write_text(
        "term,definition,synonyms,parent\n"
        "Centaurs,Comets that orbit between Jupiter and Neptune,Cometoids,\n"
        "Magnetars,,,Cosmology\n"
        "Island universes,,Galaxies,\n"
    )
    placed = extend("sky", tmp_path / "new.csv")
    assert [placed[term].parents[0].label for term in ("Centaurs", "Magnetars")] == ["Comets", "Cosmology"]
    assert (placed["Island universes"].verdict, placed["Island universes"].synonym.label) == (
        "synonym",
        "Galaxies",
    )
    kgtool.review.accept("run", above=0)
    said = dict(kgtool.export_graph("sky").predicate_objects(sky_concept("Centaurs")))
    assert said[SKOS.altLabel] == Literal("Cometoids", "en") and "Neptune" in said[SKOS.definition]


@pytest.mark.parametrize("table", ["term\nKometen\n", "term@de,term@en\nKometen,Comets\n"])
def test_a_translation_becomes_a_label_and_no_child(turtle, tmp_path, table):
    vocabulary = turtle(
        ':a skos:prefLabel "Comets"@en ; skos:broader :b . :b skos:prefLabel "Astronomy"@en .'
    )
    (tmp_path / "new.csv").write_text(table)
    result = kgtool.taxonomy.extend(vocabulary, tmp_path / "new.csv", language="de", run="run")
    assert (result.placements[0].verdict, result.placements[0].synonym.concept) == (
        "synonym",
        "https://example.org/a",
    )
    kgtool.review.accept("run", above=0.5)
    labels = kgtool.export_graph(result.run.target).objects(URIRef("https://example.org/a"), SKOS.prefLabel)
    assert set(labels) == {Literal("Comets", "en"), Literal("Kometen", "de")}


def test_shared_initials_make_no_synonym(turtle, extend):
    vocabulary = turtle(':a skos:prefLabel "Coherent population trapping"@en ; skos:altLabel "CPT"@en .')
    [placed] = extend(vocabulary, ["Cosmological perturbation theory"]).values()
    assert placed.synonym is None


@pytest.mark.parametrize("verdict", ["child", "synonym"])
def test_a_second_choice_does_not_inherit_the_firsts_confidence(sky, extend, verdict):
    answer = {"verdict": verdict, "choices": ["Neutron stars", "Stars"], "confidence": 90}
    with hosting(serving_answers(lambda _: answer)) as host:
        placed = extend("sky", ["Magnetars"], llm=host.spec)["Magnetars"]
    best = placed.parents[0]
    assert (placed.verdict, best.label, round(best.score, 2)) == ("parent", "Stars", 0.05)
    assert "Neutron stars, is not there" in best.evidence


def test_a_synonym_that_names_another_concept_is_marked(sky, extend, tmp_path):
    (tmp_path / "new.csv").write_text("term,synonyms\nStars,Comets\n")
    extend("sky", tmp_path / "new.csv")
    (offered,) = (row for row in kgtool.review.list_proposals("run") if row.score is None)
    assert "another concept has this name" in offered.notes


def test_a_large_model_chooses_and_its_answers_close_no_cycle(sky, extend):
    answers = {
        "Hens": {"verdict": "child", "choices": ["Eggs", "No such concept"]},
        "Eggs": {"verdict": "child", "choices": ["Hens", "comet"], "confidence": 60},
        "Suns": {"verdict": "synonym", "choices": ["Stars"]},
        "Dwarf suns": {"verdict": "child", "choices": ["Suns"]},
        "Neutron stars": {"verdict": "nowhere"},
    }
    with hosting(serving_answers(lambda item: answers[item["term"]])) as host:
        placed = extend("sky", [*answers, "Stars"], llm=host.spec)
    assert [each.verdict for each in placed.values()] == [
        "parent",
        "parent",
        "synonym",
        "parent",
        "nowhere",
        "known",
    ]
    assert [placed[term].parents[0].label for term in ("Hens", "Eggs", "Dwarf suns")] == [
        "Eggs",
        "Comets",
        "Stars",
    ]
    assert (placed["Hens"].parents[0].score, placed["Hens"].parents[0].evidence) == (0.9, "so it is")
    assert all(len({parent.concept for parent in each.parents}) == 5 for each in placed.values())


@pytest.mark.parametrize("term", ["Spiral galaxies", "Comet"])
def test_a_term_that_was_placed_otherwise_gets_no_first_candidate_in_bulk(sky, extend, term):
    extend("sky", [term, "Neutron stars"])
    own = [row for row in kgtool.review.list_proposals("run") if row.subject == term]
    [first] = [row.number for row in own if "runner-up" not in row.notes]
    kgtool.review.accept("run", own[-1].number)
    outcome = kgtool.review.accept("run", everything=True)
    assert (len(outcome.decisions), outcome.skipped) == (1, {first: "its term has been placed already"})
    assert kgtool.review.accept("run", first).decisions
