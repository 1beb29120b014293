"""What may be wrong with a hierarchy: links that don't fit, links that it lacks, and duplicates."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kgtool.models.encoders import Encoder, Vectors
from kgtool.models.large_model import LargeModel
from kgtool.relations.taxonomy.boosted_trees import Ranker, TreeClassifier, Truth, shifted
from kgtool.relations.taxonomy.features import Candidates, FeatureExtractor
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.rankers import ENOUGH_TO_LEARN, Rankers
from kgtool.relations.taxonomy.suspected_faults import (
    Doubt,
    as_changes,
    by_score,
    possible_parents,
    reconsidered,
)
from kgtool.relations.taxonomy.synonyms import SYNONYM_SHARE, find_synonyms
from kgtool.relations.taxonomy.term_vectors import Indices

# The scores suppose a kept vocabulary: the odds that a link is far astray, that a true link is not stated,
# and that a concept is there twice.
_ASTRAY, _MISSING, _TWICE = 0.02, 0.03, 0.01
_LEAST_SCORE = 0.08
_FOLDS = 4
_MOST_EXAMPLES = 6000
#: A row of a sample holds so many stated parents, and as many false ones.
_SLOTS = 3
_ALTERNATIVES = 6

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkSample:
    """Concepts, each described as if it were new: with its shortlist, its stated parents and false ones."""

    concepts: Indices
    shortlist: Candidates
    stated: Candidates
    false: Candidates
    #: Which slots of `stated`, and which of `false`, are in use.
    is_stated: Truth
    is_false: Truth

    def examples(self, rows: Truth) -> tuple[Vectors, Vectors]:
        """The stated links of these rows, and the false ones."""
        chosen = rows[:, None]
        return self.stated.values[self.is_stated & chosen], self.false.values[self.is_false & chosen]


def find_doubts(
    hierarchy: Hierarchy, encoder: Encoder, rankers: Rankers, judge: LargeModel | None = None
) -> list[Doubt]:
    """Likeliest first."""
    if len(hierarchy) < 2:
        return []
    index = ConceptIndex(hierarchy, encoder)
    doubts = chain(_link_doubts(FeatureExtractor(index), rankers), _duplicates(index, rankers.synonym))
    # A concept with many parents has several rows, and each would name its missing links.
    # Of a link that seems missing in both directions, the likelier one stands.
    distinct = {
        (doubt.kind, frozenset(doubt[1:3]) if doubt.kind == "missing-link" else doubt[1:3]): doubt
        for doubt in sorted(doubts, key=lambda doubt: (doubt.score, doubt[:3]))
    }
    ranked = by_score(distinct.values())
    if judge:
        ranked = by_score(reconsidered(ranked, hierarchy, judge))
    return list(as_changes([doubt for doubt in ranked if doubt.score >= _LEAST_SCORE], hierarchy))


def link_samples(extractor: FeatureExtractor) -> Iterator[LinkSample]:
    """Every concept and link once, in random order."""
    hierarchy, random = extractor.index.hierarchy, np.random.default_rng(0)
    rows = [
        (concept, parents[start : start + _SLOTS])
        for concept in random.permutation(len(hierarchy)).tolist()
        for parents in [hierarchy.parents(concept)]
        for start in range(0, len(parents) or 1, _SLOTS)
    ]
    for start in range(0, len(rows), _MOST_EXAMPLES):
        part = rows[start : start + _MOST_EXAMPLES]
        concepts, slots = np.array([concept for concept, _ in part]), np.full((len(part), 2 * _SLOTS), -1)
        for row, (concept, parents) in enumerate(part):
            false = _false_parents(hierarchy, concept, random) if parents else []
            slots[row, : len(parents)], slots[row, _SLOTS : _SLOTS + len(false)] = parents, false
        described = extractor.concepts(concepts, also=np.maximum(slots, 0))
        columns = slice(-2 * _SLOTS), slice(-2 * _SLOTS, -_SLOTS), slice(-_SLOTS, None)
        shortlist, stated, false_ones = (described[:, each] for each in columns)
        yield LinkSample(
            concepts, shortlist, stated, false_ones, slots[:, :_SLOTS] >= 0, slots[:, _SLOTS:] >= 0
        )


def fit_link_classifier(stated: Vectors, false: Vectors, *, rounds: int = 200) -> TreeClassifier:
    """It gives the probability that a link is false, were half of all links so."""
    truth = np.arange(len(stated) + len(false)) >= len(stated)
    balance = max(len(stated), 1) / max(len(false), 1)
    rows = np.vstack([stated, false])
    return TreeClassifier.fit(
        rows, truth, rounds=rounds, leaves=12, max_features=0.2, class_weight={0: 1, 1: balance}
    )


def _false_parents(hierarchy: Hierarchy, concept: int, random: np.random.Generator) -> list[int]:
    """Three kinds of slip: any concept, another concept's parent, and a near relative of the right parent."""

    def step(start: int, *, up: bool) -> int:
        return int(random.choice((hierarchy.parents if up else hierarchy.children)(start) or [start]))

    relative = concept
    for up in (True, True, True, False, False):
        relative = step(relative, up=up)
    drawn = [
        int(random.integers(len(hierarchy))),
        hierarchy.links[int(random.integers(len(hierarchy.links)))][1],
        relative,
    ]
    lineage = hierarchy.ancestors(concept) | hierarchy.descendants(concept) | {concept}
    return [parent for parent in drawn if parent not in lineage]


