"""Cutting work into batches, and spreading it over the cores in threads that share one model."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, or fewer if `OMP_NUM_THREADS` says so."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wish = os.environ.get("OMP_NUM_THREADS", "")
    return min(allowed, int(wish) or allowed) if wish.isdecimal() else allowed


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, worked out a few items ahead of the caller."""
    from threadpoolctl import threadpool_limits

    cores = core_count()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores) as pool:
        for future in in_order(lambda item: pool.submit(work, item), items, lambda: 2 * cores):
            yield future.result()


def in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], most_ahead: Callable[[], int]
) -> Iterator[Future[Result]]:
    """Each item's future, once it is done or `most_ahead` later ones are under way."""
    ahead: deque[Future[Result]] = deque()
    for item in items:
        ahead.append(submit(item))
        while ahead and (ahead[0].done() or len(ahead) > most_ahead()):
            yield ahead.popleft()
    while ahead:
        yield ahead.popleft()


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    pending = iter(items)
    while batch := list(islice(pending, size)):
        yield batch
