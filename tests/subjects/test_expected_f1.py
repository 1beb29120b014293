"""Which records need a person, and where to cut their lists."""

import json

import pytest

import kgtool
from kgtool.evaluation.subjects_by_record import Answer, BestCut, best_cut
from kgtool.subjects import Record, Suggestion
from kgtool.subjects.model import _result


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
        return _result(Record(), [Suggestion("urn:x", "", score) for score in scores], size).expected_f1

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
