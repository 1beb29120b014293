"""Fine-tuning an encoder within what two processor cores can do."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoConfig

from kgtool.errors import ModelError
from kgtool.mentions.encoder import Tokens, open_network, tokenised, use_integers, word_logits
from kgtool.mentions.learning.adapters import Adapted
from kgtool.mentions.learning.examples import Examples
from kgtool.mentions.tagger import COLUMNS, HEADS, NO_TARGET, batches_by_length
from kgtool.models.int8 import linear_layers

#: The top layers mostly serve to predict masked words, and are dropped. The lowest stay as they are.
_KEPT, _FROZEN = 5 / 6, 0.3
#: For the adapters, and for the new output layer.
_RATES = 6e-4, 1.5e-3
_WARM_UP = 0.05
#: A step is made of several small batches, since sentences of one length are also of one sort.
_BATCH_TOKENS, _BATCHES_A_STEP = 240, 2
_NEGATIVES = 0.6
_SWAPS = 0.25
_LONGEST = 48
#: A little doubt is kept about kinds and intentions, so that they can be pooled with other evidence.
_SMOOTHING = (0.0, 0.03, 0.03)

#: Each sentence with its targets.
Batch = list[tuple[Tokens, Any]]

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
    network.base_model.requires_grad_(False)
    originals, upper = linear_layers(network.base_model), linear_layers(layers[int(_FROZEN * depth) :])
    use_integers(network, tokenizer)
    for parent, name, original in upper:
        setattr(parent, name, Adapted(original, getattr(parent, name)))
    batches = [batch for _ in range(epochs) for batch in _epoch(examples, tokenizer, random)]
    log.info("Fine-tuning on %s tokens.", f"{sum(len(each.ids) for batch in batches for each, _ in batch):,}")
    _train(network, batches)
    for parent, name, original in upper:
        getattr(parent, name).merge_into(original)
    for parent, name, original in originals:
        setattr(parent, name, original)
    network.half().save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _train(network: Any, batches: list[Batch]) -> None:
    """Each batch of a step has a thread, which loses less to waiting than sharing every product does."""
    learning = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(
        [{"params": learning[:-2]}, {"params": learning[-2:]}], betas=(0.9, 0.98), fused=True
    )

    def gradients(batch: Batch) -> tuple[float, tuple[Tensor, ...]]:
        targets = torch.from_numpy(np.concatenate([each for _, each in batch])).to(network.device)
        loss = _loss(word_logits(network, [each for each, _ in batch]), targets) / _BATCH_TOKENS
        return loss.item(), torch.autograd.grad(loss / _BATCHES_A_STEP, learning)

    started = reported = time.monotonic()
    threads = torch.get_num_threads()
    losses: list[float] = []
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(max(1, threads // _BATCHES_A_STEP))
        pool = stack.enter_context(ThreadPoolExecutor(min(threads, _BATCHES_A_STEP)))
        for first in range(0, len(batches), _BATCHES_A_STEP):
            found, parts = zip(*pool.map(gradients, batches[first : first + _BATCHES_A_STEP]), strict=True)
            for weights, *shares in zip(learning, *parts, strict=True):
                weights.grad = reduce(torch.add, shares).contiguous()
            done = (first + 1) / len(batches)
            for group, rate in zip(optimiser.param_groups, _RATES, strict=True):
                group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            nn.utils.clip_grad_norm_(learning, 1.0)
            optimiser.step()
            losses += found
            if (now := time.monotonic()) - reported > 30:
                left = (now - started) * (1 - done) / done / 60
                log.info("Fine-tuning: %d%%, loss %.3f, %.0f min left", 100 * done, np.mean(losses), left)
                reported, losses = now, []


def _epoch(examples: Examples, tokenizer: Any, random: np.random.Generator) -> Iterator[Batch]:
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
    return (tags + torch.where(targets[:, 0] % 2 == 1, 1.5, 0.4) * (kinds + intentions)).sum()
