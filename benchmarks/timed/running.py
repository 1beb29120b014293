"""Runs a job in a folder of its own, with an empty cache and a copy of the store that it starts from."""

import json
import os
import shlex
import shutil
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from measuring import AUTHORIZATION, KGTOOL, CommandError, Cost, cpu_seconds, measure, serving, watching

from timed.jobs import AMOUNTS, JOBS, SIZES

BENCHMARKS = Path(__file__).resolve().parents[1]
SERVERS = {
    "mirror": (sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "-d", "mirror", "{port}"),
    "endpoint": (KGTOOL.with_name("oxigraph"), "serve", "--bind", "127.0.0.1:{port}"),
}
CALL = "import kgtool, types\nresult = kgtool.{}\nif isinstance(result, types.GeneratorType): list(result)"


class Runner:
    def __init__(self, data, work, size, seed, limit):
        self.data, self.size, self.seed, self.limit = data, size, seed, limit
        self.home = work / f"{size}-{seed}"

    def inputs(self):
        folder = self.home / "inputs"
        if not folder.exists():
            # In another process, so that this one stays smaller than any that it measures.
            draft = self.home / "draft"
            draft.mkdir(parents=True, exist_ok=True)
            measure(
                sys.executable, "-m", "timed.inputs", self.data, draft, self.size, self.seed, cwd=BENCHMARKS
            )
            draft.rename(folder)
        return folder

    def left_by(self, name):
        """The folder as a job leaves it."""
        if name is None:
            return self.inputs()
        if not (self.home / name).exists():
            self.command_line(JOBS[name])
        return self.home / name

    @contextmanager
    def place(self, job, *, keep=False):
        start, folder = self.left_by(job.after), self.home / "running"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder, copy_function=_link)
        environment = os.environ | {"KGTOOL_STORE": "kgtool-store", "KGTOOL_CACHE": str(folder / "cache")}
        options = {"cwd": folder, "env": environment}
        amounts = {unit: each[SIZES.index(self.size)] for unit, each in AMOUNTS.items()}
        fields = amounts | {
            "n": amounts[job.units[0]] if job.units else 0,
            "seed": self.seed,
            "port": "{port}",
        }
        if job.beside:
            with serving(*SERVERS[job.beside], **options) as (port, _):
                yield options, fields | {"address": f"http://127.0.0.1:{port}"}
        else:
            yield options, fields
        shutil.rmtree(folder / "cache", ignore_errors=True)
        if keep and any(other.after == job.name for other in JOBS.values()):
            shutil.rmtree(self.home / job.name, ignore_errors=True)
            folder.rename(self.home / job.name)
        else:
            shutil.rmtree(folder)

    def command_line(self, job):
        with self.place(job, keep=True) as (options, fields):
            first, *rest = shlex.split(job.command.format_map(fields))
            program = (sys.executable, BENCHMARKS / first) if first.endswith(".py") else (KGTOOL, first)
            # `check` finds the faults that were planted.
            return self._cost([*program, *rest], options, (0, 1) if first == "check" else (0,))

    def python(self, job):
        with self.place(job) as (options, fields):
            script = CALL.format(job.call.format_map(fields))
            return self._cost([sys.executable, "-c", script], options)

    def http(self, job):
        """The requests alone, to a server that has just started."""
        with self.place(job) as (options, _):
            if not (options["cwd"] / "kgtool-store").exists():
                measure(KGTOOL, "load", "tiny.ttl", "--as", "tiny", **options)
            requests = job.requests(options["cwd"])
            with (
                serving(KGTOOL, "serve", "--port", "{port}", **options) as (port, server),
                watching(server, self.limit) as memory,
                closing(HTTPConnection("127.0.0.1", port)) as connection,
            ):
                before, started = cpu_seconds(server), time.perf_counter()
                for path, body in requests:
                    _ask(connection, path, body)
                return Cost(
                    time.perf_counter() - started, cpu_seconds(server) - before, max(memory, default=0)
                )

    def _cost(self, command, options, statuses=(0,)):
        if "{port}" not in command[-1]:
            return measure(*command, statuses=statuses, limit=self.limit, **options).cost
        started = time.perf_counter()
        with (
            serving(*command, **options) as (port, server),
            closing(HTTPConnection("127.0.0.1", port)) as connection,
        ):
            _ask(connection, "/", None)
            return Cost(time.perf_counter() - started, cpu_seconds(server), server.memory_info().rss / 1e6)


def _ask(connection, path, body):
    try:
        headers = {"Content-Type": "application/json"} | AUTHORIZATION
        connection.request("POST" if body else "GET", path, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        text = response.read()
    except OSError as error:
        raise CommandError(f"{path}: {error}") from error
    if response.status != 200:
        raise CommandError(f"{path} answered {response.status}: {text[:500]}")


def _link(source, target):
    # The journal is the one file of a store that grows in place.
    (shutil.copy if Path(source).name.startswith("decisions-") else os.link)(source, target)
