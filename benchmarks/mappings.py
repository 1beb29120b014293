"""Mapping and reconciliation: `python benchmarks/mappings.py DATA rebuild|development|oaei|scale|reconcile`.

`rebuild` trains the built-in classifiers, on two thirds of STW to GND and of DOID to MeSH.
"""

import argparse
import csv
import gzip
import os
import random
import statistics
import zlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mapping_classifiers import save, train
from measuring import KGTOOL, measure
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

import kgtool
from kgtool.graphs.open_graph import open_graph
from kgtool.mappings.alignment import LIKELY, align, encoder_for
from kgtool.mappings.classifiers import EXACT, NONE, UNKNOWN
from kgtool.mappings.concepts import concepts_of
from kgtool.mappings.features import Side, candidate_pairs, ranks
from kgtool.namespaces import MATCHES, SKOS
from kgtool.vocabulary.links import reach

KINDS = {f"skos:{each.value.rpartition('#')[2]}": kind for kind, each in enumerate(MATCHES)}


def read(path):
    with open_graph(path) as opened:
        return concepts_of(opened)


def reference(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {(row["subject_id"], row["object_id"]): KINDS.get(row["predicate_id"], EXACT) for row in rows}


def is_held_out(iri):
    return zlib.crc32(iri.encode()) % 3 == 0


def part(concepts, kept):
    places = {old: new for new, old in enumerate(sorted(kept))}

    def within(links):
        return [places[each] for each in links if each in places]

    return [
        replace(c, parents=within(c.parents), related=within(c.related))
        for c in map(concepts.__getitem__, places)
    ]


def named(concepts, keep):
    return [
        replace(each, names=[name for name in each.names if keep(name)] or each.names[:1])
        for each in concepts
    ]


def development_cases(data):
    """Each as a source, a target and a reference."""
    stw, gnd = (read(data / f"mappings/stw-gnd/{side}.ttl.gz") for side in ("source", "target"))
    doid, mesh = (read(data / f"hierarchies/{side}.ttl.gz") for side in ("doid", "mesh"))
    economics, diseases = (
        reference(data / f"mappings/{case}/reference.tsv.gz") for case in ("stw-gnd", "doid-mesh")
    )
    mapped = {iri for pair in diseases for iri in pair}
    # Of MeSH, the mapped concepts, their ancestors, and the children of all those.
    above = reach((at for at, each in enumerate(mesh) if each.iri in mapped), lambda at: mesh[at].parents)
    mesh = part(mesh, above | {at for at, each in enumerate(mesh) if above.intersection(each.parents)})
    # Of DOID, the mapped concepts, their ancestors and a fifth of the rest: that reference is incomplete.
    above = reach((at for at, each in enumerate(doid) if each.iri in mapped), lambda at: doid[at].parents)
    doid = part(doid, above | set(range(0, len(doid), 5)))
    plain_doid, plain_mesh = (named(side, lambda name: name.preferred) for side in (doid, mesh))
    return {
        "STW to GND": (stw, gnd, economics),
        "STW to GND, English labels": (named(stw, lambda name: name.language == "en"), gnd, economics),
        "DOID to MeSH": (doid, mesh, diseases),
        "DOID to MeSH, no synonyms": (plain_doid, plain_mesh, diseases),
        "MeSH without synonyms to DOID": (plain_mesh, doid, {pair[::-1]: EXACT for pair in diseases}),
    }


def labelled(name, source, target, gold):
    encoder = encoder_for(source, target)
    sides = Side(source, encoder), Side(target, encoder)
    pairs = candidate_pairs(*sides, encoder, [])
    ends = [
        (source[row].iri, target[column].iri) for row, column in zip(pairs.rows, pairs.columns, strict=True)
    ]
    kinds = np.array([gold.get(each, NONE) for each in ends])
    if "DOID" in name:
        # Its cross-references lead from several diseases to one heading. Only the closest is the same.
        headings, linked = (pairs.rows if name.startswith("MeSH") else pairs.columns), kinds == EXACT
        kinds[linked & (ranks(headings, pairs.features["likeness"] - 9 * ~linked) > 0)] = NONE
        # It also lacks many, so a close pair is left out unless one of the two has a closer match.
        alike = pairs.features["likeness"]
        is_best = (ranks(pairs.rows, alike) == 0) & (ranks(pairs.columns, alike) == 0)
        kinds[~linked & is_best & (pairs.features["equal"] > 1)] = UNKNOWN
    kinds[[is_held_out(each[name.startswith("MeSH")]) for each in ends]] = UNKNOWN
    return *sides, pairs, kinds


def rebuild(data, _):
    save(train([labelled(name, *case) for name, case in development_cases(data).items()]))


def scores(found, gold):
    right = len(found & gold)
    figures = right / max(len(found), 1), right / len(gold), 2 * right / (len(found) + len(gold))
    return " | ".join(f"{each:.3f}" for each in figures)


def development(data, _):
    cases = development_cases(data)
    stw, gnd, gold = cases["STW to GND"]
    stated = {}
    for (iri, other), kind in gold.items():
        stated.setdefault(iri, {})[other] = MATCHES[kind]
    taught = [
        each if is_held_out(each.iri) else replace(each, matches=stated.get(each.iri, {})) for each in stw
    ]
    cases["STW to GND, the other two thirds stated"] = taught, gnd, gold
    for name, (source, target, gold) in cases.items():
        side = name.startswith("MeSH")
        found = {
            ((each.source.iri, each.target.iri), MATCHES.index(each.predicate)): each.probability
            for each in align(source, target)
            if is_held_out((each.source, each.target)[side].iri)
        }
        wanted = {each for each in gold.items() if is_held_out(each[0][side])}
        for kind in sorted({kind for _, kind in wanted}):
            likely = {each for each, chance in found.items() if each[1] == kind and chance >= LIKELY}
            right = {each for each in wanted if each[1] == kind}
            print(f"| {name} | {list(KINDS)[kind]} | {scores(likely, right)} |")
        for low, high in (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1):
            band = [
                each in wanted for each, chance in found.items() if low <= chance < high and each[1] == EXACT
            ]
            print(f"  {low} to {high}: {np.mean(band):.2f} of {len(band)}", end="")
        print()


def oaei(data, llm):
    figures = []
    for case in [data / "mappings/oaei-anatomy", *sorted((data / "mappings/oaei-dh").glob("*_*"))]:
        with TemporaryDirectory() as folder:
            store = Path(folder, "store")
            try:
                kgtool.mappings.match(
                    case / "source.rdf.gz", case / "target.rdf.gz", run="r", llm=llm, store=store
                )
            except kgtool.ResultsPending as pending:
                print(pending)
                continue
            [scored] = kgtool.evaluate("r", gold=case / "reference.rdf.gz", store=store)
        print(f"| {case.name} | {scored.precision:.3f} | {scored.recall:.3f} | {scored.f1:.3f} |")
        figures += [scored.f1] * (case.parent.name == "oaei-dh")
    print(f"Humanities, mean F1: {statistics.mean(figures or [0]):.3f}")


def scale(data, _):
    """From cold, but with the encoder's token vectors alone: its layers cost the same for each name."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    whole = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    static = StaticEmbedding(whole.tokenizer, whole[0].auto_model.get_input_embeddings().weight.detach())
    concepts = (
        each for name in ("wordnet-nouns", "mesh") for each in read(data / f"hierarchies/{name}.ttl.gz")
    )
    names = sorted({name.text.lower() for each in concepts for name in each.names if name.text[0].isalpha()})
    random.Random(0).shuffle(names)
    for size in 1000, 10_000:
        with TemporaryDirectory() as folder:
            SentenceTransformer(modules=[static]).save(f"{folder}/encoder")
            for side, chosen in ("a", names[size // 2 : size * 3 // 2]), ("b", names[size : size * 21]):
                labels = (
                    Triple(NamedNode(f"urn:{side}:{n}"), SKOS.prefLabel, Literal(t))
                    for n, t in enumerate(chosen)
                )
                serialize(labels, Path(folder, f"{side}.nt"), RdfFormat.N_TRIPLES)
            command = KGTOOL, "mappings", "match", "a.nt", "b.nt", "-o", "c.tsv", "--encoder", "./encoder"
            cost = measure(*command, cwd=folder, env=os.environ | {"KGTOOL_CACHE": f"{folder}/cache"}).cost
            print(f"{size:,} against {len(chosen):,}: {cost}")


def reconcile(data, _):
    """2,000 of the GND's names are taken out of it, to be the strangers."""
    chance, concepts = random.Random(0), read(data / "mappings/stw-gnd/target.ttl.gz")
    chance.shuffle(concepts)

    def slip(text):
        at = chance.randrange(1, len(text) - 1)
        slips = (
            text[at + 1 :],
            text[at + 1] + text[at] + text[at + 2 :],
            text[at] + text[at:],
            "x" + text[at + 1 :],
        )
        return text[:at] + chance.choice(slips)

    rows = [("as written", each.label(), each.iri) for each in concepts[:2000]]
    rows += [("lower case", each.label().lower(), each.iri) for each in concepts[2000:4000]]
    rows += [
        ("one slip", slip(each.label()), each.iri) for each in concepts[4000:9000] if len(each.label()) > 4
    ][:4000]
    rows += [("stranger", each.label(), "") for each in concepts[-2000:]]
    with TemporaryDirectory() as folder:
        tables = {
            "rows": [("kind", "name", "right"), *rows],
            "gnd": [("iri", "term"), *((c.iri, c.label()) for c in concepts[:-2000])],
        }
        for name, table in tables.items():
            with Path(folder, f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(table)
        command = KGTOOL, "reconcile", "rows.csv", "--column", "name", "-o", "out.csv", "--vocab"
        print(measure(*command, data.resolve() / "mappings/stw-gnd/target.ttl.gz", cwd=folder).cost)
        measure(*command, "gnd.csv", "--language", "de", cwd=folder)
        with Path(folder, "out.csv").open(encoding="utf-8") as file:
            found = list(csv.DictReader(file))
    for kind in dict.fromkeys(row["kind"] for row in found):
        own = [row for row in found if row["kind"] == kind]
        wrong = [row for row in own if row["match_iri"] not in ("", row["right"])]
        right = np.mean([row["match_iri"] == row["right"] for row in own])
        print(f"| {kind} | {right:.3f} | {len(wrong) / len(own):.3f} |")


if __name__ == "__main__":
    steps = {each.__name__: each for each in (rebuild, development, oaei, scale, reconcile)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--llm", help="For `oaei`.")
    arguments = parser.parse_args()
    steps[arguments.step](arguments.data, arguments.llm)
