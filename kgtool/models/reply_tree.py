"""Draws the replies to one prompt, for the local back ends. Replies that agree so far are read as one."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgtool.models.label_trie import COMPLETE, LabelTrie, Stretch
from kgtool.models.protocol import Floats, Sampling, log_softmax

Tokens = NDArray[np.int64]


@dataclass(frozen=True)
class Branch:
    #: The numbers of the replies that begin with `tokens`.
    samples: list[int]
    tokens: tuple[int, ...] = ()
    #: The place, among the branches of the step before, of the one that this continues.
    parent: int = 0
    #: The labels that the reply may be in the middle of, and the places of those that it has named.
    stretch: Stretch = Stretch(0, 0, 0)  # noqa: RUF009
    used: tuple[int, ...] = ()


class ReplyTree:
    """A back end reads `prompt`, and then each branch's last token, calling `grow` after every step."""

    def __init__(
        self,
        prompt: list[int],
        sampling: Sampling,
        ends: Sequence[int],
        labels: LabelTrie | None,
        samples: range,
        matcher: Any = None,
    ) -> None:
        """`matcher` is llguidance's, and holds a single greedy reply to its grammar."""
        self._matcher = matcher and matcher.deep_copy()
        self.prompt, self._sampling, self._ends, self._labels = prompt, sampling, ends, labels
        # Each reply has random numbers of its own, so no other prompt or reply can change it.
        key = int.from_bytes(hashlib.sha256(f"{sampling.seed} {prompt}".encode()).digest())
        self._chances = {sample: np.random.default_rng([key, sample]) for sample in samples}
        self.branches = [Branch([*samples], stretch=labels.root) if labels else Branch([*samples])]
        self.replies: dict[int, Sequence[int]] = dict.fromkeys(samples, ())

    def choices(self) -> list[Tokens] | None:
        """The tokens that may follow each branch, or None if any may."""
        labels = self._labels
        return [self._choices(branch, labels) for branch in self.branches] if labels else None

    def grow(self, logits: Sequence[Floats] | Floats, choices: list[Tokens] | None) -> None:
        """`logits` has a row for each branch: over its choices, or else over all tokens."""
        grown = []
        for place, (branch, row) in enumerate(zip(self.branches, logits, strict=True)):
            followers = defaultdict(list)
            for sample, drawn in zip(branch.samples, self._draw(row, branch.samples), strict=True):
                followers[int(choices[place][drawn] if choices else drawn)].append(sample)
            for token, samples in followers.items():
                child = replace(branch, samples=samples, tokens=(*branch.tokens, token), parent=place)
                if following := self._follow(child):
                    grown.append(following)
        self.branches = grown

    def grow_from_all(self, logits: Sequence[Floats] | Floats) -> None:
        """`grow`, for rows that are always over all tokens."""
        choices = self.choices()
        self.grow(
            [row[each] for row, each in zip(logits, choices, strict=True)] if choices else logits, choices
        )

    def _choices(self, branch: Branch, labels: LabelTrie) -> Tokens:
        children = labels.children(branch.stretch)
        tokens = np.fromiter(children, np.int64, len(children))
        for exhausted in labels.exhausted(branch.stretch, branch.used):
            tokens = tokens[tokens != exhausted]
        if tokens[0] != COMPLETE:
            return tokens
        more = [labels.separator] if len(branch.used) + 1 < labels.root.stop else []
        return np.concatenate([self._ends, np.array(more, np.int64), tokens[1:]])

    def _draw(self, logits: Floats, samples: list[int]) -> Sequence[int] | Tokens:
        if self._matcher:
            allowed = np.flatnonzero(
                np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)]
            )
            self._matcher.consume_token(token := int(allowed[logits[allowed].argmax()]))
            return [token]
        if not self._sampling.temperature:
            return [int(logits.argmax())] * len(samples)
        cumulative = np.exp(log_softmax(logits / self._sampling.temperature)).cumsum()
        return cumulative.searchsorted([self._chances[each].random() * cumulative[-1] for each in samples])

    def _follow(self, branch: Branch) -> Branch | None:
        """Notes what the replies say so far. A label that is cut short does not count."""
        token, labels = branch.tokens[-1], self._labels
        said: Sequence[int] | None = branch.tokens[:-1] if token in self._ends else branch.tokens
        if labels and token == labels.separator:
            said = branch.tokens[:-1]
            branch = replace(branch, stretch=labels.root, used=(*branch.used, branch.stretch.start))
        elif labels and token not in self._ends:
            said, branch = None, replace(branch, stretch=labels.children(branch.stretch)[token])
        if said is not None:
            self.replies.update(dict.fromkeys(branch.samples, said))
        return None if token in self._ends or len(branch.tokens) == self._sampling.max_tokens else branch
