"""A model that lives on the workers of a Dask cluster.

Each worker process opens the model once, from the same settings that would open it here. Dask gives a lost
worker's batches to another, so the results are those of a local run.
"""

import logging
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar
from uuid import uuid4

from kgtool.errors import KgtoolError, ModelError
from kgtool.parallel import in_batches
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


@dataclass(frozen=True)
class _Job:
    key: str
    version: str
    #: Where relative paths start. They stay as typed, so that a run's provenance is that of a local one.
    folder: Path
    opener: bytes


class ClusterModel(Generic[Model]):
    """Functions given to it must be picklable, and take the opened model first."""

    def __init__(self, client: Any, key: str, opener: Callable[[], Model]) -> None:
        self._client = client
        self._job = _Job(key, __version__, Path.cwd(), pickle.dumps(opener))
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
        batches = in_batches(items, batch_size)
        ahead: deque[Any] = deque()
        while True:
            room = _BATCHES_A_WORKER * max(1, self._workers())
            while len(ahead) < room and (batch := next(batches, None)):
                ahead.append(self._submit(work, batch))
            if not ahead:
                return
            yield from self._result(ahead.popleft())

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Any:
        # Pickled here, or Dask would search users' data for tasks and keys.
        task = pickle.dumps((work, arguments))
        return self._client.submit(_work, self._job, self._expected, task, pure=False)

    def _workers(self) -> int:
        from distributed.comm.core import CommClosedError

        try:
            return len(self._client.nthreads())
        except OSError as error:
            raise CommClosedError from error

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        staffed = time.monotonic()
        while True:
            try:
                with suppress(TimeoutError):
                    return pickle.loads(future.result(timeout=min(5, SECONDS_WITHOUT_WORKERS)))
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
        from distributed.client import ClosedClientError, FutureCancelledError
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise KgtoolError('--cluster needs the extra of that name: pip install ".[cluster]"') from None
    try:
        client = Client(address, set_as_default=False, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise KgtoolError(f"No Dask scheduler answers at {address}: {error}") from None
    key, lost = uuid4().hex, (FutureCancelledError, CommClosedError, ClosedClientError)
    with client:
        try:
            yield ClusterModel(client, key, opener)
            with suppress(OSError, *lost):
                client.run(_forget, key, on_error="ignore")
        except lost:
            raise KgtoolError(
                f"The scheduler at {address} is gone. The same command resumes the run."
            ) from None


# The rest runs on the workers.

_one_batch_at_a_time = threading.Lock()
_models: dict[str, Any] = {}


def _forget(key: str) -> None:
    _models.pop(key, None)


def _work(job: _Job, expected: Mapping[str, str] | None, task: bytes) -> bytes:
    if job.version != __version__:
        raise KgtoolError(
            f"A worker has kgtool {__version__}, and this is {job.version}. Install the same one."
        )
    try:
        with _one_batch_at_a_time, chdir(job.folder) if job.folder.is_dir() else nullcontext():
            if job.key not in _models:
                # One other job may be running. Any before it were killed.
                for key in list(_models)[:-1]:
                    _forget(key)
                _models[job.key] = pickle.loads(job.opener)()
            model = _models[job.key]
            if expected is not None and (own := dict(model.provenance)) != expected:
                differing = sorted(key for key in {*own, *expected} if own.get(key) != expected.get(key))
                raise ModelError(f"its model differs from the first worker's in: {', '.join(differing)}.")
            work, arguments = pickle.loads(task)
            return pickle.dumps(work(model, *arguments))
    except (KgtoolError, OSError) as error:
        raise KgtoolError(f"On a worker: {error}") from None
