"""Runs many short continuations of one prefix through a decoder, reading each token once."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from kgtool.models.cache import recall_file, remember_file
from kgtool.models.decoder import Decoder, is_plain
from kgtool.models.protocol import FINAL_LAYER
from kgtool.models.token_tree import TokenTree, pack

_CPU_TREE_TOKENS, _GPU_TREE_TOKENS = 224, 2048
_CPU_BLOCK = 56
CALIBRATION_TEXT = (
    "Index terms:\n- soil chemistry | peat : see also\n- 3D printing (FDM), since 1989.\n"
    "Which heading fits a book on how bees find their way? Die Antwort steht im Katalog."
)

#: By layer.
KeysAndValues = dict[int, tuple[Tensor, Tensor]]


class _Attention:
    """A block of a tree's tokens attends to the prefix and to their own ancestors, so the cost is linear."""

    def __init__(self, tree: TokenTree, prefix: KeysAndValues, block: int, like: Tensor) -> None:
        """A pass that finds no keys and values in `prefix` leaves its own."""
        self._prefix, self._kind, self._blocks = prefix, like.dtype, []
        start = prefix[0][0].shape[2] if prefix else 0
        for visible in torch.from_numpy(tree.visibility()).split(block):  # type: ignore[no-untyped-call]
            columns = visible.any(dim=0).nonzero()[:, 0]
            mask = nn.functional.pad(torch.where(visible[:, columns], 0, -torch.inf), (start, 0))
            self._blocks.append((columns.to(like.device), mask.to(like)))

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        own, parts = (key.to(self._kind), value.to(self._kind)), []
        earlier = self._prefix.get(layer) or (own[0][:, :, :0], own[1][:, :, :0])
        self._prefix.setdefault(layer, own)
        blocks = torch.split(query.to(self._kind), len(self._blocks[0][1]), dim=2)
        for queries, (columns, mask) in zip(blocks, self._blocks, strict=True):
            keys, values = (
                torch.cat([old, new.index_select(2, columns)], dim=2)
                for old, new in zip(earlier, own, strict=True)
            )
            parts.append(
                nn.functional.scaled_dot_product_attention(
                    queries, keys, values, mask, scale=scale, enable_gqa=True
                )
            )
        return torch.cat(parts, dim=2)


class TreeReader:
    suits = staticmethod(is_plain)

    def __init__(self, decoder: Decoder, calibration: Sequence[int]) -> None:
        """`calibration` is CALIBRATION_TEXT as tokens."""
        self.decoder, on_cpu = decoder, decoder.device == "cpu"
        self.tokens_a_step = _CPU_TREE_TOKENS if on_cpu else _GPU_TREE_TOKENS
        self._block = _CPU_BLOCK if on_cpu else _GPU_TREE_TOKENS
        # The order of a float32 sum depends on a token's neighbours in the tree, and rounding to 8 bits
        # would magnify that last digit. In float64 a text gets the same state in any company.
        kind = torch.float64 if decoder.integer_layers else decoder.dtype
        self._attention_like = torch.empty(0, dtype=kind, device=decoder.device)
        self._prefix: Sequence[int] = ()
        self._prefix_cache: KeysAndValues = {}
        if any(layer.exact for layer in decoder.integer_layers):
            self._read_exactly(calibration, rows=list(range(len(calibration))))

    def states(
        self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], layers: Sequence[int]
    ) -> Tensor:
        """The last token's state by suffix and layer."""
        self._set_prefix(prefix)
        states = torch.empty(len(suffixes), len(layers), self.decoder.config.hidden_size)
        for tree in pack(suffixes, max_tokens=self.tokens_a_step, max_sequences=self.tokens_a_step):
            ends = list(tree.ends.values())
            states[list(tree.ends)] = self._run(tree, len(prefix), self._prefix_cache, ends, layers)
        return states

    def logits(self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], tokens: list[int]) -> Tensor:
        return self.decoder.logits(self.states(prefix, suffixes, [FINAL_LAYER])[:, 0], tokens)

    def keys_and_values(self, prefix: Sequence[int]) -> KeysAndValues:
        self._set_prefix(prefix)
        kind = self.decoder.dtype
        return {
            layer: (keys.to(kind), values.to(kind)) for layer, (keys, values) in self._prefix_cache.items()
        }

    def _set_prefix(self, prefix: Sequence[int]) -> None:
        """The cache has room for one prefix of each decoder: a job's first, which the next job may share."""
        if prefix == self._prefix:
            return
        key = "" if self._prefix or not self.decoder.key else f"{self.decoder.key} {self.decoder.depth}"
        kept = load_file(path) if key and (path := recall_file("prefixes", key)) else {}
        if kept and kept["tokens"].tolist() == list(prefix):
            by_layer = kept["states"].to(self._attention_like, copy=True)
            cache = {layer: (keys, values) for layer, (keys, values) in enumerate(by_layer)}
        else:
            kept.clear()  # Windows replaces no file that is mapped.
            cache = self._read_exactly(prefix, rows=[0])
            if key:
                states = torch.stack(
                    [torch.stack(each).to("cpu", self.decoder.dtype) for each in cache.values()]
                )
                remember_file(
                    "prefixes", key, save({"tokens": torch.tensor(prefix), "states": states.contiguous()})
                )
        self._prefix, self._prefix_cache = prefix, cache

    def _read_exactly(self, tokens: Sequence[int], rows: list[int]) -> KeysAndValues:
        """In float: every later token leans on a prefix, and its first token does not survive 8 bits."""
        tree = TokenTree()
        tree.add(0, tokens)
        cache: KeysAndValues = {}
        try:
            for layer in self.decoder.integer_layers:
                layer.exact = True
            self._run(tree, 0, cache, rows, [FINAL_LAYER])
        finally:
            for layer in self.decoder.integer_layers:
                layer.exact = False
        return cache

    def _run(
        self, tree: TokenTree, start: int, cache: KeysAndValues, rows: list[int], layers: Sequence[int]
    ) -> Tensor:
        attention = _Attention(tree, cache, self._block, self._attention_like)
        positions = [start + depth for depth in tree.depths]
        return self.decoder.states(tree.tokens, positions, attention, rows, layers).float().cpu()
