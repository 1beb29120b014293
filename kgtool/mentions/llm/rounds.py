"""Asking a batch back end, where each subtask's answers decide the next one's questions."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from kgtool.mentions.llm.prompts import ATTRIBUTE_SCHEMA, SOFTWARE_SCHEMA
from kgtool.models.protocol import JsonSchema, LanguageModel

Result = TypeVar("Result")


class Rounds:
    def __init__(self, model: LanguageModel) -> None:
        self._model, self._lock = model, threading.Lock()
        self._replies: dict[str, str] = {}
        #: By subtask: the longest reply, the schema, and the prompts.
        self._open: dict[int, tuple[int, JsonSchema, list[str]]] = {}

    def generate(self, prompts: Sequence[str], *, max_tokens: int, schema: JsonSchema) -> list[str]:
        """A prompt that has no reply yet is noted for the next round, and gets an empty one."""
        if new := [each for each in prompts if each not in self._replies]:
            subtask = [SOFTWARE_SCHEMA, ATTRIBUTE_SCHEMA, schema].index(schema)
            self._open.setdefault(subtask, (max_tokens, schema, []))[2].extend(new)
        return [self._replies.get(each, "") for each in prompts]

    def answered(self, job: Callable[[], Result]) -> Result:
        """Repeat the job until it has every reply. Raises `ResultsPending` for the first round that waits."""
        with self._lock:
            while True:
                self._open = {}
                result = job()
                if not self._open:
                    return result
                max_tokens, schema, prompts = self._open[min(self._open)]
                replies = self._model.generate(prompts, max_tokens=max_tokens, schema=schema)
                self._replies.update(zip(prompts, replies, strict=True))
