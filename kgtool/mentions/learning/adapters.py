"""Low-rank adapters (LoRA) over frozen layers that work in 8-bit integers, forwards and backwards.

That takes less than half the time of training a layer's own weights on a processor.
"""

from typing import Any

import torch
from torch import Tensor, nn

from kgtool.models.int8 import Int8Linear

_RANK = 32
_SCALE = 2.0


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: nn.Module, transposed: nn.Module) -> Tensor:
        context.transposed = transposed
        outputs: Tensor = layer(inputs)
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradient), None, None


class Adapted(nn.Module):
    def __init__(self, original: nn.Linear, stand_in: nn.Module) -> None:
        """`stand_in` is the original, or its integer form."""
        super().__init__()
        self._stand_in, self._transposed = stand_in, None
        if isinstance(stand_in, Int8Linear) and Int8Linear.suits(transposed := _transposed(original)):
            self._transposed = Int8Linear(transposed)
            self._transposed(torch.ones(2, original.out_features))
            self._transposed.exact = False
        else:
            self._stand_in = original
        self.down = nn.Linear(original.in_features, _RANK, bias=False, device=original.weight.device)
        self.up = nn.Linear(_RANK, original.out_features, bias=False, device=original.weight.device)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.up(self.down(inputs) * _SCALE)
        if self._transposed is None:
            return outputs.add_(self._stand_in(inputs))
        return outputs.add_(_Frozen.apply(inputs, self._stand_in, self._transposed))  # type: ignore[no-untyped-call]

    def merge_into(self, original: nn.Linear) -> None:
        original.weight.data = original.weight.data + (_SCALE * self.up.weight @ self.down.weight).detach()


def _transposed(layer: nn.Linear) -> nn.Linear:
    transposed = nn.Linear(layer.out_features, layer.in_features, bias=False, device="meta")
    transposed.weight = nn.Parameter(layer.weight.T.contiguous(), requires_grad=False)
    return transposed
