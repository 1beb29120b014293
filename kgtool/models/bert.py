"""BERT and MPNet sentence encoders in NumPy. Importing sentence-transformers takes longer than most jobs."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from kgtool.parallel import in_threads

Array = NDArray[np.float32]

_BATCH_TOKENS = 512
_TOKENIZERS = {"BertTokenizer", "MPNetTokenizer", "PreTrainedTokenizerFast"}
_MPNET_NAMES = {
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
}
#: A least-squares fit of artanh(erf(x/√2))/x in x², which gives GELU to 4e-6. SciPy's erf is far slower.
_GELU = (1.13976384e-06, -3.09308368e-05, -1.23108506e-04, 3.64659927e-02, 7.97829034e-01)


class Bert:
    """Gives the vectors that sentence-transformers gives, within rounding."""

    def __init__(self, folder: Path) -> None:
        """Raises an error for any model that has a setting or a part which is not computed here."""

        def read(name: str) -> Any:
            return json.loads((folder / name).read_bytes())

        self._config = config = read("config.json")
        settings, words = read("sentence_bert_config.json"), read("tokenizer_config.json")
        modules = [module["type"].rpartition(".")[2] for module in read("modules.json")]
        pooling = read("1_Pooling/config.json")
        modes = [name for name, chosen in pooling.items() if name.startswith("pooling_mode") and chosen]
        if not (
            config["model_type"] in ("bert", "mpnet")
            and (config["hidden_act"], config.get("position_embedding_type", "absolute"))
            == ("gelu", "absolute")
            and modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            and modes in (["pooling_mode_mean_tokens"], ["pooling_mode_cls_token"])
            and pooling.get("include_prompt", True)
            and [name for name, value in settings.items() if value] == ["max_seq_length"]
            and words["tokenizer_class"] in _TOKENIZERS
        ):
            raise ValueError("not a plain BERT or MPNet encoder")
        self._pooled = slice(1 if modes == ["pooling_mode_cls_token"] else None)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        lowercase = getattr(self._tokenizer.normalizer, "lowercase", None)
        if lowercase not in (None, words.get("do_lower_case", lowercase)):
            raise ValueError("the tokenizer's files disagree")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(settings["max_seq_length"])
        self._tokenizer.encode_special_tokens = True  # A text that spells `<mask>` stays text.
        self._weights = dict(_mapped_weights(folder / "model.safetensors"))
        if (
            sum(name.startswith("encoder.layer.") for name in self._weights)
            != 16 * config["num_hidden_layers"]
        ):
            raise ValueError("the layers' weights are incomplete, or not float32")
        self._embeddings([[0]])  # Fails if theirs are.

    def embed(self, texts: Sequence[str]) -> Array:
        """A row of length one for each text."""
        tokens = [each.ids for each in self._tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort([len(each) for each in tokens], kind="stable")
        ends = np.cumsum([len(tokens[place]) for place in order])
        batches = np.split(order, np.flatnonzero(np.diff(ends // _BATCH_TOKENS)) + 1)
        parts = in_threads(lambda places: self._batch([tokens[place] for place in places]), batches)
        vectors: Array = np.concatenate(list(parts))[np.argsort(order)]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return vectors

    def _batch(self, texts: list[list[int]]) -> Array:
        """The texts, shortest first, lie end to end without padding. Those of one length attend together."""
        runs = [(len(list(run)), length) for length, run in groupby(map(len, texts))]
        bounds = np.cumsum([count * length for count, length in runs])[:-1]
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]
        states, bias = self._embeddings(texts), self._position_bias(len(texts[-1]))
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}."
            parts = [
                self._linear(f"{layer}attention.self.{each}", states) for each in ("query", "key", "value")
            ]
            parts.append(attended := np.empty_like(states))
            for (count, length), *rows in zip(runs, *(np.split(each, bounds) for each in parts), strict=True):
                query, key, value, out = (
                    each.reshape(count, length, heads, -1).swapaxes(1, 2) for each in rows
                )
                scores = (query * (width // heads) ** -0.5) @ key.mT
                if bias is not None:
                    scores += bias[:, :length, :length]
                scores -= scores.max(axis=-1, keepdims=True)
                np.exp(scores, out=scores)
                np.divide(scores @ value, scores.sum(axis=-1, keepdims=True), out=out)
            states += self._linear(f"{layer}attention.output.dense", attended)
            self._normalise(f"{layer}attention.output.LayerNorm", states)
            states += self._linear(
                f"{layer}output.dense", _gelu(self._linear(f"{layer}intermediate.dense", states))
            )
            self._normalise(f"{layer}output.LayerNorm", states)
        by_run = zip(runs, np.split(states, bounds), strict=True)
        return np.concatenate(
            [rows.reshape(*run, width)[:, self._pooled].mean(axis=1) for run, rows in by_run]
        )

    def _embeddings(self, texts: list[list[int]]) -> Array:
        is_bert = self._config["model_type"] == "bert"
        positions = np.concatenate([np.arange(len(text)) for text in texts]) + (0 if is_bert else 2)
        states: Array = self._weights["embeddings.word_embeddings.weight"][np.concatenate(texts)]
        states += self._weights["embeddings.position_embeddings.weight"][positions]
        if is_bert:
            states += self._weights["embeddings.token_type_embeddings.weight"][0]
        self._normalise("embeddings.LayerNorm", states)
        return states

    def _position_bias(self, length: int) -> Array | None:
        """MPNet's, by head, query and key. Each direction has 16 buckets, which widen from 8 tokens on."""
        if self._config["model_type"] == "bert":
            return None
        offsets = np.arange(length) - np.arange(length)[:, None]
        far = 8 + (2 * np.log2(np.abs(offsets).clip(min=8) / 8)).astype(np.intp)
        buckets = np.minimum(np.abs(offsets), far).clip(max=15) + 16 * (offsets > 0)
        bias: Array = self._weights["encoder.relative_attention_bias.weight"].T.take(buckets, axis=1)
        return bias

    def _linear(self, name: str, states: Array) -> Array:
        product: Array = states @ self._weights[f"{name}.weight"].T
        product += self._weights[f"{name}.bias"]
        return product

    def _normalise(self, name: str, states: Array) -> None:
        states -= states.mean(axis=1, keepdims=True)
        states /= np.sqrt(np.vecdot(states, states) / states.shape[1] + self._config["layer_norm_eps"])[
            :, None
        ]
        states *= self._weights[f"{name}.weight"]
        states += self._weights[f"{name}.bias"]


def _gelu(states: Array) -> Array:
    """In place, and a few rows at a time, which stay in the processor's cache."""
    for rows in np.split(states, range(32, len(states), 32)):
        squares = rows * rows
        factor = squares * _GELU[0]
        for coefficient in _GELU[1:-1]:
            factor += coefficient
            factor *= squares
        rows *= 0.5 + 0.5 * np.tanh((factor + _GELU[-1]) * rows)
    return states


def _mapped_weights(path: Path) -> Iterator[tuple[str, Array]]:
    """The float32 tensors of a safetensors file, by BERT's names. That library would copy them all."""
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8], "little")
    for name, tensor in json.loads(content[8:start].tobytes()).items():
        if tensor.get("dtype") == "F32":
            for own, berts in _MPNET_NAMES.items():
                name = name.replace(own, berts)
            weights = content[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
            yield name, np.require(weights, requirements="A")
