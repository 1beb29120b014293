"""F1 and speed of each strategy and back end on IEEE-Rel-1K, beside the paper's way.

    python -m benchmarks.relations DATA [--only BACKEND:STRATEGY]... [--prepare]

`--prepare` converts the GGUF file and fits the first-use heads, and times nothing.
"""

import argparse
import random
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score

from kgtool.formats.pairs import read_pairs
from kgtool.models.spec import DEFAULT_LLM
from kgtool.relations.strategies import open_classifier
from kgtool.terms import Pair, Relation
from tests.model_fixtures import find_llama_server, gguf_of, serving

PAPER, DEFAULT = "llama.cpp:two-way", "transformers:probe"
SAMPLE_SIZES = {
    PAPER: 2,
    DEFAULT: 1000,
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
WARM_UP = [Pair("Kites", "Box kites")]


def balanced_sample(pairs: list[Pair], size: int) -> list[Pair]:
    """Shuffled, so that the file's order cannot bring repeated terms together."""
    shuffled = random.Random(0).sample(pairs, len(pairs))
    groups = [[pair for pair in shuffled if pair.relation == relation] for relation in Relation]
    return [pair for row in zip(*groups, strict=False) for pair in row][:size]


def without_repeats(pairs: list[Pair]) -> list[Pair]:
    seen, kept = set(), []
    for pair in pairs:
        if seen.isdisjoint(terms := {pair.subject.lower(), pair.object.lower()}):
            seen |= terms
            kept.append(pair)
    return kept


def timed(classifier, pairs):
    start, size = time.perf_counter(), classifier.batch_size
    batches = [classifier.classify(pairs[first : first + size]) for first in range(0, len(pairs), size)]
    return [verdict for batch in batches for verdict in batch], time.perf_counter() - start


def quality(pairs, verdicts) -> str:
    gold, found = [str(pair.relation) for pair in pairs], [str(verdict.relation) for verdict in verdicts]
    if len(pairs) < 20:
        return f"({sum(map(str.__eq__, gold, found))} right)"
    return f"{f1_score(gold, found, labels=list(map(str, Relation)), average='macro', zero_division=0):.3f}"


def calibration_error(pairs, verdicts) -> float:
    scores = np.array([verdict.score for verdict in verdicts])
    gaps = scores - [verdict.relation == pair.relation for pair, verdict in zip(pairs, verdicts, strict=True)]
    return np.abs(np.bincount((scores * 10).astype(int).clip(max=9), gaps)).sum() / len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=SAMPLE_SIZES)
    parser.add_argument("--prepare", action="store_true")
    arguments = parser.parse_args()
    gold = read_pairs(arguments.data / "relation-pairs" / "IEEE-Rel-1K.csv")
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads\n")
    print("| Back end | Strategy | Pairs | Macro F1 | Pairs a second | Start-up (s) |\n" + "|---" * 6 + "|")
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
            start = time.perf_counter()
            classifier = open_classifier(llm=spec, strategy=strategy)
            if strategy in ("probe", "logits"):
                classifier.classify(WARM_UP)
            elif not arguments.prepare:
                classifier.model.generate(["Hello"], max_tokens=1)
            start_up = time.perf_counter() - start
            if arguments.prepare:
                continue
            pairs = balanced_sample(gold, SAMPLE_SIZES[row])
            verdicts, seconds = timed(classifier, pairs)
            rates[row] = len(pairs) / seconds
            cells = [
                backend,
                strategy,
                len(pairs),
                quality(pairs, verdicts),
                f"{rates[row]:.3g}",
                f"{start_up:.0f}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            if row == PAPER:
                notes.append(f"A sample of the paper's way: {verdicts[0].evidence!r}")
            if row == DEFAULT:
                notes.append(f"Default: {classifier.provenance}")
                notes.append(
                    f"Its expected calibration error (10 bins): {calibration_error(pairs, verdicts):.3f}"
                )
                unique = without_repeats(pairs)[:128]
                rates["default, start-up included"] = len(pairs) / (seconds + start_up)
                rates[f"default, {len(unique)} pairs with no term twice"] = (
                    len(unique) / timed(classifier, unique)[1]
                )
        del classifier
    for name, rate in rates.items():
        if PAPER in rates and (name == DEFAULT or name not in SAMPLE_SIZES):
            notes.append(f"{name}: {rate:.3g} pairs a second, {rate / rates[PAPER]:.0f}x the paper's way")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
