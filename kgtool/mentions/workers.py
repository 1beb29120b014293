"""Sharing a large job with helper processes on the other cores, since the CRF's features are Python."""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import Any

from kgtool.errors import ModelError
from kgtool.formats.documents.document import Document
from kgtool.mentions.extractor import Extractor, Settings
from kgtool.parallel import core_count

_BATCH_CHARACTERS = 50_000
#: A helper takes about a second to start, which a job of fewer batches would not repay.
_BATCHES_ALONE = 6
#: One process reads and stores for all of them, and keeps up with no more.
_MOST_HELPERS = 5
_MOST_AHEAD = 40
#: After so many idle seconds a helper ends, so that none outlives a job that was killed.
_IDLE_SECONDS = 20


def on_all_cores(
    settings: Settings, extractor: Extractor, documents: Iterable[Document]
) -> Iterator[Document]:
    """Results in order. `extractor` is what `settings` open."""
    if extractor.model.encoder or settings.llm:
        # These use every core as it is, and a document can take long enough to be worth committing.
        yield from (result for each in documents for result in extractor.extract([each]))
        return
    ahead: deque[Future[list[Document]]] = deque()
    pool, helpers = None, 0
    with ExitStack() as stack:
        for number, batch in enumerate(_batches(documents)):
            if number == _BATCHES_ALONE:
                pool, helpers = _start(stack)
            if pool and sum(not each.done() for each in ahead) < 3 * helpers:
                ahead.append(pool.submit(_help, settings, extractor.provenance, batch))
            else:
                ahead.append(Future())
                ahead[-1].set_result(extractor.extract(batch))
            while ahead and (ahead[0].done() or len(ahead) > _MOST_AHEAD):
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.text) + 500) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _start(stack: ExitStack) -> tuple[Any, int]:
    # Unlike multiprocessing, loky neither forks the store's locks nor runs the caller's script again.
    from joblib.externals import loky

    # loky's count also heeds a container's quota.
    helpers = min(core_count(), loky.cpu_count(), _MOST_HELPERS + 1) - 1
    if not helpers:
        return None, 0
    pool = loky.ProcessPoolExecutor(
        helpers,
        timeout=_IDLE_SECONDS,
        env={"OMP_NUM_THREADS": "1"},
        initializer=gc.set_threshold,
        initargs=gc.get_threshold(),
    )
    stack.callback(pool.shutdown, kill_workers=True)
    return pool, helpers


_opened = cache(Settings.open)


def _help(settings: Settings, provenance: dict[str, str], batch: list[Document]) -> list[Document]:
    if (extractor := _opened(settings)).provenance != provenance:
        raise ModelError("The model was replaced while the job ran. Start it again.")
    return extractor.extract(batch)
