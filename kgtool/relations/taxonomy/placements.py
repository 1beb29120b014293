"""A new term's candidates, and how its row, a large model and the other terms overrule the ranker."""

import logging
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kgtool.models.large_model import Answer
from kgtool.relations.taxonomy.hierarchy import Hierarchy
from kgtool.relations.taxonomy.synonyms import Guess

Verdict = Literal["parent", "synonym", "known", "nowhere"]

_PARENTS = 5
_STATED = 0.99

log = logging.getLogger(__name__)


class Placing(NamedTuple):
    """New terms are numbered on from the hierarchy's concepts."""

    verdict: Verdict
    parents: list[Guess]
    synonym: Guess | None


def stated_parents(whole: Hierarchy, stated: Sequence[Sequence[str]]) -> list[list[Guess]]:
    by_iri = {each.node.value: [at] for at, each in enumerate(whole.concepts) if each.node}
    found = {name: whole.named(name) or by_iri.get(name) for own in stated for name in own}
    if unknown := [name for name, concepts in found.items() if not concepts]:
        log.warning(
            "Parents that are neither concepts nor new terms, left out: %d (%s)", len(unknown), unknown[0]
        )
    return [
        [Guess(each[0], _STATED, "the list gives this parent") for name in own if (each := found[name])]
        for own in stated
    ]


def with_stated(placing: Placing, stated: list[Guess]) -> Placing:
    if not stated or placing.verdict == "known":
        return placing
    rest = [each._replace(score=each.score * (1 - _STATED)) for each in placing.parents]
    return Placing("parent", [*stated, *rest], placing.synonym)


def as_answered(placing: Placing, answer: Answer, first_new: int) -> Placing:
    """The model's choices come first, and the ranker's fill up. Each runner-up halves the chance left."""
    if answer.verdict is None:
        return placing
    chosen, left = list(answer.choices), 1 - answer.confidence
    verdict: Verdict = "nowhere"
    synonym, parents = None, []
    if answer.verdict != "nowhere":
        best = Guess(chosen.pop(0), answer.confidence, answer.reason)
        if answer.verdict == "child" or answer.lacks_first:
            verdict, parents = "parent", [best]
        elif best.concept < first_new:
            verdict, synonym = "synonym", best
        else:
            # Two new terms name one concept. Each is placed, and the reason tells the reviewer.
            verdict = "parent"
    others = [*(Guess(at, 0, "a runner-up of the language model") for at in chosen), *placing.parents]
    parents += [each._replace(score=min(left, 1 - left) / 2**rank) for rank, each in enumerate(others, 1)]
    return Placing(verdict, parents, synonym)


def settled(placings: list[Placing], first_new: int) -> list[Placing]:
    """Five distinct parents each, without a cycle. The surest terms choose first."""
    # A term that is only a label of some concept can be no parent: that concept is meant.
    meant = {
        term: each.synonym.concept
        for term, each in enumerate(placings, first_new)
        if each.synonym and each.verdict in ("known", "synonym")
    }
    above: dict[int, int] = {}

    def is_under(concept: int | None, term: int) -> bool:
        while concept is not None and concept != term:
            concept = above.get(concept)
        return concept is not None

    placed = list(placings)
    for term in sorted(range(len(placings)), key=lambda term: -placings[term].parents[0].score):
        distinct: dict[int, Guess] = {}
        for guess in placings[term].parents:
            each = guess._replace(concept=meant.get(guess.concept, guess.concept))
            if not is_under(each.concept, first_new + term):
                distinct.setdefault(each.concept, each)
        parents = list(distinct.values())[:_PARENTS]
        above[first_new + term] = parents[0].concept
        placed[term] = placings[term]._replace(parents=parents)
    return placed
