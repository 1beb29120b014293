"""The measures that need each record's whole list, which sums over single suggestions cannot give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kgtool.vocabulary.links import reach

_LONGEST_LIMIT = 20
_THRESHOLDS = [step / 20 for step in range(20)]


class Answer(NamedTuple):
    gold: set[str]
    #: Each subject with its score, best first.
    suggested: list[tuple[str, float]]
    expected_f1: float | None


@dataclass(frozen=True)
class ByHierarchy:
    """Of the first k suggestions with all that is above them, against the gold subjects with theirs."""

    k: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class BestCut:
    """The limit and threshold with the highest mean F1 over the records."""

    limit: int
    threshold: float
    f1: float
    #: Its F1 on the half of the records that expect the most. None for a run without expectations.
    better_half_f1: float | None


def best_cut(answers: Sequence[Answer]) -> BestCut:
    right, scores = np.zeros((len(answers), _LONGEST_LIMIT)), np.full((len(answers), _LONGEST_LIMIT), -1.0)
    for row, answer in enumerate(answers):
        for place, (key, score) in enumerate(answer.suggested[:_LONGEST_LIMIT]):
            right[row, place], scores[row, place] = key in answer.gold, score
    sizes = np.array([[len(answer.gold)] for answer in answers])

    def by_limit(threshold: float) -> np.ndarray:
        kept = scores >= threshold
        return np.asarray(2 * (right * kept).cumsum(axis=1) / (kept.cumsum(axis=1) + sizes))

    means = np.array([by_limit(threshold).mean(axis=0) for threshold in _THRESHOLDS])
    step, place = map(int, np.unravel_index(means.argmax(), means.shape))
    better_half = None
    if any(answer.expected_f1 is not None for answer in answers):
        order = np.argsort([-(answer.expected_f1 or 0) for answer in answers], kind="stable")
        better_half = float(by_limit(_THRESHOLDS[step])[order[: (len(order) + 1) // 2], place].mean())
    return BestCut(place + 1, _THRESHOLDS[step], float(means[step, place]), better_half)


def by_hierarchy(answers: Sequence[Answer], parents: Mapping[str, list[str]]) -> list[ByHierarchy]:
    def with_ancestors(subjects: Iterable[str]) -> set[str]:
        return reach(subjects, lambda subject: parents.get(subject, ()))

    def measures(answer: Answer, k: int) -> tuple[float, float, float]:
        gold, given = with_ancestors(answer.gold), with_ancestors(key for key, _ in answer.suggested[:k])
        shared = len(gold & given)
        return shared / max(1, len(given)), shared / len(gold), 2 * shared / (len(given) + len(gold))

    return [
        ByHierarchy(k, *map(fmean, zip(*(measures(answer, k) for answer in answers), strict=True)))
        for k in ((1, 3, 5) if parents else ())
    ]
