"""Quality and speed of `taxonomy extend`, `build` and `audit`, through the installed command.

python benchmarks/taxonomy.py DATA ROW [--only NAME] [--seed N] [--llm SPEC]

DATA holds the files named below. The quality rows use the cache of embeddings; the speed rows start cold.
"""

import argparse
import csv
import json
import logging
import os
import random
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import KGTOOL, measure
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.rdf_writer import write_rdf
from kgtool.formats.table_writer import write_table
from kgtool.graphs.open_graph import open_graph
from kgtool.models.encoders import open_encoder
from kgtool.namespaces import RDF, SKOS
from kgtool.relations.taxonomy.hierarchy import Concept, Hierarchy, Link, read_hierarchy
from kgtool.store.graph import Graph

IEEE, PHYSH, STW = "ieee/ieee-thesaurus_2023.ttl", "vocabularies/physh.ttl", "vocabularies/stw-9.06.ttl"
VOCABULARIES = {"ieee": (IEEE, "en"), "physh": (PHYSH, "en"), "stw-en": (STW, "en"), "stw-de": (STW, "de")}
CUT, PLANTED, READ = 200, 100, 200
#: The baseline as it was first measured uses this encoder.
BASELINE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.random = random.Random(options.seed)

    def read(self, file: str, language: str = "en") -> tuple[list[Triple], Hierarchy]:
        with open_graph(self.options.data / file) as opened:
            graph = Graph(opened.in_memory())
        return list(graph.match()), read_hierarchy(graph, language)

    def write(self, name: str, content: list[Triple] | list[str]) -> Path:
        path = self.folder / name
        if path.suffix == ".txt":
            path.write_text("".join(f"{term}\n" for term in content), encoding="utf-8")
        else:
            write_rdf(content, path)
        return path

    def kgtool(self, *arguments: object, cold: bool = False) -> tuple[str, str]:
        """The command's output, and what it cost."""
        settings = {"KGTOOL_STORE": str(self.folder / "store")}
        settings |= {"KGTOOL_CACHE": str(self.folder / "cache")} if cold else {}
        cost, output, _ = measure(KGTOOL, *arguments, statuses=(0, 3), env=os.environ | settings)
        if not output and arguments[0] == "taxonomy":
            print("Waiting for the batch's results.")
            sys.exit(3)
        return output, str(cost)

    def evaluate(self, run: str, gold: Path, *measures: str) -> str:
        scores = json.loads(self.kgtool("evaluate", run, "--gold", gold, "--format", "json")[0])
        return ", ".join(f"{measure} {scores[measure]:.3f}" for measure in measures)

    @cached_property
    def unseen_model(self) -> Path:
        """Rankers that know none of IEEE, PhySH and STW."""
        model = self.folder / "unseen"
        self.kgtool("taxonomy", "train", self.options.data / "vocabularies/silknow.ttl", "--model", model)
        return model

    def extend(self, *, branches: bool = False) -> None:
        for name, (file, language) in VOCABULARIES.items():
            if not name.startswith(self.options.only):
                continue
            triples, hierarchy = self.read(file, language)
            cut = [hierarchy.concepts[at] for at in self.cut(hierarchy, branches)]
            gone = {concept.node for concept in cut}
            rest = [triple for triple in triples if triple.subject not in gone and triple.object not in gone]
            terms = self.write("terms.txt", sorted(concept.label for concept in cut))
            model = [] if file == IEEE else ["--model", self.unseen_model]
            self.place(name, self.write(f"{name}.nt", rest), terms, hierarchy, *model, "--language", language)

    def branches(self) -> None:
        self.extend(branches=True)

    def cut(self, hierarchy: Hierarchy, branches: bool) -> list[int]:
        """Leaves, or concepts that have 2 to 15 below them, with those."""
        chance, cut = random.Random(self.options.seed), set()
        if not branches:
            return chance.sample(hierarchy.leaves(), CUT)
        for top in chance.sample(range(len(hierarchy)), len(hierarchy)):
            if len(cut) < CUT and hierarchy.parents(top) and 2 <= len(hierarchy.descendants(top)) <= 15:
                cut |= hierarchy.descendants(top) | {top}
        return sorted(cut)

    def semeval(self) -> None:
        for name in (each for each in ("env", "sci", "food") if each.startswith(self.options.only)):
            stem = self.options.data / "expansion" / name
            seed, test = (
                [line.split("\t") for line in Path(f"{stem}-{part}.tsv").read_text().splitlines()[1:]]
                for part in ("seed", "test")
            )
            definitions = json.loads(Path(f"{stem}-definitions.json").read_bytes())
            new = sorted({child for child, _ in test})
            names = [*sorted({term for link in seed + test for term in link} - set(new)), *new]
            concepts = [
                Concept(term, NamedNode(f"urn:x:{at}"), term, definition=definitions.get(term, ""))
                for at, term in enumerate(names)
            ]
            whole = Hierarchy(concepts, "en", [tuple(map(names.index, link)) for link in seed + test])
            vocabulary = self.write(f"{name}.nt", as_skos(whole.only(range(len(names) - len(new)))))
            terms = self.folder / "terms.csv"
            write_table(terms, ["term", "definition"], [(term, definitions.get(term, "")) for term in new])
            self.place(name, vocabulary, terms, whole)

    def place(self, name: str, vocabulary: Path, terms: Path, gold: Hierarchy, *options: object) -> None:
        run = f"in-{name}"
        _, cost = self.kgtool("taxonomy", "extend", vocabulary, terms, "--run", run, *options, *self.llm)
        measures = "terms", "hit_at_1", "hit_at_5", "mean_reciprocal_rank"
        print(
            f"{name}: {self.evaluate(run, self.write('gold.nt', as_skos(gold)), *measures)} ({cost})",
            flush=True,
        )

    def build(self) -> None:
        _, thesaurus = self.read(IEEE)
        branches = {thesaurus.names[top]: thesaurus.descendants(top) | {top} for top in range(len(thesaurus))}
        sized = sorted(
            (len(members), name) for name, members in branches.items() if 500 <= len(members) <= 2000
        )
        for size, name in (each for each in sized if each[1].startswith(self.options.only)):
            branch = thesaurus.only(sorted(branches[name]))
            terms, scheme = self.write(f"b{size}.txt", branch.names), self.folder / "built.ttl"
            _, cost = self.kgtool("taxonomy", "build", terms, "--run", f"b{size}", "-o", scheme, *self.llm)
            self.kgtool("check", scheme)
            gold = self.write("gold.nt", as_skos(branch))
            scores = self.evaluate(
                f"b{size}", gold, "edge_precision", "edge_recall", "edge_f1", "ancestor_f1"
            )
            print(f"{name}, {size}: {scores}; baseline {nearest_shorter_f1(branch):.3f} ({cost})", flush=True)

    def audit(self) -> None:
        model, (triples, hierarchy) = self.unseen_model, self.read(PHYSH)
        for kind in (each for each in ("anywhere", "same-branch") if each.startswith(self.options.only)):
            self.random.seed(self.options.seed)
            nodes, planted = [each.node for each in hierarchy.concepts], self.plant(hierarchy, kind)
            wrong = {(nodes[child], nodes[parent]) for child, parent in planted.values()}
            right = {frozenset((nodes[child], nodes[parent])) for child, parent in planted}
            kept = [triple for triple in triples if frozenset((triple.subject, triple.object)) not in right]
            vocabulary = self.write(
                f"{kind}.nt", kept + [Triple(one, SKOS.broader, two) for one, two in wrong]
            )
            listing = self.folder / "audit.csv"
            _, cost = self.kgtool("taxonomy", "audit", vocabulary, "--model", model, "-o", listing, *self.llm)
            with listing.open(encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
            doubted = [row for row in rows if row["kind"] == "doubtful-link"]
            found = [
                sum(
                    (NamedNode(row["concept"]), NamedNode(row["other"])) in wrong
                    for row in each[:READ]
                    if row in doubted
                )
                for each in (rows, doubted)
            ]
            print(
                f"{kind}: {found[0]} in the top {READ} of {len(rows)}, {found[1]} of links alone ({cost})",
                flush=True,
            )

    def plant(self, hierarchy: Hierarchy, kind: str) -> dict[Link, Link]:
        """Links, each with the wrong one that takes its place."""
        planted: dict[Link, Link] = {}
        changed = hierarchy
        for child, parent in self.random.sample(hierarchy.links, len(hierarchy.links)):
            choices = set(range(len(hierarchy)))
            if kind == "same-branch":
                choices = set().union(*map(hierarchy.descendants, hierarchy.ancestors(child)))
                choices &= {parent for _, parent in hierarchy.links}
            choices -= hierarchy.ancestors(child) | changed.descendants(child) | {child}
            if choices and len(planted) < PLANTED and all(child != moved for moved, _ in planted):
                planted[child, parent] = child, self.random.choice(sorted(choices))
                changed = replace(hierarchy, links=[*hierarchy.links, *planted.values()])
            if len(planted) == PLANTED:
                break
        return planted

    def extend_speed(self) -> None:
        """IEEE and PhySH side by side, cut to 10,000 concepts."""
        (_, first), (_, second) = self.read(IEEE), self.read(PHYSH)
        moved = [(child + len(first), parent + len(first)) for child, parent in second.links]
        both = Hierarchy([*first.concepts, *second.concepts], "en", [*first.links, *moved])
        cut = self.random.sample(both.leaves(), len(both) - 10_000)
        vocabulary = self.write("large.nt", as_skos(both.only(sorted(set(range(len(both))) - set(cut)))))
        terms = self.write("terms.txt", [both.names[at] for at in cut[:CUT]])
        print(
            self.kgtool(
                "taxonomy",
                "extend",
                vocabulary,
                terms,
                "-o",
                self.folder / "out.csv",
                cold=not self.options.warm,
            )[1]
        )

    def build_speed(self) -> None:
        """The labels of IEEE, branch by branch, and then of PhySH and STW."""
        names = []
        for _, hierarchy in map(self.read, (IEEE, PHYSH, STW)):
            tops = [top for top in range(len(hierarchy)) if not hierarchy.parents(top)]
            names += [
                hierarchy.names[at] for top in tops for at in [top, *sorted(hierarchy.descendants(top))]
            ]
        names += [text for concept in hierarchy.concepts for text in concept.synonyms[:3]]
        terms = self.write("terms.txt", list(dict.fromkeys(names))[: self.options.terms])
        scheme = self.folder / "built.ttl"
        print(*self.kgtool("taxonomy", "build", terms, "-o", scheme, *self.llm, cold=not self.options.warm))

    @property
    def llm(self) -> list[str]:
        return ["--llm", self.options.llm] if self.options.llm else []


def as_skos(hierarchy: Hierarchy) -> list[Triple]:
    def describe(concept: Concept) -> list[Triple]:
        labels = [(SKOS.prefLabel, concept.label), *((SKOS.altLabel, text) for text in concept.synonyms)]
        texts = [
            Triple(concept.node, role, Literal(text, language=hierarchy.language)) for role, text in labels
        ]
        texts += [Triple(concept.node, SKOS.definition, Literal(concept.definition))] * bool(
            concept.definition
        )
        return [Triple(concept.node, RDF.type, SKOS.Concept), *texts]

    nodes = [concept.node for concept in hierarchy.concepts]
    links = [Triple(nodes[child], SKOS.broader, nodes[parent]) for child, parent in hierarchy.links]
    return links + [triple for concept in hierarchy.concepts for triple in describe(concept)]


def nearest_shorter_f1(gold: Hierarchy) -> float:
    """The baseline hangs each term under the most similar one that has fewer characters."""
    vectors, lengths = open_encoder(BASELINE_ENCODER).encode(gold.names), np.array(list(map(len, gold.names)))
    cosines = np.where(lengths[None, :] < lengths[:, None], vectors @ vectors.T, -np.inf)
    links = {(child, int(row.argmax())) for child, row in enumerate(cosines) if row.max() > -np.inf}
    return 2 * len(links & set(gold.links)) / (len(links) + len(gold.links))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "row", choices=["extend", "branches", "semeval", "build", "audit", "extend-speed", "build-speed"]
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--llm", help="passed on to the command")
    parser.add_argument("--only", default="", help="the start of a vocabulary's, branch's or slip's name")
    parser.add_argument("--terms", type=int, default=2000, help="the length of build-speed's list")
    parser.add_argument("--warm", action="store_true", help="let a speed row use the cache of embeddings")
    chosen = parser.parse_args()
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        getattr(Bench(chosen, Path(scratch)), chosen.row.replace("-", "_"))()
