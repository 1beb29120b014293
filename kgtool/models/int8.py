"""Linear layers with int8 quantisation, which x86 processors run over twice as fast as float32."""

from typing import Protocol

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from kgtool.models.cache import recall_file, remember_file

BLOCK = 32
_ZERO_POINT = 128
# Without VNNI, x86 adds two byte products in 16 bits and saturates. Seven-bit weights cannot get there.
_WEIGHT_RANGE = 63
_ALPHA = 0.5
#: oneDNN's own layout of the weights takes as long to make as it saves in so many products.
_CALLS_BEFORE_PACKING = 80


def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix


_HADAMARD = _hadamard()


def _spread(rows: Tensor) -> Tensor:
    """Shares each outlier with its block of channels. Done to both factors, it scales a product by BLOCK."""
    return (rows.reshape(-1, BLOCK) @ _HADAMARD).view(rows.shape)


class Linear(Protocol):
    @property
    def weight(self) -> Tensor: ...

    @property
    def bias(self) -> Tensor | None: ...


class Int8Linear(nn.Module):
    """Stands in for linear layers of one input, whose outputs it puts side by side.

    Each token has its own scale, so no token affects another's result.
    The first call, which must be `exact`, shows which channels run large and fixes the integer weights.
    With a `key` they are cached, and a layer that finds them needs no such call.
    """

    def __init__(self, *linears: Linear, key: str = "") -> None:
        super().__init__()
        # In a tuple they are no parameters, so the weights are never converted whole.
        self._originals = linears
        biases = [linear.bias.detach() for linear in linears if linear.bias is not None]
        self.bias = torch.cat(biases) if biases else None
        self._key, self._calls = key, 0
        self._packed: Tensor | None = None
        if key and (path := recall_file("int8", key)):
            self._adopt(**load_file(path))
        self.exact = self._packed is None

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = self._float_product(rows) if self.exact else self._integer_product(rows)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)

    def _float_product(self, rows: Tensor) -> Tensor:
        # Slices that fit the processor's cache are converted several times faster than the whole.
        slices = [part for linear in self._originals for part in torch.split(linear.weight.detach(), 256)]
        if self._packed is None:
            # The first token of a text has huge activations that no later one shares.
            self._quantise(slices, typical=rows[1:].square().mean(0).sqrt())
        return torch.cat([rows @ weights.float().T for weights in slices], dim=1)

    def _quantise(self, slices: list[Tensor], typical: Tensor) -> None:
        # Large channels hand part of their size to the weights. Powers of two scale without rounding.
        excess = (typical / typical.median().clamp(min=1e-12)).clamp(min=1)
        damping = torch.exp2(-(excess.log2() * _ALPHA).round())
        integers, steps = [], []
        for weights in slices:
            spread = _spread(weights / damping)
            step = spread.abs().amax(1, keepdim=True).clamp_(min=1e-12) / _WEIGHT_RANGE
            integers.append(spread.div_(step).round_().to(torch.int8).T)
            steps.append(step[:, 0] / BLOCK)
        parts = {"integers": torch.cat(integers, dim=1), "steps": torch.cat(steps), "damping": damping}
        if self._key:
            remember_file("int8", self._key, save(parts))
        self._adopt(**parts)

    def _adopt(self, integers: Tensor, steps: Tensor, damping: Tensor) -> None:
        """Copies them, so that their file can leave memory. `integers` has a row for each input."""
        self._steps, self._damping = steps.clone(), damping.clone()
        self._zero_points = torch.zeros(len(steps), dtype=torch.long)
        self._packed = integers.to_mkldnn()

    def _integer_product(self, rows: Tensor) -> Tensor:
        self._calls += 1
        if self._calls == _CALLS_BEFORE_PACKING and self._packed is not None:
            self._packed = torch.ops.onednn.qlinear_prepack(self._packed.to_dense().T.contiguous(), None)
        integers, step = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows), 1)
        # A few rows at a time stay in the processor's cache.
        size = max(1, 2**17 * torch.get_num_threads() // rows.shape[1])
        for at in range(0, len(rows), size):
            spread = _spread(rows[at : at + size] * self._damping)
            step[at : at + size] = own = spread.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
            integers[at : at + size] = spread.div_(own).add_(_ZERO_POINT + 0.5)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO_POINT),
            *(self._packed, self._steps, self._zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.mul_(step)


def replace_linear_layers(part: nn.Module) -> list[Int8Linear]:
    """The stand-ins that have taken the places of all suitable layers."""
    replaced = []
    for name, child in list(part.named_modules()):
        if type(child) is nn.Linear and child.in_features % BLOCK == 0:
            replaced.append(Int8Linear(child))
            part.set_submodule(name, replaced[-1])
    return replaced
