"""Quality of the built-in and of trained relation models, through the installed command.

python -m benchmarks.relation_models DATA [--only ROW]... [--llm SPEC]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kgtool.formats.pairs import read_pairs
from kgtool.relations import sample
from kgtool.relations.rebuild import built_in_examples

PUBLISHED = ["PhySH-Rel-875", "IEEE-Rel-3K", "MeSH-Rel-4K"]
#: The vocabulary, the language and the number of pairs of each hard set.
HARD = {
    "hard": ("ieee/ieee-thesaurus_2023.ttl", "en", 600),
    "unseen": ("hierarchies/eurovoc.ttl.gz", "en", 400),
    "german": ("vocabularies/stw-9.06.ttl", "de", 300),
}
ROWS = ["built-in", *HARD, *PUBLISHED, "thesaurus", "thesaurus-hard"]


def kgtool(*arguments: object) -> dict:
    command = [Path(sys.executable).with_name("kgtool"), *map(str, arguments), "--format", "json"]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    return sys.exit(done.returncode) if done.returncode else json.loads(done.stdout)


def train(model: str, *arguments: object) -> None:
    before = os.times()
    report = kgtool("relations", "train", *arguments, "--model", model)
    print(f"trained in {sum(os.times()[2:4]) - sum(before[2:4]):.0f} CPU seconds: {report}", flush=True)


def score(gold: Path, work: Path, model: str | None = None, *options: str) -> None:
    run, answers = f"{model or 'built-in'}-on-{gold.stem}".lower(), work / "answers.csv"
    options += ("--model", model) if model else ()
    kgtool("relations", "classify", gold, "--run", run, "-o", answers, *options)
    with answers.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    scores = np.array([float(row["score"] or 0) for row in rows])
    right = np.array(
        [row["relation"] == pair.relation for row, pair in zip(rows, read_pairs(gold), strict=True)]
    )
    gaps, sure = scores - right, scores >= 0.8
    error = np.abs(np.bincount((scores * 10).astype(int).clip(max=9), gaps)).sum() / len(rows)
    f1 = kgtool("evaluate", run, "--gold", gold)["macro_f1"]
    print(f"{run}: macro F1 {f1:.3f}, calibration error {error:.3f}", end=", ")
    print(f"from 0.8: {sure.mean():.0%} of pairs, {right[sure].mean():.0%} right", flush=True)


def hard_set(row: str, data: Path, work: Path, llm: str | None) -> None:
    """A large model gets 300 pairs. In German, no term is one that the built-in model has learnt."""
    file, language, size = HARD[row]
    gold, barred = work / f"{row}.csv", [data / "relation-pairs" / "IEEE-Rel-1K.csv"]
    if row == "german":
        barred.append([example.pair for example in built_in_examples(data, language)[0]])
    options = {"size": 300 if llm else size, "seed": 1, "exclude": barred, "language": language}
    sample(data / file, hard=True, output=gold, **options)
    score(gold, work, None, "--language", language, *(["--llm", llm] if llm else []))


def measure(row: str, data: Path, work: Path, llm: str | None) -> None:
    pairs, thesaurus = data / "relation-pairs", data / "ieee" / "ieee-thesaurus_2023.ttl"
    gold, hard = pairs / "IEEE-Rel-1K.csv", work / "hard.csv"
    if row in HARD:
        hard_set(row, data, work, llm)
    elif row in PUBLISHED:
        train(row.lower(), pairs / f"{row}-Train.csv")
        score(pairs / f"{row}-Test.csv", work, row.lower())
    elif row in ("thesaurus", "thesaurus-hard"):
        options = ["--hard", "--size", 600, "--seed", 1, "--exclude", gold]
        kgtool("relations", "sample", thesaurus, *options, "-o", hard)
        train(
            row,
            thesaurus,
            "--exclude",
            gold,
            "--exclude",
            hard,
            *([] if row == "thesaurus" else ["--hard-share", 1]),
        )
        for test in (hard, gold) if row == "thesaurus" else (hard,):
            score(test, work, row)
    else:
        score(gold, work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=ROWS)
    parser.add_argument("--llm", help="a large model for the hard sets")
    parser.add_argument("--store", type=Path, help="keeps the models and the runs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as work:
        os.environ["KGTOOL_STORE"] = str(arguments.store or Path(work, "store"))
        for row in arguments.only or ROWS:
            measure(row, arguments.data, Path(work), arguments.llm)


if __name__ == "__main__":
    main()
