"""How well a run's alignment, its mappings from 0.5 up, agrees with a reference."""

from dataclasses import dataclass

from kgtool.evaluation.steps import Steps


@dataclass(frozen=True)
class MatchScores:
    precision: float = 0.0
    #: Among the concepts that the reference maps at all, since most references are incomplete.
    judged_precision: float = 0.0
    recall: float = 0.0
    f1: float = 0.0
    proposed: int = 0
    support: int = 0


@dataclass(frozen=True, kw_only=True)
class MappingEvaluation(MatchScores):
    """Its own figures are those of the exact matches."""

    run: str
    relations: dict[str, MatchScores]


def evaluate_mappings(run: str, steps: Steps) -> MappingEvaluation:
    steps.run("mapping-counts")
    relations = {row.pop("kind"): MatchScores(**row) for row in steps.run("mapping-scores")}
    return MappingEvaluation(run=run, relations=relations, **vars(relations.get("exactMatch", MatchScores())))
