"""Which records need a person, and where to cut their lists."""

import json

import pytest

import kgtool
from kgtool.evaluation.subjects_by_record import Answer, BestCut, best_cut
from kgtool.subjects import Record, Suggestion
from kgtool.subjects.model import scored_result


def test_the_best_cut_needs_both_limit_and_threshold():
    answers = [
        Answer({"x"}, [("a", 0.3), ("b", 0.2)], 0.1),
        Answer({"a", "b"}, [("a", 0.9), ("b", 0.8), ("c", 0.8)], 0.9),
        Answer({"a"}, [("a", 0.6), ("b", 0.32)], 0.5),
    ]
    assert best_cut(answers) == BestCut(2, 0.35, pytest.approx(2 / 3), better_half_f1=1)
    assert best_cut([Answer({"a"}, [], None)]) == BestCut(1, 0, 0, None)


def test_unlikely_suggestions_are_cut_and_subjects_beyond_the_list_count():
    def expected(scores, size):
        return scored_result(Record(), [Suggestion("urn:x", "", score) for score in scores], size).expected_f1

    assert (expected([1, 1, 0], 2), expected([0.5], 0.5), expected([1], 3)) == (1, 0.5, 0.5)


def test_a_telling_record_expects_more_than_one_without_words(library, tmp_path):
    records = [
        Record("...", subjects=(library.iri("Glasharmonika"),)),
        Record("honey hive", "swarm Bienen Wabe", subjects=(library.iri("Imkerei"),)),
    ]
    output = tmp_path / "out.jsonl"
    vague, telling = kgtool.subjects.suggest(records, model=library.model, run="r", output=output).results()
    assert vague.expected_f1 == 0 and 0.5 < telling.expected_f1 <= 1
    assert json.loads(output.read_text().splitlines()[1])["expected_f1"] == telling.expected_f1
    cut = kgtool.evaluate(["r"], gold=records)[0].best_cut
    assert (cut.f1, cut.better_half_f1) == (0.5, 1)


def test_review_sorts_and_decides_by_expected_f1(library, cli, tmp_path):
    records = [Record("A matter of some interest"), Record("honey hive", "swarm Bienen Wabe")]
    vague, telling = kgtool.subjects.suggest(records, model=library.model, run="r", limit=4).results()
    assert vague.expected_f1 < telling.expected_f1
    rows = kgtool.review.list_proposals("r", order="least-sure")
    assert [row.expected_f1 for row in rows] == [vague.expected_f1] * 4 + [telling.expected_f1] * 4
    cli("review", "sheet", "r", "--order", "surest", "--limit", 1, "-o", sheet := tmp_path / "sheet.csv")
    header, row = sheet.read_text(encoding="utf-8-sig").splitlines()
    assert header.endswith(",expected_f1") and row.endswith(f",{telling.expected_f1}")

    cli("review", "accept", "r", "--expected-f1", telling.expected_f1)
    cli("review", "reject", "r", "--expected-f1", telling.expected_f1)
    statuses = [row.status for row in kgtool.review.list_proposals("r", status="all", order="input")]
    assert statuses == ["pending"] * 4 + ["accepted"] + ["rejected"] * 3
    assert not kgtool.review.list_proposals("r", expected_f1=telling.expected_f1)
    with pytest.raises(kgtool.KgtoolError, match="between 0 and 1"):
        kgtool.review.accept("r", expected_f1=60)


def test_a_run_without_an_expected_f1_says_so(sky, pair_run):
    pair_run([("Stars", "Novae", "broader", 0.8)])
    with pytest.raises(kgtool.KgtoolError, match="has no expected F1"):
        kgtool.review.accept("run", expected_f1=0)
