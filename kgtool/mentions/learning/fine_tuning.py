"""Fine-tuning an encoder with LoRA, within what a processor can do."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from peft.helpers import disable_input_dtype_casting
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoConfig

from kgtool.errors import ModelError
from kgtool.mentions.encoder import BASE_FILE, Tokens, fingerprint, open_base, tokenised, word_logits
from kgtool.mentions.learning.examples import Examples
from kgtool.mentions.tagger import ATTRIBUTE_TAGS, HEADS, NO_TARGET, Sentence, batches_by_length
from kgtool.models.model_files import ADAPTER_CONFIG
from kgtool.progress import Progress

#: The top layers mostly serve to predict masked words, and are dropped. The lowest stay as they are.
_KEPT, _FROZEN = 2 / 3, 0.25
_RANK = 32
#: For the adapters, and for the new output layer.
_RATES = 7e-4, 1.5e-3
_WARM_UP = 0.05
#: A step is made of several small batches, since sentences of one length are also of one sort.
_BATCH_TOKENS, _BATCHES_A_STEP = 300, 2
_NEGATIVES = 0.5
_SWAPS = 0.25
_LONGEST = 40
#: A little doubt is kept about kinds and intentions, so that they can be pooled with other evidence.
_SMOOTHING = (0.0, 0.03, 0.03)

Batch = list[tuple[Tokens, Sentence]]

log = logging.getLogger(__name__)


def fine_tune(examples: Examples, encoder: Path, folder: Path, *, epochs: int, hub_name: str | None) -> None:
    """Write the adapter to `folder`; or the whole network, if its base has no `hub_name`."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    depth = max(
        1, round(_KEPT * AutoConfig.from_pretrained(encoder, local_files_only=True).num_hidden_layers)
    )
    network, tokenizer = open_base(encoder, depth)
    base = {"encoder": hub_name, "layers": depth, "fingerprint": fingerprint(network)}
    layers = next(
        (each for each in network.modules() if isinstance(each, nn.ModuleList) and len(each) == depth), None
    )
    if layers is None:
        raise ModelError(f"{encoder} is not an encoder of BERT's family.")
    upper = {each for each in layers[int(_FROZEN * depth) :].modules() if isinstance(each, nn.Linear)}
    targets = [name for name, each in network.named_modules() if each in upper]
    config: dict[str, Any] = {"r": _RANK, "lora_alpha": 2 * _RANK, "target_modules": targets}
    config |= {"peft_type": "LORA", "task_type": "TOKEN_CLS"}
    adapted: Any = get_peft_model(network, LoraConfig(**config))
    batches = [batch for _ in range(epochs) for batch in _epoch(examples, tokenizer, random)]
    log.info("Fine-tuning on %s tokens.", f"{sum(len(each.ids) for batch in batches for each, _ in batch):,}")
    with disable_input_dtype_casting(adapted):
        _train(network.eval(), batches)
    if hub_name:
        adapted.half().save_pretrained(str(folder), save_embedding_layers=False)
        (folder / "README.md").unlink()
        # peft's own file has this computer's path to the base, and settings that its older versions lack.
        for name, content in ((ADAPTER_CONFIG, config), (BASE_FILE, base)):
            (folder / name).write_text(json.dumps(content, indent=1), encoding="utf-8")
    else:
        adapted.float().merge_and_unload().half().save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def _train(network: Any, batches: list[Batch]) -> None:
    device = network.device.type
    has_bfloat16 = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device == "cuda"
        else device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    )
    for each in network.modules() if has_bfloat16 else ():
        # Autocast would convert the frozen weights at every step.
        if isinstance(each, nn.Linear) and not each.weight.requires_grad:
            each.bfloat16()
    learning = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(
        [{"params": learning[:-2]}, {"params": learning[-2:]}], betas=(0.9, 0.98), fused=True
    )
    progress = Progress("Fine-tuning", len(batches))
    for first in range(0, len(batches), _BATCHES_A_STEP):
        for batch in batches[first : first + _BATCHES_A_STEP]:
            with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16):
                logits = word_logits(network, [each for each, _ in batch])
            loss = _loss(logits.float(), [each for _, each in batch]) / _BATCH_TOKENS
            loss.backward()  # type: ignore[no-untyped-call]
            progress.add()
        done = (first + 1) / len(batches)
        for group, rate in zip(optimiser.param_groups, _RATES, strict=True):
            group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        nn.utils.clip_grad_norm_(learning, 1.0)
        optimiser.step()
        optimiser.zero_grad()


def _epoch(examples: Examples, tokenizer: Any, random: np.random.Generator) -> Iterator[Batch]:
    chosen = examples.positives(random) + examples.negatives(_NEGATIVES, 1.5, random)
    sentences = [examples.varied(at, random, swaps=_SWAPS, longest=_LONGEST) for at in chosen]
    tokens = [tokenised(tokenizer, each.words, each.glued) for each in sentences]
    batches = list(batches_by_length([len(each.ids) + random.random() for each in tokens], _BATCH_TOKENS))
    for number in random.permutation(len(batches)):
        yield [(tokens[at], sentences[at]) for at in batches[number]]


def _loss(logits: Tensor, sentences: list[Sentence]) -> Tensor:
    """Summed over words and heads. A name's later words have less say in its kind and intention."""
    targets = torch.from_numpy(np.concatenate([each.targets() for each in sentences])).to(logits.device)
    tags, kinds, intentions = (
        cross_entropy(
            logits[:, head], targets[:, at], ignore_index=NO_TARGET, reduction="none", label_smoothing=doubt
        )
        for at, (head, doubt) in enumerate(zip(HEADS, _SMOOTHING, strict=True))
    )
    # Of a corpus that has only names, a word outside them may be any attribute, or none.
    is_open = targets.new_tensor(
        [each.names_only for each in sentences for _ in each.words], dtype=torch.bool
    )
    is_open &= (targets[:, 0] == 0) | (targets[:, 0] >= ATTRIBUTE_TAGS.start)
    outside = logits[:, HEADS[0]].log_softmax(1)[:, [0, *range(ATTRIBUTE_TAGS.start, ATTRIBUTE_TAGS.stop)]]
    tags = torch.where(is_open, -outside.logsumexp(1), tags)
    return (tags + torch.where(targets[:, 0] % 2 == 1, 1.5, 0.4) * (kinds + intentions)).sum()
