"""The layers of Llama and its kin in plain PyTorch. Importing transformers takes longer than a small job."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from kgtool.models.int8 import BLOCK, Int8Linear
from kgtool.models.protocol import FINAL_LAYER

#: Decoders whose tokens meet in plain causal attention and nowhere else.
_PLAIN_DECODERS = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2"}
#: Those with the same input are one product.
_PRODUCTS = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}
#: By whether the model is OLMo 2, which normalises after each block. The others do so before it.
_NORMS = {
    False: ("input_layernorm", "post_attention_layernorm"),
    True: ("post_attention_layernorm", "post_feedforward_layernorm"),
}

#: From a layer's number, queries, keys, values and scale to what the queries attend to.
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def is_plain(config: Any) -> bool:
    return (
        config.model_type in _PLAIN_DECODERS
        and config.hidden_act == "silu"
        and config.rope_parameters["rope_type"] != "longrope"
        and not getattr(config, "quantization_config", None)
    )


def rotary_frequencies(config: Any) -> tuple[list[float], float]:
    """From transformers' configuration: the angles for each step of position, and a rotation's factor."""
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    if config.rope_parameters["rope_type"] != "default":
        frequencies, factor = ROPE_INIT_FUNCTIONS[config.rope_parameters["rope_type"]](config)
        return frequencies.tolist(), factor
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return (1.0 / config.rope_parameters["rope_theta"] ** (torch.arange(0.0, width, 2) / width)).tolist(), 1.0


class StoredWeights(Mapping[str, Tensor]):
    """A folder's tensors. Each is mapped only while it is held, so one that was read leaves memory again."""

    def __init__(self, folder: Path) -> None:
        if (index := folder / "model.safetensors.index.json").is_file():
            files = json.loads(index.read_bytes())["weight_map"]
        else:
            files = dict.fromkeys(load_file(folder / "model.safetensors"), "model.safetensors")
        self._places = {name.removeprefix("model."): (folder / file, name) for name, file in files.items()}

    def __getitem__(self, name: str) -> Tensor:
        path, stored = self._places[name]
        with safe_open(path, "pt") as file:
            tensor: Tensor = file.get_tensor(stored)
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass
class _Linear:
    weights: Mapping[str, Tensor]
    name: str
    bias: Tensor | None

    @property
    def weight(self) -> Tensor:
        return self.weights[self.name]


