"""The few-shot prompt that `probe` and `logits` share. All that is constant comes first."""

import hashlib

from kgtool.terms import Relation, clean_term

PREFIX = """\
Each line names two topics and says whether the first is broader than the second, narrower than it, \
the same topic, or other.
- bread | sourdough : broader
- lawn tennis | racket sports : narrower
- tv set | television receiver : same
- glaciers | tax law : other
- quicksort | sorting algorithms : narrower
- violins | cellos : other
- crop science | plant breeding : broader
- gmo | genetically modified organisms : same
- pumps | centrifugal pumps : broader
- bookbinding | gear boxes : other
- tide gauge | tide gauges : same
- phonetics | language sciences : narrower
-"""

#: What follows a line's colon. Each begins with a token of its own.
ANSWERS = {
    Relation.BROADER: " broader",
    Relation.NARROWER: " narrower",
    Relation.SAME_AS: " same",
    Relation.OTHER: " other",
}


def plain_term(term: str) -> str:
    """A term as the model reads it: house style in capitals is no cue, and no term can end its own field."""
    return clean_term(term).lower().replace("|", "/")


def suffix(first: str, second: str) -> str:
    return f" {plain_term(first)} | {plain_term(second)} :"


PROMPT_HASH = hashlib.sha256((PREFIX + suffix("A", "B")).encode()).hexdigest()[:16]