def _link_doubts(extractor: FeatureExtractor, rankers: Rankers) -> Iterator[Doubt]:
    hierarchy = extractor.index.hierarchy
    parts = link_samples(extractor)
    first = next(parts)
    models = [(rankers.in_hierarchy if hierarchy.links else rankers.in_list, rankers.wrong_link)] * _FOLDS
    if min(first.is_stated.any(axis=1).sum(), first.is_false.sum()) >= ENOUGH_TO_LEARN:
        log.info("Learning from the vocabulary in %s parts, each judged by the others", _FOLDS)
        truth = first.shortlist.truth(hierarchy, first.concepts)
        for fold in range(_FOLDS):
            others = first.concepts % _FOLDS != fold
            ranker = Ranker.fit([(first.shortlist[others], truth[others])], general=False)
            models[fold] = ranker, fit_link_classifier(*first.examples(others))
    for sample in chain([first], parts):
        for fold, (ranker, judge) in enumerate(models):
            if (rows := sample.concepts % _FOLDS == fold).any():
                yield from _judged(extractor, sample, rows, ranker, judge)


def _judged(
    extractor: FeatureExtractor, sample: LinkSample, rows: Truth, ranker: Ranker, judge: TreeClassifier
) -> Iterator[Doubt]:
    hierarchy, names = extractor.index.hierarchy, extractor.index.names
    concepts, shortlist, stated = (
        sample.concepts[rows].tolist(),
        sample.shortlist[rows],
        sample.stated[rows],
    )
    # In a flat list no link is stated, so a link's absence says nothing.
    chances = ranker(shortlist)
    missing = shifted(chances, _MISSING if hierarchy.links else 1)
    for row, column in np.argwhere(missing >= _LEAST_SCORE):
        concept, parent = concepts[row], int(shortlist.concepts[row, column])
        if not _are_linked(hierarchy, concept, parent):
            evidence = extractor.explain(names, concept, parent)
            yield Doubt("missing-link", concept, parent, float(missing[row, column]), evidence)
    if hierarchy.links:
        astray = shifted(judge(stated.values), _ASTRAY)
        for row, slot in np.argwhere(sample.is_stated[rows]):
            concept, parent = concepts[row], int(stated.concepts[row, slot])
            chance = dict(zip(shortlist.concepts[row].tolist(), chances[row].tolist(), strict=True))
            likely = sorted(chance, key=lambda each: -chance[each])
            rivals = possible_parents(hierarchy, concept, parent, likely)[:_ALTERNATIVES]
            # If a parent that it has already is likelier than any other, the link can simply go.
            others = [each for each in (*hierarchy.parents(concept), *rivals) if each != parent]
            best = max(others, key=lambda each: chance.get(each, 0), default=-1)
            odds = _near_miss_odds(hierarchy, chance, parent, best)
            score = 1 - (1 - float(astray[row, slot])) / (1 + odds)
            evidence = extractor.explain(names, concept, parent, own=concept)
            instead = best if best in rivals else None
            yield Doubt("doubtful-link", concept, parent, score, evidence, tuple(rivals), instead)


def _near_miss_odds(hierarchy: Hierarchy, chance: dict[int, float], parent: int, rival: int) -> float:
    """That a parent is a wrong one of the right branch: the ranker prefers one above or beside it.

    A logistic regression on the logarithms of the ranker's chances, fitted on slips planted in PhySH.
    """
    above = hierarchy.parents(parent)
    around = {*above, *(each for top in above for each in hierarchy.children(top))} - {parent}
    near = sum(chance[each] for each in sorted(around & chance.keys()))
    own, best = chance.get(parent, 0), chance.get(rival, 0)
    return float(0.0166 * (best + 0.02) ** 0.63 * (near + 0.02) ** 0.73 / (own + 0.002) ** 0.82)


def _duplicates(index: ConceptIndex, judge: TreeClassifier) -> Iterator[Doubt]:
    hierarchy = index.hierarchy
    best: dict[tuple[int, int], Doubt] = {}
    for concept, guesses in enumerate(find_synonyms(index, index.names, np.arange(len(index)), judge)):
        for other, score, evidence in guesses:
            score = float(shifted(np.array(score), _TWICE / SYNONYM_SHARE))
            if score >= _LEAST_SCORE and not _are_linked(hierarchy, concept, other):
                # Accepting keeps the first, so that is the one with more beneath it.
                kept, merged = sorted((concept, other), key=lambda at: (-len(hierarchy.descendants(at)), at))
                if (kept, merged) not in best or best[kept, merged].score < score:
                    best[kept, merged] = Doubt("duplicate", kept, merged, score, evidence)
    return iter(best.values())


def _are_linked(hierarchy: Hierarchy, one: int, other: int) -> bool:
    """Whether the editors have already said how the two stand to each other."""
    return (
        hierarchy.are_related(one, other)
        or other in hierarchy.ancestors(one)
        or one in hierarchy.ancestors(other)
    )
