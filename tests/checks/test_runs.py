"""What a run would add, and repairs as a run of their own."""

import pytest
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.namespaces import KG, SKOS
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run

CONCEPTS = "".join(f':{name} a skos:Concept ; skos:prefLabel "{name.upper()}"@en . ' for name in "abcde")


def node(name):
    return NamedNode(f"https://example.org/{name}")


@pytest.fixture
def prepare(turtle):
    """Load a vocabulary as `v`, and store some predictions about it as `guesses`."""

    def prepare(body, *guesses):
        entry = kgtool.load(turtle(CONCEPTS + body), name="v")
        predictions = [
            Prediction(
                Triple(node(first), predicate, node(second) if isinstance(second, str) else second), score
            )
            for first, predicate, second, score in guesses
        ]
        if predictions:
            job = Job(task="relations", target="v", inputs={"v": entry.digest})
            record_run(StoreFolder(None), job, predictions, list, name="guesses")

    return prepare


def of(report, check):
    return [finding for finding in report.findings if finding.check == check]


def repairs(**options):
    report = kgtool.check("v", propose=True, run="fixes", **options)
    return (
        [(row.subject, row.object) for row in kgtool.review.list_proposals("fixes")] if report.repairs else []
    )


def test_only_what_the_run_adds_is_shown_with_its_run_and_score(prepare):
    prepare(
        ":a skos:broader :b . :d skos:broader :d .",
        ("b", SKOS.broader, "c", 0.9),
        ("c", SKOS.broader, "a", 0.4),
    )
    [cycle] = of(kgtool.check("v", with_run="guesses"), "hierarchy-cycle")
    assert [(cause.run, cause.score, cause.statement) for cause in cycle.causes] == [
        ("guesses", 0.4, "“C” skos:broader “A”"),
        ("guesses", 0.9, "“B” skos:broader “C”"),
    ]


def test_a_prediction_in_the_middle_of_a_path_is_blamed_for_the_clash(prepare):
    prepare(
        ":a skos:broader :b ; skos:related :d . :c skos:broader :d .",
        ("b", SKOS.broader, "c", 0.7),
        ("e", SKOS.broader, "a", 0.2),
    )
    [clash] = of(kgtool.check("v", with_run="guesses"), "related-clash")
    assert [cause.number for cause in clash.causes] == [1]


@pytest.mark.parametrize("other", [KG.synonym, KG.noRelation])
def test_a_run_that_contradicts_itself_is_reported_with_both_predictions(prepare, other):
    prepare("", ("a", SKOS.broader, "b", 0.9), ("b", other, "a", 0.6), ("c", other, "d", 0.5))
    [contradiction] = of(kgtool.check("v", with_run="guesses"), "contradiction")
    assert contradiction.message.startswith("“A” and “B” are said to be")
    assert [cause.number for cause in contradiction.causes] == [2, 1]


def test_users_shapes_also_show_only_what_the_run_adds(prepare, turtle):
    prepare(":a skos:broader :b, :c . :d skos:broader :b .", ("d", SKOS.broader, "e", 0.5))
    shapes = turtle(
        ":S sh:targetClass skos:Concept ; sh:property [ sh:path skos:broader ; sh:maxCount 1 ] .", "s.ttl"
    )
    [finding] = of(kgtool.check("v", with_run="guesses", shapes=shapes), "shacl-max-count")
    assert (finding.focus, len(finding.causes)) == ((node("d").value,), 1)


def test_our_own_runs_have_their_provenance(prepare):
    prepare("", ("a", SKOS.broader, "b", 0.9), ("a", SKOS.broader, "c", None))
    assert kgtool.check("guesses").findings == []


def test_a_cycle_is_cut_at_its_weakest_prediction(prepare):
    prepare(":a skos:broader :b .", ("b", SKOS.broader, "c", 0.4), ("c", SKOS.broader, "a", 0.9))
    assert repairs(with_run="guesses") == [("B", "C")]
    kgtool.review.accept("fixes", above=0)
    assert not kgtool.check("v", with_run="guesses").fails()


def test_a_cycle_of_the_source_is_cut_where_no_concept_loses_its_place(prepare):
    prepare(":a skos:broader :b . :b skos:broader :c . :c skos:broader :a, :d .")
    assert repairs() == [("C", "A")]


def test_repairs_change_nothing_until_accepted_and_then_mend_the_faults(prepare):
    prepare(
        """:a skos:broader :b, :c ; skos:related :d . :b skos:broader :c .
        :c skos:broader :d ; skos:narrower :a .
        :a skos:prefLabel "Second"@en . :b skos:altLabel "B"@en . :e skos:related :e ; skos:broader :e .
        :d skosxl:prefLabel :label . :label skosxl:literalForm "Other"@en ."""
    )
    before = kgtool.check("v").findings
    assert len(repairs()) == 7
    assert kgtool.check("v").findings == before
    kgtool.review.accept("fixes", above=0)
    after = kgtool.check("v")
    assert not after.fails()
    assert not of(after, "redundant-broader")
    assert {str(label) for label in kgtool.export_graph("v").objects()} >= {"Second", "Other", "B"}


def test_a_label_in_two_faults_is_not_lost(prepare):
    prepare(':a skos:prefLabel "Second"@en ; skos:altLabel "Second"@en .')
    assert repairs() == [("A", "Second@en")]
    kgtool.review.accept("fixes", above=0)
    assert not kgtool.check("v").fails()
    assert "Second" in {str(label) for label in kgtool.export_graph("v").objects()}


def test_links_that_are_redundant_only_through_a_cycle_stay(prepare):
    prepare(":a skos:broader :b, :c . :b skos:broader :c . :c skos:broader :b .")
    assert [first for first, _ in repairs()] in (["B"], ["C"])


def test_a_source_link_is_not_dropped_on_the_strength_of_an_undecided_prediction(prepare):
    prepare(":a skos:broader :b, :c .", ("b", SKOS.broader, "c", 0.9))
    assert repairs(with_run="guesses") == []


def test_a_predicted_second_label_is_the_one_demoted(prepare):
    prepare(':f skos:prefLabel "A long name"@en .', ("f", SKOS.prefLabel, Literal("F", language="en"), 0.9))
    assert [label for _, label in repairs(with_run="guesses")] == ["F@en"]
