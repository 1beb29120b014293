"""F1 and speed of each strategy and back end on IEEE-Rel-1K, beside the paper's way.

    python -m benchmarks.relations DATA [--only BACKEND:STRATEGY]... [--prepare]

`--prepare` converts the GGUF file and fits the first-use heads, and times nothing.
"""

import argparse
import os
import random
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import psutil
import torch
from sklearn.metrics import f1_score

from benchmarks.measuring import cpu_seconds
from kgtool.formats.pairs import read_pairs
from kgtool.models.spec import DEFAULT_LLM
from kgtool.relations.strategies import open_classifier
from kgtool.terms import Pair, Relation
from tests.model_fixtures import find_llama_server, gguf_of, serving

PAPER, DEFAULT = "llama.cpp:two-way", "transformers:built-in"
SAMPLE_SIZES = {
    PAPER: 2,
    DEFAULT: 1000,
    "transformers:probe": 1000,
    "transformers:logits": 80,
    "llama.cpp:probe": 60,
    "llama.cpp:logits": 40,
    "server:logits": 40,
    "llama.cpp:one-way": 1,
    "transformers:two-way": 1,
    "transformers:one-way": 1,
    "server:two-way": 1,
    "server:one-way": 1,
}
#: The built-in model is in doubt about this, so its language model loads too.
WARM_UP = [Pair("Harbours", "Fishing")]


def balanced_sample(pairs: list[Pair], size: int) -> list[Pair]:
    """Shuffled, so that the file's order cannot bring repeated terms together."""
    shuffled = random.Random(0).sample(pairs, len(pairs))
    groups = [[pair for pair in shuffled if pair.relation == relation] for relation in Relation]
    return [pair for row in zip(*groups, strict=False) for pair in row][:size]


def timed(classifier, pairs):
    """The verdicts, the seconds by the clock, and the CPU seconds, with those of a server."""
    start, used, size = time.perf_counter(), cpu_seconds(psutil.Process()), classifier.batch_size
    batches = [classifier.classify(pairs[first : first + size]) for first in range(0, len(pairs), size)]
    verdicts = [verdict for batch in batches for verdict in batch]
    return verdicts, time.perf_counter() - start, cpu_seconds(psutil.Process()) - used


def quality(pairs, verdicts) -> str:
    gold, found = [str(pair.relation) for pair in pairs], [str(verdict.relation) for verdict in verdicts]
    if len(pairs) < 20:
        return f"({sum(map(str.__eq__, gold, found))} right)"
    return f"{f1_score(gold, found, labels=list(map(str, Relation)), average='macro', zero_division=0):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=SAMPLE_SIZES)
    parser.add_argument("--prepare", action="store_true")
    arguments = parser.parse_args()
    gold = read_pairs(arguments.data / "relation-pairs" / "IEEE-Rel-1K.csv")
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads\n")
    print("| Back end | Strategy | Pairs | Macro F1 | Pairs a second | A CPU second |\n" + "|---" * 6 + "|")
    rates, notes = {}, []
    for row in arguments.only or SAMPLE_SIZES:
        backend, strategy = row.split(":")
        if backend == "server" and not find_llama_server():
            notes.append(f"{row} was skipped: there is no llama-server.")
            continue
        with ExitStack() as stack:
            spec = DEFAULT_LLM if backend == "transformers" else str(gguf_of(DEFAULT_LLM))
            if backend == "server":
                spec = stack.enter_context(serving(Path(spec), "--cache-ram", "0"))
            if row == DEFAULT:  # It would find the vectors and states of an earlier run.
                stack.enter_context(
                    mock.patch.dict(os.environ, KGTOOL_CACHE=stack.enter_context(TemporaryDirectory()))
                )
            classifier = open_classifier() if row == DEFAULT else open_classifier(llm=spec, strategy=strategy)
            if not strategy.endswith("-way"):
                classifier.classify(WARM_UP)
            elif not arguments.prepare:
                classifier.model.generate(["Hello"], max_tokens=1)
            if arguments.prepare:
                continue
            pairs = balanced_sample(gold, SAMPLE_SIZES[row])
            verdicts, *times = timed(classifier, pairs)
            rates[row] = len(pairs) / times[1]
            cells = [backend, strategy, len(pairs), quality(pairs, verdicts)]
            cells += [f"{len(pairs) / seconds:.3g}" for seconds in times]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
        del classifier
    if paper := rates.pop(PAPER, None):
        notes += [
            f"{row}: {rate / paper:.0f} times the paper's way, by CPU time" for row, rate in rates.items()
        ]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
