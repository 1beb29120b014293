import json

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from kgtool.models.trees import BoostedTrees, from_lightgbm


@pytest.mark.parametrize("classes", [[0, 1], [1, 3], [0, 2, 3]])
def test_saved_trees_answer_as_scikit_learn_does(classes):
    random = np.random.default_rng(len(classes))
    rows = random.random((1200, 4), np.float32).round(2)
    rows[random.random(rows.shape) < 0.2] = np.nan
    truth = np.array(classes)[
        (np.nan_to_num(rows[:, 0], nan=0.9) * 2.9 + (rows[:, 1] > 0.5)).astype(int) % len(classes)
    ]
    fitted = BoostedTrees.fit(rows[:800], truth[:800], 4, max_iter=15)
    found = BoostedTrees(json.loads(json.dumps(fitted.forests)))(rows)
    model = HistGradientBoostingClassifier(max_iter=15, random_state=0).fit(rows[:800], truth[:800])
    assert np.allclose(found[:, classes], model.predict_proba(rows), atol=1e-4)


def test_one_class_and_a_column_that_is_never_known_are_no_fault():
    rows = np.column_stack([np.arange(100, dtype=np.float32), np.full(100, np.nan, np.float32)])
    assert BoostedTrees.fit(rows, np.ones(100), 3)(rows[:1]).round(6).tolist() == [[0, 1, 0]]
    assert BoostedTrees.fit(rows, rows[:, 0] > 50)(rows[[0, 99]]).round().tolist() == [[1, 0], [0, 1]]


def test_the_trees_of_earlier_formats_are_read():
    fields = "num_leaves=2\nsplit_feature=1\nthreshold=0.5\ndecision_type=8\nleft_child=-1\nright_child=-2"
    text = f"tree\nnum_class=1\n\nTree=0\n{fields}\nleaf_value=0 {np.log(3)}\n\nend of trees"
    rows = np.array([[9, 0.5], [9, 0.6], [9, np.nan]], np.float32)
    assert from_lightgbm(text)(rows)[:, 1].round(5).tolist() == [0.5, 0.75, 0.75]
