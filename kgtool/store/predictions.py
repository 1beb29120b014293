"""What every predictor returns: a scored statement with its evidence."""

from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple


class Change(NamedTuple):
    triple: Triple
    removes: bool = False


@dataclass(frozen=True, slots=True)
class Prediction:
    """A proposal to add `triple` to the run's target or, with `removes`, to take it out."""

    triple: Triple
    score: float | None = None
    evidence: str = ""
    rank: int = 1
    removes: bool = False
    #: Further changes that are decided together with this one, such as a new concept's label.
    companions: tuple[Change, ...] = ()
    #: Further properties of the reified statement.
    details: tuple[tuple[NamedNode, NamedNode | Literal], ...] = ()
    #: Plain facts that the run's graph asserts, such as the text of a term node.
    context: tuple[Triple, ...] = ()
