"""Matching two lists of concepts. It needs no store."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from kgtool.mappings.classifiers import EXACT, NONE, UNKNOWN, Classifiers, Examples, built_in
from kgtool.mappings.concepts import Concept
from kgtool.mappings.features import Floats, Integers, Pairs, Side, candidate_pairs, ranks
from kgtool.mappings.second_opinion import judged
from kgtool.models.encoders import MULTILINGUAL_ENCODER, Encoder, open_encoder
from kgtool.models.large_model import LargeModel
from kgtool.namespaces import MATCHES
from kgtool.vocabulary.links import INVERSES

#: The alignment is the mappings from this probability up.
LIKELY = 0.5
_ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_LEAST, _MOST_RUNNERS_UP = 0.1, 4
_ENOUGH_TO_LEARN = 50

log = logging.getLogger(__name__)


class Match(NamedTuple):
    source: Concept
    predicate: NamedNode
    target: Concept
    probability: float
    evidence: str


def encoder_for(source: Sequence[Concept], target: Sequence[Concept], spec: str | None = None) -> Encoder:
    names = (name for side in (source, target) for each in side for name in each.names)
    is_english = Counter(name.language in ("", "en") for name in names)
    return open_encoder(
        spec or (MULTILINGUAL_ENCODER if is_english[False] * 50 > is_english[True] else _ENGLISH_ENCODER)
    )


def align(
    source: Sequence[Concept],
    target: Sequence[Concept],
    *,
    encoder: Encoder | None = None,
    judge: LargeModel | None = None,
    rejected: Collection[tuple[str, NamedNode, str]] = (),
) -> list[Match]:
    """The mappings that neither side states yet, in the source's order and then likeliest first.

    No concept has two likely exact matches. `judge` is asked about the concepts that are in doubt.
    """
    encoder = encoder or encoder_for(source, target)
    own, other = Side(source, encoder), Side(target, encoder)
    stated, shared = _stated(source, target), _shared(source, target)
    pairs = candidate_pairs(own, other, encoder, [*stated, *shared])
    cells = list(zip(pairs.rows.tolist(), pairs.columns.tolist(), strict=True))
    kinds = np.array([stated.get(cell, UNKNOWN) for cell in cells])
    classifiers = built_in()
    features = classifiers.features(own, other, pairs, kinds)
    if len(stated) >= _ENOUGH_TO_LEARN and (pairs.features["found"][kinds != UNKNOWN]).any():
        log.info("Learning from the %s mappings that are stated already.", f"{len(stated):,}")
        chances = classifiers.taught(_examples(classifiers, own, other, pairs, kinds), features)
    else:
        chances = classifiers.probabilities(features)
    reasons = {at: f"both match {shared[cell]} exactly" for at, cell in enumerate(cells) if cell in shared}
    chances[list(reasons)] *= 0.1
    chances[list(reasons), EXACT] += 0.9
    allowed = np.ones(chances.shape, bool)
    for at, (row, column) in enumerate(cells) if rejected else ():
        allowed[at] = [(source[row].iri, each, target[column].iri) not in rejected for each in MATCHES]
    allowed[kinds != UNKNOWN] = False
    if judge:
        reasons |= judged(judge, own, other, pairs, chances, one_to_one(pairs, chances * allowed, kinds))
    chances = one_to_one(pairs, chances * allowed, kinds)
    best, chance = chances.argmax(1), chances.max(1)
    kept = np.flatnonzero(
        (chance >= LIKELY) | ((chance >= _LEAST) & (ranks(pairs.rows, chance) <= _MOST_RUNNERS_UP))
    )
    return [
        Match(
            source[pairs.rows[at]],
            MATCHES[best[at]],
            target[pairs.columns[at]],
            int(chance[at] * 1000) / 1000,
            reasons.get(at) or _evidence(own, other, pairs, {k: v[at] for k, v in features.items()}, at),
        )
        for at in kept[np.lexsort((-chance[kept], pairs.rows[kept]))]
    ]


def one_to_one(pairs: Pairs, chances: Floats, stated: Integers) -> Floats:
    """A concept's exact matches exclude each other, so each has at most what likelier ones leave."""
    chances = chances.copy()
    same = np.where(stated == EXACT, 1, np.minimum(chances[:, EXACT], 0.999))
    rows: dict[int, float] = defaultdict(float)
    columns: dict[int, float] = defaultdict(float)
    for at in np.lexsort((-pairs.features["likeness"], -same))[: (same > 0.01).sum()]:
        row, column = pairs.rows[at], pairs.columns[at]
        taken = max(rows[row], columns[column])
        chances[at, EXACT] = 0 if stated[at] == EXACT else min(same[at], 0.999 - taken) if taken < 1 else 0
        if (share := 1 if stated[at] == EXACT else chances[at, EXACT]) >= LIKELY:
            rows[row] = columns[column] = share
    return chances


