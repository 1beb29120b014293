"""Linear layers as 8-bit integer products, which x86 processors run over twice as fast as float32."""

import torch
from torch import Tensor, nn

_BLOCK = 32
_ZERO_POINT = 128
# Without VNNI, x86 adds two byte products in 16 bits and saturates. Seven-bit weights cannot get there.
_WEIGHT_RANGE = 63
_ALPHA = 0.5


def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix


_HADAMARD = _hadamard()


def _spread(rows: Tensor) -> Tensor:
    """Shares each outlier with its block of channels. Done to both factors, it scales a product by _BLOCK."""
    return (rows.reshape(-1, _BLOCK) @ _HADAMARD).view(rows.shape)


class Int8Linear(nn.Module):
    """Stands in for an `nn.Linear`. Each token has its own scale, so no token affects another's result.

    The first call, which must be `exact`, shows which channels run large and fixes the integer weights.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.exact = True
        # No longer a parameter, the weights are never converted whole, and stay mapped from their file.
        self._original = linear.weight.detach()
        self.bias = linear.bias
        self._packed: Tensor | None = None

    @staticmethod
    def suits(module: nn.Module) -> bool:
        return type(module) is nn.Linear and module.in_features % _BLOCK == 0

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = self._float_product(rows) if self.exact else self._integer_product(rows)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)

    def _float_product(self, rows: Tensor) -> Tensor:
        # Slices that fit the processor's cache are converted several times faster than the whole.
        slices = torch.split(self._original, 256)
        if self._packed is None:
            # The first token of a text has huge activations that no later one shares.
            self._quantise(slices, typical=rows[1:].square().mean(0).sqrt())
        return torch.cat([rows @ weights.float().T for weights in slices], dim=1)

    def _quantise(self, slices: tuple[Tensor, ...], typical: Tensor) -> None:
        # Large channels hand part of their size to the weights. Powers of two scale without rounding.
        excess = (typical / typical.median().clamp(min=1e-12)).clamp(min=1)
        self._damping = torch.exp2(-(excess.log2() * _ALPHA).round())
        integers, steps = [], []
        for weights in slices:
            spread = _spread(weights / self._damping)
            step = spread.abs().amax(1, keepdim=True).clamp_(min=1e-12) / _WEIGHT_RANGE
            integers.append(spread.div_(step).round_().to(torch.int8))
            steps.append(step)
        self._steps = torch.cat(steps).flatten() / _BLOCK
        self._zero_points = torch.zeros(len(self._steps), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(torch.cat(integers), None)

    def _integer_product(self, rows: Tensor) -> Tensor:
        spread = _spread(rows * self._damping)
        step = spread.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
        integers = spread.div_(step).add_(_ZERO_POINT + 0.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO_POINT),
            *(self._packed, self._steps, self._zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.mul_(step)


def linear_layers(part: nn.Module) -> list[tuple[nn.Module, str, nn.Linear]]:
    """Each with its parent, and its name there."""
    children = ((parent, *named) for parent in part.modules() for named in parent.named_children())
    return [(parent, name, child) for parent, name, child in children if type(child) is nn.Linear]


def replace_linear_layers(part: nn.Module) -> list[Int8Linear]:
    """The stand-ins that have taken the places of all suitable layers."""
    replaced = []
    for parent, name, child in linear_layers(part):
        if Int8Linear.suits(child):
            replaced.append(Int8Linear(child))
            setattr(parent, name, replaced[-1])
    return replaced
