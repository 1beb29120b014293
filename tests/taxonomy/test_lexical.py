import pytest

from kgtool.relations.lexical import compare, is_respelling, wording


def evidence(term, other, language="en"):
    return compare(wording(term, language), wording(other, language))


@pytest.mark.parametrize(
    ("one", "other", "language", "same"),
    [
        ("Fuel cells", "fuel-cell", "en", True),
        ("Batteries", "Battery", "en", True),
        ("Data bases", "Database", "en", True),
        ("Steuern", "Steuer", "de", True),
        ("Computers", "Computing", "en", False),
        ("Optics", "Optic", "en", False),
        ("Lehrer", "Lehre", "de", False),
        ("C++", "C#", "en", False),
        ("IEEE 802.11", "IEEE 80.211", "en", False),
        ("???", "!!!", "en", False),
    ],
)
def test_variants_differ_only_in_spelling_or_number(one, other, language, same):
    assert evidence(one, other, language).variant == same


@pytest.mark.parametrize("short", ["IoT", "IOT", "I.T."])
def test_an_acronym_may_skip_function_words(short):
    assert evidence(short, "Internet of Things").acronym


def test_an_ordinary_word_is_no_acronym():
    assert not evidence("Cat", "Computer aided tomography").acronym


def test_the_head_stands_before_a_preposition_and_outside_brackets():
    assert evidence("Theory of games (economics)", "Set theories").same_head
    assert evidence("Réseau neuronal", "Réseau social", "fr").same_head


def test_a_german_compound_ends_with_its_head():
    found = evidence("Einkommensteuer", "Steuer", "de")
    assert (found.compound_head, found.ends_with, found.covers) == (True, True, 1)
    assert not evidence("Steuer", "Einkommensteuer", "de").ends_with


def test_a_language_without_a_stemmer_still_compares_words():
    assert evidence("kompyuta ndogo", "kompyuta", "sw").covers == 1


@pytest.mark.parametrize("term", ["Unsupervised learning", "Non-supervised learning"])
def test_a_negation_does_not_contain_what_it_denies(term):
    found = evidence(term, "Supervised learning")
    assert (found.ends_with, found.covers) == (False, 0.5)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Colour centres", "Color center", True),
        ("Optimisation", "Optimization", True),
        ("AIDS", "Aids", False),
    ],
)
def test_a_respelling_may_be_british_but_not_an_acronym(one, other, same):
    assert is_respelling(wording(one), wording(other)) == same
