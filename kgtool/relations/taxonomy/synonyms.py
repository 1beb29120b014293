"""The concepts that a term may be another name for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kgtool.models.encoders import Vectors
from kgtool.relations.lexical import Wording, compare, in_words, initials, is_respelling
from kgtool.relations.taxonomy.boosted_trees import TreeClassifier
from kgtool.relations.taxonomy.index import ConceptIndex
from kgtool.relations.taxonomy.term_vectors import Indices, Terms, likeness, top

#: The judge's probabilities suppose that this share of terms are synonyms.
SYNONYM_SHARE = 0.12
LIKELY = 0.5
# Vocabularies seldom list a mere plural or an obvious acronym, so the judge underrates them, and they get
# these scores at least. The meaning must be close too, as it is not for `Reis` and `Reise`.
_VARIANT, _VARIANT_MEANING = 0.9, 0.6
_ACRONYM, _ACRONYM_MEANING = 0.7, 0.3
#: A logistic regression on the similarity and its lead over the next, fitted on STW's German and English.
_TRANSLATION = (-8.1, 8.2, 11.0)
_NEAREST = 4
_MOST_BY_SPELLING = 20


class Guess(NamedTuple):
    concept: int
    score: float
    evidence: str


class Match(NamedTuple):
    """A term, and a label of a concept that lies close to it."""

    term: int
    concept: int
    label: str
    features: list[float]


def find_synonyms(
    index: ConceptIndex, terms: Terms, own: Indices, judge: TreeClassifier
) -> list[list[Guess]]:
    """For each term, the few closest concepts other than its own, likeliest first."""
    matches = list(close_labels(index, terms, own))
    scores = judge(match_rows(matches)).tolist()
    best: list[dict[int, Guess]] = [{} for _ in range(len(terms))]
    for score, match in zip(scores, matches, strict=True):
        term, label = terms.wordings[match.term], index.reader.wording(match.label)
        evidence = compare(term, label)
        if is_respelling(term, label) and match.features[0] >= _VARIANT_MEANING:
            score = max(score, _VARIANT)
        elif evidence.acronym and match.features[0] >= _ACRONYM_MEANING:
            score = max(score, _ACRONYM)
        reason = f"; {in_words(evidence)}" if evidence.variant or evidence.acronym else ""
        guess = Guess(match.concept, score, f"similarity {match.features[0]:.2f} to {match.label}{reason}")
        best[match.term][match.concept] = max(guess, best[match.term].get(match.concept, guess))
    return [sorted(guesses.values(), key=lambda guess: -guess.score) for guesses in best]


def find_translations(index: ConceptIndex, terms: Terms) -> Iterator[Guess | None]:
    """For each term, its nearest concept if that has no label in the term's language yet."""
    for rows in index.blocks(len(terms)):
        for cosines in terms.meaning[rows] @ index.names.meaning.T:
            nearest, *rest = top(cosines[None], 2)[0].tolist()
            lead = cosines[nearest] - max(cosines[rest], default=cosines[nearest])
            score = min(_VARIANT, float(expit(np.dot(_TRANSLATION, [1, cosines[nearest], lead]))))
            concept = index.hierarchy.concepts[nearest]
            evidence = f"a translation of {concept.name}; similarity {cosines[nearest]:.2f}"
            yield None if concept.translated else Guess(nearest, score, evidence)


def match_rows(matches: list[Match]) -> Vectors:
    return np.array([match.features for match in matches] or np.zeros((0, 1)), np.float32)


def close_labels(index: ConceptIndex, terms: Terms, own: Indices) -> Iterator[Match]:
    """The nearest labels, and those that are a variant, an acronym or the long form of the term."""
    labels = index.names + index.synonyms
    owners = np.concatenate([np.arange(len(index)), index.synonyms_of.tocsc().indices])
    spelt: dict[str, list[int]] = defaultdict(list)
    for place, label in enumerate(labels.wordings):
        for key in _keys(label, "short", "long"):
            spelt[key].append(place)
    for rows in index.blocks(len(terms)):
        meaning, spelling = terms.meaning[rows] @ labels.meaning.T, terms.spelling[rows] @ labels.spelling.T
        closeness = np.where(owners == own[rows, None], -np.inf, likeness(meaning, spelling))
        for row, (term, nearest) in enumerate(
            zip(rows.tolist(), top(closeness, _NEAREST).tolist(), strict=True)
        ):
            asked = terms.wordings[term]
            alike = {place for key in _keys(asked, "long", "short") for place in spelt.get(key, ())}
            closest = sorted(alike, key=lambda place: (-closeness[row, place], place))[:_MOST_BY_SPELLING]
            for place in dict.fromkeys(nearest + closest):
                label, owner = labels.wordings[place], index.hierarchy.concepts[owners[place]]
                # Its concept says what an acronym stands for. Another phrase only shares the initials.
                is_spelt_out = any(len(text.split()) > 1 for text in (owner.name, *owner.synonyms))
                if owners[place] != own[term] and not (is_spelt_out and _only_initials(label, asked)):
                    features = [meaning[row, place], spelling[row, place], *_wording_features(asked, label)]
                    yield Match(term, int(owners[place]), label.text, features)


def _only_initials(label: Wording, phrase: Wording) -> bool:
    return bool(label.acronym) and len(label.words) == 1 < len(phrase.words) and not phrase.acronym


def _keys(term: Wording, as_acronym: str, as_phrase: str) -> list[str]:
    short = [f"{as_acronym} {term.acronym}"] if term.acronym and len(term.words) == 1 else []
    return [term.key, *short, *(f"{as_phrase} {letters}" for letters in initials(term))]


def _wording_features(one: Wording, other: Wording) -> list[float]:
    """The same whichever comes first."""
    shorter, longer = sorted((one, other), key=lambda each: (len(each.key), each.text))
    numbers = [[word for word in each.words if any(map(str.isdigit, word))] for each in (one, other)]
    return [
        *compare(longer, shorter),
        len(shorter.stems),
        len(longer.stems) - len(shorter.stems),
        len(shorter.key),
        len(longer.key) - len(shorter.key),
        numbers[0] != numbers[1],
        bool(one.qualifier) + bool(other.qualifier),
        bool(one.conjuncts) + bool(other.conjuncts),
    ]
