"""Runs many short continuations of one prefix through llama.cpp. No other module calls its C API."""

import ctypes
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import llama_cpp as c
import numpy as np

from kgtool.errors import ModelError
from kgtool.models.protocol import Floats
from kgtool.models.reply_tree import ReplyTree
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
        # An adapter belongs to a context, and the library has given it only to its own.
        if adapter := llama._lora_adapter:
            c.llama_set_adapters_lora(
                handle, (c.llama_adapter_lora_p_ctypes * 1)(adapter), 1, (ctypes.c_float * 1)(1)
            )

    @cached_property
    def end_tokens(self) -> list[int]:
        vocabulary = c.llama_model_get_vocab(self.llama.model)
        return [token for token in range(self.llama.n_vocab()) if c.llama_vocab_is_eog(vocabulary, token)]

    def replies_at_once(self, room: int) -> int:
        return min(room, _MAX_SEQUENCES if self.shares_prefix else 1)

    def grow(self, prefix: Sequence[int], trees: Sequence[ReplyTree]) -> None:
        """Trees of one prompt, in turn. Each reply is a sequence that shares the prompt's cells."""
        self._keep_prefix(prefix if self.shares_prefix else [])
        known = len(self._prefix or ())
        prompt = TokenTree()
        prompt.add(0, [*prefix, *trees[0].prompt][known:])
        try:
            ((_, index),) = self._decode(prompt, known, [_PREFIX], False)
            first = self._logits_at(index).copy()
            for tree in trees:
                self._grow(tree, first, len(prefix) + len(tree.prompt))
        finally:
            if not c.llama_memory_seq_rm(self._memory, _PREFIX, known, -1):
                self._prefix = None

    def _grow(self, tree: ReplyTree, first: Floats, position: int) -> None:
        sequences = {sample: number for number, sample in enumerate(tree.replies, 1)}
        rows = [first]
        try:
            for sequence in sequences.values():
                c.llama_memory_seq_cp(self._memory, _PREFIX, sequence, -1, -1)
            while True:
                tree.grow_from_all(rows)
                if not tree.branches:
                    return
                self._submit(
                    [
                        (branch.tokens[-1], position, [sequences[each] for each in branch.samples], True)
                        for branch in tree.branches
                    ]
                )
                rows, position = [self._logits_at(index) for index in range(len(tree.branches))], position + 1
        finally:
            for sequence in sequences.values():
                c.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def _logits_at(self, index: int) -> Floats:
        row: Floats = np.ctypeslib.as_array(
            c.llama_get_logits_ith(self._context, index), (self.llama.n_vocab(),)
        )
        return row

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
        outputs = range(len(tree.tokens)) if wants_states else set(tree.ends.values())
        # A batch longer than the context was made for aborts the whole process.
        for first in range(0, len(tree.tokens), self._step):
            nodes = range(first, min(first + self._step, len(tree.tokens)))
            self._submit([(tree.tokens[n], start + tree.depths[n], members[n], n in outputs) for n in nodes])
            yield from ((place, node - first) for place, node in tree.ends.items() if node in nodes)

    def _submit(self, tokens: Sequence[tuple[int, int, list[int], bool]]) -> None:
        """Each token comes with its position, its sequences, and whether its output is wanted."""
        batch = self._batch
        batch.n_tokens = len(tokens)
        for index, (token, position, sequences, is_wanted) in enumerate(tokens):
            batch.token[index], batch.pos[index] = token, position
            batch.logits[index], batch.n_seq_id[index] = is_wanted, len(sequences)
            for slot, sequence in enumerate(sequences):
                batch.seq_id[index][slot] = sequence
        if status := c.llama_decode(self._context, batch):
            raise ModelError(f"llama.cpp could not read the prompt (status {status}).")


def _free(context: Any, batch: Any, _llama: object) -> None:
    """Holds on to the model, which must outlive its context."""
    c.llama_batch_free(batch)
    c.llama_free(context)
