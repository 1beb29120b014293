import json
import random
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import kgtool
from kgtool.subjects import Record, import_results, suggest

SUBJECTS = 70


def made_up_case(seed):
    """Gold records, and for each a ranked list with its scores. Some lists are short, and some empty."""
    chance = random.Random(seed)
    for number in range(40):
        gold = set(chance.sample(range(SUBJECTS), chance.choice([1, 2, 3, 8])))
        ranked = chance.sample(range(SUBJECTS), chance.choice([0, 4, 20, 60]))
        scores = sorted((chance.randrange(1000) / 1000 for _ in ranked), reverse=True)
        cell = chance.choice(["Book", "Thesis", "Report"]), chance.choice(["de", "en"])
        yield f"r{number}", cell, gold, ranked, scores


def measures(gold, ranked, k):
    hits = len(gold & set(ranked[:k]))
    precision, recall = hits / k, hits / len(gold)
    # scikit-learn ranks everything, so k wrong answers stand between the list and the rest.
    order = [*ranked[:k], *range(SUBJECTS, SUBJECTS + k), *(gold - set(ranked[:k]))]
    ndcg = ndcg_score([[each in gold for each in order]], [-np.arange(len(order))], k=k)
    return precision, recall, 2 * precision * recall / (precision + recall) if hits else 0, ndcg


def headline(cases):
    return (
        fmean(measures(gold, ranked, 5)[3] for _, _, gold, ranked, _ in cases),
        fmean(measures(gold, ranked, 20)[3] for _, _, gold, ranked, _ in cases),
        fmean(measures(gold, ranked, 5)[2] for _, _, gold, ranked, _ in cases),
        fmean(
            len(gold & set(ranked[:k])) / len(gold)
            for _, _, gold, ranked, _ in cases
            for k in range(5, 51, 5)
        ),
    )


def of(means):
    return pytest.approx((means.ndcg_at_5, means.ndcg_at_20, means.f1_at_5, means.mean_recall))


@pytest.mark.parametrize("seed", [0, 1])
def test_every_figure_agrees_with_an_independent_calculation(seed, tmp_path):
    cases = list(made_up_case(seed))
    # The run and the gold spell their GND ids differently, and the run has a record that the gold lacks.
    lines = [
        {
            "document_id": name,
            "results": [
                {"uri": f"http://d-nb.info/gnd/{n}", "score": s} for n, s in zip(*lists, strict=True)
            ],
        }
        for name, _, _, *lists in [*cases, ("other", None, None, [1], [0.9])]
    ]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, lines)))
    import_results(tmp_path / "run.jsonl", run="made-up")
    gold = [
        Record("t", "", cell[1], cell[0], tuple(f"gnd:{n}" for n in subjects), name)
        for name, cell, subjects, *_ in cases
    ]
    (found,) = kgtool.evaluate("made-up", gold=[*gold, Record(title="not indexed")])

    assert (found.records, found.missing, found.most_suggested) == (
        40,
        sum(not case[3] for case in cases),
        60,
    )
    assert headline(cases) == of(found)
    assert len(found.at_k) == 12
    for row in found.at_k:
        expected = np.mean([measures(case[2], case[3], row.k) for case in cases], axis=0)
        assert (row.precision, row.recall, row.f1, row.ndcg) == pytest.approx(tuple(expected))
    groups = defaultdict(list)
    for case in cases:
        for key in (case[1], (case[1][0], ""), ("", case[1][1])):
            groups[key].append(case)
    rows = [*found.cells, *found.types, *found.languages]
    assert {(row.type, row.language): of(row) for row in rows} == {
        key: headline(each) for key, each in groups.items()
    }
    assert tuple(np.mean([headline(each) for key, each in groups.items() if all(key)], axis=0)) == of(
        found.over_cells
    )

    made = [(score, n in case[2]) for case in cases for n, score in zip(case[3], case[4], strict=True)]
    assert len(found.thresholds) == 11
    for row in found.thresholds:
        scores, right = zip(*(each for each in made if each[0] >= row.threshold), strict=True)
        expected = len(right), fmean(scores), fmean(right), sum(right) / sum(len(case[2]) for case in cases)
        assert (row.suggestions, row.mean_score, row.precision, row.recall) == pytest.approx(expected)
    counts = Counter(n for case in cases for n in case[2])
    rare = [n in case[3][:20] for case in cases for n in case[2] if counts[n] < 5]
    row = found.frequencies[0]
    assert (row.records, row.assignments, row.recall_at_20) == (
        "1 to 4",
        len(rare),
        pytest.approx(fmean(rare)),
    )


def test_a_trained_models_run_is_broken_down_by_training_frequency(library, cli):
    suggest(library.new, model=library.model, run="first")
    result = cli("evaluate", "first", "--gold", library.new, "--format", "json")
    found = json.loads(result.stdout)
    assert found["frequencies_from"] == "training"
    assert {row["records"]: row["recall_at_20"] for row in found["frequencies"]} == {"0": 0, "20 to 99": 1}
    assert "What a threshold buys" in cli("evaluate", "first", "--gold", "new").stdout


def test_accepting_a_suggestion_does_not_make_it_gold(library):
    suggest(library.new, model=library.model, run="first", limit=3)
    before = kgtool.evaluate("first", gold="new")
    kgtool.review.accept("first", above=0.0)
    assert kgtool.evaluate("first", gold="new") == before


def test_gold_about_other_records_is_refused(library):
    suggest(library.new, model=library.model, run="first", limit=1)
    with pytest.raises(kgtool.KgtoolError, match="none of the gold records"):
        kgtool.evaluate("first", gold=library.corpus)


def test_subjects_of_another_vocabulary_are_not_gold(library, tmp_path):
    records = list(library.made_up_records(5, seed=3))
    gold = library.write_lines(tmp_path / "gold.jsonl", records)
    suggest(gold, model=library.model, run="run")
    foreign = {"uri": "http://id.example.net/subjects/1"}
    mixed = [each | {"subjects": [*each["subjects"], foreign]} for each in records]
    assert kgtool.evaluate(
        "run", gold=library.write_lines(tmp_path / "mixed.jsonl", mixed)
    ) == kgtool.evaluate("run", gold=gold)


def test_a_record_learnt_in_review_is_not_scored(library):
    suggest(library.new, model=library.model, run="before")
    kgtool.review.accept("before", [1])
    kgtool.subjects.train(library.corpus, vocab=library.vocab, model="again", profile="fast")
    suggest(library.new, model="again", run="after")
    assert [kgtool.evaluate(run, gold=library.new)[0].records for run in ("before", "after")] == [60, 59]


def test_a_record_learnt_in_review_is_not_scored_in_another_store_or_under_another_id(library, tmp_path):
    suggest(library.new, model=library.model, run="before")
    kgtool.review.accept("before", [1])
    model, elsewhere = str(tmp_path / "passed-on"), tmp_path / "elsewhere"
    kgtool.subjects.train(library.corpus, vocab=library.vocab, model=model, profile="fast")
    renamed = tmp_path / "renamed.jsonl"
    renamed.write_text(library.new.read_text().replace('"r2-', '"copy-'))
    suggest(renamed, model=model, run="after", store=elsewhere)
    assert kgtool.evaluate("after", gold=renamed, store=elsewhere)[0].records == 59
