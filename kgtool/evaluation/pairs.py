"""How well a run classifies the pairs of a gold list."""

from dataclasses import dataclass

from kgtool.errors import KgtoolError
from kgtool.evaluation.steps import Steps


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class PairEvaluation:
    run: str
    pairs: int
    #: Gold pairs that the run lacks, and those whose answer could not be read. Both count as wrong.
    missing: int
    unparsed: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    classes: dict[str, ClassScores]
    #: Counts by gold relation, then by predicted relation, `unparsed` or `missing`.
    confusion: dict[str, dict[str, int]]


def evaluate_pairs(run: str, steps: Steps) -> PairEvaluation:
    confusion: dict[str, dict[str, int]] = {}
    for cell in steps.run("pair-confusion"):
        confusion.setdefault(cell["gold"], {})[cell["predicted"]] = cell["pairs"]
    if not confusion:
        raise KgtoolError(
            "The gold data has no labelled pairs. Give a table with subject, object and relation columns."
        )
    classes = {row.pop("class"): ClassScores(**row) for row in steps.run("pair-classes")}
    return PairEvaluation(run=run, classes=classes, confusion=confusion, **steps.run("pair-summary")[0])
