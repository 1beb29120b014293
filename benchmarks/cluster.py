"""Runs one predicting command locally, and on two Dask workers of which one is killed, and compares them.

    python benchmarks/cluster.py .jsonl subjects suggest dev.jsonl --model fast

The first argument is the extension for `-o`. Each run gets a copy of the store, so the store is not changed.
"""

import filecmp
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client, LocalCluster

import kgtool
from kgtool.store.folder import StoreFolder


def run(command: list[str], output: Path, client: Client | None = None) -> None:
    store, original = output.with_suffix(".store"), StoreFolder()
    if original.exists():
        shutil.copytree(original.path, store, copy_function=os.link)
    options = ["--store", str(store), "--run", "timed", "-o", str(output)]
    options += ["--cluster", client.scheduler.address] if client else []
    victims = [min(client.run(os.getpid).values())] if client else []
    started = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "kgtool", *command, *options], stderr=subprocess.PIPE
    ) as job:
        for line in job.stderr:
            if line.startswith(b"timed: ") and victims:
                os.kill(victims.pop(), signal.SIGKILL)
                print("killed a worker at", line.decode().strip())
        _, status, usage = os.wait4(job.pid, 0)
    assert status == 0 and not victims
    entry = kgtool.show("timed", store=store).entry
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(
        f"{output.stem}: {entry.items_done:,} items, {entry.predictions:,} predictions, "
        f"{entry.triples:,} triples, "
        f"{time.monotonic() - started:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} CPU s in the command, "
        f"store of {size / 1e6:.0f} MB"
    )


def main(extension: str, *command: str) -> None:
    with TemporaryDirectory(dir=".") as scratch:
        local, remote = (Path(scratch, name + extension) for name in ("local", "cluster"))
        # Separate caches, or the second run would only repeat the first one's embeddings.
        os.environ["KGTOOL_CACHE"] = str(Path(scratch, "local-cache"))
        run(list(command), local)
        os.environ["KGTOOL_CACHE"] = str(Path(scratch, "cluster-cache"))
        settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
            Client(cluster) as client,
        ):
            run(list(command), remote, client)
        print("the same output:", filecmp.cmp(local, remote, shallow=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
