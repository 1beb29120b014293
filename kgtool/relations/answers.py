"""From probabilities to verdicts, such that a pair and its reverse always get inverse ones."""

from collections.abc import Callable, Sequence

import numpy as np

from kgtool.models.protocol import Floats
from kgtool.relations.head import RELATIONS
from kgtool.relations.short_prompt import plain_term
from kgtool.relations.verdicts import Verdict, check_terms
from kgtool.terms import Pair, Relation

#: The relations' probabilities, and notes for a reviewer.
Chances = tuple[Floats, Sequence[str]]


def verdicts_for(pairs: Sequence[Pair], answer: Callable[[list[Pair]], list[Chances]]) -> list[Verdict]:
    """`answer` is asked each question once, in plain terms, and never about terms that are spelt alike."""
    check_terms(pairs)
    given = [Pair(plain_term(pair.subject), plain_term(pair.object)) for pair in pairs]
    questions = list(dict.fromkeys(_question(pair) for pair in given if pair.subject != pair.object))
    answers = dict(zip(questions, answer(questions), strict=True)) if questions else {}
    return [
        _verdict(*answers[_question(pair)], swapped=pair != _question(pair))
        if pair.subject != pair.object
        else _SAME_SPELLING
        for pair in given
    ]


_SAME_SPELLING = Verdict(
    Relation.SAME_AS,
    1.0,
    "the terms are spelt alike",
    {relation: float(relation == Relation.SAME_AS) for relation in RELATIONS},
)


def _question(pair: Pair) -> Pair:
    """A pair and its reverse are one question, so even a tie is inverted. The longer term goes first."""
    first, second = sorted([pair.subject, pair.object], key=lambda term: (-len(term), term))
    return Pair(first, second)


def _verdict(row: Floats, notes: Sequence[str], *, swapped: bool) -> Verdict:
    if not np.isfinite(row).all():
        return Verdict(None, evidence="none of the options was among the model's likely answers")
    by_relation = {
        relation.inverse if swapped else relation: round(float(probability), 6)
        for relation, probability in zip(RELATIONS, row, strict=True)
    }
    best = max(by_relation, key=by_relation.__getitem__)
    probabilities = {relation: by_relation[relation] for relation in RELATIONS}
    evidence = ", ".join(f"{relation} {probability:.3f}" for relation, probability in probabilities.items())
    return Verdict(best, probabilities[best], "; ".join([evidence, *filter(None, notes)]), probabilities)
