"""Where a model does a job's batches: here, in threads, in worker processes, or on a cluster.

The results come in order, and are the same everywhere.
"""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, chdir, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar
from uuid import uuid4

from kgtool.errors import KgtoolError, ModelError
from kgtool.interpreter import tune_interpreter
from kgtool.parallel import core_count, in_order, in_threads
from kgtool.version import __version__

#: "none" is for a model that uses every core itself, and "processes" for one whose work is Python.
Spread = Literal["none", "threads", "processes"]

BATCHES_A_WORKER = 3
#: A process takes about a second to start, which a job of fewer batches would not repay.
_BATCHES_ALONE = 6
#: One process reads and stores for all of them, and keeps up with no more.
_MOST_PROCESSES = 5
_MOST_AHEAD = 40
#: After so many idle seconds a process ends, so that none outlives a job that was killed.
_IDLE_SECONDS = 20


class Described(Protocol):
    @property
    def provenance(self) -> Mapping[str, str]:
        """All that decides the model's answers."""


Model = TypeVar("Model", bound=Described)
Opened = TypeVar("Opened", bound=Described, covariant=True)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol[Opened]):
    """Functions given to it must be picklable, and take the opened model first."""

    provenance: dict[str, str]

    def ask(self, question: Callable[[Opened], Result]) -> Result: ...

    def stream(
        self,
        work: Callable[[Opened, list[Item]], Sequence[Result]],
        batches: Iterable[list[Item]],
        spread: Spread = "none",
    ) -> Iterator[Result]: ...


class LocalExecutor(Generic[Model]):
    """Worker processes call `opener`, which must give the same model."""

    def __init__(self, model: Model, opener: Callable[[], Model] | None = None) -> None:
        self.model, self._opener, self.provenance = model, opener, dict(model.provenance)

    def ask(self, question: Callable[[Model], Result]) -> Result:
        return question(self.model)

    def stream(
        self,
        work: Callable[[Model, list[Item]], Sequence[Result]],
        batches: Iterable[list[Item]],
        spread: Spread = "none",
    ) -> Iterator[Result]:
        if spread != "processes":
            spreading = in_threads if spread == "threads" else map
            yield from chain.from_iterable(spreading(partial(work, self.model), batches))
            return
        job, numbers, pool, processes = RemoteJob(pickle.dumps(self._opener)), count(), None, 0
        sent: list[Future[Sequence[Result]]] = []

        def submit(batch: list[Item]) -> Future[Sequence[Result]]:
            nonlocal pool, processes, sent
            if next(numbers) == _BATCHES_ALONE:
                pool, processes = _started_pool(stack)
            sent = [each for each in sent if not each.done()]
            if pool and len(sent) < BATCHES_A_WORKER * processes:
                sent.append(pool.submit(on_worker, job, self.provenance, work, batch))
                return sent[-1]
            here: Future[Sequence[Result]] = Future()
            here.set_result(work(self.model, batch))
            return here

        with ExitStack() as stack:
            for future in in_order(submit, batches, lambda: _MOST_AHEAD):
                yield from future.result()


def _started_pool(stack: ExitStack) -> tuple[Any, int]:
    # Unlike multiprocessing, loky neither forks the store's locks nor runs the caller's script again.
    from joblib.externals import loky

    # loky's count also heeds a container's quota.
    if not (processes := min(core_count(), loky.cpu_count(), _MOST_PROCESSES + 1) - 1):
        return None, 0
    pool = loky.ProcessPoolExecutor(
        processes,
        timeout=_IDLE_SECONDS,
        env={"OMP_NUM_THREADS": "1"},
        initializer=tune_interpreter,
    )
    stack.callback(pool.shutdown, kill_workers=True)
    return pool, processes


@dataclass(frozen=True)
class RemoteJob:
    #: Pickled, so that a worker of another version says so before it reads it.
    opener: bytes
    key: str = field(default_factory=lambda: uuid4().hex)
    version: str = __version__
    #: Where relative paths start. They stay as typed, so that a run's provenance is that of a local one.
    folder: Path = field(default_factory=Path.cwd)


# The rest runs on the workers.

_one_batch_at_a_time = threading.Lock()
_models: dict[str, Any] = {}


def forget(key: str) -> None:
    _models.pop(key, None)


def on_worker(
    job: RemoteJob, expected: Mapping[str, str] | None, work: Callable[..., Result], *arguments: Any
) -> Result:
    if job.version != __version__:
        raise KgtoolError(
            f"A worker has kgtool {__version__}, and this is {job.version}. Install the same one."
        )
    try:
        with _one_batch_at_a_time, chdir(job.folder) if job.folder.is_dir() else nullcontext():
            if job.key not in _models:
                # One other job may be running. Any before it were killed.
                for key in list(_models)[:-1]:
                    forget(key)
                _models[job.key] = pickle.loads(job.opener)()
            model = _models[job.key]
            if expected is not None and (own := dict(model.provenance)) != expected:
                differing = sorted(key for key in {*own, *expected} if own.get(key) != expected.get(key))
                raise ModelError(f"its model differs from the job's in: {', '.join(differing)}.")
            return work(model, *arguments)
    except (KgtoolError, OSError) as error:
        raise KgtoolError(f"On a worker: {error}") from None
