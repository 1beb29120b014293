from itertools import product

import pytest

from kgtool.relations.generation import AskingClassifier, parse_reply, prompt, reconcile
from kgtool.relations.strategies import open_classifier
from kgtool.terms import Pair, Relation

BROADER, NARROWER, SAME_AS, OTHER = Relation

RULES = [
    (1, BROADER, NARROWER, "longer", "short", BROADER),
    (2, NARROWER, BROADER, "short", "longer", NARROWER),
    (3, BROADER, BROADER, "short", "longer", BROADER),
    (3, NARROWER, NARROWER, "short", "longer", BROADER),
    (3, NARROWER, NARROWER, "equal", "sized", BROADER),
    (4, BROADER, BROADER, "longer", "short", NARROWER),
    (4, NARROWER, NARROWER, "longer", "short", NARROWER),
    (5, SAME_AS, SAME_AS, "a", "b", SAME_AS),
    (6, BROADER, OTHER, "a", "b", BROADER),
    (6, OTHER, NARROWER, "a", "b", BROADER),
    (7, NARROWER, OTHER, "a", "b", NARROWER),
    (7, OTHER, BROADER, "a", "b", NARROWER),
]


@pytest.mark.parametrize(("rule", "forward", "backward", "first", "second", "expected"), RULES)
def test_rules_one_to_seven_are_the_papers(rule, forward, backward, first, second, expected):
    assert reconcile(forward, backward, first, second) == (expected, rule)


def test_rule_eight_keeps_the_first_answer_in_every_other_case():
    others = set(product(Relation, repeat=2)) - {(rule[1], rule[2]) for rule in RULES}
    assert len(others) == 7
    for forward, backward in others:
        assert reconcile(forward, backward, "a", "b") == (forward, 8)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("1. 'Web 2.0' is broader than 'Wikis'", BROADER),
        ("2", BROADER),
        ("**3.** Web 2.0 is narrower than wikis.", NARROWER),
        ("The true statement is 4.", NARROWER),
        ("The true statement is number 3: 'Web 2.0' is narrower than 'Wikis'.", NARROWER),
        ("Statement 5 is true", SAME_AS),
        ("Answer: (6)", OTHER),
        ("“Wikis” is narrower than “Web 2.0”.", BROADER),
        ("1. 'Web 2.0' is broader than 'Wikis'\n2. 'Wikis' is narrower than 'Web 2.0'", BROADER),
        ("1. 'Web 2.0' is the same as 'Wikis'", None),
        ("1. Yes\n3. Yes\n5. No", None),
        ("Web 2.0 has 3 meanings", None),
        ("2.5", None),
        ("7.", None),
        ("I cannot tell.", None),
        ("", None),
    ],
)
def test_a_reply_is_understood_only_if_it_gives_one_relation(reply, expected):
    assert parse_reply(reply, "Web 2.0", "Wikis") == expected


def test_a_term_inside_the_other_is_not_mistaken_for_it():
    reply = "'mobile robots' is narrower than 'robots'"
    assert parse_reply(reply, "robots", "mobile robots") == BROADER


def test_terms_stay_text_in_the_prompt():
    assert "1. '{b} x' is broader than '{0}'" in prompt("{b}\nx", "{0}")


class Scripted:
    def __init__(self, *replies):
        self.provenance, self.replies = {"backend": "scripted"}, list(replies)

    def generate(self, prompts, *, max_tokens):
        return self.replies[: len(prompts)]


@pytest.mark.parametrize(
    ("replies", "both_ways", "expected"),
    [
        (["6."], False, OTHER),
        (["Dunno"], False, None),
        (["6.", "3."], True, BROADER),
        (["Dunno", "3."], True, None),
        (["5.", "Dunno"], True, SAME_AS),
    ],
)
def test_an_unparsed_reply_is_recorded_and_is_never_other(replies, both_ways, expected):
    [verdict] = AskingClassifier(Scripted(*replies), both_ways=both_ways).classify([Pair("a", "b")])
    assert (verdict.relation, verdict.score) == (expected, None)
    assert all(reply in verdict.evidence for reply in replies)


def test_a_real_model_is_asked_both_ways(small_gguf):
    [verdict] = open_classifier(llm=small_gguf, strategy="two-way").classify([Pair("birds", "owls")])
    forward, backward = verdict.evidence.split("\nreply when swapped: ")
    assert forward.removeprefix("reply: ") and backward
    assert (verdict.relation is None) == (
        parse_reply(forward.removeprefix("reply: "), "birds", "owls") is None
    )
