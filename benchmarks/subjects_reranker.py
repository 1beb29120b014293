"""Re-ranking by a large model on TIB-SID's dev records: the blend's weights, the gain and the calibration.

    python benchmarks/subjects_reranker.py DATA MODEL fit SPEC
    python benchmarks/subjects_reranker.py DATA MODEL score SPEC

`fit` asks about 200 records, and prints the weights. `score` uses kgtool's own on 500 others.
With a `batch:` SPEC, repeat the command once its results are there.
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression
from subjects import read_split, write_lines

import kgtool
from kgtool.formats.records.reader import RecordReader
from kgtool.formats.records.record import subject_key
from kgtool.subjects.indexer import Settings
from kgtool.subjects.reranker import Choices, features, open_reranker

DISCOUNTS = 1 / np.log2(np.arange(2, 7))


def samples(data):
    """Those to fit on share no title with those to score."""
    drawn = random.Random(18).sample(read_split(data, "dev"), 1000)
    titles = {each["metadata"]["title"].casefold() for each in drawn[:500]}
    others = [each for each in drawn[500:] if each["metadata"]["title"].casefold() not in titles]
    return {"fit": others[:200], "score": drawn[:500]}


def hits(record, suggestions):
    gold = set(map(subject_key, record.subjects))
    return np.array([subject_key(each.uri) in gold for each in suggestions])


def fit(path, model, llm):
    reranker = open_reranker(Settings(model=model, llm=llm), 1)
    indexer = reranker.first_stage.open()
    choices, rows, right = Choices(indexer.headings.subjects, indexer.allowed, indexer.language), [], []
    for result, answer in reranker.answered(indexer.index(list(RecordReader([path]))), choices):
        if answer:
            candidates = choices.candidates(result, answer)
            rows.append(features(candidates))
            right.append(hits(result.record, [each for each, _ in candidates]))
    line = LogisticRegression(C=100, fit_intercept=False).fit(np.concatenate(rows), np.concatenate(right))
    print(tuple(line.coef_[0].round(2).tolist()))


def score(path, model, llm):
    records, ndcg = list(RecordReader([path])), []
    sizes = np.array([len(set(each.subjects)) for each in records])
    for run, spec in (("alone", None), ("reranked", llm)):
        store = path.with_name("store")
        results = list(kgtool.subjects.suggest(path, model=model, llm=spec, run=run, store=store).results())
        [scored] = kgtool.evaluate([run], gold=path, store=store)
        right = np.array(
            [hits(*each) for each in zip(records, (r.suggestions for r in results), strict=True)]
        )
        scores = np.array([[each.score for each in result.suggestions] for result in results])
        ndcg.append(right[:, :5] @ DISCOUNTS / DISCOUNTS.cumsum()[sizes.clip(max=5) - 1])
        print(f"{run}: nDCG@5 {scored.ndcg_at_5:.3f}, nDCG@20 {scored.ndcg_at_20:.3f}")
        for row in scored.thresholds[2::2]:
            print(f"  from {row.threshold}: mean score {row.mean_score:.3f}, precision {row.precision:.3f}")
        # As `review accept --expected-f1` cuts the lists.
        expected = np.array([each.expected_f1 for each in results])
        kept = scores >= expected[:, None] / 2
        f1 = 2 * (right & kept).sum(axis=1) / (kept.sum(axis=1) + sizes)
        for name, part in (("all", expected >= 0), ("surer half", expected >= np.median(expected))):
            print(f"  {name}: expected F1 {expected[part].mean():.3f}, F1 {f1[part].mean():.3f}")
    gains = ndcg[1] - ndcg[0]
    print(f"gain {gains.mean():.3f} ± {gains.std() / len(gains) ** 0.5:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("step", choices=["fit", "score"])
    parser.add_argument("llm")
    options = parser.parse_args()
    with TemporaryDirectory() as work:
        file = write_lines(Path(work, "dev.jsonl"), samples(options.data)[options.step])
        {"fit": fit, "score": score}[options.step](file, options.model, options.llm)
