"""Jobs that a page has started. Each runs in a process of its own, so that it can be cancelled."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Literal

from kgtool.child_process import Limits, in_child_process
from kgtool.errors import KgtoolError
from kgtool.progress import share_done

_AT_ONCE = 2
#: Behind whatever a user waits for, and yet not so far ahead of queries that they would starve.
_NICENESS = 8
_JOBS_KEPT = 50
_LINES_KEPT = 200


@dataclass
class Job:
    title: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    #: The latest that it has logged, and the first of its warnings.
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The share that is done, where the job tells.
    progress: float | None = None
    error: str = ""
    #: The name of what it has put in the store.
    made: str = ""
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def seconds(self) -> int:
        return int((self.ended or time.monotonic()) - self.started)

    def hear(self, level: int, message: str) -> None:
        self.lines = [*self.lines[1 - _LINES_KEPT :], message]
        if level >= logging.WARNING and len(self.warnings) < _LINES_KEPT:
            self.warnings.append(message)
        elif (share := share_done(message)) is not None:
            self.progress = share


class Jobs:
    def __init__(self) -> None:
        #: By id, oldest first.
        self.all: dict[str, Job] = {}
        self._threads = ThreadPoolExecutor(_AT_ONCE)

    def start(
        self, title: str, work: Callable[[], str], worded: Callable[[str], str], held: ExitStack
    ) -> Job:
        """`work` gives the name of what it made. `worded` rewrites messages. `held` is closed at the end."""
        job = Job(title)
        for old in [each for each in self.all.values() if each.ended][:-_JOBS_KEPT]:
            del self.all[old.id]
        self.all[job.id] = job
        self._threads.submit(_run, job, work, worded, held)
        return job

    def cancel(self, job: Job) -> None:
        job.cancelled.set()
        if job.state == "waiting":
            job.state, job.ended = "cancelled", time.monotonic()

    def close(self) -> None:
        for job in self.all.values():
            self.cancel(job)
        self._threads.shutdown()


def _run(job: Job, work: Callable[[], str], worded: Callable[[str], str], held: ExitStack) -> None:
    def hear(level: int, message: str) -> None:
        job.hear(level, worded(message))

    with held:
        if job.cancelled.is_set():
            return
        job.state, job.started = "running", time.monotonic()
        try:
            job.made = in_child_process(
                work, limits=Limits(niceness=_NICENESS, abandoned=job.cancelled), listener=hear
            )
        except (KgtoolError, OSError) as error:
            job.error = worded(str(error))
    job.ended = time.monotonic()
    job.state = "done" if not job.error else "cancelled" if job.cancelled.is_set() else "failed"
