"""A model that is asked through files in OpenAI's batch format, which vLLM also runs offline."""

import hashlib
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kgtool.errors import InputError, ModelError, ResultsPending
from kgtool.models.cache import write_whole
from kgtool.models.completions import (
    FILTERED,
    THINKING_TOKENS,
    is_filtered,
    messages,
    reply_of,
    response_format,
)
from kgtool.models.protocol import FaultyReply, Floats, JsonSchema, Sampling
from kgtool.terms import encodable

#: A request that has failed so often is given up.
_ATTEMPTS = 2
#: What OpenAI takes in one file, at the length of our prompts.
_REQUESTS_A_FILE = 5000

log = logging.getLogger(__name__)


class BatchModel:
    """The folder is all its state. A request is named by its content, so jobs can share a folder."""

    scores_options = False

    def __init__(self, spec: str) -> None:
        folder, _, self._name = spec.partition(":")[2].rpartition("#")
        if not (folder and self._name):
            raise ModelError("A batch is given with a folder and the model's name, as in batch:asked#model.")
        self._folder = Path(folder).expanduser()
        self.provenance = {"backend": "batch", "model": self._name, "revision": "unknown"}

    def score_options(self, prefix: str, suffixes: Sequence[str], options: Sequence[str]) -> Floats:
        raise ModelError("A batch gives no token probabilities.")

    def sample(self, prefix: str, suffixes: Sequence[str], sampling: Sampling) -> list[list[str]]:
        if sampling.count > 1 or sampling.temperature:
            raise ModelError("A batch gives one answer to each request. Give --samples 1, or a server.")
        prompts = [prefix + suffix for suffix in suffixes]
        return [[reply] for reply in self.generate(prompts, max_tokens=sampling.max_tokens)]

    def generate(
        self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema | None = None
    ) -> list[str]:
        """Raises `ResultsPending` until the folder holds a result for every prompt."""
        room = max_tokens + THINKING_TOKENS
        requests = [self._request(prompt, room, schema) for prompt in prompts]
        wanted = {request["custom_id"]: request for request in requests}
        replies: dict[str, str] = {}
        failures: dict[str, list[str]] = defaultdict(list)
        awaited: dict[str, Path] = {}
        files = self._request_files()
        for asked in files.values():
            names = [line["custom_id"] for line in _lines(asked) if line["custom_id"] in wanted]
            if not _results_of(asked).exists():
                awaited |= dict.fromkeys(names, asked)
            elif names:
                results = {line["custom_id"]: line for line in _lines(_results_of(asked))}
                if results and results.keys().isdisjoint(line["custom_id"] for line in _lines(asked)):
                    raise InputError(_results_of(asked), f"it answers no request of {asked.name}")
                for name in names:
                    if (reply := _reply(results.get(name), room)) is None:
                        failures[name].append(_complaint(results.get(name)))
                    else:
                        replies[name] = reply
        lost = {name: causes[-1] for name, causes in failures.items() if len(causes) >= _ATTEMPTS}
        replies = {name: FaultyReply("", cause) for name, cause in lost.items()} | replies
        if missing := [name for name in wanted if name not in replies]:
            new = [name for name in missing if name not in awaited]
            if failed := [failures[name][-1] for name in new if name in failures]:
                log.warning(
                    "Requests that failed, and are made again: %d. The first: %s", len(failed), failed[0]
                )
            written = self._write([wanted[name] for name in new], max(files, default=0) + 1)
            waiting = sorted({*(awaited[name] for name in missing if name in awaited), *written})
            steps = "; ".join(f"run {path}, and save its results as {_results_of(path)}" for path in waiting)
            raise ResultsPending(f"Waiting for a batch: {steps}. Then repeat this command.")
        return [replies[request["custom_id"]] for request in requests]

    def _request(self, prompt: str, room: int, schema: JsonSchema | None) -> dict[str, Any]:
        # No temperature: reasoning models refuse one, and a batch takes hours to say so.
        body = {"model": self._name, "messages": messages(prompt), "max_completion_tokens": room}
        name = hashlib.sha256(json.dumps([self._name, prompt]).encode()).hexdigest()[:20]
        body |= {"response_format": response_format(schema)} if schema else {}
        return {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}

    def _request_files(self) -> dict[int, Path]:
        found = (re.fullmatch(r"requests-(\d+)\.jsonl", path.name) for path in self._folder.glob("*"))
        return dict(sorted((int(match[1]), self._folder / match[0]) for match in found if match))

    def _write(self, requests: list[dict[str, Any]], first_number: int) -> Iterator[Path]:
        for number, start in enumerate(range(0, len(requests), _REQUESTS_A_FILE), first_number):
            path = self._folder / f"requests-{number}.jsonl"
            lines = (json.dumps(each) + "\n" for each in requests[start : start + _REQUESTS_A_FILE])
            write_whole(path, "".join(lines).encode())
            yield path


def _results_of(requests: Path) -> Path:
    return requests.with_name(requests.name.replace("requests", "results"))


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield (entry := json.loads(line)) | {"custom_id": str(entry["custom_id"])}
            except (ValueError, LookupError, TypeError, RecursionError):
                raise InputError(
                    path, "it is no JSON object with a custom_id", line=number, remedy="Copy the file again."
                ) from None


def _reply(result: Any, room: int) -> str | None:
    """None if the request failed, and may succeed another time."""
    try:
        choice = result["response"].get("body", result["response"])["choices"][0]
        choice["message"]["content"] = encodable(str(choice["message"].get("content") or ""))
        return reply_of(choice, room, thinks=True)
    except (LookupError, TypeError, AttributeError):
        return FaultyReply("", FILTERED) if is_filtered(json.dumps(result)) else None


def _complaint(result: dict[str, Any] | None) -> str:
    return json.dumps(result.get("error") or result.get("response"))[:300] if result else "it has no result"
