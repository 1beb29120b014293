"""A GGUF file run by llama.cpp. Opening one reads no weights."""

import json
import logging
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash
from kgtool.models.model_files import ADAPTER_GGUF, find_gguf
from kgtool.models.prompt_tokens import MESSAGE_SLOT, PromptTokens
from kgtool.models.protocol import FINAL_LAYER, Floats, JsonSchema, Sampling, log_softmax
from kgtool.models.reply_tree import ReplyTree
from kgtool.parallel import core_count

if TYPE_CHECKING:
    from kgtool.models.llama_cpp_reader import LlamaCppReader

_CONTEXT = 4096

log = logging.getLogger(__name__)


class LlamaCppModel:
    scores_options = True
    probe_layers = (FINAL_LAYER,)

    def __init__(self, spec: str, *, adapter: Path | None = None) -> None:
        if find_spec("llama_cpp") is None:
            raise ModelError("GGUF models need llama.cpp. Install it with: pip install llama-cpp-python")
        self._spec = spec
        self._path = find_gguf(spec)
        self._adapter = adapter and adapter / ADAPTER_GGUF
        if self._adapter and not self._adapter.is_file():
            raise ModelError(
                "This adapter has no form for llama.cpp. Run it on the model that it was trained on."
            )
        files = [self._path, self._adapter] if self._adapter else [self._path]
        self.provenance = {"backend": "llama.cpp", "model": spec, "revision": content_hash(files)}

    def hidden_states(self, prefix: str, suffixes: Sequence[str], layers: Sequence[int]) -> Floats:
        if list(layers) != [FINAL_LAYER]:
            raise ModelError("llama.cpp gives the state of the final layer only.")
        return self._reader.states(*self._reader_tokens.continuations(prefix, suffixes))[:, None]

    def score_options(self, prefix: str, suffixes: Sequence[str], options: Sequence[str]) -> Floats:
        if not suffixes:
            return np.empty((0, len(options)))
        tokens = self._reader_tokens
        head, tails = tokens.continuations(prefix, suffixes)
        return log_softmax(self._reader.logits(head, tails, tokens.first_tokens(suffixes[0], options)))

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        from llama_cpp.llama_grammar import LlamaGrammar

        llama = self._generator
        # The library's chat call obeys control tokens in a message, and silently ignores a `json_schema`.
        grammar = LlamaGrammar.from_json_schema(json.dumps(schema), verbose=False) if schema else None
        head, tails = self._tokens(llama).chat_continuations("", prompts, max_tokens)
        # Each call keeps the cache of whatever its prompt has in common with the one before.
        replies = (
            llama.create_completion(
                head + tail, max_tokens=max_tokens, temperature=0, repeat_penalty=1, grammar=grammar
            )
            for tail in tails
        )
        return [reply["choices"][0]["text"].strip() for reply in replies]

    def sample(self, prefix: str, suffixes: Sequence[str], sampling: Sampling) -> list[list[str]]:
        reader, tokens = self._reader, self._reader_tokens
        head, tails = tokens.chat_continuations(prefix, suffixes, sampling.max_tokens)
        labels = tokens.label_trie(sampling.labels)

        def replies(tail: list[int]) -> list[str]:
            size = reader.replies_at_once((_CONTEXT - len(head) - len(tail)) // sampling.max_tokens)
            waves = (range(sampling.count)[start : start + size] for start in range(0, sampling.count, size))
            trees = [ReplyTree(tail, sampling, reader.end_tokens, labels, wave) for wave in waves]
            reader.grow(head, trees)
            spelt = (reader.llama.detokenize(reply) for tree in trees for reply in tree.replies.values())
            return [each.decode(errors="replace").strip() for each in spelt]

        return [replies(tail) for tail in tails]

    @staticmethod
    def _chat_template(llama: Any) -> str | None:
        from llama_cpp.llama_chat_format import Jinja2ChatFormatter

        if not (template := llama.metadata.get("tokenizer.chat_template")):
            return None
        end, start = (
            llama.detokenize([token], special=True).decode() if token >= 0 else ""
            for token in (llama.token_eos(), llama.token_bos())
        )
        formatter = Jinja2ChatFormatter(template, eos_token=end, bos_token=start)
        return formatter(messages=[{"role": "user", "content": MESSAGE_SLOT}], enable_thinking=False).prompt

    @cached_property
    def _reader_tokens(self) -> PromptTokens:
        return self._tokens(self._reader.llama)

    @classmethod
    def _tokens(cls, llama: Any) -> PromptTokens:
        return PromptTokens(
            plain=lambda text: llama.tokenize(text.encode(), add_bos=False, special=False),
            start=[token for token in llama.tokenize(b"", add_bos=True)[:1] if token == llama.token_bos()],
            limit=_CONTEXT,
            with_control=lambda text: llama.tokenize(text.encode(), add_bos=False, special=True),
            template=lambda: cls._chat_template(llama),
        )

    @cached_property
    def _generator(self) -> Any:
        return self._load(_CONTEXT)

    @cached_property
    def _reader(self) -> "LlamaCppReader":
        from kgtool.models.llama_cpp_reader import LlamaCppReader

        # The reader makes a context of its own, so the one that comes with the model is kept small.
        return LlamaCppReader(self._load(32), context=_CONTEXT)

    def _load(self, context: int) -> Any:
        from llama_cpp.llama import Llama
        from psutil import cpu_count

        log.info("Loading %s (llama.cpp)", self._spec)
        # The library's default is half the processors, and more threads than we may use stall each other.
        threads = min(core_count(), cpu_count(logical=False) or core_count())
        try:
            return Llama(
                str(self._path),
                n_ctx=context,
                n_gpu_layers=-1,
                n_threads=threads,
                n_threads_batch=threads,
                lora_path=str(self._adapter) if self._adapter else None,
                verbose=False,
            )
        except RuntimeError as error:
            raise ModelError(
                f"The adapter does not fit {self._spec}: it was trained on another model."
            ) from error
        except ValueError as error:
            raise ModelError(
                f"{self._spec} cannot be loaded: it is damaged, no GGUF model, or too large for memory."
            ) from error
