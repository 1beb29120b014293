"""A relation model: a cheap first stage decides the pairs that it is sure of, and a probe reads the rest."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from kgtool.models.protocol import Floats
from kgtool.relations.features import Reader
from kgtool.relations.head import INVERSES, Head
from kgtool.relations.kernel_ridge import KernelRidge
from kgtool.relations.pair_features import PairFeatures
from kgtool.relations.sampling import reverse
from kgtool.terms import Pair

_ARRAYS, _SETTINGS = "weights.safetensors", "settings.json"

#: From rows, and the direction in which to read each (1 is swapped), to logits for the pairs as given.
Probing = Callable[["np.ndarray", "np.ndarray"], Floats]


@dataclass(frozen=True)
class Calibrators:
    """The heads that turn evidence into calibrated probabilities, and when each has the last word."""

    #: For the first stage's scores alone; then, if there is a probe, with one reading and with both.
    heads: Sequence[Head]
    #: For each head but the last, the probability above which it decides.
    sure_above: Sequence[float]

    def decide(self, scores: Floats, probing: Probing) -> tuple[Floats, "np.ndarray"]:
        """Each pair's probabilities, and how many times it had to be read."""
        probabilities = self.heads[0].probabilities(evidence(scores))
        directions = first_direction(scores)
        readings, logits = np.zeros(len(scores), dtype=np.intp), np.zeros_like(probabilities)
        rows = np.arange(len(scores))
        for count, (head, sure) in enumerate(zip(self.heads[1:], self.sure_above, strict=False), start=1):
            rows = rows[probabilities[rows].max(axis=1) <= sure]
            if not len(rows):
                break
            logits[rows] += probing(rows, (directions[rows] + count - 1) % 2)
            probabilities[rows] = head.probabilities(evidence(scores[rows], logits[rows] / count))
            readings[rows] = count
        return probabilities, readings


def first_direction(scores: Floats) -> "np.ndarray":
    """The likelier parent goes first: parents recur, and prompts that start alike are read only once."""
    return (scores[:, 3] < 0).astype(np.intp)


def evidence(scores: Floats, logits: Floats | None = None) -> Floats:
    """What a calibrator reads, by pair, direction and channel."""
    strength = np.abs(scores[:, 3:])
    given, swapped = [scores, strength], [scores * [1, 1, 1, -1], strength]
    if logits is not None:
        centred = logits - logits.mean(axis=1, keepdims=True)
        gap = np.abs(centred[:, :1] - centred[:, 1:2])
        given, swapped = [*given, centred, gap], [*swapped, centred[:, INVERSES], gap]
    return np.stack([np.hstack(given), np.hstack(swapped)], axis=1)


@dataclass(frozen=True)
class Cascade:
    ridge: KernelRidge
    #: Reads the language model's state. A model that was trained without one has none.
    probe: Head | None
    calibrators: Calibrators

    def decide(
        self, pairs: Sequence[Pair], features: PairFeatures, read: Reader
    ) -> tuple[Floats, "np.ndarray"]:
        def probing(rows: "np.ndarray", directions: "np.ndarray") -> Floats:
            assert self.probe
            asked = [
                reverse(pairs[row]) if swap else pairs[row]
                for row, swap in zip(rows, directions, strict=True)
            ]
            logits = self.probe.logits(read(asked)[:, None])
            return np.where(directions[:, None], logits[:, INVERSES], logits)

        return self.calibrators.decide(self.ridge.scores(features), probing)

    def save(self, folder: Path) -> None:
        arrays = {part.name: getattr(self.ridge, part.name) for part in fields(KernelRidge)}
        heads = {
            "probe": self.probe,
            **{f"judge{at}": head for at, head in enumerate(self.calibrators.heads)},
        }
        arrays |= {name: np.frombuffer(head.to_bytes(), np.uint8) for name, head in heads.items() if head}
        # Not `save_file`, whose files only their owner can read.
        (folder / _ARRAYS).write_bytes(
            save({name: np.ascontiguousarray(each) for name, each in arrays.items()})
        )
        (folder / _SETTINGS).write_text(
            json.dumps({"sure_above": self.calibrators.sure_above}), encoding="utf-8"
        )

    @classmethod
    def load(cls, folder: Path) -> "Cascade":
        arrays = load_file(folder / _ARRAYS)
        ridge = KernelRidge(**{part.name: arrays.pop(part.name) for part in fields(KernelRidge)})
        heads = {name: Head.from_bytes(array.tobytes()) for name, array in sorted(arrays.items())}
        probe = heads.pop("probe", None)
        sure_above = json.loads((folder / _SETTINGS).read_bytes())["sure_above"]
        return cls(ridge, probe, Calibrators(list(heads.values()), sure_above))
