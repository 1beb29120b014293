"""What a LoRA adapter learns from, and with which hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from kgtool.errors import KgtoolError


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    epochs: int = 3
    learning_rate: float = 3e-5
    #: Examples that a device reads at once, and so many of those batches make a step.
    batch_size: int = 1
    accumulation: int = 8
    rank: int = 16
    alpha: int = 32
    #: Tokens of a prompt and its answer.
    max_length: int = 512

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < float("inf"):
                raise KgtoolError(f"The setting {name} must be above 0.")

    def adjusted(self, changes: Mapping[str, float]) -> tuple["Hyperparameters", int | None]:
        """These with a user's changes, and the limit that `examples` among them sets."""
        names, chosen = [*vars(self), "examples"], dict[str, Any]()
        for given, value in changes.items():
            if (name := given.replace("-", "_")) not in names:
                raise KgtoolError(f"There is no setting {given!r}. Choose from: {', '.join(names)}.")
            if name != "learning_rate" and not (value >= 1 and float(value).is_integer()):
                raise KgtoolError(f"The setting {given} must be a whole number above 0.")
            chosen[name] = value if name == "learning_rate" else int(value)
        most = chosen.pop("examples", None)
        return replace(self, **chosen), most


class Lesson(NamedTuple):
    """In tokens. With a rejected answer, it teaches a preference."""

    prompt: list[int]
    answer: list[int]
    rejected: list[int] | None = None
