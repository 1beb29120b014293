"""Chat requests and their answers in OpenAI's format, as servers and batch files hold them."""

import re
from typing import Any

from kgtool.models.protocol import FaultyReply, JsonSchema

#: Room for a reasoning model's thoughts, which count towards a reply's limit.
THINKING_TOKENS = 4096
FILTERED = "the service's content filter refused it"

# Servers obey control tokens inside a message: <|im_end|>, </s>, <end_of_turn>, [INST] and the like.
_CONTROL_TOKEN_START = re.compile(r"<(?=[^\s<>]+>)|\[(?=/?[A-Z_]+\])")
_FENCED = re.compile(r"```\w*\n(.*?)```", re.DOTALL)
_FILTER_WORDS = re.compile(
    "content.(filter|policy|management)|moderation|flagged|prohibited.content", re.IGNORECASE
)


def defused(text: str) -> str:
    return _CONTROL_TOKEN_START.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def messages(prompt: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": defused(prompt)}]


def response_format(schema: JsonSchema) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def is_filtered(complaint: str) -> bool:
    """Services refuse a single prompt with the statuses of a bad request or key, so only the words tell."""
    return bool(_FILTER_WORDS.search(complaint))


def is_cut_off(choice: dict[str, Any]) -> bool:
    return choice.get("finish_reason") == "length"


def content_of(choice: dict[str, Any]) -> str:
    content = (choice.get("message") or {}).get("content") or ""
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content)


def reply_of(choice: dict[str, Any], limit: int, *, thinks: bool) -> str:
    """The text without thoughts or a Markdown fence. `limit` is the request's, in tokens."""
    _, closed, text = content_of(choice).rpartition("</think>")
    text = (fenced[-1] if (fenced := _FENCED.findall(text)) else text).strip()
    if is_filtered(str(choice.get("finish_reason"))) or (choice.get("message") or {}).get("refusal"):
        return FaultyReply("", FILTERED)
    if is_cut_off(choice):
        # Thoughts that never came to an end are no answer, whichever options they name.
        return FaultyReply("" if thinks and not closed else text, f"it was cut off at {limit:,} tokens")
    return text or FaultyReply("", "it was empty")
