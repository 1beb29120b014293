"""A model that lives on the workers of a Dask cluster.

Each worker process opens the model once, from the same settings that would open it here. Dask gives a lost
worker's batches to another, so the results are those of a local run.
"""

import logging
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar
from uuid import uuid4

from kgtool.errors import KgtoolError, ModelError
from kgtool.version import __version__

#: How long a job waits while the cluster has no worker.
SECONDS_WITHOUT_WORKERS = 300.0
_BATCHES_A_WORKER = 3

log = logging.getLogger(__name__)


class Described(Protocol):
    @property
    def provenance(self) -> Mapping[str, str]:
        """All that decides the model's answers."""


Model = TypeVar("Model", bound=Described)
Item = TypeVar("Item")
Result = TypeVar("Result")


class ClusterModel(Generic[Model]):
    """Functions given to it must be picklable, and take the opened model first."""

    def __init__(self, client: Any, opener: Callable[[], Model]) -> None:
        self._client = client
        # With the job's own key, since a model may have been trained anew under its name.
        self._opener = pickle.dumps((opener, uuid4().hex))
        self._expected: Mapping[str, str] | None = None
        #: As the first worker has it. Every other worker must agree.
        self.provenance = self._expected = dict(self.ask(attrgetter("provenance")))

    def ask(self, question: Callable[[Model], Result]) -> Result:
        answer: Result = self._result(self._submit(question))
        return answer

    def stream(
        self, work: Callable[[Model, list[Item]], Sequence[Result]], items: Iterable[Item], batch_size: int
    ) -> Iterator[Result]:
        """All results in order, worked out a few batches for each worker ahead of the caller."""
        pending = iter(items)
        ahead: deque[Any] = deque()
        while True:
            room = _BATCHES_A_WORKER * max(1, self._workers())
            while len(ahead) < room and (batch := list(islice(pending, batch_size))):
                ahead.append(self._submit(work, batch))
            if not ahead:
                return
            yield from self._result(ahead.popleft())

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Any:
        # Pickled here, or Dask would search users' data for tasks and keys.
        task = pickle.dumps((work, arguments))
        return self._client.submit(_work, __version__, self._opener, self._expected, task, pure=False)

    def _workers(self) -> int:
        return len(self._client.nthreads())

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        staffed = time.monotonic()
        while True:
            try:
                return pickle.loads(future.result(timeout=min(5, SECONDS_WITHOUT_WORKERS)))
            except TimeoutError:
                if future.done():
                    raise
            except KilledWorker:
                raise KgtoolError(
                    "Several workers died on one batch. Give each of them more memory."
                ) from None
            if self._workers():
                staffed = time.monotonic()
            elif time.monotonic() - staffed >= SECONDS_WITHOUT_WORKERS:
                raise KgtoolError("The cluster has no workers. Start some, and run the same command again.")
            else:
                log.info("Waiting for a worker.")


@contextmanager
def on_cluster(address: str, opener: Callable[[], Model]) -> Iterator[ClusterModel[Model]]:
    """`opener` must be picklable, and name files by paths that the workers share."""
    try:
        from distributed import Client
        from distributed.client import FutureCancelledError
    except ImportError:
        raise KgtoolError('--cluster needs the extra of that name: pip install ".[cluster]"') from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise KgtoolError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield ClusterModel(client, opener)
        except FutureCancelledError:
            raise KgtoolError(
                f"The scheduler at {address} is gone. The same command resumes the run."
            ) from None


def shared_path(spec: str | None) -> str | None:
    """A model's name as it is, and its path as any process can follow it."""
    # os.path, because Path.exists raises on an address that is too long to be a path.
    is_path = spec and os.path.exists(os.path.expanduser(spec))  # noqa: PTH110, PTH111
    return str(Path(spec).expanduser().absolute()) if spec and is_path else spec


def shared_model(model: str | None, stored: Iterable[str]) -> str | None:
    """As `shared_path`, but a name in the store goes before a folder of that name."""
    return model if model in stored else shared_path(model)


_one_batch_at_a_time = threading.Lock()


@lru_cache(maxsize=2)
def _opened(opener: bytes) -> Any:
    log.info("Opening a model.")
    return pickle.loads(opener)[0]()


def _work(version: str, opener: bytes, expected: Mapping[str, str] | None, task: bytes) -> bytes:
    if version != __version__:
        raise KgtoolError(f"A worker has kgtool {__version__}, and this is {version}. Install the same one.")
    try:
        with _one_batch_at_a_time:
            model = _opened(opener)
            if expected is not None and (own := dict(model.provenance)) != expected:
                differing = sorted(key for key in {*own, *expected} if own.get(key) != expected.get(key))
                raise ModelError(f"its model differs from the first worker's in: {', '.join(differing)}.")
            work, arguments = pickle.loads(task)
            return pickle.dumps(work(model, *arguments))
    except (KgtoolError, OSError) as error:
        raise KgtoolError(f"On a worker: {error}") from None
