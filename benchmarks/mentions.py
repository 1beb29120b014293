"""Software mentions on SoMeSci and the SOMD 2024 files, mostly through the installed command.

Usage: python benchmarks/mentions.py JOB DATA WORK [options]; --help lists the jobs.
"""

import argparse
import gzip
import json
import random
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import harmonic_mean, mean
from tempfile import mkdtemp
from zlib import crc32

from lxml import etree
from measuring import KGTOOL, measure

import kgtool
from kgtool.errors import ResultsPending
from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import compacted, write_results
from kgtool.formats.documents.runs import run_contents
from kgtool.mentions import Settings
from kgtool.mentions.learning.decision_list import corrected_model, mistakes_in
from kgtool.mentions.lexicon import known_software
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
        self.corpus = read(self.archive)
        self.scored = [each for each in self.corpus if each.split == options.split]

    def command(self, *arguments):
        model = ["--model", self.options.model] if self.options.model else []
        return [KGTOOL, "mentions", "extract", *map(str, arguments), *model, "--store", self.work / "store"]

    def extract(self, run, *arguments):
        """The wall and CPU seconds of the whole command, helpers included."""
        cost, output, _ = measure(*self.command(*arguments, "--run", run), statuses=(0, 1))
        print("   ", output.splitlines()[-1][:150])
        return cost.seconds, cost.cpu_seconds

    def score(self, run, gold, layers=LAYERS):
        [scores] = kgtool.evaluate(run, gold=gold, store=self.work / "store")
        for name in filter(scores.layers.__contains__, layers):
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

    def softcite_parts(self):
        """Softcite's training documents in three files. A hash of its IRI gives each a part."""
        source = self.options.data / "softcite" / "train.tei.xml.gz"
        parts = [{0: "test", 1: "devel"}.get(crc32(each.iri.encode()) % 7, "train") for each in read(source)]
        for name in ("train", "devel", "test"):
            corpus = etree.fromstring(
                gzip.decompress(source.read_bytes()), etree.XMLParser(collect_ids=False)
            )
            for article, part in zip(corpus.findall("{*}TEI"), parts, strict=True):
                if part != name:
                    corpus.remove(article)
            (self.options.work / f"softcite-{name}.xml").write_bytes(etree.tostring(corpus))

    def softcite(self):
        """Needs the job softcite-parts."""
        gold = self.options.work / f"softcite-{self.options.split}.xml"
        self.extract("softcite", gold, "-o", output := self.work / "softcite.jsonl")
        self.score("softcite", gold)
        right, found = [], []
        rows = map(json.loads, output.read_text().splitlines())
        for document, row in zip(read(gold), rows, strict=True):
            theirs = [(each.start, each.end) for each in document.mentions if each.is_software]
            ours = [(each["start"], each["end"]) for each in row["mentions"] if each["type"] in NAMED_KINDS]
            right += [any(a < d and c < b for c, d in theirs) for a, b in ours]
            found += [any(a < d and c < b for c, d in ours) for a, b in theirs]
        print(f"softcite: names that overlap, F1 {harmonic_mean([mean(right), mean(found)]):.3f}")

    def corrections(self):
        """Each draw is four documents in which the built-in model makes at least five mistakes each."""
        base, texts = Settings().open().model, self.texts("raw", self.scored)
        pool = read(self.options.work / "softcite-test.xml")
        random.Random(0).shuffle(pool)
        poor = (each for each in pool if len(mistakes_in(each, base).labels) >= 5)
        for number in range(1, self.options.draws + 1):
            name, documents = f"draw-{number}", list(islice(poor, 4))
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
        trained += read(*(self.options.work / f"softcite-{part}.xml" for part in ("train", "devel")))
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

    def sample(self):
        """Sentences with mentions, in a seeded order, each as a document."""
        whole = [each.with_whole_mentions() for each in self.scored]
        sentences = [
            compacted(
                replace(
                    each.keeping(lambda one, a=start, b=end: a <= one.start < b), sentences=((start, end),)
                )
            )
            for each in whole
            for (start, end), _ in each.by_sentence()
        ]
        random.Random(0).shuffle(sentences)
        chosen = sentences[: self.options.sentences]
        return [replace(each, iri=f"urn:sentence:{at}", name=str(at)) for at, each in enumerate(chosen)]

    def llm(self):
        """Each subtask on gold input, and the tagger on the same. --llm may hold {subtask}, for a batch."""
        options, sample, results = self.options, self.sample(), {}
        tagger = Settings(model=options.model).open()
        for number, (given, step) in enumerate(SUBTASKS.items(), 1):
            llm = options.llm.format(subtask=number)
            asked = Settings(model=options.model, llm=llm, examples=str(self.archive), given=given).open()
            for name, extractor in (("llm", asked), ("tagger", tagger)):
                alone = replace(
                    extractor, given=given, method=lambda e=extractor, s=step: only(e.method(), s)
                )
                try:
                    results[name, given] = alone.extract(sample)
                except ResultsPending as pending:
                    print(pending)
        write_results(self.work / "gold.brat", sample)
        for (name, given), found in results.items():
            run = f"{name}-{SUBTASKS[given]}"
            job = Job(task="mentions", target="none", inputs={}, parameters={"given": given or ""})
            contents = [
                each for at, one in enumerate(found, 1) for each in run_contents(one, at, set(), given)
            ]
            record_run(StoreFolder(self.work / "store"), job, contents, list, name=run)
            self.score(run, self.work / "gold.brat", [LAYERS[list(SUBTASKS).index(given)]])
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
        """With the model loaded, on the split's whole articles."""
        documents = [each for each in self.scored if "Pubmed_fulltext" in each.name]
        extractor = Settings(model=self.options.model).open()
        start, cpu = time.perf_counter(), time.process_time()
        extractor.extract(documents)
        wall, words = time.perf_counter() - start, word_count(documents)
        print(f"{words:,} words, {wall:.1f} s, {time.process_time() - cpu:.1f} CPU s")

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


def read(*paths):
    with DocumentReader(paths) as reader:
        return list(reader)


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
    jobs = "softcite-parts quality softcite corrections gate llm speed encoder-speed memory"
    parser.add_argument("job", choices=jobs.split())
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", help="best, or a model's folder; without it, the built-in one")
    parser.add_argument("--split", default="test")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--sentences", type=int, default=150)
    options = parser.parse_args()
    getattr(Bench(options), options.job.replace("-", "_"))()
