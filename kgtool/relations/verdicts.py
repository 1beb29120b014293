"""What every strategy is, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from kgtool.errors import ModelError
from kgtool.terms import Pair, Relation

MAX_TERM_LENGTH = 300


@dataclass(frozen=True)
class Verdict:
    #: None if the model's answer could not be understood.
    relation: Relation | None
    #: The probability that the relation is right, from the strategies that know one.
    score: float | None = None
    evidence: str = ""
    probabilities: dict[Relation, float] | None = None


class PairClassifier(Protocol):
    #: All that decides the verdicts. It is the same in every process, and holds no secret.
    provenance: dict[str, str]
    #: As many pairs as take a few seconds.
    batch_size: int

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        """A verdict for each pair, in order. The gold relation of a pair is never looked at."""


def check_terms(pairs: Sequence[Pair]) -> None:
    """Refuses what cannot be a topic's name. It needs no model, so a whole input can be checked first."""
    for pair in pairs:
        for term in (pair.subject, pair.object):
            if not term.strip():
                raise ModelError(f"The pair {pair.subject[:40]!r}, {pair.object[:40]!r} has an empty term.")
            if len(term) > MAX_TERM_LENGTH:
                raise ModelError(
                    f"The term {term[:40]!r}… is too long: it has {len(term)} characters, "
                    f"and the limit is {MAX_TERM_LENGTH}."
                )
