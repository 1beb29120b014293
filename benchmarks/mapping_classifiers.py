"""Training the built-in classifiers of `mappings match`, for the step `rebuild` of mappings.py."""

import gzip
import json
import re

import numpy as np

from kgtool.mappings.classifiers import (
    BUILT_IN,
    EXACT,
    NONE,
    UNKNOWN,
    Classifiers,
    Examples,
    feature_names,
    fit_classifier,
    placed_features,
)
from kgtool.mappings.context import rival_features

#: Sameness is symmetric, so only the other relations may read which name is the longer.
_DIRECTED = ("surplus", "longer", "head", "modifier", "under", "over")
#: Held to their obvious directions, so that what was learnt carries over to other vocabularies.
_RISING = re.compile(
    "likeness|meaning|spelling|equal|lead|chance|ratio|overlap|harmless|optional|definitions|best_preferred"
    "|parents|ancestors|children"
)
_FALLING = "more_words fewer_words differing marks telling rival rival_back crossing"


def save(classifiers):
    saved = {name: {"features": each.features} | vars(each.trees) for name, each in vars(classifiers).items()}
    BUILT_IN.write_bytes(gzip.compress(json.dumps(saved).encode(), mtime=0))


def train(cases):
    """Each case has the kind of each of its pairs."""
    first = fit_sameness([Examples(pairs.features, kinds) for *_, pairs, kinds in cases], 150)
    placed = [
        Examples(placed_features(first, source, target, pairs, np.full(len(kinds), UNKNOWN)), kinds)
        for source, target, pairs, kinds in cases
    ]
    second = fit_sameness(placed, 150)
    whole = [
        Examples({**features, **rival_features(case[2], second(features)[:, 1])}, kinds)
        for case, (features, kinds) in zip(cases, placed, strict=True)
    ]
    # A reference of exact matches alone says nothing about the other kinds.
    typed = [each for each in whole if ((each.kinds > EXACT) & (each.kinds < NONE)).any()]
    return Classifiers(first, second, fit_sameness(whole, 150), fit_relations(typed, 60))


def fit_sameness(cases, rounds):
    names = [name for name in feature_names(cases) if name not in _DIRECTED]
    signs = [bool(_RISING.search(name)) - (name in _FALLING.split()) for name in names]
    labelled = [
        each._replace(kinds=np.where(each.kinds == UNKNOWN, UNKNOWN, each.kinds == EXACT)) for each in cases
    ]
    return fit_classifier(labelled, names, 2, max_iter=rounds, monotonic_cst=signs)


def fit_relations(cases, rounds):
    labelled = [each._replace(kinds=each.kinds - 1) for each in cases]
    return fit_classifier(labelled, feature_names(cases), NONE, max_iter=rounds)
