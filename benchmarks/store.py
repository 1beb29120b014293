"""The store's commands as whole processes, each beside its peer.

python benchmarks/store.py [--skosify PROGRAM --vocabulary STW]    beside Oxigraph's own command, and Skosify
python benchmarks/store.py --sharing                               beside one database under a lock
"""

import argparse
import compileall
import random
import shutil
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from generated_vocabulary import write_vocabulary
from measuring import KGTOOL, measure
from pyoxigraph import DefaultGraph, Literal, NamedNode, Store, Triple

import kgtool
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import quads

GRAPH = NamedNode("urn:benchmark:graph")
OXIGRAPH = KGTOOL.with_name("oxigraph")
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


def sharing(scratch, concepts):
    source = scratch / "vocabulary.ttl"
    lines = (
        f'<urn:c{n}> a s:Concept; s:prefLabel "c {n}"@en; s:broader <urn:c{n // 9}> .'
        for n in range(concepts)
    )
    source.write_text("@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n" + "\n".join(lines))
    folder = StoreFolder(scratch / "store")
    kgtool.load(source, name="v", store=folder.path)
    kgtool.query(TOP, store=folder.path)
    with folder.read() as snapshot:
        snapshot.database.backup(str(scratch / "plain"))

    def commit_in_place(number):
        database = Store(str(scratch / "plain"))
        database.extend([*quads(batch(number), GRAPH), *quads(batch(number))])
        database.flush()

    def commit(number):
        with folder.write() as draft:
            draft.add(batch(number), GRAPH, DefaultGraph())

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


def beside_peers(scratch, options):
    store, database, source = scratch / "store", scratch / "oxigraph", scratch / "vocabulary.ttl"
    ours = KGTOOL, "--store", store
    # As pip does on installing.
    compileall.compile_dir(Path(kgtool.__file__).parent, quiet=1)
    write_vocabulary(source, options.concepts, seed=options.seed)
    chance, lines = random.Random(options.seed), source.read_text(encoding="utf-8").splitlines(keepends=True)
    changed = (each.replace("Begriff", "Thema") if chance.random() < 0.01 else each for each in lines)
    (scratch / "next.ttl").write_text("".join(changed), encoding="utf-8")

    def cost(*command, fresh=None, repeats=options.repeats):
        costs = []
        for _ in range(repeats):
            if fresh:
                shutil.rmtree(fresh, ignore_errors=True)
            costs.append(measure(*command, cwd=scratch).cost)
        return min(costs)

    def row(job, own, peer, theirs):
        ratios = own.seconds / theirs.seconds, own.cpu_seconds / theirs.cpu_seconds
        print(f"| {job} | {own} | {peer}: {theirs} | {ratios[0]:.2f} | {ratios[1]:.2f} |", flush=True)

    print("| Job | kgtool | Peer | Ratio of times | Of CPU times |\n|---|---|---|---|---|")
    load = "`oxigraph load`", cost(OXIGRAPH, "load", "-l", database, "-f", source, fresh=database)
    dump = "`oxigraph dump`", cost(OXIGRAPH, "dump", "-l", database, "-f", "dump.ttl", "--graph", "default")
    row("`load`", cost(*ours, "load", source, "--as", "vocabulary", fresh=store), *load)
    row("`export`", cost(*ours, "export", "vocabulary", "-o", "out.ttl"), *dump)
    row("`backup`", cost(*ours, "backup", "out.zip"), *dump)
    row("`diff`", cost(*ours, "diff", "vocabulary", "next.ttl"), *dump)
    row("`check`", cost(*ours, "check", "vocabulary", "--fail-on", "never"), *dump)
    row("The first `query` of the whole store", cost(*ours, "query", TOP, repeats=1), *load)
    row(
        "The first decision",
        cost(*ours, "edit", "rename", "vocabulary", "Begriff 9", "Neu", repeats=1),
        *dump,
    )
    making = sys.executable, Path(__file__).resolve().with_name("large_review.py"), "subjects", store
    run = f"a run of {options.predictions:,}"
    row(f"Draw and store {run}", cost(*making, options.concepts, options.predictions, repeats=1), *load)
    row(f"The first page of {run}", cost(*ours, "review", "list", "run", "--limit", 25), *dump)
    if options.skosify:
        real = options.vocabulary.resolve()
        theirs = cost(options.skosify, real, "-o", "skosified.ttl")
        own = cost(*ours, "check", real, "--fail-on", "never", "-o", "report.json")
        row(f"`check {real.name}`", own, "Skosify", theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sharing", action="store_true")
    parser.add_argument("--concepts", type=int, default=100_000)
    parser.add_argument("--predictions", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=2, help="the quickest counts")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--skosify", help="its program, in an environment of its own")
    parser.add_argument("--vocabulary", type=Path, help="the file that Skosify and kgtool check")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.sharing:
            sharing(Path(scratch), 2 * arguments.concepts)
        else:
            beside_peers(Path(scratch), arguments)
