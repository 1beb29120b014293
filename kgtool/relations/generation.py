"""The strategies of Aggarwal et al. (2024): ask the model in full, one way or both, and read its reply."""

import hashlib
import re
import sys
from collections.abc import Sequence

from kgtool.models.protocol import LanguageModel, fault_of
from kgtool.relations.verdicts import Verdict, check_terms
from kgtool.terms import Pair, Relation, clean_term

BROADER, NARROWER, SAME_AS, OTHER = Relation

# The paper's plan in our words: four definitions and six statements, with the topics named throughout.
PROMPT = """\
Decide how the research topic {a} relates to the research topic {b}. Use these four definitions.

Broader: {a} is broader than {b} when {a} is a field or class that takes in {b}. In that case {b} is a \
kind, a part or a speciality of {a}, or else {b} is a method or an instrument whose main use lies within \
{a}. For instance, 'music' is broader than 'jazz'.

Narrower: {a} is narrower than {b} when {a} falls under the field or class {b}. In that case {a} is a \
kind, a part or a speciality of {b}, or else {a} is a method or an instrument whose main use lies within \
{b}. For instance, 'jazz' is narrower than 'music'.

Same: {a} is the same as {b} when {a} and {b} are two names for one concept, so that either can stand \
for the other. For instance, 'sofa' is the same as 'couch'. A singular and its plural also count, so \
'violin' is the same as 'violins'.

Other: {a} has another relation to {b} when {a} and {b} have nothing to do with each other, or are \
linked in a way that none of the three definitions above describes.

By those definitions, which one of these six statements is true?
1. {a} is broader than {b}
2. {b} is narrower than {a}
3. {a} is narrower than {b}
4. {b} is broader than {a}
5. {a} is the same as {b}
6. {a} has another relation to {b}

Reply in one line, in the form: The true statement is number N: statement."""

_STATEMENTS = dict(re.findall(r"^([1-6])\. (.+)$", PROMPT, re.MULTILINE))
_MEANINGS = dict(zip(_STATEMENTS, [BROADER, BROADER, NARROWER, NARROWER, SAME_AS, OTHER], strict=True))
_NUMBER = re.compile(
    r"(?:^\W*|(?:statement|answer|option|number|is)\W+)([1-6])"
    r"(?=[.):*\]]+(?!\d)|\s*$|\s+(?:-|is true|is correct))",
    re.MULTILINE,
)
_REPLY_TOKENS = 96


def prompt(first: str, second: str) -> str:
    return PROMPT.format(a=f"'{clean_term(first)}'", b=f"'{clean_term(second)}'")


def parse_reply(reply: str, first: str, second: str) -> Relation | None:
    """The relation that the reply gives by number or in words. None if it gives none, or more than one."""

    def bare(text: str) -> str:
        return re.sub(r"['\"‘’“”`*]", "", text).lower()

    text, a, b = bare(reply), bare(clean_term(first)), bare(clean_term(second))
    meanings = {_MEANINGS[number] for number in _NUMBER.findall(text)}
    for number, statement in _STATEMENTS.items():
        if a != b and re.search(rf"(?<!\w){re.escape(statement.format(a=a, b=b))}(?! ?\w)", text):
            meanings.add(_MEANINGS[number])
    return meanings.pop() if len(meanings) == 1 else None


def reconcile(forward: Relation, backward: Relation, first: str, second: str) -> tuple[Relation, int]:
    """The paper's answer and the number of its rule. `backward` is the answer with the topics swapped."""
    answers = (forward, backward)
    contradictory = answers in ((NARROWER, NARROWER), (BROADER, BROADER))
    rules = [
        (answers == (BROADER, NARROWER), BROADER),
        (answers == (NARROWER, BROADER), NARROWER),
        (contradictory and len(first) <= len(second), BROADER),
        (contradictory and len(first) > len(second), NARROWER),
        (answers == (SAME_AS, SAME_AS), SAME_AS),
        (answers in ((BROADER, OTHER), (OTHER, NARROWER)), BROADER),
        (answers in ((NARROWER, OTHER), (OTHER, BROADER)), NARROWER),
        (True, forward),
    ]
    return next((relation, number) for number, (applies, relation) in enumerate(rules, start=1) if applies)


def _quoted(reply: str) -> str:
    return f"{reply} ({cause})".lstrip() if (cause := fault_of(reply)) else reply


class AskingClassifier:
    def __init__(self, model: LanguageModel, *, both_ways: bool) -> None:
        self.model, self._both_ways = model, both_ways
        self.batch_size = {"server": 8, "batch": sys.maxsize}.get(model.provenance["backend"], 1)
        self.provenance = {
            **model.provenance,
            "strategy": "two-way" if both_ways else "one-way",
            "prompt_hash": hashlib.sha256(PROMPT.encode()).hexdigest()[:16],
        }

    def classify(self, pairs: Sequence[Pair]) -> list[Verdict]:
        check_terms(pairs)
        questions = [(pair.subject, pair.object) for pair in pairs]
        if self._both_ways:
            questions += [(pair.object, pair.subject) for pair in pairs]
        questions = list(dict.fromkeys(questions))
        texts = self.model.generate([prompt(*question) for question in questions], max_tokens=_REPLY_TOKENS)
        replies = dict(zip(questions, texts, strict=True))
        return [self._verdict(pair.subject, pair.object, replies) for pair in pairs]

    def _verdict(self, first: str, second: str, replies: dict[tuple[str, str], str]) -> Verdict:
        forward = parse_reply(replies[first, second], first, second)
        evidence = f"reply: {_quoted(replies[first, second])}"
        if not self._both_ways:
            return Verdict(forward, evidence=evidence)
        backward = parse_reply(replies[second, first], second, first)
        evidence += f"\nreply when swapped: {_quoted(replies[second, first])}"
        if forward is None:
            return Verdict(None, evidence=evidence)
        # With no second answer, only the last rule can apply.
        relation, rule = reconcile(forward, backward, first, second) if backward else (forward, 8)
        return Verdict(relation, evidence=f"{evidence}\nrule {rule}")
