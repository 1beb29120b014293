"""The gradient-boosted classifiers that turn a pair's features into probabilities."""

import gzip
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kgtool.mappings.context import hierarchy_features, rival_features
from kgtool.mappings.features import Floats, Integers, Pairs, Side
from kgtool.models.trees import BoostedTrees
from kgtool.namespaces import MATCHES

BUILT_IN = Path(__file__).with_name("data") / "classifiers.json.gz"
#: A pair's kind is its place in `MATCHES`, or one of these.
EXACT, NONE, UNKNOWN = 0, len(MATCHES), -1

_SETTINGS = {"learning_rate": 0.08, "max_leaf_nodes": 15, "min_samples_leaf": 40}
_SETTINGS |= {"l2_regularization": 10.0, "max_features": 0.6}


class Examples(NamedTuple):
    features: Mapping[str, Floats]
    kinds: Integers


class Classifier(NamedTuple):
    features: list[str]
    trees: BoostedTrees

    def __call__(self, features: Mapping[str, Floats]) -> Floats:
        """A column for each class."""
        return np.asarray(self.trees(_matrix(features, self.features)))


@dataclass(frozen=True)
class Classifiers:
    #: Whether two concepts are the same: by their names, then with their hierarchies, then among rivals.
    by_names: Classifier
    by_place: Classifier
    in_context: Classifier
    #: The other kinds of match, for two that are not.
    relations: Classifier

    def features(self, source: Side, target: Side, pairs: Pairs, stated: Integers) -> dict[str, Floats]:
        placed = placed_features(self.by_names, source, target, pairs, stated)
        return placed | rival_features(pairs, self.by_place(placed)[:, 1])

    def probabilities(self, features: Mapping[str, Floats]) -> Floats:
        """A column for each of `MATCHES`."""
        same = self.in_context(features)[:, 1:]
        return np.hstack([same, (1 - same) * self.relations(features)[:, :-1]])

    def taught(self, examples: Examples, features: Mapping[str, Floats]) -> Floats:
        """`probabilities`, blended with those of one crosswalk's own classifier as far as its size allows."""
        own = fit_classifier([examples], feature_names([examples]), NONE + 1, max_iter=70, max_leaf_nodes=8)(
            features
        )[:, :-1]
        count = int(((examples.kinds >= EXACT) & (examples.kinds < NONE)).sum())
        share = min(0.7, count / (count + 100))
        return share * own + (1 - share) * self.probabilities(features)


def placed_features(
    by_names: Classifier, source: Side, target: Side, pairs: Pairs, stated: Integers
) -> dict[str, Floats]:
    settled = np.where(stated == UNKNOWN, by_names(pairs.features)[:, 1], stated == EXACT)
    return pairs.features | hierarchy_features(source, target, pairs, settled)


def built_in() -> Classifiers:
    saved = json.loads(gzip.decompress(BUILT_IN.read_bytes()))
    return Classifiers(
        **{name: Classifier(each["features"], BoostedTrees(each["forests"])) for name, each in saved.items()}
    )


def built_in_revision() -> str:
    return hashlib.sha256(BUILT_IN.read_bytes()).hexdigest()


def fit_classifier(cases: Sequence[Examples], names: list[str], classes: int, **settings: Any) -> Classifier:
    rows = np.vstack([_matrix(each.features, names)[each.kinds >= 0] for each in cases])
    kinds = np.concatenate([each.kinds[each.kinds >= 0] for each in cases])
    return Classifier(names, BoostedTrees.fit(rows, kinds, classes, **_SETTINGS | settings))


def feature_names(cases: Sequence[Examples]) -> list[str]:
    return [name for name in cases[0].features if name != "found"]


def _matrix(features: Mapping[str, Floats], names: Sequence[str]) -> Floats:
    return np.column_stack([features[name].astype(np.float32) for name in names])
