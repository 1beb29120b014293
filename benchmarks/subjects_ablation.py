"""What each source of subjects adds, measured on held-out training records of TIB-SID.

    python benchmarks/subjects_ablation.py DATA --profile best

The sources are fitted once. Each row then gathers the candidates and fits the ranker again without some.
"""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from kgtool.formats.records.reader import RecordReader
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.subjects import model_fit
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.ranker import Examples, Ranker
from kgtool.subjects.vocabulary import read_vocabulary
from kgtool.subjects.word_pieces import PretrainedPieces

SCORED = 4000
#: Sources by their class, after their space if they have one.
ROWS = {
    "nothing": (),
    "names": ("WholeNames",),
    "parts of names": ("PartsOfNames",),
    "neighbours": ("Neighbours",),
    "profiles": ("Profiles",),
    "classifiers": ("Classifiers",),
    "profiles and classifiers": ("Profiles", "Classifiers"),
    "the titles' character n-grams": ("title",),
    "usage": ("Usage",),
    "co-occurrence": ("Companions",),
    "neighbours, profiles, classifiers and usage": ("Neighbours", "Profiles", "Classifiers", "Usage"),
    "piece matches": ("PieceMatches",),
    "embeddings": ("NearRecords", "NearSubjects", "PieceMatches"),
}


def ablate(records, vocabulary, pieces, candidates):
    sample, keys = model_fit._sample(lambda: records)
    lexicon, corpus = model_fit._read_corpus(lambda: records, sample, keys, vocabulary, pieces)
    keys = np.sort(keys)
    fold = next(model_fit._folds(keys, 1))
    fit_sources = model_fit._SourceFitter(sample, lexicon, vocabulary, pieces)
    sources = fit_sources(corpus.only(np.flatnonzero(keys > keys[fold.stop - 1])))
    whole = SubjectModel(lexicon, sources, Ranker([]), np.ones(len(lexicon.subjects), bool), candidates)
    for row, left_out in ROWS.items():
        kept = [
            each for each in sources if not {type(each).__name__, getattr(each, "space", "")} & {*left_out}
        ]
        if left_out and len(kept) == len(sources):
            continue
        examples = Examples.gathered(
            model_fit._examples(replace(whole, sources=kept), sample, corpus, fold), len(fold)
        )
        cut = min(SCORED, len(fold) // 2)
        scored = examples[:cut]
        scores = Ranker.fit(examples[cut:], scored).log_odds_of(scored)
        figures = ", ".join(f"nDCG@{k} {scored.ndcg(scores, k):.4f}" for k in (5, 20))
        recall = np.mean(examples.right.sum(axis=1) / examples.subjects)
        print(f"without {row}: {figures}, among the candidates {recall:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--profile", choices=["fast", "best"], default="best")
    parser.add_argument("--candidates", type=int, default=64)
    parser.add_argument("--records", type=int, help="only the first so many")
    options = parser.parse_args()
    ablate(
        list(islice(RecordReader([options.data / "tib-sid/train.jsonl.gz"]), options.records)),
        read_vocabulary(options.data / "gnd/gnd-subjects-de.tsv", language="de"),
        PretrainedPieces.open(MULTILINGUAL_ENCODER) if options.profile == "best" else None,
        options.candidates,
    )
