"""What each source of subjects adds, measured on held-out training records of TIB-SID.

    python benchmarks/subjects_ablation.py DATA --profile best

Each row fits the ranker again, on the first 64 candidates and without one source's features. The candidates
stay the same, so a row understates a source that alone proposes some right subjects.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from kgtool.formats.records.reading import RecordReader
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.subjects.fitting import fit_model
from kgtool.subjects.pieces import PretrainedPieces
from kgtool.subjects.ranker import Examples, Ranker
from kgtool.subjects.vocabulary import read_vocabulary

SCORED = 4000
CANDIDATES = 64
SOURCES = {
    "names": ("names",),
    "parts of names": ("parts",),
    "neighbours": ("neighbours",),
    "profiles": ("text profiles", "title profiles"),
    "classifiers": ("text classifiers", "title classifiers"),
    "usage": ("usage",),
    "companions": ("companions",),
    "meanings": ("meaning",),
}


def ablate(examples):
    print(f"{examples.right.sum() / examples.subjects.sum():.3f} of the subjects are among the candidates")
    first = {name: getattr(examples, name)[:, :CANDIDATES] for name in ("features", "present", "right")}
    examples = replace(examples, **first)
    for source, starts in {"nothing": (), **SOURCES}.items():
        kept = [at for at, name in enumerate(examples.names) if not name.startswith(starts)]
        if starts and len(kept) == len(examples.names):
            continue
        rest = replace(
            examples, names=[examples.names[at] for at in kept], features=examples.features[..., kept]
        )
        scored = rest[:SCORED]
        scores = Ranker.fit(rest[SCORED:], scored).log_odds_of(scored)
        print(
            f"without {source}: nDCG@5 {scored.ndcg(scores, 5):.4f}, @20 {scored.ndcg(scores, 20):.4f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--profile", choices=["fast", "best"], default="best")
    options = parser.parse_args()
    fitted = fit_model(
        lambda: RecordReader([options.data / "tib-sid/train.jsonl.gz"]),
        read_vocabulary(options.data / "gnd/gnd-subjects-de.tsv", language="de"),
        PretrainedPieces.open(MULTILINGUAL_ENCODER, print) if options.profile == "best" else None,
    )
    ablate(Examples.joined([fitted.calibrating, fitted.ranking]))
