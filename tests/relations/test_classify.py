import csv
import json
from types import SimpleNamespace

import pytest

import kgtool
from kgtool.packaged import packaged_path
from kgtool.relations.strategies import open_classifier
from kgtool.relations.verdicts import Verdict
from kgtool.terms import Pair, Relation

PAIRS = packaged_path("examples/sky-pairs.csv")


def test_the_default_model_classifies_stores_and_evaluates(cli, tmp_path):
    output = tmp_path / "answers.csv"
    vocabulary = packaged_path("examples/sky.ttl")
    cli("relations", "classify", PAIRS, "--vocab", vocabulary, "--run", "first", "-o", output)
    with output.open(encoding="utf-8-sig") as written, PAIRS.open() as given:
        answers, asked = list(csv.reader(written)), list(csv.reader(given))
    assert answers[0] == ["subject", "object", "relation", "score"]
    assert [row[:2] for row in answers] == [row[:2] for row in asked]
    assert json.loads(cli("evaluate", "first", "--gold", PAIRS, "--format", "json").stdout)["macro_f1"] > 0.6
    [[run, model, revision, started, ended]] = kgtool.query("runs").values()
    assert (run, "SmolLM2" in model, bool(revision), started <= ended) == ("first", True, True, True)

    kgtool.load(PAIRS, name="gold")
    again = kgtool.relations.classify("gold", vocab=vocabulary, run="first")
    assert [float(row[3]) for row in answers[1:]] == pytest.approx(
        [each.score for each in again.answers], abs=1e-3
    )


def test_a_parent_in_the_subject_column_is_the_object_of_skos_broader(sky, pair_run):
    pair_run([("Stars", "Pulsars", "broader", 0.9), ("Quasars", "Galaxies", "narrower", 0.8)])
    assert [row[:2] for row in kgtool.query("predicted-parents").values()] == [
        ["Pulsars", "Stars"],
        ["Quasars", "Galaxies"],
    ]


def test_terms_link_to_concepts_by_any_label(sky, pair_run):
    pair_run([("relic RADIATION", 'x" } DROP ALL {', "other", 0.9)])
    links = dict(kgtool.query("SELECT ?text ?concept { [] kg:text ?text ; kg:denotes ?concept }").values())
    assert links["relic RADIATION"] == "https://example.org/sky/Cosmic_microwave_background"
    assert links['x" } DROP ALL {'].startswith("https://example.org/sky/x%22")


def test_an_unreadable_answer_is_kept_but_proposes_nothing(sky, pair_run):
    assert pair_run([("Stars", "Pulsars", None, None)]).answers[0].relation is None
    assert kgtool.query("SELECT ?p { [] rdf:predicate ?p }").values() == [["urn:kgtool:vocab:unparsed"]]
    assert kgtool.review.list_proposals("run") == []


def test_a_vocabulary_file_never_replaces_a_stored_one(sky, turtle, pair_run):
    with pytest.raises(kgtool.StoreError, match="--replace"):
        pair_run([("a", "b", "other", 0.9)], vocab=turtle(":a :b :c .", "sky.ttl"))


@pytest.mark.parametrize("output", ["answers.pdf", "absent/answers.csv", "pairs.csv"])
def test_a_bad_output_is_refused_before_any_work(tmp_path, store, output):
    (tmp_path / "pairs.csv").write_bytes(PAIRS.read_bytes())
    with pytest.raises(kgtool.KgtoolError, match=output):
        kgtool.relations.classify(tmp_path / "pairs.csv", output=tmp_path / output)
    assert not store.exists()


def test_the_built_in_model_goes_by_the_language_and_a_strategy_sets_it_aside():
    german = kgtool.relations.classify(
        [("Steuer", "Einkommensteuer"), ("Hafen", "Zahnpflege")], language="de"
    )
    assert [answer.relation for answer in german.answers] == ["broader", "other"]
    assert german.run.provenance["trained_model"] == "built-in multilingual"
    assert open_classifier().provenance["trained_model"] == "built-in english"
    plain = open_classifier(strategy="probe").provenance
    assert plain["head"].startswith("built-in") and "trained_model" not in plain


def test_a_table_given_as_the_vocabulary_gets_the_language_and_base(pair_run, tmp_path):
    (tmp_path / "tiere.csv").write_text("term,parent\nBienen,Insekten\n")
    rows = [("Insekten", "Wespen", "broader", 0.9)]
    pair_run(rows, vocab=str(tmp_path / "tiere.csv"), language="de", base="https://example.org/x/")
    assert kgtool.query('ASK { <https://example.org/x/Bienen> skos:prefLabel "Bienen"@de }').boolean


LOOKALIKES = [
    ("Hubble Space Telescope", "James Webb Space Telescope"),
    ("cold neutral medium", "warm neutral medium"),
]


def test_terms_that_differ_in_a_telling_word_are_not_taken_for_one():
    for answer in kgtool.relations.classify(LOOKALIKES).answers:
        assert answer.relation != "same-as" or answer.score < 0.5


def test_what_the_vocabulary_says_of_two_terms_counts(sky, monkeypatch):
    sure = {Relation.BROADER: 0.01, Relation.NARROWER: 0.01, Relation.SAME_AS: 0.9, Relation.OTHER: 0.08}
    model = SimpleNamespace(
        provenance={"model": "given"},
        batch_size=9,
        classify=lambda pairs: [Verdict(Relation.SAME_AS, 0.9, "alike", sure) for _ in pairs],
    )
    pairs = [Pair("Comets", "Planets"), Pair("Variable stars", "celestial bodies"), Pair("Stars", "Suns")]
    monkeypatch.setitem(kgtool.relations.classify.__globals__, "open_classifier", lambda **_: model)
    answers = kgtool.relations.classify(pairs, vocab="sky").answers
    assert [each.relation for each in answers] == ["other", "narrower", "same-as"]
    assert "siblings" in answers[0].evidence and answers[2].score == 0.9
