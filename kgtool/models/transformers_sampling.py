"""Grows trees of replies with transformers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kgtool.models.protocol import FINAL_LAYER
from kgtool.models.reply_tree import ReplyTree, Tokens
from kgtool.models.tree_reader import KeysAndValues, TreeReader

_MEMORY_BYTES = 2**31
_SPARE_TOKENS = 128


class _Growing:
    """One prompt's tree, with the keys and values of all that it has read."""

    def __init__(self, tree: ReplyTree, prefix: KeysAndValues, prefix_length: int) -> None:
        self.tree, self._memory, self._read = tree, dict(prefix), prefix_length
        self.tokens = tree.prompt
        self.positions = list(range(prefix_length, prefix_length + len(self.tokens)))
        self._mask = torch.full((len(self.tokens), self.positions[-1] + 1), -torch.inf)
        self._mask = self._mask.triu(prefix_length + 1).to(prefix[0][0])

    def size(self) -> int:
        return 2 * len(self._memory) * self._memory[0][0][:, :, 0].nbytes * self._mask.shape[1]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        start, stop = self._read, self._mask.shape[1]
        keys, values = self._memory[layer]
        if keys.shape[2] < stop:
            room = (0, 0, 0, stop + _SPARE_TOKENS - keys.shape[2])
            keys, values = self._memory[layer] = (
                nn.functional.pad(keys, room),
                nn.functional.pad(values, room),
            )
        keys[:, :, start:stop], values[:, :, start:stop] = key, value
        return nn.functional.scaled_dot_product_attention(
            query, keys[:, :, :stop], values[:, :, :stop], self._mask, scale=scale, enable_gqa=True
        )

    def follow_branches(self, before: int) -> None:
        """Each new branch sees what its parent saw, and itself. `before` is the number of parents."""
        branches, self._read = self.tree.branches, self._mask.shape[1]
        seen = self._mask[-before:][[branch.parent for branch in branches]]
        itself = seen.new_full((len(branches), len(branches)), -torch.inf).fill_diagonal_(0)
        self._mask = torch.cat([seen, itself], dim=1)
        self.tokens = [branch.tokens[-1] for branch in branches]
        self.positions = [self.positions[-1] + 1] * len(branches)


class _SideBySide:
    """The prompts share every product but attention, whose rounding thus depends on no other prompt."""

    def __init__(self, growing: Sequence[_Growing]) -> None:
        self._growing, self._sizes = growing, [len(each.tokens) for each in growing]

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        parts = zip(
            self._growing, *(torch.split(each, self._sizes, 2) for each in (query, key, value)), strict=True
        )
        return torch.cat([each.attend(layer, *part, scale) for each, *part in parts], dim=2)


@torch.inference_mode()
def grow_together(reader: TreeReader, prefix: Sequence[int], trees: Iterable[ReplyTree]) -> None:
    """A new prompt joins whenever a step has room for it."""
    known, waiting = reader.keys_and_values(prefix), iter(trees)
    growing: list[_Growing] = []
    while True:
        while (
            sum(len(each.tokens) for each in growing) < reader.tokens_a_step
            and sum(each.size() for each in growing) < _MEMORY_BYTES
            and (tree := next(waiting, None))
        ):
            growing.append(_Growing(tree, known, len(prefix)))
        if not growing:
            return
        tokens: list[int] = []
        rows: list[int] = []
        for each in growing:
            tokens += each.tokens
            rows += range(len(tokens) - len(each.tree.branches), len(tokens))
        positions = [position for each in growing for position in each.positions]
        states = reader.decoder.states(tokens, positions, _SideBySide(growing), rows, [FINAL_LAYER])
        _grow(reader, growing, states[:, 0])
        growing = [each for each in growing if each.tree.branches]


def _grow(reader: TreeReader, growing: list[_Growing], states: Tensor) -> None:
    """Of the output layer, only the rows of tokens that may come next are multiplied."""
    choices = [each.tree.choices() for each in growing]
    listed: list[Tokens] = [tokens for each in choices for tokens in each or ()]
    logits: Any
    if listed:
        columns, places = np.unique(np.concatenate(listed), return_inverse=True)
        table = reader.decoder.logits(states, columns.tolist()).numpy()
        own = np.split(places, np.cumsum([len(tokens) for tokens in listed[:-1]], dtype=int))
        logits = [row[each] for row, each in zip(table, own, strict=True)]
    else:
        logits = reader.decoder.logits(states).numpy()
    for each, its_choices in zip(growing, choices, strict=True):
        count = len(each.tree.branches)
        each.tree.grow(logits[:count], its_choices)
        each.follow_branches(count)
        logits = logits[count:]


@torch.inference_mode()
def grow_alone(model: Any, prefix: Sequence[int], tree: ReplyTree) -> None:
    """For any architecture: the prompt is read once, and its cache is copied for each branch."""
    from transformers import DynamicCache

    cache, tokens = DynamicCache(config=model.config), [[*prefix, *tree.prompt]]
    while True:
        output = model(
            torch.tensor(tokens, device=model.device), cache=cache, use_cache=True, logits_to_keep=1
        )
        tree.grow_from_all(output.logits[:, -1].float().cpu().numpy())
        if not tree.branches:
            return
        cache.reorder_cache(torch.tensor([branch.parent for branch in tree.branches]))  # type: ignore[arg-type]
        tokens = [[branch.tokens[-1]] for branch in tree.branches]
