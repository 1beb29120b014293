"""Rebuilds the built-in relation models and the probe's head: python -m kgtool.relations.rebuild DATA

DATA holds the files named below, of which only those licensed for it are trained on.
"""

import argparse
import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from kgtool.formats.pairs import read_pairs
from kgtool.graphs.open_graph import open_graph
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.relations.cascade import Cascade
from kgtool.relations.cascade_training import Example, Recipe
from kgtool.relations.examples import consistent, distinct, shuffled
from kgtool.relations.parts import open_parts
from kgtool.relations.probe import BUILT_IN_HEAD, PACKAGED_PAIRS, PROBE_STRENGTH, packaged_pairs
from kgtool.relations.sampling import Kind, PairSampler, question_of, term_keys
from kgtool.relations.trained import built_in_model
from kgtool.relations.training import train_on
from kgtool.store.folder import StoreFolder
from kgtool.terms import Pair

#: Read only so that none of its terms is trained on.
TEST_SET = "relation-pairs/IEEE-Rel-1K.csv"

#: By file and language: how many pairs to draw of each `Kind`, in its order, or to take from a pair list.
Counts = Mapping[tuple[str, str], tuple[int, ...]]

_STW = "vocabularies/stw-9.06.ttl"
#: The language model reads these and the packaged pairs.
_READ: Counts = {
    ("relation-pairs/PhySH-Rel-875-Train.csv", "en"): (613,),
    ("relation-pairs/MeSH-Rel-4K-Train.csv", "en"): (160,),
    ("hierarchies/plos.ttl.gz", "en"): (700, 100, 300, 100, 350, 350, 150),
    ("vocabularies/physh_skos_compat.ttl", "en"): (400, 0, 200, 100, 200, 200, 150),
    ("hierarchies/mesh.ttl.gz", "en"): (200, 0, 100, 0, 100, 0, 100),
    (_STW, "en"): (300, 0, 100, 40, 100, 200, 50),
    (_STW, "de"): (400, 0, 200, 80, 150, 150, 30),
}
#: For each model: its encoder, and what its first stage learns from besides.
_MODELS: dict[str, tuple[str, Counts]] = {
    "en": ("sentence-transformers/all-MiniLM-L6-v2", {}),
    "de": (MULTILINGUAL_ENCODER, {(_STW, "de"): (800, 50, 400, 200, 300, 300, 100)}),
}
#: On a vocabulary that it has not seen, a model is right less often than on held-out pairs, and above all
#: when it says same-as. These were set on development pairs.
_RECIPE = Recipe(0, False, PROBE_STRENGTH, sure_above=(0.9, 0.8), sharpness=0.8, same_as_prior=0.5)


def built_in_examples(data: Path, language: str) -> tuple[list[Example], int]:
    """The examples, and how many of them, from the start, the language model reads."""
    barred = term_keys(read_pairs(data / TEST_SET))

    def examples(given: list[Pair], counts: Counts) -> list[Example]:
        # Published pair lists are far easier than a vocabulary's own neighbours.
        own = {key: each for key, each in counts.items() if key[1] == language and len(each) > 1}
        typical = set(map(question_of, _drawn(data, own, barred)))
        pairs = shuffled(consistent([*given, *_drawn(data, counts, barred)], barred), 0)
        return [Example(pair, settled=True, typical=question_of(pair) in typical) for pair in pairs]

    read = examples(packaged_pairs(), _READ)
    return distinct([*read, *examples([], _MODELS[language][1])]), len(read)


def _drawn(data: Path, counts: Counts, barred: Collection[str]) -> list[Pair]:
    pairs = []
    for (name, language), numbers in counts.items():
        if name.endswith(".csv"):
            pairs += shuffled(read_pairs(data / name), 0)[: numbers[0]]
        else:
            for kind, count in zip(Kind, numbers, strict=True):
                pairs += _sampler(data / name, language).draw(kind, count, barred=barred)
    return pairs


@cache
def _sampler(path: Path, language: str) -> PairSampler:
    with open_graph(path) as opened:
        return PairSampler(opened, language)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    logging.basicConfig(format="%(message)s")
    log = logging.getLogger("kgtool")
    log.setLevel(logging.INFO)
    for language, (encoder, _) in _MODELS.items():
        examples, read = built_in_examples(data, language)
        parts = open_parts(encoder=encoder, language=language, llm=None, with_llm=True)
        recipe = replace(_RECIPE, probe_pairs=read)
        folder = built_in_model(language)
        facts = {"sources": f"{PACKAGED_PAIRS.name} and the trainable data named in docs/models.md"}
        print(train_on(examples, parts, recipe, model=str(folder), folder=StoreFolder(None), facts=facts))
        if language == "en" and (probe := Cascade.load(folder).probe):
            BUILT_IN_HEAD.write_bytes(replace(probe, facts=parts.provenance).to_bytes())


if __name__ == "__main__":
    main()
