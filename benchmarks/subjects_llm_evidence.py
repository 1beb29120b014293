"""Would a language model's evidence improve the trained ranker, on the records where that is unsure?

    python benchmarks/subjects_llm_evidence.py DATA WORK HELD_OUT DEV

WORK is that of subjects_llm.py. HELD_OUT and DEV are `subjects suggest -o` files of the best profile: for
`train` records that it was not trained on, where everything here is fitted, and for `dev` records.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from subjects import read_split

from kgtool.formats.records.record import subject_key
from kgtool.models.lora import open_tuned
from kgtool.models.protocol import FINAL_LAYER, Sampling
from kgtool.store.folder import StoreFolder
from kgtool.store.models import open_model
from kgtool.subjects.llm import prompts
from kgtool.subjects.llm.fusion import terms_of

RECORDS, CANDIDATES, FOLDS = 1000, 6, 5
PREFIX = (
    "Does the heading fit the book?\nBook: Honey bees in winter\nHeading: Imkerei\nFits: yes\n"
    "Book: Steel bridges\nHeading: Weinbau\nFits: no\nBook:"
)
DISCOUNTS = 1 / np.log2(np.arange(2, 7))


class Ranked:
    """The ranker's leading candidates for each record."""

    def __init__(self, path, records, names):
        rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
        rows = [row for row in rows if row["document_id"] in records][:RECORDS]
        known = [records[row["document_id"]] for row in rows]
        gold = [{subject_key(each["uri"]) for each in record["subjects"]} for record in known]
        keys = [[subject_key(hit["uri"]) for hit in row["results"][:CANDIDATES]] for row in rows]
        scores = np.array([[hit["score"] for hit in row["results"][:CANDIDATES]] for row in rows])
        self.titles = [" ".join(record["metadata"]["title"].split()) for record in known]
        self.labels = [[names[key] for key in own] for own in keys]
        self.right = np.array([[key in right for key in own] for own, right in zip(keys, gold, strict=True)])
        self.ideal = DISCOUNTS.cumsum()[np.minimum([*map(len, gold)], 5) - 1]
        self.odds, self.doubt = logit(scores.clip(1e-5, 1 - 1e-5)), (scores * (1 - scores)).sum(axis=1)

    def ndcg(self, odds):
        order = np.argsort(-odds, axis=1, kind="stable")[:, :5]
        return np.take_along_axis(self.right, order, axis=1) @ DISCOUNTS / self.ideal


def evidence(model, ranked, rows, headings):
    """Each kind's features, by unsure record, candidate and channel."""
    started = time.process_time()
    asked = [f" {ranked.titles[n]}\nHeading: {label}\nFits:" for n in rows for label in ranked.labels[n]]
    states = model.hidden_states(PREFIX, asked, [*model.probe_layers, FINAL_LAYER])
    states = states.reshape(len(rows), CANDIDATES, 2, -1)
    read = time.process_time()
    answers = model.sample(
        prompts.INDEXING, [ranked.titles[n] for n in rows], Sampling(max_tokens=32, labels=headings)
    )
    named = [
        [label in terms_of(a) for label in ranked.labels[n]] for n, (a,) in zip(rows, answers, strict=True)
    ]
    print(
        f"{len(rows)} unsure: {read - started:.0f} CPU s to read, {time.process_time() - read:.0f} to answer"
    )
    # The final state holds the options' probabilities too, which spares a second reading.
    output = model.load().get_output_embeddings().weight[model.tokens.first_tokens("Fits:", [" yes", " no"])]
    yes, no = output.float().numpy()
    return {
        "option probabilities": states[:, :, 1] @ (yes - no)[:, None],
        "head on hidden states": states[:, :, 0],
        "the tuned model's answer": np.array(named, float)[:, :, None],
    }


def fitted(features, odds, right, penalty):
    """A logistic regression that adds to the ranker's log odds. Gives the function that adds."""
    centre, spread = features.mean(axis=(0, 1)), features.std(axis=(0, 1)) + 1e-6
    table, odds, right = ((features - centre) / spread).reshape(odds.size, -1), odds.ravel(), right.ravel()

    def loss(weights):
        total = odds + weights[0] + table @ weights[1:]
        errors, cost = expit(total) - right, penalty * weights[1:] @ weights[1:] / 2
        gradient = np.r_[errors.sum(), errors @ table + penalty * weights[1:]]
        return (np.logaddexp(0, total) - right * total).sum() + cost, gradient

    weights = minimize(loss, np.zeros(table.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return lambda other: weights[0] + (other - centre) / spread @ weights[1:]


def best_fit(features, odds, right):
    def held_out_loss(penalty):
        total, folds = odds.copy(), np.arange(len(odds)) % FOLDS
        for out in (folds == fold for fold in range(FOLDS)):
            total[out] += fitted(features[~out], odds[~out], right[~out], penalty)(features[out])
        return (np.logaddexp(0, total) - right * total).sum()

    return fitted(features, odds, right, min([1, 1e2, 1e3, 1e4, 1e5], key=held_out_loss))


def main(data, work, held_out_path, dev_path):
    lines = (line.split("\t") for line in (data / "gnd/gnd-subjects-de.tsv").read_text("utf-8").splitlines())
    names = {subject_key(iri.strip("<>")): prompts.heading(name) for iri, name in lines}
    tuned_on = {json.loads(line)["document_id"] for line in (work / "train.jsonl").read_text().splitlines()}
    train = {
        each["document_id"]: each for each in read_split(data, "train") if each["document_id"] not in tuned_on
    }
    held_out = Ranked(held_out_path, train, names)
    dev = Ranked(dev_path, {each["document_id"]: each for each in read_split(data, "dev")}, names)
    with open_model(StoreFolder(work / "kgtool-store"), "dpo-model", "subjects") as folder:
        model = open_tuned(folder, None)
    fitting, unsure = (np.flatnonzero(each.doubt > np.median(held_out.doubt)) for each in (held_out, dev))
    kept = {work / "evidence-held-out.npz": (held_out, fitting), work / "evidence-dev.npz": (dev, unsure)}
    for path, (ranked, rows) in kept.items():
        if not path.exists():
            np.savez(path, **evidence(model, ranked, rows, tuple(names.values())))
    learnt, found = map(np.load, kept)
    before, perfect = dev.ndcg(dev.odds), dev.odds.copy()
    perfect[unsure] += 100 * dev.right[unsure]
    print(f"{len(before)} records: nDCG@5 {before.mean():.4f}; at best {dev.ndcg(perfect).mean():.4f}")
    for kind, features in learnt.items():
        odds = dev.odds.copy()
        odds[unsure] += best_fit(features, held_out.odds[fitting], held_out.right[fitting])(found[kind])
        gains = dev.ndcg(odds) - before
        print(f"{kind}: {gains.mean():+.4f}, standard error {gains.std() / len(gains) ** 0.5:.4f}")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
