"""Rebuilds the built-in head: python -m kgtool.relations.rebuild_head DATA

DATA holds the files named below, of which only those licensed for it are trained on.
"""

import argparse
import json
import re
import sys
from functools import partial
from pathlib import Path

from pyoxigraph import parse

from kgtool.formats.pairs import read_pairs
from kgtool.models.spec import DEFAULT_LLM
from kgtool.relations.features import state_features
from kgtool.relations.head import fit_head
from kgtool.relations.reading import BUILT_IN_HEAD, PROBE_STRENGTH, features_in_batches, packaged_pairs
from kgtool.relations.sampling import Kind, PairSampler
from kgtool.relations.short_prompt import PROMPT_HASH, plain_term
from kgtool.terms import Pair

LAYERS = [14]

#: Read only so that none of its terms is trained on.
_TEST_SET = "relation-pairs/IEEE-Rel-1K.csv"
_PAIR_LISTS = {"relation-pairs/PhySH-Rel-875-Train.csv": 613}
_VOCABULARIES = {
    "vocabularies/physh_skos_compat.ttl": {Kind.SYNONYM: 200},
    "vocabularies/stw-9.06.ttl": {Kind.HIERARCHY: 100, Kind.SYNONYM: 100, Kind.RANDOM: 100},
}
_DRAWN = 3000
# STW's categories carry their notation, which would give them away as parents.
_CATEGORY = re.compile(r"[A-Z](\.\d+)*  ")


def training_pairs(data: Path) -> list[Pair]:
    barred = {
        plain_term(term) for pair in read_pairs(data / _TEST_SET) for term in (pair.subject, pair.object)
    }

    def usable(pair: Pair) -> bool:
        return not any(
            plain_term(term) in barred or _CATEGORY.match(term) for term in (pair.subject, pair.object)
        )

    pairs = list(filter(usable, packaged_pairs()))
    for name, count in _PAIR_LISTS.items():
        pairs += list(filter(usable, read_pairs(data / name)))[:count]
    for name, counts in _VOCABULARIES.items():
        sampler = PairSampler(parse(path=data / name))
        for kind, count in counts.items():
            pairs += list(filter(usable, sampler.draw(kind, _DRAWN)))[:count]
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=BUILT_IN_HEAD)
    arguments = parser.parse_args()
    from kgtool.models.transformers_backend import TransformersModel

    progress = partial(print, file=sys.stderr)
    pairs, model = training_pairs(arguments.data), TransformersModel(DEFAULT_LLM, progress=progress)
    features = features_in_batches(partial(state_features, model, LAYERS), pairs, progress)
    facts = {
        **model.provenance,
        "prompt_hash": PROMPT_HASH,
        "layers": json.dumps(LAYERS),
        "pairs": str(len(pairs)),
    }
    relations = [pair.relation for pair in pairs if pair.relation]
    head = fit_head(features, relations, strength=PROBE_STRENGTH, facts=facts)
    arguments.output.write_bytes(head.to_bytes())
    print(json.dumps(head.facts, indent=2))


if __name__ == "__main__":
    main()
