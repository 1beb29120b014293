"""A model in the format of transformers, which is imported only if needed. Opening one reads no weights."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash, recall, remember
from kgtool.models.decoder import Decoder, StoredWeights, rotary_frequencies
from kgtool.models.model_files import ADAPTER_CONFIG, find_folder
from kgtool.models.prompt_tokens import MESSAGE_SLOT, PromptTokens
from kgtool.models.protocol import FINAL_LAYER, Floats, JsonSchema, Sampling, log_softmax
from kgtool.models.reply_tree import ReplyTree
from kgtool.models.transformers_sampling import grow_alone, grow_together
from kgtool.models.tree_reader import CALIBRATION_TEXT, TreeReader
from kgtool.models.whole_text_reader import WholeTextReader

_MAX_CONTEXT = 8192
#: Raised whenever the cache's settings, int8 weights or states of a prefix would come out differently.
_CACHE_VERSION = 1
_SETTINGS = """model_type hidden_size num_hidden_layers num_attention_heads num_key_value_heads hidden_act
rms_norm_eps rope_parameters no_rope_layers tie_word_embeddings max_position_embeddings sliding_window
quantization_config""".split()  # noqa: SIM905

log = logging.getLogger(__name__)


def best_hardware() -> tuple[str, str]:
    """The device to run on, and the precision in which it reads prompts fastest."""
    if torch.cuda.is_available():
        return "cuda", "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if torch.backends.mps.is_available():
        return "mps", "float16"
    if torch.backends.cpu.get_cpu_capability().startswith("AVX") and hasattr(
        torch.ops.onednn, "qlinear_prepack"
    ):
        return "cpu", "int8"
    return "cpu", "float32"


class TransformersModel:
    scores_options = True

    def __init__(
        self,
        spec: str,
        *,
        adapter: Path | None = None,
        precision: str | None = None,
    ) -> None:
        self._spec = spec
        self._folder, commit = find_folder(spec)
        self.adapter = adapter
        folders = [adapter, self._folder] if adapter else [self._folder]
        with self._loading():
            if (self._folder / ADAPTER_CONFIG).is_file():
                if adapter:
                    raise ModelError(f"{spec} is an adapter itself. Name the model that it was trained on.")
                base = json.loads((self._folder / ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"]
                self.adapter, (self._folder, _) = self._folder, find_folder(base)
                folders.append(self._folder)
            texts = (path for path in self._folder.iterdir() if path.suffix in (".json", ".txt", ".model"))
            self._key = f"{_CACHE_VERSION} {version('transformers')} {content_hash(sorted(texts))}"
            if not (settings := recall("settings", self._key)):
                remember("settings", self._key, settings := json.dumps(self._settings()).encode())
            self.config = SimpleNamespace(**json.loads(settings))
        self._device, self._precision = best_hardware()
        self._precision = precision or self._precision
        if self._precision == "int8" and not TreeReader.suits(self.config):
            self._precision = "float32"
        self._dtype = getattr(torch, "float32" if self._precision == "int8" else self._precision)
        self._reader: TreeReader | None = None

        def files(pattern: str) -> list[Path]:
            return [path for folder in folders for path in sorted(folder.glob(pattern))]

        self.provenance = {
            "backend": "transformers",
            "model": spec,
            "revision": commit
            or content_hash([*files("*.safetensors"), *files("*.json"), *files("*.jinja")]),
            "weights": content_hash(files("*.safetensors")),
            "precision": self._precision,
        }

    @property
    def probe_layers(self) -> tuple[int, ...]:
        return (max(1, round(self.config.num_hidden_layers * 0.6)),)

    def hidden_states(self, prefix: str, suffixes: Sequence[str], layers: Sequence[int]) -> Floats:
        count = self.config.num_hidden_layers
        if not all(layer == FINAL_LAYER or 1 <= layer <= count for layer in layers):
            raise ModelError(f"{self._spec} has layers 1 to {count}, so {list(layers)} cannot be read.")
        head, tails = self.tokens.continuations(prefix, suffixes)
        reader = self._reader_of_depth(count if FINAL_LAYER in layers else max(layers))
        return reader.states(head, tails, layers).numpy()

    def score_options(self, prefix: str, suffixes: Sequence[str], options: Sequence[str]) -> Floats:
        if not suffixes:
            return np.empty((0, len(options)))
        head, tails = self.tokens.continuations(prefix, suffixes)
        firsts = self.tokens.first_tokens(suffixes[0], options)
        reader = self._reader_of_depth(self.config.num_hidden_layers)
        return log_softmax(reader.logits(head, tails, firsts).numpy())

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        matcher = self._matcher(schema) if schema else None
        return [reply for [reply] in self.sample("", prompts, Sampling(max_tokens=max_tokens), matcher)]

    def sample(
        self, prefix: str, suffixes: Sequence[str], sampling: Sampling, matcher: Any = None
    ) -> list[list[str]]:
        head, tails = self.tokens.chat_continuations(prefix, suffixes, sampling.max_tokens)
        labels, samples = self.tokens.label_trie(sampling.labels), range(sampling.count)
        trees = [ReplyTree(tail, sampling, self.end_tokens, labels, samples, matcher) for tail in tails]
        if trees and head and TreeReader.suits(self.config):
            grow_together(self._tree_reader(self.config.num_hidden_layers), head, trees)
        else:
            for tree in trees:
                grow_alone(self._whole_model, head, tree)
        return [
            [
                self.tokenizer.decode([*reply], skip_special_tokens=True).strip()
                for reply in tree.replies.values()
            ]
            for tree in trees
        ]

    def _matcher(self, schema: JsonSchema) -> Any:
        from llguidance import LLMatcher
        from llguidance.hf import from_tokenizer

        grammar = LLMatcher.grammar_from_json_schema(dict(schema), defaults={"whitespace_pattern": " ?"})
        matcher = LLMatcher(from_tokenizer(self.tokenizer), grammar, log_level=0)
        if matcher.is_error():
            raise ModelError(f"The JSON schema cannot be enforced: {matcher.get_error()}")
        return matcher

    @cached_property
    def end_tokens(self) -> list[int]:
        """Each ends a reply. A chat format's own comes first."""
        closing = self.tokens.chat_frame("")[1][:1]
        control = [token for token in closing if token in self.tokenizer.added_tokens_decoder]
        return list(dict.fromkeys([*control, self.tokenizer.eos_token_id]))

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            tokenizer = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
        # Without its files, transformers makes a tokenizer that knows no words.
        if not tokenizer.encode("word", add_special_tokens=False):
            raise ModelError(f"{self._spec} has no tokenizer files. Save the tokenizer beside the weights.")
        return tokenizer

    @cached_property
    def tokens(self) -> PromptTokens:
        limits = [self.config.max_position_embeddings, _MAX_CONTEXT]
        if TreeReader.suits(self.config):
            limits.append(self.config.sliding_window)
        return PromptTokens(
            plain=self._plain_tokens,
            start=self.config.start,
            limit=min(filter(None, limits)),
            with_control=lambda text: self.tokenizer.encode(text, add_special_tokens=False),
            template=lambda: (
                self.tokenizer.chat_template
                and self.tokenizer.apply_chat_template(
                    [{"role": "user", "content": MESSAGE_SLOT}],
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking=False,
                )
            ),
        )

    @cached_property
    def _plain_tokens(self) -> Callable[[str], list[int]]:
        if not self.config.tokenizer:
            return partial(
                self.tokenizer.encode, add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        tokenizer = Tokenizer.from_str(self.config.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        return lambda text: tokenizer.encode(text, add_special_tokens=False).ids

    def _settings(self) -> dict[str, Any]:
        """What transformers makes of the model's files, with its defaults and repairs to the tokenizer."""
        from transformers import AutoConfig

        config = AutoConfig.from_pretrained(self._folder, trust_remote_code=False).get_text_config()
        backend = getattr(self.tokenizer, "backend_tokenizer", None)
        return {name: getattr(config, name, None) for name in _SETTINGS} | {
            "rotary": TreeReader.suits(config) and rotary_frequencies(config),
            "tokenizer": backend and backend.to_str(),
            "start": [
                token for token in self.tokenizer.encode("")[:1] if token == self.tokenizer.bos_token_id
            ],
        }

    @cached_property
    def _whole_model(self) -> Any:
        return self.load(self._dtype).to(self._device)

    def _reader_of_depth(self, depth: int) -> TreeReader | WholeTextReader:
        return (
            self._tree_reader(depth) if TreeReader.suits(self.config) else WholeTextReader(self._whole_model)
        )

    def _tree_reader(self, depth: int) -> TreeReader:
        if self._reader is None or self._reader.decoder.depth != depth:
            self._reader = None  # Frees the old weights before the new ones are made.
            with self._loading():
                # Adapters come and go, and each would leave gigabytes in the cache.
                key = f"{self._key} {self.provenance['weights']} {self._precision}"
                decoder = Decoder(
                    self._weights(),
                    self.config,
                    depth=depth,
                    device=self._device,
                    precision=self._precision,
                    key="" if self.adapter else key,
                )
                self._reader = TreeReader(decoder, self.tokens.start + self.tokens.plain(CALIBRATION_TEXT))
        return self._reader

    def _weights(self) -> Mapping[str, torch.Tensor]:
        if self.adapter:
            return {name.removeprefix("model."): each for name, each in self.load().state_dict().items()}
        log.info("Loading %s (%s, %s)", self._spec, self._device, self._precision)
        return StoredWeights(self._folder)

    def load(self, dtype: torch.dtype | str = "auto") -> Any:
        from transformers import AutoModelForCausalLM
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # type: ignore[no-untyped-call]
        log.info("Loading %s (%s, %s)", self._spec, self._device, self._precision)
        with self._loading():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self._folder,
                dtype=dtype,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            model, report = loaded
            if report["missing_keys"]:
                raise ValueError("it lacks weights that a text-generating model needs")
            if self.adapter:
                from peft import PeftModel

                model = PeftModel.from_pretrained(
                    model.float() if dtype == "auto" else model, str(self.adapter)
                ).merge_and_unload()
        return model.eval().requires_grad_(False)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except ModelError:
            raise
        except KeyError as error:
            raise ModelError(f"{self._spec} cannot be loaded: its files lack {error}.") from error
        except Exception as error:  # A damaged file surfaces as any of a dozen libraries' errors.
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"{self._spec} cannot be loaded: {cause}") from error
