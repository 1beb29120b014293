"""The gradient-boosted classifiers that turn a pair's features into probabilities."""

import gzip
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from kgtool.mappings.context import hierarchy_features, rival_features
from kgtool.mappings.features import Floats, Integers, Pairs, Side
from kgtool.namespaces import MATCHES

BUILT_IN = Path(__file__).with_name("data") / "classifiers.json.gz"
#: A pair's kind is its place in `MATCHES`, or one of these.
EXACT, NONE, UNKNOWN = 0, len(MATCHES), -1

#: Sameness is symmetric, so only the other relations may read which name is the longer.
_DIRECTED = ("surplus", "longer", "head", "modifier", "under", "over")
#: Held to their obvious directions, so that what was learnt carries over to other vocabularies.
_RISING = re.compile(
    "likeness|meaning|spelling|equal|lead|chance|ratio|overlap|harmless|optional|definitions|best_preferred"
    "|parents|ancestors|children"
)
_FALLING = "more_words fewer_words differing marks telling rival rival_back crossing"
_SETTINGS = {"learning_rate": 0.08, "num_leaves": 15, "min_data_in_leaf": 40, "lambda_l2": 10.0}
_SETTINGS |= {"feature_fraction": 0.6, "deterministic": True, "force_row_wise": True, "verbose": -1}


class Examples(NamedTuple):
    features: Mapping[str, Floats]
    kinds: Integers


@dataclass(frozen=True)
class Classifiers:
    #: Whether two concepts are the same: by their names, then with their hierarchies, then among rivals.
    by_names: lightgbm.Booster
    by_place: lightgbm.Booster
    in_context: lightgbm.Booster
    #: The other kinds of match, for two that are not.
    relations: lightgbm.Booster

    def features(self, source: Side, target: Side, pairs: Pairs, stated: Integers) -> dict[str, Floats]:
        placed = _placed(self.by_names, source, target, pairs, stated)
        return placed | rival_features(pairs, predicted(self.by_place, placed))

    def probabilities(self, features: Mapping[str, Floats]) -> Floats:
        """A column for each of `MATCHES`."""
        same = predicted(self.in_context, features)[:, None]
        return np.hstack([same, (1 - same) * predicted(self.relations, features)[:, :-1]])

    def taught(self, examples: Examples, features: Mapping[str, Floats]) -> Floats:
        """`probabilities`, blended with those of one crosswalk's own classifier as far as its size allows."""
        settings = {"objective": "multiclass", "num_class": NONE + 1, "num_leaves": 8}
        own = predicted(_fit([examples], _names([examples]), settings, 70), features)[:, :-1]
        count = int(((examples.kinds >= EXACT) & (examples.kinds < NONE)).sum())
        share = min(0.7, count / (count + 100))
        return share * own + (1 - share) * self.probabilities(features)

    def save(self) -> None:
        texts = {name: booster.model_to_string() for name, booster in vars(self).items()}
        BUILT_IN.write_bytes(gzip.compress(json.dumps(texts).encode(), mtime=0))


def train(cases: Sequence[tuple[Side, Side, Pairs, Integers]]) -> Classifiers:
    """Each case has the kind of each of its pairs."""
    first = fit_sameness([Examples(pairs.features, kinds) for *_, pairs, kinds in cases], 150)
    placed = [
        Examples(_placed(first, source, target, pairs, np.full(len(kinds), UNKNOWN)), kinds)
        for source, target, pairs, kinds in cases
    ]
    second = fit_sameness(placed, 150)
    whole = [
        Examples({**features, **rival_features(case[2], predicted(second, features))}, kinds)
        for case, (features, kinds) in zip(cases, placed, strict=True)
    ]
    # A reference of exact matches alone says nothing about the other kinds.
    typed = [each for each in whole if ((each.kinds > EXACT) & (each.kinds < NONE)).any()]
    return Classifiers(first, second, fit_sameness(whole, 150), fit_relations(typed, 60))


def _placed(
    by_names: lightgbm.Booster, source: Side, target: Side, pairs: Pairs, stated: Integers
) -> dict[str, Floats]:
    settled = np.where(stated == UNKNOWN, predicted(by_names, pairs.features), stated == EXACT)
    return pairs.features | hierarchy_features(source, target, pairs, settled)


def built_in() -> Classifiers:
    texts = json.loads(gzip.decompress(BUILT_IN.read_bytes()))
    return Classifiers(**{name: lightgbm.Booster(model_str=text) for name, text in texts.items()})


def built_in_revision() -> str:
    return hashlib.sha256(BUILT_IN.read_bytes()).hexdigest()


def predicted(booster: lightgbm.Booster, features: Mapping[str, Floats]) -> Floats:
    return np.asarray(booster.predict(_matrix(features, booster.feature_name())))


def fit_sameness(cases: Sequence[Examples], rounds: int) -> lightgbm.Booster:
    names = [name for name in _names(cases) if name not in _DIRECTED]
    signs = [bool(_RISING.search(name)) - (name in _FALLING.split()) for name in names]
    labelled = [
        each._replace(kinds=np.where(each.kinds == UNKNOWN, UNKNOWN, each.kinds == EXACT)) for each in cases
    ]
    return _fit(labelled, names, {"objective": "binary", "monotone_constraints": signs}, rounds)


def fit_relations(cases: Sequence[Examples], rounds: int) -> lightgbm.Booster:
    labelled = [each._replace(kinds=each.kinds - 1) for each in cases]
    return _fit(labelled, _names(cases), {"objective": "multiclass", "num_class": NONE}, rounds)


def _fit(
    cases: Sequence[Examples],
    names: list[str],
    settings: dict[str, Any],
    rounds: int,
) -> lightgbm.Booster:
    data = lightgbm.Dataset(
        np.vstack([_matrix(each.features, names)[each.kinds >= 0] for each in cases]),
        np.concatenate([each.kinds[each.kinds >= 0] for each in cases]),
        feature_name=names,
    )
    return lightgbm.train(_SETTINGS | settings, data, rounds)


def _names(cases: Sequence[Examples]) -> list[str]:
    return [name for name in cases[0].features if name != "found"]


def _matrix(features: Mapping[str, Floats], names: Sequence[str]) -> Floats:
    return np.column_stack([features[name].astype(np.float32) for name in names])
