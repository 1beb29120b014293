"""Calling a function in a process of its own, which can be killed, and whose memory comes back."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from kgtool.errors import KgtoolError
from kgtool.interpreter import tune_interpreter

Result = TypeVar("Result")
#: Is given the level and the text of each message that a job logs.
Listener = Callable[[int, str], object]

_WATCH_SECONDS = 0.05
#: SIGKILL, and SIGABRT, with which Rust and C++ give up when they get no memory.
_KILLED = (-9, -6)


class ChildError(KgtoolError):
    """The child process failed, for a cause that is not known to be the input."""


class LimitError(ChildError):
    """A job was stopped because it took too long, or grew too large."""


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    memory_bytes: int | None = None
    #: How far other processes come first, from 0 to 19.
    niceness: int = 0
    #: Is set when nobody waits for the result any longer.
    abandoned: threading.Event | None = None


def in_child_process(
    function: Callable[..., Result],
    *arguments: object,
    limits: Limits | None = None,
    job: str = "The job",
    listener: Listener | None = None,
) -> Result:
    """The function, its arguments and its result must pickle. The child never outlives this process."""
    limits = limits or Limits()
    # Not multiprocessing, which would import the caller's main module again.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdin and child.stdout
        try:
            # The pipe stays open: the child ends when it closes.
            with suppress(OSError):
                pickle.dump((function, arguments, limits.niceness, bool(listener)), child.stdin)
                child.stdin.flush()
            if (reply := _await(child.stdout, child.pid, limits, job, listener)) is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(1)
        finally:
            child.kill()
            # A child that died before it had read its job has left some of that unsent.
            with suppress(OSError):
                child.stdin.close()
    if reply is None:
        # The system ends a process that takes too much memory with the signal that `kill` also sends.
        hint = (
            "It may have run out of memory."
            if child.returncode in _KILLED
            else f"Its status was {child.returncode}."
        )
        raise LimitError(f"{job}'s process ended without an answer. {hint}")
    error, result = reply
    if isinstance(error, MemoryError):
        raise LimitError(f"{job} ran out of memory.")
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def _await(pipe: IO[bytes], pid: int, limits: Limits, job: str, listener: Listener | None) -> Any:
    def receive() -> None:
        nonlocal pid
        try:
            # In a virtual environment on Windows, what was started is only the child's launcher.
            pid = pickle.load(pipe)
            while isinstance((sent := pickle.load(pipe))[0], int) and listener:
                listener(*sent)
            reply.set_result(sent)
        except Exception:  # The child ended before it had answered.
            reply.set_result(None)

    reply: Future[Any] = Future()
    # A daemon, so that a server which is told to stop does not wait for its queries.
    threading.Thread(target=receive, daemon=True).start()
    started = time.monotonic()
    while not wait([reply], _WATCH_SECONDS).done:
        if limits.abandoned and limits.abandoned.is_set():
            _end_workers(pid)
            raise LimitError(f"{job} was abandoned.")
        if limits.seconds is not None and time.monotonic() - started > limits.seconds:
            raise LimitError(f"{job} was stopped after {limits.seconds:g} seconds.")
        if limits.memory_bytes is not None and _memory(pid) > limits.memory_bytes:
            raise LimitError(f"{job} was stopped at {limits.memory_bytes / 2**20:,.0f} MiB of memory.")
    return reply.result()


def _end_workers(pid: int) -> None:
    """Those that the child has started would otherwise finish their share."""
    import psutil

    with suppress(psutil.Error):
        for worker in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                worker.kill()


def _memory(pid: int) -> int:
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


class _ToParent(logging.Handler):
    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        pickle.dump((record.levelno, record.getMessage()), self._pipe)
        self._pipe.flush()


def _end_with_parent(pipe: IO[bytes]) -> None:
    os.read(pipe.fileno(), 1)
    os._exit(1)


def _portable(error: BaseException) -> Exception:
    """An error that says the same, and is sure to be unpickled."""
    if isinstance(error, MemoryError):
        return MemoryError()
    if isinstance(error, KgtoolError | OSError):
        return (LimitError if isinstance(error, LimitError) else KgtoolError)(str(error)[:2000])
    failure = ChildError(f"The child process failed with {type(error).__name__}: {str(error)[:2000]}")
    failure.add_note("".join(traceback.format_exception(error))[-10_000:])
    return failure


def _answer() -> None:
    # Ctrl-C reaches the parent too, which kills this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_interpreter()
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, a library that looks at standard input as it loads would hang while a thread reads that.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    pickle.dump(os.getpid(), replies)
    replies.flush()
    try:
        function, arguments, niceness, heard = pickle.load(jobs)
        if heard:
            logging.getLogger("kgtool").addHandler(_ToParent(replies))
            logging.getLogger("kgtool").setLevel(logging.INFO)
        threading.Thread(target=_end_with_parent, args=[jobs], daemon=True).start()
        if niceness and hasattr(os, "nice"):
            os.nice(niceness)
        replies.write(pickle.dumps((None, function(*arguments))))
    except BaseException as error:  # A panic in Rust is no `Exception`.
        pickle.dump((_portable(error), None), replies)
    replies.flush()


if __name__ == "__main__":
    # By its own name, so that this module's classes are those that the function imports.
    from kgtool import child_process

    child_process._answer()
