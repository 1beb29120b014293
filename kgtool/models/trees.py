"""Gradient-boosted trees. scikit-learn fits them, and they are kept as lists, which outlast its versions."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: A leaf's value, or a column, its threshold, whether NaN is below that, and the trees for low and high rows.
Tree: TypeAlias = "float | list[Any]"
Rows = NDArray[np.float32]

#: So many rows of a column stay in the processor's cache.
_BLOCK = 16_384
_NEVER, _HIGHEST = -30.0, 1e38


@dataclass(frozen=True)
class BoostedTrees:
    #: For each class, the trees whose sum is its log-odds.
    forests: list[list[Tree]]

    @classmethod
    def fit(cls, rows: Rows, classes: NDArray[Any], count: int = 2, **settings: Any) -> "BoostedTrees":
        """`classes` are numbers below `count`, and `settings` those of `HistGradientBoostingClassifier`."""
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits

        seen = np.unique(classes).astype(int).tolist()
        forests: list[list[Tree]] = [[0.0 if each in seen else _NEVER] for each in range(count)]
        if len(seen) > 1:
            model = HistGradientBoostingClassifier(early_stopping=False, random_state=0, **settings)
            # A second thread gains little, and waits for the first whenever another program has its core.
            with threadpool_limits(1, "openmp"):
                # It fails on a column without any number.
                model.fit(np.where(np.isnan(rows).all(axis=0), 0, rows), classes)
            # Of two classes, only the second has trees.
            for at, each in enumerate(seen[-model.n_trees_per_iteration_ :]):
                trees = (_tree(step[at].nodes, 0) for step in model._predictors)
                forests[each] = [float(model._baseline_prediction[0, at]), *trees]
        return cls(forests)

    def __call__(self, rows: Rows) -> NDArray[np.float64]:
        """Each row's probability of each class."""
        odds = np.zeros((len(self.forests), len(rows)))
        for start in range(0, len(rows), _BLOCK):
            columns = np.ascontiguousarray(rows[start : start + _BLOCK].T, np.float32)
            for sums, forest in zip(odds[:, start : start + _BLOCK], self.forests, strict=True):
                for tree in forest:
                    sums += _values(tree, columns)
        odds = np.exp(odds - odds.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0)).T


def _tree(nodes: NDArray[Any], at: int) -> Tree:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 7)
    branches = (_tree(nodes, node[side]) for side in ("left", "right"))
    return [
        int(node["feature_idx"]),
        min(float(node["num_threshold"]), _HIGHEST),
        bool(node["missing_go_to_left"]),
        *branches,
    ]


def _values(tree: Tree, columns: Rows) -> Any:
    if not isinstance(tree, list):
        return np.float32(tree)
    column, threshold, nan_is_low, low, high = tree
    is_high = columns[column] > threshold if nan_is_low else ~(columns[column] <= threshold)
    # Arithmetic on both branches is several times as fast as choosing between them.
    low = _values(low, columns)
    return low + (_values(high, columns) - low) * is_high


def from_lightgbm(text: str) -> BoostedTrees:
    """Models of formats 1 and 2 hold LightGBM's text."""
    head, *parts = text.split("end of trees")[0].split("\nTree=")
    count = int(head.partition("num_class=")[2].split()[0])

    def tree(fields: dict[str, list[str]], at: int) -> Tree:
        if at < 0 or fields["num_leaves"] == ["1"]:
            return float(fields["leaf_value"][~at if at < 0 else 0])
        branches = (tree(fields, int(fields[side][at])) for side in ("left_child", "right_child"))
        threshold, kind = min(float(fields["threshold"][at]), _HIGHEST), int(fields["decision_type"][at])
        nan_is_low = bool(kind & 2) if kind & 8 else threshold >= 0
        return [int(fields["split_feature"][at]), threshold, nan_is_low, *branches]

    lines = ((line.partition("=") for line in part.splitlines()) for part in parts)
    trees = [tree({name: values.split() for name, _, values in each}, 0) for each in lines]
    return BoostedTrees([[], trees] if count == 1 else [trees[at::count] for at in range(count)])
