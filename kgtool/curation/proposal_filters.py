"""Which of a run's proposals are wanted, and in what order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal as OneOf
from typing import get_args

from kgtool.errors import KgtoolError
from kgtool.store.graph import Node, Term
from kgtool.vocabulary.decision_keys import Status

#: By score, as they were made, or by their records' expected F1.
Order = OneOf["highest", "lowest", "input", "least-sure", "surest"]


@dataclass(frozen=True, kw_only=True)
class Selection:
    status: Status | OneOf["all"] = "pending"
    #: Scores from this one on, and scores less than that one.
    above: float | None = None
    below: float | None = None
    #: The least that their records expect.
    expected_f1: float | None = None
    predicate: Node | None = None
    #: A concept, record or phrase at either end.
    about: Term | None = None
    subject: Term | None = None
    numbers: Iterable[int] | None = None
    order: Order = "highest"

    def __post_init__(self) -> None:
        if self.status not in (*get_args(Status), "all"):
            raise KgtoolError(
                f"There is no status {self.status!r}. Choose {', '.join(get_args(Status))} or all."
            )
        if self.order not in get_args(Order):
            raise KgtoolError(f"There is no order {self.order!r}. Choose {', '.join(get_args(Order))}.")
        if self.expected_f1 is not None and not 0 <= self.expected_f1 <= 1:
            raise KgtoolError(f"An expected F1 lies between 0 and 1, so it cannot be {self.expected_f1:g}.")
