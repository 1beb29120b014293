"""Linear models over named features: one that scores single things, and a CRF that tags sentences."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from kgtool.mentions.tagger import IMPOSSIBLE, TAGS, Scores, batches_by_length, normalised

Features = Mapping[str, float]
_BATCH_WORDS = 20_000


class Linear:
    def __init__(self, table: Mapping[str, Any]) -> None:
        """`table` has `features`, and by feature and class their `weights`. The empty feature is the bias."""
        self.table = table
        # The last row, of zeros, stands for every feature without a weight.
        classes = len(table["weights"][0])
        self._weights = np.fromiter(chain(*table["weights"], [0] * classes), np.float32).reshape(-1, classes)
        self._rows = {feature: row for row, feature in enumerate(table["features"])}

    def scores(self, features: Features) -> Scores:
        """Log-probabilities by class."""
        rows = self._weights[[self._rows.get(feature, -1) for feature in ("", *features)]]
        return normalised(np.array([1, *features.values()], np.float32) @ rows)

    def _sums(self, lists: Sequence[Sequence[str]]) -> Scores:
        rows = np.fromiter(map(self._rows.get, chain.from_iterable(lists), repeat(-1)), np.intp)
        sums: Scores = np.add.reduceat(self._weights.take(rows, 0), np.cumsum([0, *map(len, lists[:-1])]))
        return sums


class Crf(Linear):
    """Its table also has `tags`, the names of its classes, and `transitions` between them."""

    def marginals(self, sentences: Iterable[Sequence[Sequence[str]]]) -> list[Scores]:
        """From each word's features, the log-probability of each of `TAGS`."""
        emissions = [self._sums(words) for words in sentences]
        steps = np.exp(np.array(self.table["transitions"]))
        columns = [TAGS.index(tag) for tag in self.table["tags"]]
        found: dict[int, Scores] = {}
        for batch in batches_by_length([len(each) for each in emissions], _BATCH_WORDS):
            # By word, direction, sentence and tag. Each sentence is also written backwards.
            given = np.zeros((len(emissions[batch[-1]]), 2, len(batch), len(columns)))
            for place, position in enumerate(batch):
                rows = emissions[position]
                given[: len(rows), 0, place], given[: len(rows), 1, place] = rows, rows[::-1]
            given = np.exp(given - given.max(-1, keepdims=True))
            arriving, both = np.ones_like(given), np.stack([steps, steps.T])
            for at in range(1, len(given)):
                passed = (arriving[at - 1] * given[at - 1]) @ both
                arriving[at] = passed / passed.sum(-1, keepdims=True)
            for place, position in enumerate(batch):
                length = len(emissions[position])
                joint = (
                    given[:length, 0, place] * arriving[:length, 0, place] * arriving[:length, 1, place][::-1]
                )
                found[position] = np.full((length, len(TAGS)), IMPOSSIBLE, np.float32)
                found[position][:, columns] = np.log(joint / joint.sum(1, keepdims=True) + 1e-9)
        return [found[position] for position in range(len(emissions))]
