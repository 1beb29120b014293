"""A model behind an OpenAI-compatible server."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import httpx
import numpy as np

from kgtool.errors import ModelError
from kgtool.models.completions import (
    THINKING_TOKENS,
    content_of,
    defused,
    is_cut_off,
    messages,
    reply_of,
    response_format,
)
from kgtool.models.protocol import (
    LABEL_SEPARATOR,
    FaultyReply,
    Floats,
    JsonSchema,
    Sampling,
    fault_of,
    log_softmax,
    object_schema,
    reply_object,
)
from kgtool.models.server_client import KEY_VARIABLE, LostReply, Refusal, ServerClient, Unavailable

_Result = TypeVar("_Result")
#: Parameters that a job can do without, if the server complains of them by name.
_DISPENSABLE = ("temperature", "seed", "response_format")
#: The most values that OpenAI allows in a schema. Other servers take more, and become very slow.
_MOST_LABELS = 1000
_JSON_FRAME_TOKENS = 24
_REQUESTS_AT_ONCE = 4
#: No token is this long, so a longer reply is none that the request allowed.
_MOST_CHARACTERS_A_TOKEN = 200
#: Where all options together are less likely, the model is writing something else.
_LEAST_CHANCE = 0.01
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


class ServerModel:
    """Opening one sends a few short requests, which show what the server runs and what it offers."""

    def __init__(self, spec: str) -> None:
        address, self._name = _parse(spec)
        self._client = ServerClient(address)
        self._thinks = False
        self._refused: set[str] = set()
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
            try:
                if self._continues:
                    return _option_scores(self._next_tokens(prefix + suffix), words)
                answer = self._ask(f"{instruction}\n\n{prefix}{suffix}", 1, **self._logprobs)
            except LostReply:
                answer = {}
            return _option_scores(_top_tokens(answer), words)

        return np.array(self._map(score, suffixes)).reshape(len(suffixes), len(options))

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        told = ""
        if schema and not self._obeys_schemas:
            told = f"\n\nReply with nothing but JSON that fits this schema: {json.dumps(schema)}"
        return self._map(lambda prompt: self._replies(prompt + told, max_tokens, schema)[0], prompts)

    def sample(self, prefix: str, suffixes: Sequence[str], sampling: Sampling) -> list[list[str]]:
        bound = 0 < len(sampling.labels) <= _MOST_LABELS
        schema = {"type": "array", "items": {"enum": sampling.labels}, "minItems": 1} if bound else None
        # Some servers take only an object at the top of a schema.
        whole = {"type": "object", "properties": {"labels": schema}, "required": ["labels"]}
        room = sampling.max_tokens + bound * _JSON_FRAME_TOKENS
        heat = {"temperature": sampling.temperature}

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
        thinks = self._thinks
        room = max_tokens + thinks * THINKING_TOKENS
        binding = {"response_format": response_format(schema)} if schema else {}
        try:
            choices = self._ask(prompt, room, **binding, **extra)["choices"]
        except LostReply as lost:
            return [FaultyReply("", str(lost))]
        if not thinks and any(_spent_on_thoughts(choice, room) for choice in choices):
            # Some models think only about hard prompts, so the greeting did not show it.
            self._thinks = True
            return self._replies(prompt, max_tokens, schema, **extra)
        return [self._storable(reply_of(choice, room, thinks=thinks), room) for choice in choices]

    def _storable(self, reply: str, room: int) -> str:
        if len(reply) > room * _MOST_CHARACTERS_A_TOKEN:
            return FaultyReply("", "it was far too long")
        text = self._client.redact(reply)
        return FaultyReply(text, cause) if (cause := fault_of(reply)) else text

    def _negotiate(self) -> dict[str, Any]:
        """Gives up, one by one, the parameters that the server refuses, as reasoning models do."""
        while True:
            try:
                answer = self._ask("Say yes.", 16 + self._thinks * THINKING_TOKENS, **self._logprobs)
            except LostReply:
                return {}
            except Refusal as refusal:
                if "max_completion_tokens" in str(refusal) and self._length_field == "max_tokens":
                    self._length_field, self._thinks = "max_completion_tokens", True
                elif self._logprobs.get("top_logprobs") == 20:
                    self._logprobs["top_logprobs"] = 5
                elif self._logprobs:
                    self._logprobs = {}
                else:
                    raise
            else:
                self._thinks = self._thinks or self._shows_thinking(answer["choices"][0])
                return answer

    def _shows_thinking(self, greeting: dict[str, Any]) -> bool:
        """Thoughts come in a field of their own, in tags, unseen, or as bare text before the answer."""
        message, text = greeting.get("message") or {}, content_of(greeting)
        if message.get("reasoning_content") or message.get("reasoning") or "think>" in text:
            return True
        if not is_cut_off(greeting) or re.match(r"\W*yes", text, re.IGNORECASE):
            return False
        # A small model rambles too, but does not come to the point.
        whole = content_of(self._ask("Say yes.", THINKING_TOKENS)["choices"][0])
        return not text or bool(re.search(r"</think>|\byes\W*$", whole, re.IGNORECASE))

    @cached_property
    def _obeys_schemas(self) -> bool:
        """Anthropic's endpoint takes a schema, and never shows it to the model."""
        [reply] = self._replies("Say yes.", 32, object_schema(said={"type": "string", "enum": ["yes"]}))
        return "said" in reply_object(reply)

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
        request = {"prompt": defused(text), "max_tokens": 1}
        request["logprobs"] = self._logprobs.get("top_logprobs", 5)
        return _top_tokens(self._post("completions", request))

    def _ask(self, text: str, max_tokens: int, **extra: Any) -> dict[str, Any]:
        request = {"messages": messages(text), self._length_field: max_tokens, **extra}
        return self._post("chat/completions", request)

    def _post(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        whole = {"model": self._name, "temperature": 0, **request}
        sent = {name: value for name, value in whole.items() if name not in self._refused}
        try:
            return self._client.post(path, sent)
        except Refusal as refusal:
            named = [
                name for name in _DISPENSABLE if name in sent and re.search(rf"\b{name}\b", str(refusal))
            ]
            if not named:
                raise
            self._refused.add(named[0])
            return self._post(path, request)

    def _map(self, ask: Callable[[str], _Result], texts: Sequence[str]) -> list[_Result]:
        # Unlike an executor's, these threads are not waited for on exit, so Ctrl-C takes effect at once.
        with ThreadPool(_REQUESTS_AT_ONCE) as pool:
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
    """The labels in a JSON reply, even one that is cut short. Without any, the server ignored the schema."""
    spellings = {
        json.dumps(label, ensure_ascii=is_ascii): label for label in labels for is_ascii in (True, False)
    }
    named = (spellings.get(each) for each in _JSON_STRING.findall(reply.partition("[")[2]))
    listed = f"{LABEL_SEPARATOR} ".join(dict.fromkeys(filter(None, named)))
    return listed if listed or reply.startswith("{") else reply


def _spent_on_thoughts(choice: dict[str, Any], max_tokens: int) -> bool:
    """A reply that ran into its limit, with less than a letter to show for each token."""
    text = content_of(choice)
    return is_cut_off(choice) and (len(text) < max_tokens or "think>" in text)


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
