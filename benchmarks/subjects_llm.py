"""The language-model pipeline on TIB-SID, stage by stage, through the installed command.

    python benchmarks/subjects_llm.py DATA WORK [STEP...]
    python benchmarks/subjects_llm.py DATA WORK --large SPEC

DATA holds `tib-sid/` and `gnd/`. WORK is a folder for the store. Without a STEP, all run in order.
`--large` scores the untuned stages with that model, on 100 records. Repeat it until a batch has all results.
"""

import argparse
import csv
import gzip
import json
import os
import random
import shlex
from pathlib import Path

import numpy as np
from measuring import KGTOOL
from subjects import evaluate, read_split, timed, write_lines

import kgtool
from kgtool.formats.records.record import subject_key
from kgtool.subjects import LlmOptions

TRAIN, DEV = 3000, 300
LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
FINETUNE = (
    f"subjects finetune train.jsonl --vocab gnd --synthetic made-up --llm {LLM} --abstract-words 0 "
    "--set epochs=1 --set batch_size=4 --set accumulation=1 --set learning_rate=1e-3 --set max_length=104 "
    "--set knowledge.examples=200 --set supervised.examples=2000"
)
TWO_PROCESSES = [
    "env",
    "OMP_NUM_THREADS=1",
    KGTOOL.with_name("torchrun"),
    "--nproc-per-node=2",
    "--no-python",
]
GREEDY, RERANKED = "--samples 1 --no-extract", "--model dpo-model --rerank-depth 8 --rerank"
ROWS = {
    "retrieval": "--vocab gnd",
    "untuned": f"--vocab gnd --llm {LLM} --abstract-words 0 {GREEDY}",
    "supervised": f"--model supervised-model {GREEDY}",
    "dpo": f"--model dpo-model {GREEDY}",
    "sampling": "--model dpo-model --no-extract",
    "extraction": "--model dpo-model",
    **{f"rerank-{part}": f"{RERANKED} {part}" for part in ("all", "after-sampled", "retrieved")},
}
ROWS |= {f"{row}-in-steps": f"{ROWS[row]} --order steps" for row in ("dpo", "sampling")}
IN_STEPS = {"samples": 1, "order": "steps"}
LARGE_ROWS = {
    "retrieval": {},
    "sampled": IN_STEPS | {"extract": False},
    "extracted": IN_STEPS | {"samples": 0},
    "both": IN_STEPS,
    "blended": {"samples": 1},
    **{each: IN_STEPS | {"rerank": each, "rerank_depth": 30} for each in ("all", "after-sampled")},
}
STEPS = {
    "load": "load gnd.csv --as gnd",
    "synthesize": f"subjects synthesize train.jsonl --vocab gnd --llm {LLM} --rare --count 32 "
    "--abstract-words 20 --min-grade 1 --as made-up",
    "tune-supervised": f"{FINETUNE} --stages knowledge,supervised --model supervised-model",
    "tune-dpo": f"{FINETUNE} --set dpo.examples=128 --set dpo.learning_rate=2e-5 --model dpo-model",
    **{
        row: f"subjects suggest dev.jsonl {options} --limit 50 --run {row} -o {row}.jsonl"
        for row, options in ROWS.items()
    },
}


def prepare(data, work):
    """Random records, and the German names beside the English ones, which are all that we know of them."""
    write_lines(work / "train.jsonl", random.Random(0).sample(read_split(data, "train"), TRAIN))
    write_lines(work / "dev.jsonl", random.Random(0).sample(read_split(data, "dev"), DEV))
    with gzip.open(data / "gnd/gnd-core-labels-en.tsv.gz", "rt", encoding="utf-8") as file:
        english = dict(line.rstrip("\n").removeprefix("https").split("\t")[:2] for line in file)
    german = (data / "gnd/gnd-subjects-de.tsv").read_text(encoding="utf-8").splitlines()
    with (work / "gnd.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["uri", "label_de", "label_en"])
        for iri, name in (line.split("\t")[:2] for line in german):
            table.writerow([iri.strip("<>"), name, english.get(iri.strip("<>").removeprefix("http"), "")])


def large(llm, work):
    """Each row's nDCG@5 and mean recall, and their change from retrieval, with its standard error."""
    records = [json.loads(line) for line in (work / "dev.jsonl").read_text().splitlines()[:100]]
    path, store, first = write_lines(work / "hundred.jsonl", records), work / "large-store", None
    gold = [{subject_key(each["uri"]) for each in record["subjects"]} for record in records]
    sizes, discounts = np.array([*map(len, gold)]), 1 / np.log2(np.arange(2, 7))
    for row, options in LARGE_ROWS.items():
        asking = {"llm": llm, "llm_options": LlmOptions(**options)} if options else {}
        run = kgtool.subjects.suggest(path, vocab=work / "gnd.csv", limit=50, run=row, store=store, **asking)
        found = zip(run.results(), gold, strict=True)
        hits = np.array([[subject_key(each.uri) in own for each in r.suggestions] for r, own in found])
        ndcg = hits[:, :5] @ discounts / discounts.cumsum()[sizes.clip(max=5) - 1]
        figures = np.array([ndcg, hits.cumsum(axis=1)[:, 4::5].mean(axis=1) / sizes])
        first = figures if first is None else first
        told = (
            f"{a.mean():.3f} ({d.mean():+.3f} ± {d.std() / 10:.3f})"
            for a, d in zip(figures, figures - first, strict=True)
        )
        print(row, *told, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("steps", nargs="*")
    parser.add_argument("--large", metavar="SPEC")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ.pop("KGTOOL_STORE", None)
    if not (work / "gnd.csv").exists():
        prepare(arguments.data, work)
    if arguments.large:
        large(arguments.large, work)
    for step in arguments.steps or (() if arguments.large else STEPS):
        launcher = TWO_PROCESSES if " finetune " in STEPS[step] else []
        print(timed(step, *launcher, KGTOOL, *shlex.split(STEPS[step]), cwd=work), end="", flush=True)
        if step in ROWS:
            evaluate("dev", [step], "dev.jsonl", work)
