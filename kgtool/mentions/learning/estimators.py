"""Fitting linear models and CRFs with scikit-learn and CRFsuite, and keeping only their weights."""

from collections.abc import Iterable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from kgtool.mentions.linear import Crf, Features, Linear
from kgtool.store.scratch import scratch_folder

_NEGLIGIBLE = 0.004
#: The weight of a class that no example has.
_UNSEEN = -20.0

#: Each word's features, and its tag.
Tagged = tuple[Sequence[Sequence[str]], Sequence[str]]


def fit_linear(rows: Sequence[Features], labels: Sequence[int], classes: int, *, freedom: float) -> Linear:
    """Logistic regression, with `freedom` as its C. With one class or no example, only the bias is set."""
    seen = sorted(set(labels))
    weights, names = np.full((1, classes), _UNSEEN), [""]
    weights[0, seen] = 0
    if len(seen) > 1:
        columns = DictVectorizer()
        model = LogisticRegression(C=freedom, max_iter=1000).fit(columns.fit_transform(rows), labels)
        names += columns.feature_names_
        weights = np.vstack([weights, np.zeros((len(names) - 1, classes))])
        weights[:, seen[-len(model.coef_) :]] = np.vstack([model.intercept_, model.coef_.T])
    return Linear(_table(names, weights))


def fit_crf(sentences: Iterable[Tagged], *, sparsity: float, shrinkage: float, iterations: int) -> Crf:
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params(
        {"c1": sparsity, "c2": shrinkage, "max_iterations": iterations, "feature.possible_transitions": True}
    )
    # Features go in as numbers, since the weights come back through a text dump that words could break.
    numbers: dict[str, str] = {"": "0"}
    for words, tags in sentences:
        rows = [
            [numbers.get(each) or numbers.setdefault(each, str(len(numbers))) for each in word]
            for word in words
        ]
        trainer.append(rows, tags)
    # On Windows, CRFsuite opens no path that has a letter outside ASCII, as a user's folder may.
    with scratch_folder() as scratch, chdir(scratch):
        trainer.train(path := "model")
        # CRFsuite says nothing of a full disk, neither for that file nor for the dump that comes next.
        (trial := Path(scratch, "room")).write_bytes(bytes(3 * Path(path).stat().st_size + 2**16))
        trial.unlink()
        with pycrfsuite.Tagger().open(path) as tagger:
            learnt = tagger.info()
    tags = sorted(learnt.labels)
    weights = np.zeros((len(numbers), len(tags)))
    for (number, tag), weight in learnt.state_features.items():
        weights[int(number), tags.index(tag)] = weight
    transitions = [[round(learnt.transitions.get((old, new), 0), 3) for new in tags] for old in tags]
    return Crf(_table(list(numbers), weights) | {"tags": tags, "transitions": transitions})


def _table(names: Sequence[str], weights: Any) -> dict[str, Any]:
    kept = [0, *(1 + np.flatnonzero(np.abs(weights[1:]).max(1, initial=0) >= _NEGLIGIBLE))]
    rows = [[each or 0 for each in row] for row in weights[kept].round(3).tolist()]
    return {"features": [names[row] for row in kept], "weights": rows}
