"""Software mentions on SoMeSci and the SOMD 2024 files, mostly through the installed command.

Usage: python benchmarks/mentions.py JOB DATA WORK [options]; --help lists the jobs.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import mkdtemp

from measuring import KGTOOL, measure

import kgtool
from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import compacted, write_results
from kgtool.formats.documents.runs import run_contents
from kgtool.mentions import Settings
from kgtool.mentions.learning.decision_list import corrected_model, mistakes_in
from kgtool.mentions.lexicon import known_software
from kgtool.mentions.pipeline import annotate
from kgtool.store.folder import StoreFolder
from kgtool.store.models import new_model
from kgtool.store.runs import Job, record_run

LAYERS = ("software", "attributes", "relations", "names", "linking")
SUBTASKS = {None: "software", "software": "add_attributes", "mentions": "relations"}


class Bench:
    def __init__(self, options):
        Path(options.work).mkdir(parents=True, exist_ok=True)
        self.options, self.work = options, Path(mkdtemp(prefix=f"{options.job}-", dir=options.work))
        self.archive = options.data / "somesci" / "somesci-brat.tar.gz"
        with DocumentReader([self.archive]) as reader:
            self.corpus = list(reader)
        self.scored = [each for each in self.corpus if each.split == options.split]

    def command(self, *arguments):
        model = ["--model", self.options.model] if self.options.model else []
        return [KGTOOL, "mentions", "extract", *map(str, arguments), *model, "--store", self.work / "store"]

    def extract(self, run, *arguments):
        """The wall and CPU seconds of the whole command, helpers included."""
        cost, output, _ = measure(*self.command(*arguments, "--run", run), statuses=(0, 1))
        print("   ", output.splitlines()[-1][:150])
        return cost.seconds, cost.cpu_seconds

    def score(self, run, gold):
        [scores] = kgtool.evaluate(run, gold=gold, store=self.work / "store")
        for name in filter(scores.layers.__contains__, LAYERS):
            each = scores.layers[name]
            print(
                f"{run}: {name} F1 {each.f1:.3f} P {each.precision:.3f} R {each.recall:.3f} n {each.support}"
            )
        print(f"{run}: same link {scores.same_link}", flush=True)
        (self.work / f"{run}.json").write_text(json.dumps({k: vars(v) for k, v in scores.labels.items()}))
        return scores

    def texts(self, name, documents):
        """The documents as plain files, with no annotation near them."""
        (folder := self.work / name).mkdir()
        for each in documents:
            (folder / Path(each.name).name).write_bytes(each.text.encode())
        return folder

    def corrections(self):
        """Each draw is four documents in which the built-in model makes at least five mistakes each."""
        base, texts = Settings().open().model, self.texts("raw", self.scored)
        with DocumentReader([self.options.data / "softcite" / "train.tei.xml.gz"]) as reader:
            softcite = list(reader)
        draws = {"none": []}
        devel = [each for each in self.corpus if each.split == "devel"]
        for name, pool, count in (("softcite", softcite, 6), ("devel", devel, 1)):
            random.Random(0).shuffle(pool)
            poor = (each for each in pool if len(mistakes_in(each, base).labels) >= 5)
            draws |= {f"{name}-{number}": list(islice(poor, 4)) for number in range(1, count + 1)}
        for name, documents in draws.items():
            model, before, after = corrected_model(base, documents, [])
            print(f"{name}: {len(documents)} documents, {before} mistakes before, {after} after")
            self.options.model = str(self.work / f"{name}-model")
            with new_model(StoreFolder(self.work / "store"), self.options.model, "mentions", {}) as draft:
                model.save_tables(draft)
            self.extract(name, texts)
            self.score(name, self.archive)

    def quality(self):
        if self.options.split == "test":
            for number, given in ((1, []), (2, ["--given", "software"]), (3, ["--given", "mentions"])):
                data = self.options.data / "somd2024" / f"subtask{number}_test.data.txt"
                written = self.work / f"subtask{number}.somd"
                self.extract(f"subtask{number}", data, *given, "-o", written)
                self.score(f"subtask{number}", data)
                if number < 3:
                    print("    seqeval:", seqeval_f1(data, written / f"subtask{number}.labels.txt"))
            self.extract("baseline", data, *given, "--nearest")
            self.score("baseline", data)
        output = self.work / "raw.jsonl"
        self.extract("raw", self.texts("raw", self.scored), "-o", output)
        self.score("raw", self.archive)
        found = {
            (Path(row["document"]).name, each["start"], each["end"])
            for row in map(json.loads, output.read_text().splitlines())
            for each in row["mentions"]
            if each["type"] in NAMED_KINDS
        }
        trained = [each for each in self.corpus if each.split not in (self.options.split, "test")]
        seen = {squashed(one.text) for each in trained for one in each.mentions if one.type in NAMED_KINDS}
        for title, known in (("in training", seen), ("and unlisted", seen | known_software().keys())):
            new = [
                (Path(each.name).name, one.start, one.end) in found
                for each in self.scored
                for one in each.mentions
                if one.type in NAMED_KINDS and squashed(one.text) not in known
            ]
            print(f"recall of names unseen {title}: {sum(new) / len(new):.3f} of {len(new)}")

    def gate(self):
        """What the gate costs, on the split's whole articles or, with --all, on all of it."""
        chosen = [each for each in self.scored if self.options.all or "Pubmed_fulltext" in each.name]
        write_results(self.work / "gold.brat", chosen)
        folder = self.texts("raw", chosen)
        for run, options in (("gated", []), ("ungated", ["--ungated"])):
            self.extract(run, folder, *options)
            self.score(run, self.work / "gold.brat")

    def llm(self):
        """Short sentences with mentions, in a seeded order until time is up, and the tagger on the same."""
        options = self.options
        whole = [each.with_whole_mentions() for each in self.scored]
        sentences = [
            compacted(
                replace(
                    each.keeping(lambda one, a=start, b=end: a <= one.start < b), sentences=((start, end),)
                )
            )
            for each in whole
            for (start, end), _ in each.by_sentence()
            if len(each.text[start:end].split()) <= 30
        ]
        random.Random(0).shuffle(sentences)
        asked = Settings(
            model=options.model, llm=options.llm, shots=options.shots, retrieval=options.retrieval
        )
        extractors = {"llm": asked.open(), "tagger": Settings(model=options.model).open()}
        results, sample, started = defaultdict(list), [], time.perf_counter()
        for number, sentence in enumerate(sentences):
            sample.append(replace(sentence, iri=f"urn:sentence:{number}", name=str(number)))
            for (name, extractor), given in product(extractors.items(), SUBTASKS):
                method = only(extractor.method(), SUBTASKS[given])
                results[name, given].append(annotate(sample[-1], method, extractor.model, given))
            if time.perf_counter() - started > 60 * options.minutes:
                break
        print(f"{len(sample)} sentences in {time.perf_counter() - started:.0f} s")
        write_results(self.work / "gold.brat", sample)
        for (name, given), found in results.items():
            run = f"{name}-{SUBTASKS[given]}"
            job = Job(task="mentions", target="none", inputs={}, parameters={"given": given or ""})
            contents = [
                each for at, one in enumerate(found, 1) for each in run_contents(one, at, set(), given)
            ]
            record_run(StoreFolder(self.work / "store"), job, contents, list, name=run)
            self.score(run, self.work / "gold.brat")
            invented = sum(count for each in found for _, count in each.counts)
            print(f"{run}: {invented} invented, {sum(len(each.problems) for each in found)} unreadable")

    def speed(self):
        for name in ("Pubmed_fulltext", "PLoS_methods"):
            documents = [each for each in self.corpus if name in each.name]
            folder, words = self.texts(name, documents), word_count(documents)
            wall, cpu = self.extract(name, folder, "-o", self.work / f"{name}.jsonl")
            triples = StoreFolder(self.work / "store").catalogue().entry(name).triples
            print(f"{name}: {len(documents)} documents, {triples:,} triples")
            print(
                f"{name}: {words:,} words, {wall:.1f} s, {cpu:.1f} CPU s, {words / wall:,.0f} words a second"
            )

    def encoder_speed(self):
        """Both sides with their model loaded, on the split's whole articles."""
        from transformers import pipeline

        documents = [each for each in self.scored if "Pubmed_fulltext" in each.name]
        extractor = Settings(model=self.options.model).open()
        tagger = pipeline("token-classification", str(Path(self.options.model, "encoder")), dtype="float32")
        sentences = [each.text[start:end] for each in documents for start, end in each.sentences]
        for name, job in (
            ("kgtool", lambda: extractor.extract(documents)),
            ("pipeline", lambda: tagger(sentences)),
        ):
            start, cpu = time.perf_counter(), time.process_time()
            job()
            wall, words = time.perf_counter() - start, word_count(documents)
            print(f"{name}: {words:,} words, {wall:.1f} s, {time.process_time() - cpu:.1f} CPU s")

    def memory(self):
        """The corpus in pieces of 2,000 characters, over and over, each with a number that makes it new."""
        pieces = [each.text[at : at + 2000] for each in self.corpus for at in range(0, len(each.text), 2000)]
        random.Random(0).shuffle(pieces)
        count = 10_000
        (folder := self.work / str(count)).mkdir()
        for number, piece in enumerate(islice(cycle(pieces), count)):
            (folder / f"{number}.txt").write_text(f"Report {number}\n\n{piece}", encoding="utf-8")
        cost, _, sizes = measure(*self.command(folder, "-o", self.work / "out.jsonl"))
        tenths = [round(max(sizes[len(sizes) * at // 10 : len(sizes) * (at + 1) // 10])) for at in range(10)]
        print(f"{count:,} documents, {cost.seconds:.0f} s; peak MB by tenth: {tenths}")


def only(method, step):
    """The method with its later steps left out, so that each subtask is timed and scored alone."""
    for later in list(SUBTASKS.values())[list(SUBTASKS.values()).index(step) + 1 :]:
        setattr(method, later, lambda *_: {})
    return method


def word_count(documents):
    return sum(len(each.text.split()) for each in documents)


def seqeval_f1(data, predicted):
    from seqeval.metrics import f1_score

    gold = data.with_name(data.name.replace(".data.", ".labels."))
    tags = ([line.split() for line in file.read_text().splitlines()] for file in (gold, predicted))
    return round(f1_score(*tags, average="weighted"), 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "job", choices=["quality", "corrections", "gate", "llm", "speed", "encoder-speed", "memory"]
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", help="a trained model's folder; without it, the built-in one")
    parser.add_argument("--split", default="test")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--minutes", type=float, default=4)
    parser.add_argument("--shots", type=int, default=2)
    parser.add_argument("--retrieval", default="sentence")
    options = parser.parse_args()
    getattr(Bench(options), options.job.replace("-", "_"))()
