"""`kgtool serve` as a process of its own, timed over HTTP on loopback.

    python benchmarks/serve.py review WORK
    python benchmarks/serve.py suggest WORK --annif PATH/bin/annif

`review` fills its own stores, in a folder under WORK that it removes. For `suggest`,
`benchmarks/subjects.py annif` fills WORK with both systems' models of one corpus.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import sys
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import measuring
from generated_vocabulary import write_vocabulary
from measuring import KGTOOL

from kgtool.store.decisions import DecisionLog
from kgtool.store.folder import StoreFolder

RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
LOOK_UP = "SELECT * {{ <http://example.org/c/{}> ?p ?o }} LIMIT 50"


@contextmanager
def serving(*command, cwd=None):
    """Gives the port, and prints what the server used."""
    with measuring.serving(*command, "--port", "{port}", cwd=cwd) as (port, server):
        yield port
        cpu, memory = measuring.cpu_seconds(server), server.memory_info().rss / 1e6
        print(f"  server: {cpu:.0f} CPU s, {memory:,.0f} MB", flush=True)


class Client:
    def __init__(self, port, times):
        self.connection, self.times = HTTPConnection("127.0.0.1", port, timeout=600), times

    def close(self):
        self.connection.close()

    def ask(self, kind, path, *, form=None, body=None, statuses=(200,)):
        sent = urlencode(form) if form else json.dumps(body) if body else None
        headers = {"Content-Type": "application/x-www-form-urlencoded" if form else "application/json"}
        started = time.perf_counter()
        self.connection.request(
            "POST" if sent else "GET", path, sent and sent.encode(), headers | measuring.AUTHORIZATION
        )
        response = self.connection.getresponse()
        text = response.read().decode()
        self.times["refusal" if response.status == 409 else kind].append(time.perf_counter() - started)
        assert response.status in statuses, text
        return text if response.status == 200 else None

    def reviewing(self, who, chance, **filters):
        """Does as the review page does, deciding on five of each page. Yields each acknowledged decision."""
        while True:
            page = self.ask("next page", f"/parts/runs/run/rows?{urlencode(filters)}")
            numbers = [int(number) for number in re.findall(r'data-number="(\d+)"', page)]
            for number in numbers[:5]:
                self.ask("proposal shown", f"/parts/runs/run/proposals/{number}")
                action = "accept" if chance.random() < 0.8 else "reject"
                asked = {"action": action, "numbers": [number], "who": who, "seen_as": "pending"}
                answer = self.ask("decision", "/api/runs/run/decisions", body=asked, statuses=(200, 409))
                if batch := answer and json.loads(answer)["batch"]:
                    yield batch, who, action, number
                    if chance.random() < 0.1:
                        self.ask("undo", "/api/undo", body={"batch": batch, "who": who}, statuses=(200, 409))
            filters["after"] = numbers[-1]


def report(title, times):
    print(title)
    for kind, taken in times.items():
        taken = sorted(1000 * each for each in taken)
        figures = statistics.median(taken), taken[int(0.95 * len(taken))], taken[-1]
        print(
            "| {} | {:,} | {:.0f} ms | {:.0f} ms | {:.0f} ms |".format(kind, len(taken), *figures), flush=True
        )
    times.clear()


def review(options):
    options.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.folder) as scratch:
        for store in stores(Path(scratch, "large"), options.predictions, "relations", "subjects"):
            with serving(KGTOOL, "serve", "--store", store) as port:
                alone(port, store.name, options.decisions)
        for store in stores(Path(scratch, "small"), options.predictions // 10, "relations"):
            with serving(KGTOOL, "serve", "--store", store) as port:
                acknowledged = crowd(port, options.seconds or 35)
            with StoreFolder(store).read() as snapshot:
                log = DecisionLog.of(snapshot).entries
    logged = {(each.number, each.who, each.action, each.prediction.rpartition("#")[2]) for each in log}
    lost = sum((*decision[:3], str(decision[3])) not in logged for decision in acknowledged)
    print(f"  after kill -9, the log lacks {lost} of {len(acknowledged):,} acknowledged decisions")


def stores(folder, predictions, *kinds):
    """One for each kind of run. With 500,000 predictions, the vocabulary is of the GND's size."""
    concepts = predictions * 207 // 500
    folder.mkdir()
    write_vocabulary(folder / "vocabulary.ttl", concepts)
    measuring.measure(
        KGTOOL, "--store", folder / "loaded", "load", folder / "vocabulary.ttl", "--as", "vocabulary"
    )
    for kind in kinds:
        store = shutil.copytree(folder / "loaded", folder / kind)
        filling = Path(__file__).resolve().with_name("large_review.py")
        measuring.measure(sys.executable, filling, kind, store, concepts, predictions)
        yield store


