"""A suspected fault of a hierarchy, a large model's view of it, and the change that would mend it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from kgtool.models.large_model import LargeModel
from kgtool.relations.judge import pair_question
from kgtool.relations.taxonomy.hierarchy import Hierarchy, Link
from kgtool.relations.taxonomy.questions import Questions
from kgtool.terms import Relation

Kind = Literal["doubtful-link", "missing-link", "duplicate"]

#: A large model reads so many of the most doubtful links, and of the likeliest other doubts.
_LINKS_ASKED, _OTHERS_ASKED = 1000, 100
#: Its share in a link's score. The rest orders the many links that it is equally sure of.
_JUDGE_SHARE = 0.85


class Doubt(NamedTuple):
    kind: Kind
    concept: int
    other: int
    score: float
    evidence: str
    #: For a doubtful link: parents that could take its place, likeliest first, and the one that is to.
    alternatives: tuple[int, ...] = ()
    instead: int | None = None


def by_score(doubts: Iterable[Doubt]) -> list[Doubt]:
    return sorted(doubts, key=lambda doubt: (-doubt.score, doubt[:3]))


def as_changes(ranked: list[Doubt], hierarchy: Hierarchy) -> Iterator[Doubt]:
    """No new link is proposed twice, and not even all changes together take a concept's last parent."""
    moves: set[Link] = set()
    removals: Counter[int] = Counter()
    moving = {(doubt.concept, doubt.instead) for doubt in ranked}
    for doubt in ranked:
        concept = doubt.concept
        if doubt.kind != "doubtful-link":
            if doubt.kind == "duplicate" or (concept, doubt.other) not in moving:
                yield doubt
            continue
        options = [each for each in (doubt.instead, *doubt.alternatives) if each is not None]
        is_last = removals[concept] + 1 == len(hierarchy.parents(concept))
        if not is_last and (doubt.instead is None or (concept, doubt.instead) in moves):
            removals[concept] += 1
            yield doubt._replace(instead=None)
        elif free := [each for each in options if (concept, each) not in moves]:
            moves.add((concept, free[0]))
            evidence = f"does not fit under {hierarchy.names[doubt.other]}: {doubt.evidence}"
            yield doubt._replace(instead=free[0], evidence=evidence)


def reconsidered(ranked: list[Doubt], hierarchy: Hierarchy, judge: LargeModel) -> Iterator[Doubt]:
    links = [doubt for doubt in ranked if doubt.kind == "doubtful-link"][:_LINKS_ASKED]
    others = [doubt for doubt in ranked if doubt.kind != "doubtful-link"][:_OTHERS_ASKED]
    # By name, so that a request says nothing of how doubtful its links are.
    names, questions = hierarchy.names, Questions(hierarchy)
    links.sort(key=lambda doubt: names[doubt.concept])
    asked = [questions.link(doubt.concept, doubt.other, doubt.alternatives) for doubt in links]
    asked += [pair_question(names[doubt.concept], names[doubt.other], hierarchy) for doubt in others]
    answers = dict(zip([*links, *others], judge.ask(asked), strict=True))
    for doubt in ranked:
        if not (answer := answers.get(doubt)) or answer.verdict is None:
            yield doubt
        elif doubt.kind == "doubtful-link":
            wrong = (1 - answer.confidence) * doubt.score if answer.verdict == "keep" else answer.confidence
            chosen = possible_parents(hierarchy, doubt.concept, doubt.other, answer.choices)
            yield doubt._replace(
                score=_JUDGE_SHARE * wrong + (1 - _JUDGE_SHARE) * doubt.score,
                evidence=answer.reason,
                instead=doubt.instead if answer.verdict == "keep" else next(iter(chosen), None),
            )
        elif answer.verdict == (Relation.SAME_AS if doubt.kind == "duplicate" else Relation.NARROWER):
            # Editors leave out many a link that is true, so the vocabulary's own habits count as much.
            yield doubt._replace(score=(doubt.score * answer.confidence) ** 0.5, evidence=answer.reason)


def possible_parents(hierarchy: Hierarchy, concept: int, leaving: int, among: Iterable[int]) -> list[int]:
    """Those that would not be a parent twice over, close a cycle, or clash with a related link."""
    staying = [parent for parent in hierarchy.parents(concept) if parent != leaving]
    barred = {concept, leaving, *staying}.union(
        hierarchy.descendants(concept), *map(hierarchy.ancestors, staying)
    )
    return [each for each in among if each not in barred and not hierarchy.are_related(concept, each)]
