import json
from dataclasses import replace
from functools import partial

import pytest

import kgtool
from kgtool.errors import ResultsPending
from kgtool.relations.taxonomy import hierarchy_audit
from kgtool.relations.taxonomy.hierarchy import Concept
from kgtool.relations.taxonomy.inputs import open_hierarchy
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.store.folder import StoreFolder
from tests.models.hosted_services import run_batch


def test_a_wrong_link_comes_first_and_accepting_moves_its_concept(shop, as_file, small_encoder):
    (leaf, parent), *others = shop.links
    names = [*shop.concepts, Concept("Danish cheeses")]
    spoilt = replace(shop, concepts=names, links=[(leaf, parent + 6), *others, (len(shop), 1)])
    result = kgtool.taxonomy.audit(as_file(spoilt), encoder=small_encoder)
    first = {each.kind: each for each in reversed(result.suspicions)}
    assert (first["doubtful-link"].label, first["doubtful-link"].other_label) == ("Alpine bread", "Boats")
    assert first["doubtful-link"].new_parent_label == "Bread" and "missing-link" not in first
    assert {first["duplicate"].label, first["duplicate"].other_label} == {"Danish cheese", "Danish cheeses"}
    kgtool.review.accept(result.run.name, [first["doubtful-link"].number])
    curated = open_hierarchy(result.run.target, StoreFolder(None), "en")
    assert [curated.names[at] for at in curated.parents(curated.named("Alpine bread")[0])] == ["Bread"]


FOODS = """
    :a skos:prefLabel "Boats"@en . :b skos:prefLabel "Fishing boats"@en ; skos:broader :a .
    :c skos:prefLabel "Cheese"@en . :d skos:prefLabel "Goat cheese"@en ; skos:broader :c .
    :e skos:prefLabel "Blue cheese"@en ; skos:broader :a .
"""


def test_a_link_only_goes_if_the_likeliest_parent_is_one_already(turtle, small_encoder):
    doubt, *_ = kgtool.taxonomy.audit(
        turtle(FOODS + ":e skos:broader :c ."), encoder=small_encoder
    ).suspicions
    assert (doubt.label, doubt.other_label, doubt.new_parent) == ("Blue cheese", "Boats", "")


@pytest.mark.parametrize(
    ("answer", "new_parent"),
    [({"verdict": "move", "choices": ["fishing boat"]}, "Fishing boats"), ({"verdict": "remove"}, "Boats")],
)
def test_a_large_model_overrules_the_ranker_but_leaves_no_orphan(
    turtle, small_encoder, tmp_path, answer, new_parent
):
    def judge(item):
        return (
            answer
            if item.get("concept") == "Goat cheese"
            else {"verdict": "other" if "a" in item else "keep"}
        )

    vocabulary = turtle(
        FOODS + ":b skos:related :e . :e skos:related :d ." + ":d skos:related :b ." * (new_parent == "Boats")
    )
    audit = partial(kgtool.taxonomy.audit, vocabulary, encoder=small_encoder, llm=f"batch:{tmp_path}#big")
    with pytest.raises(ResultsPending):
        audit()
    run_batch(tmp_path, judge)
    first, *rest = audit().suspicions
    assert (first.label, first.other_label, first.new_parent_label) == ("Goat cheese", "Cheese", new_parent)
    assert "so it is" in first.evidence and first.score > 0.7 and all(each.score < 0.3 for each in rest)


def test_no_link_is_judged_by_a_model_that_learnt_from_it(shop, encoder, monkeypatch):
    learnt, judged, fit = [], [], hierarchy_audit.fit_link_classifier

    def watched_fit(stated, false):
        judge, seen = fit(stated, false, rounds=2), {row.tobytes() for row in stated}
        learnt.append(len(seen))

        def watched_judge(rows):
            judged.extend(row.tobytes() in seen for row in rows[:, 0])
            return judge(rows)

        return watched_judge

    monkeypatch.setattr(hierarchy_audit, "fit_link_classifier", watched_fit)
    hierarchy_audit.find_doubts(shop, encoder, open_rankers(None, StoreFolder(None)))
    assert min(learnt) > 200
    assert (len(judged), any(judged)) == (len(shop), False)


def test_a_small_vocabulary_is_judged_by_the_built_in_model(turtle, cli, small_encoder):
    vocabulary = turtle(FOODS)
    shown = cli("taxonomy", "audit", vocabulary, "--encoder", small_encoder, "--format", "json").stdout
    doubted = [each["label"] for each in json.loads(shown)["suspicions"] if each["kind"] == "doubtful-link"]
    assert doubted == ["Blue cheese"]


def test_a_flat_list_has_only_missing_links(turtle, small_encoder):
    vocabulary = turtle(':a skos:prefLabel "Boats"@en . :b skos:prefLabel "Fishing boats"@en .')
    best = kgtool.taxonomy.audit(vocabulary, encoder=small_encoder).suspicions[0]
    assert (best.kind, best.label, best.other_label) == ("missing-link", "Fishing boats", "Boats")


def test_one_concept_gives_an_empty_run(turtle, small_encoder):
    assert kgtool.taxonomy.audit(turtle(':a skos:prefLabel "A"@en .'), encoder=small_encoder).suspicions == []