def _stated(source: Sequence[Concept], target: Sequence[Concept]) -> dict[tuple[int, int], int]:
    rows, columns = ({each.iri: at for at, each in enumerate(side)} for side in (source, target))
    stated = {(rows[iri], columns[iri]): EXACT for iri in rows.keys() & columns.keys()}
    for column, concept in enumerate(target):
        stated |= {
            (rows[iri], column): MATCHES.index(INVERSES[p])
            for iri, p in concept.matches.items()
            if iri in rows
        }
    for row, concept in enumerate(source):
        stated |= {
            (row, columns[iri]): MATCHES.index(p) for iri, p in concept.matches.items() if iri in columns
        }
    return stated


def _shared(source: Sequence[Concept], target: Sequence[Concept]) -> dict[tuple[int, int], str]:
    """The pairs that have one exact match in a third vocabulary, and have it to themselves."""
    ends: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, concepts in enumerate((source, target)):
        for at, concept in enumerate(concepts):
            for iri in (iri for iri, predicate in concept.matches.items() if predicate == MATCHES[EXACT]):
                ends[iri][side].append(at)
    return {
        (rows[0], columns[0]): iri
        for iri, (rows, columns) in sorted(ends.items())
        if len(rows) == len(columns) == 1
    }


def _examples(
    classifiers: Classifiers, source: Side, target: Side, pairs: Pairs, stated: Integers
) -> Examples:
    """A concept that has a mapping is taken to have all of its mappings."""
    kinds = np.where((stated == UNKNOWN) & np.isin(pairs.rows, pairs.rows[stated != UNKNOWN]), NONE, stated)
    # A pair that is only listed because it is stated would teach that unlike concepts match.
    kinds[pairs.features["found"] == 0] = UNKNOWN
    # Nobody states that a concept has no match. So some lose theirs, lest the best candidate always win.
    has_negatives = (stated == EXACT).sum() < 0.9 * len(set(pairs.rows[stated != UNKNOWN]))
    kept = (stated != EXACT) | (pairs.rows % 8 > 0) | has_negatives
    return Examples(classifiers.features(source, target, pairs.only(kept), stated[kept]), kinds[kept])


def _evidence(source: Side, target: Side, pairs: Pairs, features: dict[str, float], at: int) -> str:
    name, other = source.names[pairs.names[at]], target.names[pairs.other_names[at]]
    one, two = (f"{'' if each.preferred else 'the synonym '}“{each.text}”" for each in (name, other))
    if features["equal_abroad"] > 1:
        said = [f"{one} and {two} are the same name"]
    else:
        meaning, spelling = features["best_meaning"], features["best_spelling"]
        said = [f"{one} and {two} are alike by {meaning:.2f} in meaning and {spelling:.2f} in spelling"]
    hints = {
        "other names agree too": features["equal_names"] > 1,
        "their definitions agree": features["definitions"] > 0.7,
        "their parents match": features["parents"] > 0.3,
        "their parents do not match": features["ancestors"] == 0,
        "their children match": features["children"] > 0.3,
        "the first stands under a match of the second": features["under"] > 0.5,
        "the second stands under a match of the first": features["under"] < -0.5,
    }
    return "; ".join(said + [hint for hint, holds in hints.items() if holds])
