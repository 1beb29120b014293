"""Replies, kept on disk, so that a job that is resumed or varied does not ask for them again."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kgtool.executor import Described
from kgtool.models.vector_cache import TextCache
from kgtool.parallel import in_batches
from kgtool.version import __version__


def kept_replies(
    model: Described,
    question: object,
    texts: Sequence[str],
    ask: Callable[[list[str]], Sequence[Any]],
    *,
    chunk: int,
) -> list[Any]:
    """What `ask` gives for each text, which must be JSON. `question` is all else that decides the replies."""

    def fresh(missing: list[str]) -> Iterator[dict[str, bytes]]:
        for asked in in_batches(missing, chunk):
            yield {text: json.dumps(reply).encode() for text, reply in zip(asked, ask(asked), strict=True)}

    # A server that talked nonsense may be mended before the job is resumed.
    passing = (b"{}", b"null") if model.provenance.get("backend") == "server" else ()
    return [json.loads(each) for each in reply_cache(model, question).contents(texts, fresh, unkept=passing)]


def reply_cache(model: Described, question: object) -> TextCache:
    return TextCache("replies", repr((__version__, model.provenance, question)))


def forget_server_replies(model: Described, question: object) -> None:
    """They were kept only for resuming: a server may run another model tomorrow under the same name."""
    if model.provenance.get("backend") == "server":
        reply_cache(model, question).forget()
