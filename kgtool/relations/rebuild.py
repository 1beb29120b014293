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
from kgtool.graphs.opening import open_graph
from kgtool.models.encoders import MULTILINGUAL_ENCODER
from kgtool.relations.cascade import Cascade
from kgtool.relations.examples import consistent, distinct, shuffled
from kgtool.relations.fitting import Example, Recipe
from kgtool.relations.parts import open_parts
from kgtool.relations.probing import BUILT_IN_HEAD, PACKAGED_PAIRS, PROBE_STRENGTH, packaged_pairs
from kgtool.relations.sampling import Kind, PairSampler, term_keys
from kgtool.relations.trained import built_in_model
from kgtool.relations.training import train_on
from kgtool.store.folder import StoreFolder
from kgtool.terms import Pair

#: Read only so that none of its terms is trained on.
TEST_SET = "relation-pairs/IEEE-Rel-1K.csv"

#: By file and language: how many pairs to draw of each `Kind`, in its order, or to take from a pair list.
Counts = Mapping[tuple[str, str], tuple[int, ...]]

_PHYSH, _STW = "vocabularies/physh_skos_compat.ttl", "vocabularies/stw-9.06.ttl"
#: The language model reads these and the packaged pairs.
_READ: Counts = {
    ("relation-pairs/PhySH-Rel-875-Train.csv", "en"): (613,),
    ("relation-pairs/MeSH-Rel-4K-Train.csv", "en"): (160,),
    (_PHYSH, "en"): (0, 0, 150, 0, 0, 0),
    (_STW, "en"): (60, 0, 60, 40, 10, 10),
    (_STW, "de"): (120, 0, 80, 60, 10, 10),
}
_SMALL_VOCABULARIES = [
    "yso-skosmos-subset.ttl",
    "yso-archaeology.rdf",
    "tadirah-2.0.3.ttl",
    "silknow.ttl",
    "doremus-genre-iaml.ttl",
    "gnd-geographic-area-codes.ttl",
    "ics-chronostrat-2023.ttl",
]
_SMALL: Counts = {(f"vocabularies/{name}", "en"): (20, 0, 10, 10, 0, 0) for name in _SMALL_VOCABULARIES}
#: For each model: its encoder, and what its screen learns from besides.
_MODELS: dict[str, tuple[str, Counts]] = {
    "en": (
        "sentence-transformers/all-MiniLM-L6-v2",
        {
            **_SMALL,
            ("relation-pairs/MeSH-Rel-4K-Train.csv", "en"): (300,),
            (_PHYSH, "en"): (200, 150, 400, 200, 30, 20),
            (_STW, "en"): (200, 50, 150, 150, 20, 20),
        },
    ),
    "de": (MULTILINGUAL_ENCODER, {(_STW, "de"): (800, 50, 500, 400, 60, 60)}),
}
#: The English ones were set on development pairs, to match the plain probe with a third of its readings.
_SURE_ABOVE = {"en": (0.84, 0.7), "de": (0.95, 0.9)}


def built_in_examples(data: Path, language: str) -> tuple[list[Example], int]:
    """The examples, and how many of them, from the start, the language model reads."""
    barred = term_keys(read_pairs(data / TEST_SET))

    def examples(pairs: list[Pair]) -> list[Example]:
        return [Example(pair, settled=True) for pair in shuffled(consistent(pairs, barred), 0)]

    read = examples([*packaged_pairs(), *_drawn(data, _READ, barred)])
    return distinct([*read, *examples(_drawn(data, _MODELS[language][1], barred))]), len(read)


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
        recipe = Recipe(read, False, PROBE_STRENGTH, _SURE_ABOVE[language])
        folder = built_in_model(language)
        facts = {"sources": f"{PACKAGED_PAIRS.name} and the trainable data named in docs/models.md"}
        print(train_on(examples, parts, recipe, model=str(folder), folder=StoreFolder(None), facts=facts))
        if language == "en" and (probe := Cascade.load(folder).probe):
            BUILT_IN_HEAD.write_bytes(replace(probe, facts=parts.provenance).to_bytes())


if __name__ == "__main__":
    main()
