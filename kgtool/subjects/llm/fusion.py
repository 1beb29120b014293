"""From what the steps found to one list, in which each subject stands once."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from kgtool.models.protocol import LABEL_SEPARATOR

_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_JSON_LIST = re.compile(r'^\s*\[\s*"|"\s*,\s*"|"\s*\]\s*$')


class Found(NamedTuple):
    subject: int
    #: The first step that found it: `sampled`, `extracted` or `retrieved`.
    step: str
    score: float
    evidence: str


def terms_of(reply: str) -> list[str]:
    """The terms of a list between semicolons, or on lines, or in JSON."""
    lines = reply.strip().splitlines()
    if reply.lstrip().startswith("["):
        lines = _JSON_LIST.sub("\n", reply).splitlines()
    elif len(lines) > 1:  # On a single line, a number is part of a label, as in "20. Jahrhundert".
        lines = [_LIST_MARK.sub("", line) for line in lines]
    terms = (term.strip() for line in lines for term in line.split(LABEL_SEPARATOR))
    return list(dict.fromkeys(filter(None, terms)))


def by_votes(answers: Sequence[Sequence[int]]) -> list[Found]:
    """By how many answers name a subject, and then by its mean position in them."""
    positions = defaultdict(list)
    for answer in answers:
        for position, subject in enumerate(dict.fromkeys(answer)):
            positions[subject].append(position)
    ranked = sorted(positions.items(), key=lambda each: (-len(each[1]), fmean(each[1]), each[0]))
    return [
        Found(subject, "sampled", len(at) / len(answers), f"In {len(at)} of {len(answers)} sampled answers.")
        for subject, at in ranked
    ]


def merged(steps: Sequence[Sequence[Found]], *, blend: bool) -> list[Found]:
    """Step after step or, blended, by the chance that at least one is right. The last breaks ties."""
    joined: dict[int, Found] = {}
    for step in steps:
        for found in step:
            if first := joined.get(found.subject):
                found = first._replace(
                    score=first.score + found.score - first.score * found.score,
                    evidence=f"{first.evidence} {found.evidence}".strip(),
                )
            joined[found.subject] = found
    if not blend:
        return list(joined.values())
    ties = {found.subject: place for place, found in enumerate(steps[-1])}
    return sorted(joined.values(), key=lambda found: (-found.score, ties.get(found.subject, len(ties))))


def movable(ranked: Sequence[Found], steps: Collection[str], depth: int) -> list[int]:
    """The places whose subjects a re-ranker may swap."""
    return [place for place, found in enumerate(ranked) if found.step in steps][:depth]


def reordered(ranked: Sequence[Found], places: Sequence[int], wish: Iterable[int]) -> list[Found]:
    """The subjects at `places`, in the order of `wish`. What it drops follows; what it adds is ignored."""
    waiting = {ranked[place].subject: ranked[place] for place in places}
    named = [waiting.pop(subject) for subject in wish if subject in waiting]
    moved = dict(zip(places, [*named, *waiting.values()], strict=True))
    return [moved.get(place, found) for place, found in enumerate(ranked)]
