"""What a process costs, with its children: time by the clock, CPU time and peak memory."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

TOKEN = secrets.token_hex()
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}
KGTOOL = Path(sys.executable).with_name("kgtool")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.megabytes:,.0f} MB"


class Measured(NamedTuple):
    cost: Cost
    output: str
    #: The memory in use, in megabytes, about every tenth of a second.
    memory: list[float]


class CommandError(Exception):
    pass


def family(process):
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def total(process, reading):
    """The sum of a reading over a process and its living children."""
    found = 0
    for each in family(process):
        with suppress(psutil.Error):
            found += reading(each)
    return found


def cpu_seconds(process):
    return total(process, lambda each: sum(each.cpu_times()[:4]))


def kill(process):
    for each in family(process):
        with suppress(psutil.Error):
            each.kill()


@contextmanager
def watching(process, limit=None):
    """Gives a list that grows with the memory of the process. Kills it after `limit` seconds."""
    memory, over, started = [], threading.Event(), time.monotonic()

    def watch():
        while True:
            memory.append(total(process, lambda each: each.memory_info().rss) / 1e6)
            if limit and time.monotonic() - started > limit:
                kill(process)
            if over.wait(0.02 if len(memory) < 10 else 0.1):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield memory
    finally:
        over.set()
        watcher.join()


def measure(*command, statuses=(0,), limit=None, **options):
    """Run a command to its end. `options` go to `subprocess.Popen`."""
    words = [str(each) for each in command]
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(words, stdout=output, stderr=errors, **options)
        with watching(psutil.Process(process.pid), limit) as memory:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise CommandError(
                f"{' '.join(words)} ended with {process.returncode} after {seconds:.0f} s:\n"
                f"{errors.read()[-2000:]}"
            )
        # The kernel's own peak catches what falls between samples, but a child starts with its parent's.
        peak = usage.ru_maxrss if usage.ru_maxrss > _own_peak() else 0
        cost = Cost(seconds, usage.ru_utime + usage.ru_stime, max(peak * 1024 / 1e6, *memory))
        return Measured(cost, output.read(), memory)


def _own_peak():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0])


@contextmanager
def serving(*command, **options):
    """Start a server on loopback, at the port that fills `{port}`. Gives that port and the process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(each).replace("{port}", str(port)) for each in command]
    options["env"] = {**(options.get("env") or os.environ), "KGTOOL_TOKEN": TOKEN}
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            while True:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                if server.poll() is not None:
                    raise CommandError(f"{' '.join(words)} did not start.")
                time.sleep(0.02)
            yield port, server
        finally:
            kill(server)
