"""Fine-tuning an encoder within what two processor cores can do."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoConfig

from kgtool.errors import ModelError
from kgtool.mentions.encoder import Tokens, open_network, tokenised, use_integers, word_logits
from kgtool.mentions.learning.examples import Examples
from kgtool.mentions.tagging import COLUMNS, HEADS, NO_TARGET, batches_by_length

#: The top layers mostly serve to predict masked words, and are dropped. The lowest stay as they are.
_KEPT, _FROZEN = 5 / 6, 0.4
_RATE, _HEAD_RATE = 1e-4, 1e-3
_WARM_UP = 0.08
#: A step is made of several small batches, since sentences of one length are also of one sort.
_BATCH_TOKENS, _BATCHES_A_STEP = 280, 2
_NEGATIVES = 0.6
_SWAPS = 0.25
_LONGEST = 48
#: A little doubt is kept about kinds and intentions, so that they can be pooled with other evidence.
_SMOOTHING = (0.0, 0.03, 0.03)

log = logging.getLogger(__name__)


def fine_tune(examples: Examples, encoder: Path, folder: Path, *, epochs: int) -> None:
    """Write the trained token classifier to `folder`, in transformers' own format."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    depth = max(
        1, round(_KEPT * AutoConfig.from_pretrained(encoder, local_files_only=True).num_hidden_layers)
    )
    network, tokenizer = open_network(
        encoder, id2label=dict(enumerate(COLUMNS)), num_hidden_layers=depth, ignore_mismatched_sizes=True
    )
    layers = next(
        (each for each in network.modules() if isinstance(each, nn.ModuleList) and len(each) == depth), None
    )
    if layers is None:
        raise ModelError(f"{encoder} is not an encoder of BERT's family.")
    lower, upper = layers[: int(_FROZEN * depth)], layers[int(_FROZEN * depth) :]
    network.base_model.requires_grad_(False)
    head = [each for each in network.parameters() if each.requires_grad]
    replaced = use_integers(lower, network, tokenizer)
    upper.requires_grad_(True).train()
    optimiser = torch.optim.AdamW(
        [{"params": upper.parameters(), "peak": _RATE}, {"params": head, "peak": _HEAD_RATE}], fused=True
    )
    batches = [batch for _ in range(epochs) for batch in _epoch(examples, tokenizer, random)]
    started = reported = time.monotonic()
    losses = []
    for done, batch in enumerate(batches, 1):
        targets = torch.from_numpy(np.concatenate([each for _, each in batch])).to(network.device)
        loss = _loss(word_logits(network, [each for each, _ in batch]), targets) / (
            _BATCH_TOKENS * _BATCHES_A_STEP
        )
        torch.autograd.backward(loss)
        losses.append(loss.item())
        if done % _BATCHES_A_STEP == 0:
            _step(optimiser, done / (len(batches) + 1))
        if (now := time.monotonic()) - reported > 30:
            left = (now - started) * (len(batches) - done) / done / 60
            log.info(
                "Fine-tuning: %d%%, loss %.3f, %.0f min left",
                100 * done / len(batches),
                np.mean(losses),
                left,
            )
            reported, losses = now, []
    for parent, name, original in replaced:
        setattr(parent, name, original)
    network.half().save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _epoch(
    examples: Examples, tokenizer: Any, random: np.random.Generator
) -> Iterator[list[tuple[Tokens, Any]]]:
    chosen = examples.positives(random) + examples.negatives(_NEGATIVES, 1.5, random)
    sentences = [examples.varied(at, random, swaps=_SWAPS, longest=_LONGEST) for at in chosen]
    tokens = [tokenised(tokenizer, each.words, each.glued) for each in sentences]
    batches = list(batches_by_length([len(each.ids) + random.random() for each in tokens], _BATCH_TOKENS))
    for number in random.permutation(len(batches)):
        yield [(tokens[at], sentences[at].targets()) for at in batches[number]]


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over words and heads. A name's later words have less say in its kind and intention."""
    tags, kinds, intentions = (
        cross_entropy(
            logits[:, head], targets[:, at], ignore_index=NO_TARGET, reduction="none", label_smoothing=doubt
        )
        for at, (head, doubt) in enumerate(zip(HEADS, _SMOOTHING, strict=True))
    )
    return (tags + torch.where(targets[:, 0] % 2 == 1, 1.0, 0.3) * (kinds + intentions)).sum()


def _step(optimiser: torch.optim.Optimizer, progress: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    nn.utils.clip_grad_norm_([each for group in optimiser.param_groups for each in group["params"]], 1.0)
    optimiser.step()
    optimiser.zero_grad()
