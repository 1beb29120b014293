"""What a vocabulary's editors have already said of two terms, and how that changes a model's verdict."""

from itertools import product

from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.verdicts import Verdict
from kgtool.terms import Pair, Relation

_STATED = 0.99
#: The factors on a model's odds that two concepts are one, and that siblings or related ones are a line.
_DUPLICATE, _MISFILED = 0.02, 0.2


def stated_verdict(pair: Pair, hierarchy: Hierarchy) -> Verdict | None:
    """For two labels of one concept, or of a concept and its ancestor."""
    relation, *others = hierarchy.relations(pair.subject, pair.object)
    if others or relation == Relation.OTHER:
        return None
    return Verdict(relation, _STATED, "the vocabulary says so already")


def weighed(verdict: Verdict, pair: Pair, hierarchy: Hierarchy) -> Verdict:
    """A verdict without probabilities stays as it is."""
    if not verdict.probabilities:
        return verdict
    if stated := stated_verdict(pair, hierarchy):
        return stated
    concepts = list(product(hierarchy.named(pair.subject), hierarchy.named(pair.object)))
    if not concepts or hierarchy.relations(pair.subject, pair.object) != [Relation.OTHER]:
        return verdict
    factors, known = {Relation.SAME_AS: _DUPLICATE}, "two concepts"
    if any(hierarchy.are_related(*each) or hierarchy.are_siblings(*each) for each in concepts):
        factors |= {Relation.BROADER: _MISFILED, Relation.NARROWER: _MISFILED}
        known = "siblings or related concepts"
    odds = {relation: chance * factors.get(relation, 1) for relation, chance in verdict.probabilities.items()}
    chances = {relation: round(each / sum(odds.values()), 6) for relation, each in odds.items()}
    best = max(chances, key=chances.__getitem__)
    evidence = f"the vocabulary has them as {known}; the model alone: {verdict.evidence}"
    return Verdict(best, chances[best], evidence, chances)
