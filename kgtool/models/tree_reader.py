"""Runs many short continuations of one prefix through a transformers decoder, reading each token once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from kgtool.models.int8 import replace_linear_layers
from kgtool.models.protocol import FINAL_LAYER
from kgtool.models.token_tree import TokenTree, pack

#: Decoders whose tokens meet in plain causal attention and nowhere else.
_PLAIN_DECODERS = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2"}
_ATTENTION = "kgtool_tree"
_CPU_TREE_TOKENS, _GPU_TREE_TOKENS = 224, 2048
_CALIBRATION_TEXT = (
    "Index terms:\n- soil chemistry | peat : see also\n- 3D printing (FDM), since 1989.\n"
    "Which heading fits a book on how bees find their way? Die Antwort steht im Katalog."
)


#: By layer.
KeysAndValues = dict[int, tuple[Tensor, Tensor]]
#: From a layer's number, queries, keys, values and scale to what the queries attend to.
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


@dataclass
class _Attention:
    """What the layers of one forward pass need in order to attend."""

    mask: Tensor
    #: Keys and values of the prefix, by layer. A pass that finds none leaves its own.
    prefix: KeysAndValues = field(default_factory=dict)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        key, value = key.to(self.mask.dtype), value.to(self.mask.dtype)
        if layer in self.prefix:
            earlier_key, earlier_value = self.prefix[layer]
            key, value = torch.cat([earlier_key, key], dim=2), torch.cat([earlier_value, value], dim=2)
        else:
            self.prefix[layer] = key, value
        return nn.functional.scaled_dot_product_attention(
            query.to(key.dtype), key, value, attn_mask=self.mask, scale=scale, enable_gqa=True
        )


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, attend: Attend, **options: Any
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, query, key, value, options["scaling"]).to(query.dtype).transpose(
        1, 2
    ), None


AttentionInterface.register(_ATTENTION, _attend)


class _OnlyRows(nn.Module):
    """Runs a module on the tokens that will be read. After the top layer's attention, no others matter."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.rows: list[int] = []

    def forward(self, states: Tensor) -> Tensor:
        outputs = torch.zeros_like(states)
        outputs[:, self.rows] = self.module(states[:, self.rows])
        return outputs


class TreeReader:
    """Takes over the lowest `depth` layers of a causal language model, which is then fit for nothing else."""

    def __init__(self, model: Any, tokenizer: Any, *, depth: int, device: str, precision: str) -> None:
        int8 = precision == "int8"
        self._token_vectors: Tensor = model.get_output_embeddings().weight.detach()
        decoder = self._decoder = model.base_model
        decoder.layers = decoder.layers[:depth]
        decoder.set_attn_implementation(_ATTENTION)
        self._integer_layers = replace_linear_layers(decoder) if int8 else []
        # Only parameters are converted: the position frequencies are buffers, and must stay float32.
        for parameter in decoder.parameters():
            parameter.data = parameter.data.to(device, torch.float32 if int8 else getattr(torch, precision))
        decoder.to(device)
        self.tokens_a_step = _CPU_TREE_TOKENS if device == "cpu" else _GPU_TREE_TOKENS
        # The order of a float32 sum depends on a token's neighbours in the tree, and rounding to 8 bits
        # would magnify that last digit. In float64 a text gets the same state in any company.
        self._attention_type = torch.float64 if int8 else decoder.dtype
        self._prefix: Sequence[int] = ()
        self._prefix_cache: KeysAndValues = {}
        # `output_hidden_states` normalises the top layer, so a state would depend on how many were loaded.
        self._states: dict[int, Tensor] = {}
        for number, layer in enumerate(decoder.layers, start=1):
            layer.register_forward_hook(partial(self._keep_state, number))
        self._top_mlp: _OnlyRows | None = None
        if int8:
            self._read_prefix(tokenizer.encode(_CALIBRATION_TEXT))
        self._top_mlp = decoder.layers[-1].mlp = _OnlyRows(decoder.layers[-1].mlp)

    @staticmethod
    def suits(config: Any) -> bool:
        return config.model_type in _PLAIN_DECODERS

    def states(
        self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], layers: Sequence[int]
    ) -> Tensor:
        """The last token's state by suffix and layer."""
        if prefix != self._prefix:
            self._read_prefix(prefix)
        states = torch.empty(len(suffixes), len(layers), self._decoder.config.hidden_size)
        for tree in pack(suffixes, max_tokens=self.tokens_a_step, max_sequences=self.tokens_a_step):
            states[list(tree.ends)] = self._run(tree, len(prefix), self._prefix_cache, layers)
        return states

    def logits(self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], tokens: list[int]) -> Tensor:
        return self.logits_of(self.states(prefix, suffixes, [FINAL_LAYER])[:, 0], tokens)

    def logits_of(self, states: Tensor, tokens: list[int] | None = None) -> Tensor:
        if tokens is None:
            return (states @ self._output_layer.T).float().cpu()
        return states.cpu().double() @ self._token_vectors[tokens].double().T

    def keys_and_values(self, prefix: Sequence[int]) -> KeysAndValues:
        if prefix != self._prefix:
            self._read_prefix(prefix)
        kind = self._decoder.dtype
        return {
            layer: (keys.to(kind), values.to(kind)) for layer, (keys, values) in self._prefix_cache.items()
        }

    def final_states(
        self, tokens: list[int], positions: list[int], attend: Attend, rows: list[int]
    ) -> Tensor:
        """One pass over the tokens, giving the states of some of them."""
        if self._top_mlp:
            self._top_mlp.rows = rows
        device = self._decoder.device
        self._states[FINAL_LAYER] = self._decoder(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            # A mask of four dimensions keeps transformers from making its own.
            attention_mask=torch.empty(1, 1, 1, 1),
            use_cache=False,
            attend=attend,
        ).last_hidden_state
        return self._states[FINAL_LAYER][0, rows]

    @cached_property
    def _output_layer(self) -> Tensor:
        return self._token_vectors.to(self._decoder.device, self._decoder.dtype)

    def _read_prefix(self, prefix: Sequence[int]) -> None:
        """In float: every later token leans on the prefix, and its first token does not survive 8 bits."""
        tree = TokenTree()
        tree.add(0, prefix)
        cache: KeysAndValues = {}
        try:
            for layer in self._integer_layers:
                layer.exact = True
            self._run(tree, 0, cache, [FINAL_LAYER])
        finally:
            for layer in self._integer_layers:
                layer.exact = False
        self._prefix, self._prefix_cache = prefix, cache

    @torch.inference_mode()
    def _run(self, tree: TokenTree, start: int, cache: KeysAndValues, layers: Sequence[int]) -> Tensor:
        device, ends = self._decoder.device, list(tree.ends.values())
        mask = torch.zeros(len(tree.tokens), start + len(tree.tokens), dtype=self._attention_type)
        mask[:, start:].masked_fill_(torch.from_numpy(~tree.visibility()), -torch.inf)
        positions = [start + depth for depth in tree.depths]
        self.final_states(tree.tokens, positions, _Attention(mask.to(device), cache), ends)
        return torch.stack([self._states[layer][0, ends] for layer in layers], dim=1).float().cpu()

    def _keep_state(self, number: int, _layer: nn.Module, _inputs: object, state: Tensor) -> None:
        self._states[number] = state
