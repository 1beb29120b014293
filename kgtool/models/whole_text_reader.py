"""Reads each text from its start: slow, but right for any architecture, recurrent ones included."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class WholeTextReader:
    def __init__(self, model: Any) -> None:
        self._model = model

    def states(
        self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], layers: Sequence[int]
    ) -> Tensor:
        states = torch.empty(len(suffixes), len(layers), self._model.config.get_text_config().hidden_size)
        for place, suffix in enumerate(suffixes):
            by_layer = self._run([*prefix, *suffix], output_hidden_states=True).hidden_states
            states[place] = torch.stack([by_layer[layer][0, -1] for layer in layers])
        return states

    def logits(self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], tokens: list[int]) -> Tensor:
        rows = [self._run([*prefix, *suffix]).logits[0, -1, tokens] for suffix in suffixes]
        return torch.stack(rows).float().cpu()

    @torch.no_grad()
    def _run(self, tokens: list[int], **options: bool) -> Any:
        return self._model(torch.tensor([tokens], device=self._model.device), use_cache=False, **options)
