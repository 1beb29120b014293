"""Greedy generation with transformers, in batches that read their common beginning once."""

import os
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from kgtool.errors import ModelError
from kgtool.models.protocol import JsonSchema
from kgtool.models.tree_reader import TreeReader

_BATCH_TOKENS = 4096


def generate_replies(
    model: Any, tokenizer: Any, chats: list[list[int]], *, max_tokens: int, schema: JsonSchema | None
) -> list[str]:
    replies = [""] * len(chats)
    waiting = sorted(range(len(chats)), key=lambda place: -len(chats[place]))
    while waiting:
        size = max(1, _BATCH_TOKENS // (len(chats[waiting[0]]) + max_tokens))
        places, waiting = waiting[:size], waiting[size:]
        batch = _generate(model, tokenizer, [chats[place] for place in places], max_tokens, schema)
        for place, reply in zip(places, batch, strict=True):
            replies[place] = reply
    return replies


@torch.no_grad()
def _generate(
    model: Any, tokenizer: Any, chats: list[list[int]], max_tokens: int, schema: JsonSchema | None
) -> list[str]:
    shared, cache, end = 0, None, tokenizer.eos_token_id
    # Sharing leaves the padding in mid-text, which only plain attention can mask out.
    if len(chats) > 1 and TreeReader.suits(model.config):
        shared = len(os.path.commonprefix([chat[:-1] for chat in chats]))  # noqa: RUF071
    if shared:
        beginning = torch.tensor([chats[0][:shared]], device=model.device)
        cache = DynamicCache(config=model.config)
        model.base_model(beginning, cache=cache, use_cache=True)
        cache.batch_repeat_interleave(len(chats))
    width = max(map(len, chats))
    rows = [chat[:shared] + [-1] * (width - len(chat)) + chat[shared:] for chat in chats]
    tokens = torch.tensor(rows, device=model.device)
    output = model.generate(
        tokens.clamp(min=0),
        attention_mask=(tokens >= 0).long(),
        max_new_tokens=max_tokens,
        do_sample=False,
        repetition_penalty=1.0,
        pad_token_id=end,
        logits_processor=[_SchemaFilter(tokenizer, schema, len(chats))] if schema else None,
        **({"cache": cache} if shared else {}),
    )
    return [reply.strip() for reply in tokenizer.batch_decode(output[:, width:], skip_special_tokens=True)]


class _SchemaFilter:
    """Rules out each token that would take a reply outside the schema."""

    def __init__(self, tokenizer: Any, schema: JsonSchema, rows: int) -> None:
        from llguidance import LLMatcher
        from llguidance.hf import from_tokenizer

        grammar = LLMatcher.grammar_from_json_schema(dict(schema), defaults={"whitespace_pattern": " ?"})
        matcher = LLMatcher(from_tokenizer(tokenizer), grammar, log_level=0)
        if matcher.is_error():
            raise ModelError(f"The JSON schema cannot be enforced: {matcher.get_error()}")
        self._matchers = [matcher.deep_copy() for _ in range(rows)]
        self._started = False

    def __call__(self, tokens: Tensor, scores: Tensor) -> Tensor:
        allowed = torch.zeros(scores.shape, dtype=torch.bool)
        for row, matcher in enumerate(self._matchers):
            if self._started and not matcher.is_stopped():
                matcher.consume_token(int(tokens[row, -1]))
            bias = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)[
                : scores.shape[1]
            ]
            allowed[row, : len(bias)] = bias > 0
        self._started = True
        return scores.masked_fill(~allowed.to(scores.device), -torch.inf)
