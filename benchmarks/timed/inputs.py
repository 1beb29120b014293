"""Inputs of three sizes, drawn afresh from a seed: `python -m timed.inputs DATA FOLDER SIZE SEED`."""

import csv
import gzip
import json
import random
import sys
import tarfile
from functools import cached_property
from pathlib import Path

from generated_vocabulary import write_vocabulary

from timed.jobs import AMOUNTS, LOOK_UP, PARENTS, SIZES

SKOS = "http://www.w3.org/2004/02/skos/core#"


class Inputs:
    def __init__(self, data, folder, size, seed):
        self.data, self.folder, self.seed = Path(data), Path(folder), int(seed)
        self.chance = random.Random(self.seed)
        self.amount = {unit: amounts[SIZES.index(size)] for unit, amounts in AMOUNTS.items()}

    def write(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def write_table(self, name, rows):
        with (self.folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)

    def lines(self, name):
        with gzip.open(self.data / name, "rt", encoding="utf-8") as file:
            return [line.rstrip("\n") for line in file]

    @cached_property
    def labels(self):
        return sorted({line.split("\t")[1] for line in self.lines("gnd/gnd-core-labels-en.tsv.gz")})

    def vocabularies(self):
        self.write("tiny.ttl", [f'<urn:tiny:1> a <{SKOS}Concept> ; <{SKOS}prefLabel> "Tiny"@en .'])
        size = self.amount["concepts"]
        write_vocabulary(self.folder / "vocabulary.ttl", size, seed=self.seed)
        lines = (self.folder / "vocabulary.ttl").read_text(encoding="utf-8").splitlines()
        changed = (
            each.replace("Begriff", "Thema") if self.chance.random() < 0.01 else each for each in lines
        )
        self.write("next-version.ttl", changed)
        self.write("mirror/physh-org/PhySH/HEAD/physh.ttl", lines)
        self.write("look-up.rq", [LOOK_UP])
        self.write("parents.rq", [PARENTS])

    def topics(self):
        size = self.amount["topics"]
        names = self.chance.sample(self.labels, size + self.amount["new terms"])
        self.write_tree("topics.ttl", names[:size])
        self.write("new-terms.txt", names[size:])
        self.write("terms.txt", self.chance.sample(self.labels, self.amount["terms"]))

    def training_topics(self):
        self.write_tree(
            "training-topics.ttl", self.chance.sample(self.labels, self.amount["training topics"])
        )

    def write_tree(self, file, names):
        """Real names in a random tree, since what an encoder costs depends on the words."""
        size = len(names)
        parents = {number: self.chance.randrange(number // 8, number // 4 + 1) for number in range(1, size)}
        self.write(
            file,
            (
                f"<urn:topic:{number}> a <{SKOS}Concept> ; <{SKOS}prefLabel> {json.dumps(names[number])}@en"
                + (f" ; <{SKOS}broader> <urn:topic:{parents[number]}> ." if number else " .")
                for number in range(size)
            ),
        )

    def pairs(self):
        with (self.data / "relation-pairs/MeSH-Rel-4K-Train.csv").open(encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        self.write_table("labelled.csv", [header, *self.chance.sample(rows, self.amount["labelled pairs"])])
        with (self.data / "relation-pairs/MeSH-Rel-4K-Test.csv").open(encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        self.write_table("pairs.csv", [header, *self.chance.sample(rows, self.amount["pairs"])])

    def records(self):
        train, dev = (self.lines(f"tib-sid/{name}.jsonl.gz") for name in ("train", "dev"))
        self.write("train.jsonl", self.chance.sample(train, self.amount["training records"]))
        self.write("records.jsonl", records := self.chance.sample(dev, self.amount["records"]))
        self.write("catalogue.jsonl", few := self.chance.sample(train, self.amount["catalogue records"]))
        names = (self.data / "gnd/gnd-subjects-de.tsv").read_text(encoding="utf-8").splitlines()
        self.write("gnd.tsv", names)
        used = {subject["uri"] for line in few for subject in json.loads(line)["subjects"]}
        self.write("used.tsv", (line for line in names if line.split("\t")[0].strip("<>") in used))
        iris = [line.split("\t")[0].strip("<>") for line in names]
        self.write("annif.jsonl", (self.results(json.loads(line), iris) for line in records))

    def results(self, record, iris):
        ranked = enumerate(self.chance.sample(iris, 20), 1)
        results = [{"uri": iri, "label": iri[-9:], "score": 1 / rank} for rank, iri in ranked]
        return json.dumps({"document_id": record["document_id"], "results": results})

    def articles(self):
        with tarfile.open(self.data / "somesci/somesci-brat.tar.gz") as archive:
            files = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
        texts = sorted(name for name in files if name.endswith(".txt"))
        whole = (files[name].decode() for name in texts if "Pubmed_fulltext" in name)
        paragraphs = [line for text in whole for line in text.splitlines() if line]
        for number in range(self.amount["articles"]):
            self.write(f"articles/{number}.txt", self.chance.sample(paragraphs, 150))
        (self.folder / "annotated").mkdir(exist_ok=True)
        excerpts = [name for name in texts if "PLoS_sentences" in name]
        for name in self.chance.sample(excerpts, self.amount["annotated documents"]):
            for each in (name, name.removesuffix("txt") + "ann"):
                (self.folder / "annotated" / Path(each).name).write_bytes(files[each])


if __name__ == "__main__":
    inputs = Inputs(*sys.argv[1:])
    for make in (inputs.vocabularies, inputs.topics, inputs.pairs, inputs.records, inputs.articles):
        make()
    inputs.training_topics()
