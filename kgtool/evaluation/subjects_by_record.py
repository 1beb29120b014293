"""The measures that need each record's whole list, which sums over single suggestions cannot give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from kgtool.vocabulary.links import reach


class Answer(NamedTuple):
    gold: set[str]
    #: Each subject with its score, best first.
    suggested: list[tuple[str, float]]


@dataclass(frozen=True)
class ByHierarchy:
    """Of the first k suggestions with all that is above them, against the gold subjects with theirs."""

    k: int
    precision: float
    recall: float
    f1: float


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