def alone(port, title, decisions):
    times = defaultdict(list)
    with closing(Client(port, times)) as client:
        client.ask("first page", "/parts/runs/run/rows")
        deque(islice(client.reviewing("one", random.Random(0)), decisions), 0)
    report(f"One reviewer of {title}", times)


def crowd(port, seconds):
    """Eight clients review, each with a query after every tenth decision. A ninth sends runaway queries."""
    times = defaultdict(list)

    def work(place):
        chance, acknowledged = random.Random(place), []
        with closing(Client(port, times)) as client:
            for decision in client.reviewing(f"client {place}", chance, below=0.85 - place / 10):
                acknowledged.append(decision)
                if len(acknowledged) % 10 == 0:
                    client.ask("query", "/sparql", form={"query": LOOK_UP.format(chance.randrange(20_000))})
                if time.monotonic() > end:
                    break
        return acknowledged

    def run_away():
        with suppress(OSError), closing(Client(port, times)) as client:
            while True:
                client.ask("runaway query, stopped", "/sparql", form={"query": RUNAWAY}, statuses=(503,))

    with closing(Client(port, times)) as client:
        client.ask("first page", "/parts/runs/run/rows")
        client.ask("first query", "/sparql", form={"query": "ASK {}"})
    end = time.monotonic() + seconds
    threading.Thread(target=run_away, daemon=True).start()
    with ThreadPoolExecutor(8) as clients:
        acknowledged = [decision for made in clients.map(work, range(8)) for decision in made]
    report(f"Eight reviewers and a runaway query, for {seconds} s", times)
    return acknowledged


def suggest(options):
    lines = (options.folder / "annif-dev.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    servers = {
        "annif run": ((options.annif, "run"), "both"),
        "kgtool serve": ((KGTOOL, "serve", "--store", options.store or "kgtool-store"), options.model),
    }
    for name, (command, project) in servers.items():
        print(name)
        with serving(*command, cwd=options.folder) as port:
            timed = options.seconds or 8
            for clients, seconds in ((1, 0), (1, 1), (1, timed), (8, timed)):
                rate, median = hammer(port, f"/v1/projects/{project}/suggest", texts, clients, seconds)
                if seconds > 1:
                    print(
                        f"  {clients} clients: {rate:.1f} requests a second, median {median:.1f} ms",
                        flush=True,
                    )


def hammer(port, path, texts, clients, seconds):
    times, started = defaultdict(list), time.monotonic()

    def work(place):
        with closing(Client(port, times)) as client:
            for text in cycle(texts[place::clients]):
                client.ask("suggest", path, form={"text": text, "limit": 10})
                if time.monotonic() > started + seconds:
                    return

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, range(clients)))
    return len(times["suggest"]) / (time.monotonic() - started), 1000 * statistics.median(times["suggest"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    benchmarks = {each.__name__: each for each in (review, suggest)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--decisions", type=int, default=200)
    parser.add_argument("--predictions", type=int, default=500_000)
    parser.add_argument("--seconds", type=int, help="of the crowd (35), or of each timing of suggest (8)")
    parser.add_argument("--annif", default="annif")
    parser.add_argument("--store", help="kgtool's store, if it is not in WORK")
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments)
