import json
import random

import pytest
from pyoxigraph import Store
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import kgtool
from kgtool.curation.reports import pair_precision
from kgtool.formats.table_writer import write_table
from kgtool.terms import Relation

RELATIONS = [str(each) for each in Relation]


def gold_file(tmp_path, rows):
    write_table(tmp_path / "gold.csv", ["subject", "object", "relation"], rows)
    return tmp_path / "gold.csv"


@pytest.mark.parametrize("seed", range(8))
def test_scores_agree_with_scikit_learn(seed, pair_run, tmp_path):
    chance = random.Random(seed)
    truths, answers = (chance.sample(RELATIONS, chance.randint(1, 4)) for _ in range(2))
    given = {
        (f"a{n % 7}", f"b{n}"): chance.choice([*answers, *answers, "unparsed", "missing"])
        for n in range(chance.randint(3, 80))
    }
    gold = [(*pair, chance.choice(truths)) for pair in chance.choices(list(given), k=len(given))]
    rows = [
        (*pair, None if said == "unparsed" else said, 0.5)
        for pair, said in given.items()
        if said != "missing"
    ]
    pair_run([*rows, ("not", "gold", "other", 0.5)], vocab=None)
    [result] = kgtool.evaluate("run", gold=gold_file(tmp_path, gold))

    true, predicted = [row[2] for row in gold], [given[row[:2]] for row in gold]
    labels = [each for each in RELATIONS if each in true or each in predicted]
    per_class = precision_recall_fscore_support(true, predicted, labels=labels, zero_division=0)
    macro = precision_recall_fscore_support(true, predicted, labels=labels, zero_division=0, average="macro")
    assert (result.macro_precision, result.macro_recall, result.macro_f1) == pytest.approx(macro[:3])
    assert list(result.classes) == labels
    for scores, expected in zip(result.classes.values(), zip(*per_class, strict=True), strict=True):
        assert (scores.precision, scores.recall, scores.f1, scores.support) == pytest.approx(expected)
    every = [*RELATIONS, "unparsed", "missing"]
    ours = [[result.confusion.get(row, {}).get(column, 0) for column in every] for row in every]
    assert ours == confusion_matrix(true, predicted, labels=every).tolist()
    assert (result.pairs, result.missing) == (len(gold), predicted.count("missing"))


def test_oxigraph_decimals_go_unbound_so_the_queries_use_doubles():
    [row] = Store().query("SELECT ((1/3)*(1/7) AS ?decimal) ((1e0/3)*(1e0/7) AS ?double) {}")
    assert row["decimal"] is None and row["double"] is not None


def test_a_pair_asked_the_other_way_round_is_inverted(pair_run, tmp_path):
    pair_run([("Comets", "Astronomy", "narrower", 0.9)], vocab=None)
    [result] = kgtool.evaluate("run", gold=gold_file(tmp_path, [("Astronomy", "Comets", "broader")]))
    assert result.macro_f1 == 1


def test_runs_stand_side_by_side(cli, pair_run, tmp_path):
    kgtool.load(gold_file(tmp_path, [("a", "b", "broader")]), name="gold")
    pair_run([("a", "b", "broader", 0.9)], name="right", vocab=None)
    pair_run([("a", "b", "other", 0.9)], name="wrong", vocab=None)
    both = json.loads(cli("evaluate", "right", "wrong", "--gold", "gold", "--format", "json").stdout)
    assert [(each["run"], each["macro_f1"]) for each in both] == [("right", 1), ("wrong", 0)]
    assert json.loads(cli("evaluate", "right", "--gold", "gold", "--format", "json").stdout) == both[0]
    assert "Confusion of wrong" in cli("evaluate", "right", "wrong", "--gold", "gold").stdout


def test_gold_without_labels_is_refused(sky, pair_run):
    pair_run([("a", "b", "broader", 0.9)])
    with pytest.raises(kgtool.KgtoolError, match="no labelled pairs"):
        kgtool.evaluate("run", gold="sky")


def test_terms_join_whether_their_quotes_and_dashes_are_curly_or_straight(sky, pair_run, tmp_path):
    pair_run([("Ohm's law", "Bose–Einstein gas", "other", 0.9)])
    gold = gold_file(tmp_path, [("Ohm’s law", "Bose-Einstein gas", "other")])
    [scores] = kgtool.evaluate("run", gold=gold)
    assert (scores.missing, scores.accuracy) == (0, 1)
    kgtool.load(gold, name="gold")
    assert pair_precision("run", "gold", None)[0].judged == 1
