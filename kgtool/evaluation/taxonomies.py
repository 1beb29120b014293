"""How well a built or extended taxonomy agrees with a gold vocabulary."""

from dataclasses import dataclass

from kgtool.errors import KgtoolError
from kgtool.evaluation.steps import Steps


@dataclass(frozen=True)
class TaxonomyEvaluation:
    run: str
    #: The run's terms that have a gold parent. The hits and the reciprocal rank are means over these.
    terms: int
    #: The run's terms that the gold data lacks. Their own parents are not judged.
    unknown: int
    edge_precision: float
    edge_recall: float
    edge_f1: float
    ancestor_precision: float
    ancestor_recall: float
    ancestor_f1: float
    hit_at_1: float
    hit_at_3: float
    hit_at_5: float
    mean_reciprocal_rank: float


def evaluate_taxonomy(run: str, steps: Steps) -> TaxonomyEvaluation:
    steps.run("taxonomy-terms")
    steps.run("taxonomy-links")
    unknown = sum("lacking" in row for row in steps.run("taxonomy-asked"))
    ranks = steps.run("taxonomy-ranks")
    if not ranks or not ranks[0]["terms"]:
        raise KgtoolError(
            f"The gold data gives no parent for any term of {run!r}. Give a vocabulary that has these terms "
            "as labels."
        )
    overlap = {
        f"{row['measure']}_{score}": row[score]
        for row in steps.run("taxonomy-overlap")
        for score in ("precision", "recall", "f1")
    }
    return TaxonomyEvaluation(run=run, unknown=unknown, **overlap, **ranks[0])
