"""Runs many short continuations of one prefix through llama.cpp. No other module calls its C API."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import llama_cpp as c
import numpy as np

from kgtool.errors import ModelError
from kgtool.models.protocol import Floats
from kgtool.models.token_tree import ROOT, TokenTree, pack

_PREFIX = 0  # The sequence that keeps the prefix. Continuations are numbered from 1.
_MAX_SEQUENCES = 63
# From 64 tokens on, the processor's attention works in tiles, and a text's result depends on its neighbours.
_CPU_STEP, _GPU_STEP = 63, 512


class LlamaCppReader:
    def __init__(self, llama: Any, *, context: int) -> None:
        self.llama = llama
        self._step = _GPU_STEP if c.llama_supports_gpu_offload() else _CPU_STEP
        # A recurrent state cannot be wound back to the prefix, so such models read each text whole.
        self.shares_prefix = not (
            c.llama_model_is_recurrent(llama.model) or c.llama_model_is_hybrid(llama.model)
        )
        parameters = c.llama_context_default_params()
        parameters.n_ctx = context + self._step
        parameters.n_batch = parameters.n_ubatch = max(self._step, _MAX_SEQUENCES + 1)
        parameters.n_seq_max = _MAX_SEQUENCES + 1 if self.shares_prefix else 2
        parameters.kv_unified = True
        parameters.n_threads = parameters.n_threads_batch = llama.n_threads
        handle = c.llama_init_from_model(llama.model, parameters)
        if handle is None:
            raise ModelError("llama.cpp could not set aside memory for the model's context.")
        self._context = handle
        self._memory: Any = c.llama_get_memory(handle)
        self._batch: Any = c.llama_batch_init(self._step, 0, _MAX_SEQUENCES + 1)
        self._prefix: Sequence[int] | None = None
        weakref.finalize(self, _free, self._context, self._batch, llama)
        if c.llama_pooling_type(handle) != c.LLAMA_POOLING_TYPE_NONE or not self._memory:
            raise ModelError("This GGUF file holds an embedding model, and not one that generates text.")

    def states(self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]]) -> Floats:
        width = self.llama.n_embd()
        return self._read(prefix, suffixes, c.llama_get_embeddings_ith, list(range(width)))

    def logits(self, prefix: Sequence[int], suffixes: Sequence[Sequence[int]], tokens: list[int]) -> Floats:
        return self._read(prefix, suffixes, c.llama_get_logits_ith, tokens)

    def _read(
        self,
        prefix: Sequence[int],
        suffixes: Sequence[Sequence[int]],
        row_of: Callable[..., Any],
        columns: list[int],
    ) -> Floats:
        if not self.shares_prefix:
            prefix, suffixes = [], [[*prefix, *suffix] for suffix in suffixes]
        self._keep_prefix(prefix)
        wants_states = row_of is c.llama_get_embeddings_ith
        rows = np.empty((len(suffixes), len(columns)), dtype=np.float32)
        for tree in pack(suffixes, max_tokens=self._step, max_sequences=_MAX_SEQUENCES if prefix else 1):
            sequences = range(1, len(tree.ends) + 1)
            try:
                for sequence in sequences if prefix else ():
                    c.llama_memory_seq_cp(self._memory, _PREFIX, sequence, -1, -1)
                for place, index in self._decode(tree, len(prefix), sequences, wants_states):
                    rows[place] = np.ctypeslib.as_array(row_of(self._context, index), (max(columns) + 1,))[
                        columns
                    ]
            finally:
                for sequence in sequences:
                    c.llama_memory_seq_rm(self._memory, sequence, -1, -1)
        return rows

    def _keep_prefix(self, prefix: Sequence[int]) -> None:
        if prefix != self._prefix:
            self._prefix = None
            c.llama_memory_clear(self._memory, False)
            tree = TokenTree()
            tree.add(0, prefix)
            list(self._decode(tree, 0, [_PREFIX], False))
            self._prefix = prefix

    def _decode(
        self, tree: TokenTree, start: int, sequences: Sequence[int], wants_states: bool
    ) -> Iterator[tuple[int, int]]:
        """Yields each text's place in the input, and where its output lies until the next step."""
        members: list[list[int]] = [[] for _ in tree.tokens]
        for sequence, node in zip(sequences, tree.ends.values(), strict=True):
            while node != ROOT:
                members[node].append(sequence)
                node = tree.parents[node]
        c.llama_set_embeddings(self._context, wants_states)
        # With states on, llama.cpp outputs every token anyway, and logs a line unless it was asked to.
        batch, outputs = self._batch, range(len(tree.tokens)) if wants_states else set(tree.ends.values())
        # A batch longer than the context was made for aborts the whole process.
        for first in range(0, len(tree.tokens), self._step):
            nodes = range(first, min(first + self._step, len(tree.tokens)))
            batch.n_tokens = len(nodes)
            for index, node in enumerate(nodes):
                batch.token[index], batch.pos[index] = tree.tokens[node], start + tree.depths[node]
                batch.logits[index], batch.n_seq_id[index] = node in outputs, len(members[node])
                for slot, sequence in enumerate(members[node]):
                    batch.seq_id[index][slot] = sequence
            if status := c.llama_decode(self._context, batch):
                raise ModelError(f"llama.cpp could not read the prompt (status {status}).")
            yield from ((place, node - first) for place, node in tree.ends.items() if node in nodes)


def _free(context: Any, batch: Any, _llama: object) -> None:
    """Holds on to the model, which must outlive its context."""
    c.llama_batch_free(batch)
    c.llama_free(context)
