import json
from dataclasses import replace

import kgtool
from kgtool.relations.taxonomy import doubting
from kgtool.relations.taxonomy.hierarchy import Concept
from kgtool.relations.taxonomy.rankers import open_rankers
from kgtool.store.folder import StoreFolder


def test_a_wrong_link_comes_first_and_accepting_takes_it_out(shop, as_file, small_encoder):
    (leaf, parent), *others = shop.links
    names = [*shop.concepts, Concept("Danish cheeses")]
    spoilt = replace(shop, concepts=names, links=[(leaf, parent + 6), *others, (len(shop), 1)])
    result = kgtool.taxonomy.audit(as_file(spoilt), encoder=small_encoder)
    first = {each.kind: each for each in reversed(result.suspicions)}
    assert (first["doubtful-link"].label, first["doubtful-link"].other_label) == ("Alpine bread", "Boats")
    assert (first["missing-link"].label, first["missing-link"].other_label) == ("Alpine bread", "Bread")
    assert {first["duplicate"].label, first["duplicate"].other_label} == {"Danish cheese", "Danish cheeses"}
    before = len(kgtool.export_graph(result.run.target))
    kgtool.review.accept(result.run.name, [first["doubtful-link"].number])
    assert len(kgtool.export_graph(result.run.target)) == before - 1


def test_no_link_is_judged_by_a_model_that_learnt_from_it(shop, encoder, monkeypatch):
    learnt, judged, fit = [], [], doubting.fit_link_judge

    def watched_fit(stated, false):
        judge, seen = fit(stated, false, rounds=2), {row.tobytes() for row in stated}
        learnt.append(len(seen))

        def watched_judge(rows):
            judged.extend(row.tobytes() in seen for row in rows[:, 0])
            return judge(rows)

        return watched_judge

    monkeypatch.setattr(doubting, "fit_link_judge", watched_fit)
    doubting.find_doubts(shop, encoder, open_rankers(None, StoreFolder(None)))
    assert min(learnt) > 200
    assert (len(judged), any(judged)) == (len(shop), False)


def test_a_small_vocabulary_is_judged_by_the_built_in_model(turtle, cli, small_encoder):
    vocabulary = turtle("""
        :a skos:prefLabel "Boats"@en . :b skos:prefLabel "Fishing boats"@en ; skos:broader :a .
        :c skos:prefLabel "Cheese"@en . :d skos:prefLabel "Goat cheese"@en ; skos:broader :c .
        :e skos:prefLabel "Blue cheese"@en ; skos:broader :a .
    """)
    shown = cli("taxonomy", "audit", vocabulary, "--encoder", small_encoder, "--format", "json").stdout
    doubted = [each["label"] for each in json.loads(shown)["suspicions"] if each["kind"] == "doubtful-link"]
    assert doubted == ["Blue cheese"]


def test_a_flat_list_has_only_missing_links(turtle, small_encoder):
    vocabulary = turtle(':a skos:prefLabel "Boats"@en . :b skos:prefLabel "Fishing boats"@en .')
    best = kgtool.taxonomy.audit(vocabulary, encoder=small_encoder).suspicions[0]
    assert (best.kind, best.label, best.other_label) == ("missing-link", "Fishing boats", "Boats")


def test_one_concept_gives_an_empty_run(turtle, small_encoder):
    assert kgtool.taxonomy.audit(turtle(':a skos:prefLabel "A"@en .'), encoder=small_encoder).suspicions == []
