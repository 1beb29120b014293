"""A model behind an OpenAI-compatible server."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import httpx
import numpy as np

from kgtool.errors import ModelError
from kgtool.models.protocol import LABEL_SEPARATOR, Floats, JsonSchema, Sampling, log_softmax
from kgtool.models.server_client import KEY_VARIABLE, Garbled, Refusal, ServerClient, Unavailable

_Result = TypeVar("_Result")
_THINKING_TOKENS = 4096
#: The most values that OpenAI allows in a schema. Other servers take more, and become very slow.
_MOST_LABELS = 1000
_JSON_FRAME_TOKENS = 24
#: No token is this long, so a longer reply is none that the request allowed.
_MOST_CHARACTERS_A_TOKEN = 200
#: Where all options together are less likely, the model is writing something else.
_LEAST_CHANCE = 0.01
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# Servers obey control tokens inside a message: <|im_end|>, </s>, <end_of_turn>, [INST] and the like.
_CONTROL_TOKEN_START = re.compile(r"<(?=[^\s<>]+>)|\[(?=/?[A-Z_]+\])")


class ServerModel:
    """Opening one sends a few short requests, which show what the server runs and what it offers."""

    def __init__(
        self,
        spec: str,
        *,
        concurrency: int = 4,
        timeout: float | None = None,
        attempts: int = 6,
        first_wait: float = 1,
    ) -> None:
        address, self._name = _parse(spec)
        self._client = ServerClient(address, timeout=timeout, attempts=attempts, first_wait=first_wait)
        self._concurrency = concurrency
        self._thinks = False
        self._settings: dict[str, Any] = {"temperature": 0}
        self._length_field = "max_tokens"
        self._most_choices = 128
        self._logprobs: dict[str, Any] = {"logprobs": True, "top_logprobs": 20}
        greeting = self._negotiate()
        self._continues = self._continues_plain_text()
        self.scores_options = self._continues or (bool(_top_tokens(greeting)) and not self._thinks)
        self.provenance = {
            "backend": "server",
            "model": f"{address}#{self._name}",
            # The protocol has no hashes. The name that the server gives back often has a date or a file name.
            "revision": self._client.redact(str(greeting.get("model") or "unknown"))[:300],
            "option_scores": "completions" if self._continues else "chat",
        }

    def score_options(self, prefix: str, suffixes: Sequence[str], options: Sequence[str]) -> Floats:
        if not self.scores_options:
            raise ModelError("This server gives no token probabilities.")
        words = [option.strip().lower() for option in options]
        instruction = (
            f"Reply with the one word that comes next in the text. It is one of: {', '.join(words)}."
        )

        def score(suffix: str) -> Floats:
            if self._continues:
                return _option_scores(self._next_tokens(prefix + suffix), words)
            answer = self._ask(f"{instruction}\n\n{prefix}{suffix}", 1, **self._logprobs)
            return _option_scores(_top_tokens(answer), words)

        return np.array(self._map(score, suffixes)).reshape(len(suffixes), len(options))

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        return self._map(lambda prompt: self._replies(prompt, max_tokens, schema)[0], prompts)

    def sample(self, prefix: str, suffixes: Sequence[str], sampling: Sampling) -> list[list[str]]:
        bound = 0 < len(sampling.labels) <= _MOST_LABELS
        schema = {"type": "array", "items": {"enum": sampling.labels}, "minItems": 1} if bound else None
        # Some servers take only an object at the top of a schema.
        whole = {"type": "object", "properties": {"labels": schema}, "required": ["labels"]}
        room = sampling.max_tokens + bound * _JSON_FRAME_TOKENS
        heat = {"temperature": sampling.temperature} if self._settings else {}

        def replies(suffix: str) -> list[str]:
            found: list[str] = []
            # A server may ignore `n`, or refuse more than it has slots.
            while len(found) < sampling.count:
                seed = zlib.crc32(f"{sampling.seed} {len(found)} {suffix}".encode()) >> 1
                count = min(sampling.count - len(found), self._most_choices)
                try:
                    found += self._replies(
                        prefix + suffix, room, schema and whole, n=count, seed=seed, **heat
                    )[:count]
                except Refusal:
                    if count == 1:
                        raise
                    self._most_choices = min(self._most_choices, count // 2)
            return [_listed_labels(reply, sampling.labels) for reply in found] if bound else found

        return self._map(replies, suffixes)

    def _replies(self, prompt: str, max_tokens: int, schema: JsonSchema | None, **extra: Any) -> list[str]:
        if schema:
            binding = {"name": "reply", "schema": schema}
            extra["response_format"] = {"type": "json_schema", "json_schema": binding}
        room = max_tokens + self._thinks * _THINKING_TOKENS
        try:
            answer = self._ask(prompt, room, **extra)
        except Garbled:
            return [""]
        texts = (_text(choice).rpartition("</think>")[2].strip() for choice in answer["choices"])
        return [
            self._client.redact(text) if len(text) <= room * _MOST_CHARACTERS_A_TOKEN else ""
            for text in texts
        ]

    def _negotiate(self) -> dict[str, Any]:
        """Gives up, one by one, the parameters that the server refuses, as reasoning models do."""
        while True:
            try:
                answer = self._ask("Say yes.", 16 + self._thinks * _THINKING_TOKENS, **self._logprobs)
            except Garbled:
                return {}
            except Refusal as refusal:
                if "max_completion_tokens" in str(refusal) and self._length_field == "max_tokens":
                    self._length_field, self._thinks = "max_completion_tokens", True
                elif "temperature" in str(refusal) and self._settings:
                    self._settings = {}
                elif self._logprobs.get("top_logprobs") == 20:
                    self._logprobs["top_logprobs"] = 5
                elif self._logprobs:
                    self._logprobs = {}
                else:
                    raise
            else:
                message = _message(answer)
                thoughts = message.get("reasoning_content") or message.get("reasoning")
                self._thinks |= bool(thoughts) or "<think>" in str(message.get("content"))
                return answer

    def _continues_plain_text(self) -> bool:
        """Small models follow a pattern far better than an instruction, but not every server lets them."""
        try:
            following = self._next_tokens("Monday, Tuesday, Wednesday,")
        except Unavailable:
            raise
        except ModelError:
            return False
        return any(token.startswith(" Th") and log_probability > -1 for token, log_probability in following)

    def _next_tokens(self, text: str) -> list[tuple[str, float]]:
        request = {"model": self._name, "prompt": _defused(text), "max_tokens": 1, **self._settings}
        request["logprobs"] = self._logprobs.get("top_logprobs", 5)
        return _top_tokens(self._client.post("completions", request))

    def _ask(self, text: str, max_tokens: int, **extra: Any) -> dict[str, Any]:
        messages = [{"role": "user", "content": _defused(text)}]
        return self._client.post(
            "chat/completions",
            {
                "model": self._name,
                "messages": messages,
                self._length_field: max_tokens,
                **self._settings,
                **extra,
            },
        )

    def _map(self, ask: Callable[[str], _Result], texts: Sequence[str]) -> list[_Result]:
        # Unlike an executor's, these threads are not waited for on exit, so Ctrl-C takes effect at once.
        with ThreadPool(self._concurrency) as pool:
            return list(pool.imap(ask, texts))


def _parse(spec: str) -> tuple[httpx.URL, str]:
    # No message repeats the address, since it may hold a secret.
    location, _, name = spec.partition("#")
    if "@" in location or "?" in location:
        raise ModelError(
            f"A server's address cannot hold a password or a query. Put the key in {KEY_VARIABLE}."
        )
    try:
        address = httpx.URL(location.rstrip("/"))
    except httpx.InvalidURL:
        address = httpx.URL()
    if not (address.host and name):
        raise ModelError(
            "A model server is given with the model's name, as in http://localhost:8080/v1#model."
        )
    return address, name


def _listed_labels(reply: str, labels: Sequence[str]) -> str:
    """The labels in a JSON reply, even one that is cut short."""
    spellings = {
        json.dumps(label, ensure_ascii=is_ascii): label for label in labels for is_ascii in (True, False)
    }
    named = (spellings.get(each) for each in _JSON_STRING.findall(reply.partition("[")[2]))
    return f"{LABEL_SEPARATOR} ".join(dict.fromkeys(filter(None, named)))


def _defused(text: str) -> str:
    return _CONTROL_TOKEN_START.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def _message(answer: dict[str, Any]) -> dict[str, Any]:
    return answer["choices"][0].get("message") or {}


def _text(choice: dict[str, Any]) -> str:
    content = (choice.get("message") or {}).get("content") or ""
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content)


def _top_tokens(answer: dict[str, Any]) -> list[tuple[str, float]]:
    """Each with its log-probability. None at all if those are no probabilities."""
    listed = [(token, value) for token, value in _listed_tokens(answer) if value != -np.inf]
    is_sound = all(value < 0.01 for _, value in listed) and sum(np.exp(value) for _, value in listed) < 1.1
    return listed if is_sound else []


def _listed_tokens(answer: dict[str, Any]) -> list[tuple[str, float]]:
    try:
        logprobs = answer["choices"][0]["logprobs"]
        if "content" not in logprobs:  # The older shape, which vLLM keeps for plain completions.
            return [(token, float(value)) for token, value in logprobs["top_logprobs"][0].items()]
        listed = logprobs["content"][0]["top_logprobs"]
        return [
            (str(entry["token"]), float(entry["logprob"])) for entry in listed if entry["logprob"] is not None
        ]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return []


def _option_scores(top_tokens: list[tuple[str, float]], words: list[str]) -> Floats:
    scores = np.full(len(words), -np.inf)
    for token, log_probability in top_tokens:
        start = token.strip().lower()
        # A letter or two may as well begin any other word.
        meant = [
            i for i, word in enumerate(words) if word.startswith(start) and len(start) >= min(3, len(word))
        ]
        if len(meant) == 1:
            scores[meant[0]] = np.logaddexp(scores[meant[0]], log_probability)
    if np.exp(scores).sum() < _LEAST_CHANCE:
        return np.full(len(words), np.nan)
    # An option that is not listed is not impossible: it is only known to be less likely than all that are.
    ceiling = min(log_probability for _, log_probability in top_tokens)
    return log_softmax(np.where(np.isinf(scores), ceiling - np.log(2), scores)).clip(min=-30)
