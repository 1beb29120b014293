"""A fine-tuned encoder as a tagger. On x86 processors it runs in 8-bit integers."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from kgtool.errors import ModelError
from kgtool.mentions.lexicon import shape
from kgtool.mentions.tagger import COLUMNS, HEADS, Scores, Sentence, batches_by_length, normalised
from kgtool.models.int8 import replace_linear_layers
from kgtool.models.model_files import find_folder
from kgtool.models.transformers_backend import best_hardware

#: Beside an adapter: the pretrained encoder, its `fingerprint`, and the number of its layers that are kept.
BASE_FILE = "base.json"
#: A longer sentence is read in parts.
_WORDS_A_PART = 120
_MOST_TOKENS = 384
_BATCH_TOKENS = 768
#: Padding costs as much as text, so a batch holds only sentences of about one length.
_LENGTH_STEP = 1.25
_LONGEST_WORD = 24
_NO_SPACE_BEFORE, _NO_SPACE_AFTER = set(".,;:)]%-/_'+*"), set("([-/_'*")
#: Shows the integer layers which channels run large.
_TYPICAL = (
    "Reads were aligned with Bowtie 2.3.4 [12], and the counts were analysed in the R package edgeR "
    "(https://bioconductor.org). We found no difference between the two groups of patients (p = 0.21)."
)


class Tokens(NamedTuple):
    ids: list[int]
    #: The position of each word's first token.
    firsts: list[int]


def tokenised(tokenizer: Any, words: Sequence[str], glued: Sequence[bool]) -> Tokens:
    """Spaced as in print, so that it makes no difference whether the input came as tokens."""
    text, starts = "", []
    for word, joined in zip(words, glued, strict=True):
        text += "" if joined or word in _NO_SPACE_BEFORE or text[-1:] in _NO_SPACE_AFTER else " "
        starts.append(len(text))
        text += (
            "/".join(word.split("/")[:3])[:_LONGEST_WORD]
            if shape(word) == "address"
            else word[:_LONGEST_WORD]
        )
    encoding = tokenizer(
        text, return_offsets_mapping=True, truncation=True, max_length=_MOST_TOKENS, split_special_tokens=True
    )
    ends = [end for _, end in encoding["offset_mapping"][:-1]]
    return Tokens(encoding["input_ids"], np.searchsorted(ends, starts, "right").tolist())


def word_logits(network: Any, batch: Sequence[Tokens]) -> Tensor:
    """A row for each word of each sentence."""
    ids, mask = (
        nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)
        for rows, filler in (
            ([each.ids for each in batch], network.config.pad_token_id or 0),
            ([[1] * len(each.ids) for each in batch], 0),
        )
    )
    logits: Tensor = network(input_ids=ids.to(network.device), attention_mask=mask.to(network.device)).logits
    rows = [row for row, each in enumerate(batch) for _ in each.firsts]
    return logits[rows, [first for each in batch for first in each.firsts]]


def open_network(folder: Path, **settings: Any) -> tuple[Any, Any]:
    """A token classifier on the best device, and its tokenizer."""
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        network = AutoModelForTokenClassification.from_pretrained(
            folder, local_files_only=True, use_safetensors=True, dtype=torch.float32, **settings
        )
        return network.to(best_hardware()[0]).eval(), AutoTokenizer.from_pretrained(
            folder, local_files_only=True
        )
    except Exception as error:  # Each kind of damage to a folder raises another library's error.
        raise ModelError(f"{folder} cannot be loaded as an encoder: {error}") from error


def open_base(folder: Path, layers: int) -> tuple[Any, Any]:
    """A pretrained encoder's lower layers, under an untrained output layer."""
    return open_network(
        folder, id2label=dict(enumerate(COLUMNS)), num_hidden_layers=layers, ignore_mismatched_sizes=True
    )


def fingerprint(network: Any) -> str:
    """Of a sample of the pretrained weights."""
    sample = torch.cat([each.detach().flatten()[:64] for each in network.base_model.parameters()])
    return hashlib.sha256(sample.sort().values.cpu().numpy().tobytes()).hexdigest()


def _open_tuned(folder: Path) -> tuple[Any, Any]:
    """From a whole network, or from an adapter, whose base is downloaded if need be."""
    if not (folder / BASE_FILE).is_file():
        return open_network(folder)
    from peft import PeftModel

    base = json.loads((folder / BASE_FILE).read_bytes())
    network, tokenizer = open_base(find_folder(base["encoder"])[0], base["layers"])
    if fingerprint(network) != base["fingerprint"]:
        raise ModelError(f"{base['encoder']} has other weights than those that this model was tuned on.")
    return PeftModel.from_pretrained(network, str(folder)).merge_and_unload(), tokenizer


def _use_int8(network: Any, tokenizer: Any) -> None:
    """Replace the encoder's linear layers, where that is faster."""
    if best_hardware()[1] != "int8":
        return
    layers = replace_linear_layers(network.base_model)
    words = _TYPICAL.split()
    with torch.no_grad():
        word_logits(network, [tokenised(tokenizer, words, [False] * len(words))])
    for layer in layers:
        layer.exact = False


class EncoderTagger:
    def __init__(self, folder: Path) -> None:
        self._network, self._tokenizer = _open_tuned(folder)
        _use_int8(self._network, self._tokenizer)
        # The tokenizer changes its own settings at each call, and torch uses every core as it is.
        self._lock = threading.Lock()

    def scores(self, sentences: Sequence[Sentence]) -> list[Scores]:
        if not sentences:
            return []
        with self._lock, torch.inference_mode():
            parts = [
                tokenised(
                    self._tokenizer, each.words[at : at + _WORDS_A_PART], each.glued[at : at + _WORDS_A_PART]
                )
                for each in sentences
                for at in range(0, len(each.words), _WORDS_A_PART)
            ]
            logits: dict[int, Tensor] = {}
            for batch in _batches([len(each.ids) for each in parts]):
                rows = word_logits(self._network, [parts[at] for at in batch])
                logits.update(
                    zip(batch, torch.split(rows, [len(parts[at].firsts) for at in batch]), strict=True)
                )
            joined = torch.cat([logits[at] for at in range(len(parts))]).cpu().numpy()
        assert joined.shape[1] == len(COLUMNS)
        scores = np.hstack([normalised(joined[:, head]) for head in HEADS])
        return np.split(scores, np.cumsum([len(each.words) for each in sentences[:-1]]))


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    for batch in batches_by_length(lengths, _BATCH_TOKENS):
        start = 0
        for at in range(1, len(batch) + 1):
            if at == len(batch) or lengths[batch[at]] > _LENGTH_STEP * lengths[batch[start]] + 4:
                yield batch[start:at]
                start = at
