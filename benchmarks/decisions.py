"""How the cost of deciding grows with the vocabulary, the batch and the log, from the command line.

python benchmarks/decisions.py WORK [--concepts 100000] [--decisions 10000]
"""

import argparse
import csv
import random
import shutil
from pathlib import Path

from generated_vocabulary import write_vocabulary
from measuring import KGTOOL, measure


def write_pairs(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("subject", "object", "relation", "score"), *rows])
    return path


def random_pairs(chance, concepts, count):
    """Of ten, six place a new term, three link two concepts, and one gives a concept a synonym."""
    for number in range(count):
        one, other = (f"Begriff {each}" for each in chance.sample(range(concepts), 2))
        new, kind = f"Neues Thema {number}", number % 10
        pair = (one, new, "broader") if kind < 6 else (one, other, "broader")
        yield *(pair if kind < 9 else (one, new, "same-as")), round(1 - number / count, 6)


def main(options):
    work, chance = options.work, random.Random(options.seed)
    shutil.rmtree(work / "store", ignore_errors=True)
    work.mkdir(parents=True, exist_ok=True)

    def run(*words, row=None):
        measured = measure(KGTOOL, "--store", work / "store", *words)
        if row:
            print(f"| {row} | {measured.cost} | {measured.output.strip().splitlines()[0]} |", flush=True)
        return measured.cost

    write_vocabulary(work / "vocabulary.ttl", options.concepts)
    run("load", work / "vocabulary.ttl", "--as", "v")
    count = options.decisions * 11 // 10
    pairs = write_pairs(work / "pairs.csv", random_pairs(chance, options.concepts, count))
    run("propose", pairs, "--vocab", "v", "--run", "run", "--language", "de", row=f"Propose {count:,}")
    costs = []
    for size in (options.decisions // 10, options.decisions):
        if costs:
            run("review", "undo")
        above = 1 - (size - 0.5) / count
        costs += [
            run("review", "accept", "run", "--above", above, "--skip-conflicts", row=f"Accept {size:,}")
        ]
    print(f"Ten times as many took {costs[1].cpu_seconds / costs[0].cpu_seconds:.1f} times the CPU time.")

    run("review", "accept", "run", count - 9, row="Then accept one")
    run("review", "reject", "run", count - 19, row="Reject one")
    run("edit", "add", "v", "Ein Thema", "--parent", "Begriff 1", row="Add a concept")
    run("edit", "rename", "v", "Ein Thema", "Das Thema", row="Rename it")
    run("edit", "move", "v", "Das Thema", "--to", f"Begriff {options.concepts - 1}", row="Move it")
    run("review", "undo", row="Undo that")

    ends = {"A": "Begriff 20", "B": f"Begriff {options.concepts - 2}"}
    synonyms = [(label, f"{end} {each}", "same-as", 1) for end, label in ends.items() for each in range(200)]
    links = [(f"A {each}", f"B {each}", "broader", 0.5) for each in range(200)]
    run(
        "propose",
        write_pairs(work / "synonyms.csv", synonyms + links),
        "--vocab",
        "v",
        "--run",
        "synonyms",
        "--language",
        "de",
    )
    run("review", "accept", "synonyms", "--above", 0.9)
    run("review", "list", "synonyms", "--status", "all", row="List links under 200 synonyms of each end")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--concepts", type=int, default=100_000)
    parser.add_argument("--decisions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    main(parser.parse_args())
