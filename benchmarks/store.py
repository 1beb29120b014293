"""What sharing a store costs, beside the plain way of reopening one Oxigraph database under a lock.

Usage: python benchmarks/store.py [CONCEPTS]
"""

import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pyoxigraph import Literal, NamedNode, Store, Triple

import kgtool
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import quads

GRAPH = NamedNode("urn:benchmark:graph")
TOP = "ASK { <urn:c0> ?p ?o }"


def report(name, action, repeats):
    times = []
    for number in range(repeats):
        start = time.perf_counter()
        action(number)
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name:<52} median {statistics.median(times):7.0f} ms   worst {max(times):7.0f} ms", flush=True)


def batch(number):
    return [Triple(NamedNode(f"urn:batch:{number}"), GRAPH, Literal(n)) for n in range(10)]


def main(scratch, concepts):
    source = scratch / "vocabulary.ttl"
    lines = (
        f'<urn:c{n}> a s:Concept; s:prefLabel "c {n}"@en; s:broader <urn:c{n // 9}> .'
        for n in range(concepts)
    )
    source.write_text("@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n" + "\n".join(lines))
    folder = StoreFolder(scratch / "store")
    kgtool.load(source, name="v", store=folder.path)
    with folder.read() as snapshot:
        snapshot.database.backup(str(scratch / "plain"))

    def commit_in_place(number):
        database = Store(str(scratch / "plain"))
        database.extend([*quads(batch(number), GRAPH), *quads(batch(number))])
        database.flush()

    def commit(number):
        with folder.write() as draft:
            draft.add(GRAPH, batch(number))

    def read(_):
        with folder.read() as snapshot:
            assert snapshot.database.query(TOP)

    report("baseline: reopen, write ten triples, close", commit_in_place, 100)
    report("commit ten triples as a new version", commit, 100)
    with folder.write():
        report("open and ask, while a writer holds the lock", read, 20)
        report(
            "the same through kgtool.query, in a child process",
            lambda _: kgtool.query(TOP, store=folder.path),
            5,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
