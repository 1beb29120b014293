"""What kgtool asks of a language model. Calls take batches, and never read text as control tokens."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
JsonSchema = Mapping[str, Any]

#: Stands for the model's last state, the one that it turns into a token.
FINAL_LAYER = -1
#: Stands between the labels of a reply, before a space.
LABEL_SEPARATOR = ";"


@dataclass(frozen=True, kw_only=True)
class Sampling:
    max_tokens: int
    #: Replies to each prompt.
    count: int = 1
    #: With 0, each reply is the greedy one.
    temperature: float = 0.0
    seed: int = 0
    #: If there are any, a reply lists some of these, each once. None may hold LABEL_SEPARATOR.
    labels: tuple[str, ...] = ()


class FaultyReply(str):
    """What there is of a reply that was cut off, filtered or lost. It spoils one item, and stops no job."""

    cause: str

    def __new__(cls, text: str, cause: str = "") -> "FaultyReply":
        reply = super().__new__(cls, text)
        reply.cause = cause
        return reply


def fault_of(reply: str) -> str:
    """Why a reply is not whole; empty if the back end knows of no reason."""
    return reply.cause if isinstance(reply, FaultyReply) else ""


class LanguageModel(Protocol):
    #: All that decides the model's answers, at least `backend`, `model` and `revision`. It holds no secret.
    provenance: dict[str, str]

    @property
    def scores_options(self) -> bool:
        """Whether `score_options` works. Some servers give no token probabilities."""

    def score_options(self, prefix: str, suffixes: Sequence[str], options: Sequence[str]) -> Floats:
        """Log-probabilities, by suffix and option, that an option follows `prefix + suffix`, if any does.

        An option is known by its first token, so those must differ. A row of NaN means that the model gave
        no sign of any option. Keep `prefix` the same between calls: it is read once.
        """

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        """The greedy chat reply to each prompt: JSON that fits `schema`, if given and not cut short."""

    def sample(self, prefix: str, suffixes: Sequence[str], sampling: Sampling) -> list[list[str]]:
        """Chat replies to `prefix + suffix`, by suffix, from one reading of each prompt.

        The seed and the prompt decide them, and no other suffix does. A server cannot be held to a long list
        of labels, so check what it names.
        """


@runtime_checkable
class LocalModel(LanguageModel, Protocol):
    @property
    def probe_layers(self) -> tuple[int, ...]:
        """The layers to read where nothing better has been measured."""

    def hidden_states(self, prefix: str, suffixes: Sequence[str], layers: Sequence[int]) -> Floats:
        """The state of the last token of `prefix + suffix`, by suffix, layer (counted from 1) and channel."""


def object_schema(**fields: JsonSchema) -> JsonSchema:
    """An object with all of these fields and no others, which is the form that every back end can enforce."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def reply_object(reply: str) -> dict[str, Any]:
    """The JSON object in a reply, whatever words stand around it, or else an empty one."""
    braced = reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        return value if isinstance(value := json.loads(braced, strict=False), dict) else {}
    except (ValueError, RecursionError):
        return {}


def log_softmax(logits: Floats) -> Floats:
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    normalised: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return normalised