class Decoder:
    """The lowest `depth` layers. With a `key`, which must stand for the weights, int8 ones are cached."""

    def __init__(
        self, weights: Mapping[str, Tensor], config: Any, *, depth: int, device: str, precision: str, key: str
    ) -> None:
        self.config, self.depth, self.device, self.key = config, depth, device, key
        self.dtype = getattr(torch, "float32" if precision == "int8" else precision)
        self._frequencies = torch.tensor(config.rotary[0], device=device)
        names, tables = set(weights), ["embed_tokens.weight", "lm_head.weight"]
        if config.tie_word_embeddings:  # Then a file need hold only one of them.
            tables = [name for name in tables if name in names] or tables
        self._embeddings, self._token_vectors = weights[tables[0]], weights[tables[-1]]
        self._after = config.model_type == "olmo2"

        def fetched(name: str) -> Tensor:
            return weights[name].to(device, self.dtype, copy=True)

        layers = [f"layers.{number}." for number in range(depth)]
        norms = [*_NORMS[self._after]]
        norms += ["self_attn.q_norm", "self_attn.k_norm"] if config.model_type in ("qwen3", "olmo2") else []
        norms = ["norm", *(layer + name for layer in layers for name in norms)]
        self._norms = {name: fetched(f"{name}.weight") for name in norms}
        self._products: dict[str, Int8Linear | tuple[Tensor, Tensor | None]] = {}
        for layer, (name, parts) in product(layers, _PRODUCTS.items()):
            linears = [
                _Linear(
                    weights, f"{each}.weight", fetched(f"{each}.bias") if f"{each}.bias" in names else None
                )
                for each in (layer + part for part in parts)
            ]
            if precision == "int8" and linears[0].weight.shape[1] % BLOCK == 0:
                self._products[layer + name] = Int8Linear(*linears, key=key and f"{key} {layer}{name}")
            else:
                biases = [each.bias for each in linears if each.bias is not None]
                joined = torch.cat([each.weight for each in linears]).to(device, self.dtype)
                self._products[layer + name] = joined, torch.cat(biases) if biases else None
        self.integer_layers = [each for each in self._products.values() if isinstance(each, Int8Linear)]

    @torch.inference_mode()
    def states(
        self, tokens: list[int], positions: list[int], attend: Attend, rows: list[int], layers: Sequence[int]
    ) -> Tensor:
        """One pass over the tokens. Gives the states of those in `rows`, by row, layer and channel."""
        angles = (torch.tensor(positions, device=self.device)[:, None] * self._frequencies).repeat(1, 2)
        cos, sin = ((each * self.config.rotary[1]).to(self.dtype) for each in (angles.cos(), angles.sin()))
        states, kept = self._embeddings[tokens].to(self.device, self.dtype), {}
        for number in range(self.depth):
            layer, is_top = f"layers.{number}.", number == self.depth - 1
            first, second = (layer + name for name in _NORMS[self._after])
            given = states if self._after else self._norm(first, states)
            attended = self._attention(number, given, cos, sin, attend)
            if is_top:  # From here on, no other tokens matter.
                states, attended = states[rows], attended[rows]
            change = self._product(f"{layer}out", attended)
            states = states + (self._norm(first, change) if self._after else change)
            change = self._feed_forward(layer, states if self._after else self._norm(second, states))
            states = states + (self._norm(second, change) if self._after else change)
            if number + 1 in layers:
                kept[number + 1] = states if is_top else states[rows]
        kept[FINAL_LAYER] = self._norm("norm", states)
        return torch.stack([kept[layer] for layer in layers], dim=1)

    def logits(self, states: Tensor, tokens: list[int] | None = None) -> Tensor:
        if tokens is None:
            return (states @ self._output_layer.T).float().cpu()
        return states.cpu().double() @ self._token_vectors[tokens].double().T

    @cached_property
    def _output_layer(self) -> Tensor:
        return self._token_vectors.to(self.device, self.dtype)

    def _attention(self, number: int, states: Tensor, cos: Tensor, sin: Tensor, attend: Attend) -> Tensor:
        width, parts = cos.shape[1], []
        sizes = [self.config.num_attention_heads * width, *2 * [self.config.num_key_value_heads * width]]
        for part, rows in zip(
            "qkv", torch.split(self._product(f"layers.{number}.qkv", states), sizes, 1), strict=True
        ):
            name = f"layers.{number}.self_attn.{part}"
            if f"{name}_norm" in self._norms:
                rows = self._norm(f"{name}_norm", rows)
            heads = rows.view(1, len(states), -1, width).transpose(1, 2)
            if part != "v" and (self.config.model_type != "smollm3" or self.config.no_rope_layers[number]):
                front, back = heads.chunk(2, dim=-1)
                heads = heads * cos + torch.cat([-back, front], dim=-1) * sin
            parts.append(heads)
        query, key, value = parts
        return attend(number, query, key, value, width**-0.5)[0].to(self.dtype).transpose(0, 1).flatten(1)

    def _feed_forward(self, layer: str, states: Tensor) -> Tensor:
        gate, up = self._product(f"{layer}up", states).chunk(2, dim=1)
        return self._product(f"{layer}down", nn.functional.silu(gate).mul_(up))

    def _product(self, name: str, rows: Tensor) -> Tensor:
        linear = self._products[name]
        return nn.functional.linear(rows, *linear) if isinstance(linear, tuple) else linear.forward(rows)

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        """Over as many channels as it has weights, which for Qwen3's queries and keys is one head."""
        weights = self._norms[name]
        parts = rows.reshape(-1, len(weights)).float()
        scaled = parts * torch.rsqrt(parts.square().mean(-1, keepdim=True) + self.config.rms_norm_eps)
        return (weights * scaled.to(self.dtype)).view(rows.shape)
