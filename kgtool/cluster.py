"""A model that lives on the workers of a Dask cluster.

Each worker process opens the model once, from the same settings that would open it here. Dask gives a lost
worker's batches to another, so the results are those of a local run.
"""

import logging
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any, Generic

from kgtool.errors import KgtoolError
from kgtool.executor import (
    BATCHES_A_WORKER,
    Executor,
    Item,
    LocalExecutor,
    Model,
    RemoteJob,
    Result,
    Spread,
    forget,
    on_worker,
)
from kgtool.parallel import in_order

#: How long a job waits while the cluster has no worker.
SECONDS_WITHOUT_WORKERS = 300.0

log = logging.getLogger(__name__)


class ClusterExecutor(Generic[Model]):
    def __init__(self, client: Any, job: RemoteJob) -> None:
        self._client, self._job = client, job
        self._expected: Mapping[str, str] | None = None
        #: As the first worker has it. Every other worker must agree.
        self.provenance = self._expected = dict(self.ask(attrgetter("provenance")))

    def ask(self, question: Callable[[Model], Result]) -> Result:
        answer: Result = self._result(self._submit(question))
        return answer

    def stream(
        self,
        work: Callable[[Model, list[Item]], Sequence[Result]],
        batches: Iterable[list[Item]],
        spread: Spread = "none",
    ) -> Iterator[Result]:
        submit = partial(self._submit, work)
        for future in in_order(submit, batches, lambda: BATCHES_A_WORKER * max(1, self._workers())):
            yield from self._result(future)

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
def open_executor(opener: Callable[[], Model], address: str | None) -> Iterator[Executor[Model]]:
    """On the cluster at `address`, or else here. `opener` must be picklable, and name shared paths."""
    if not address:
        yield LocalExecutor(opener(), opener)
        return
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
    job, lost = RemoteJob(pickle.dumps(opener)), (FutureCancelledError, CommClosedError, ClosedClientError)
    with client:
        try:
            yield ClusterExecutor(client, job)
            with suppress(OSError, *lost):
                client.run(forget, job.key, on_error="ignore")
        except lost:
            raise KgtoolError(
                f"The scheduler at {address} is gone. The same command resumes the run."
            ) from None


def _work(job: RemoteJob, expected: Mapping[str, str] | None, task: bytes) -> bytes:
    def unpickled(model: Any) -> bytes:
        work, arguments = pickle.loads(task)
        return pickle.dumps(work(model, *arguments))

    return on_worker(job, expected, unpickled)
