"""Finding the concept that a name stands for. It needs no model, and thousands of names take a second."""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, product, takewhile
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kgtool.mappings.concepts import Concept, Name
from kgtool.mappings.names import STOP_WORDS, Words, inflections, is_mark, joined, orders, qualified, words_of
from kgtool.terms import clean_term, folded, primary_language

#: From this score up, a candidate is the match. Only one can reach it.
MATCH = 0.5

# Each liberty that is taken with a name multiplies its score.
_CASE, _PUNCTUATION, _SYNONYM, _ORDER, _PLURAL, _OTHER_LANGUAGE = 0.99, 0.97, 0.95, 0.93, 0.92, 0.98
_QUALIFIER, _STRANGE_QUALIFIER, _SLIP, _DOUBTFUL_SLIP, _OVERLAP = 0.85, 0.45, 0.75, 0.45, 0.4
_LONGEST_NAME, _MOST_READINGS, _MOST_SHARING = 500, 64, 2000
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class Candidate(NamedTuple):
    concept: Concept
    #: 1 for its preferred label as it stands. It ranks candidates, and is no probability.
    score: float
    #: The concept's name that fitted.
    name: str

    @property
    def language(self) -> str:
        return next((each.language for each in self.concept.names if each.text == self.name), "")


class NameIndex:
    """Any thread may use it."""

    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.concepts = concepts
        #: By a name's words without spaces, so that `data base` is `database`.
        self._names: dict[str, list[tuple[int, Name, float, bool]]] = defaultdict(list)
        self._words: dict[str, list[int]] = defaultdict(list)
        self._languages: dict[str, set[str]] = defaultdict(set)
        self._qualifiers: set[str] = set()
        self.by_iri = {concept.iri: concept for concept in concepts}
        self._codes: dict[str, list[int]] = defaultdict(list)
        for place, concept in enumerate(concepts):
            for code in (concept.iri, *concept.notations):
                self._codes[code].append(place)
            for name in concept.names:
                self._qualifiers.update(words_of(qualified(name.text)[1]))
                for words, score, is_bare in _forms(name.text):
                    self._names[joined(words)].append((place, name, score, is_bare))
                    for word in words:
                        self._languages[name.language].add(word)
                        if self._words[word][-1:] != [place]:
                            self._words[word].append(place)
        self._readings = lru_cache(100_000)(self._read)

    def match(self, text: str, language: str | None = None) -> Candidate | None:
        """None if nothing fits, or if several concepts fit equally."""
        return next((each for each in self._ranked(text, language) if each.score >= MATCH), None)

    def candidates(self, text: str, language: str | None = None, limit: int = 5) -> list[Candidate]:
        """Best first. After those that fit the name come those that share words with it."""
        found = self._ranked(text, language)
        if len(found) < limit:
            listed = {each.concept.iri for each in found}
            found += (each for each in self._sharing(text, limit) if each.concept.iri not in listed)
        return sorted(found, key=lambda each: -each.score)[:limit]

    def completions(self, start: str) -> Iterator[Candidate]:
        """The best match, then the concepts with a name that starts so, in alphabetical order."""
        key = joined(words_of(start)).rstrip(".")
        later = (self._keys[at] for at in range(bisect_left(self._keys, key), len(self._keys)))
        named = (
            each
            for found in takewhile(lambda each: key and each.startswith(key), later)
            for each in self._names[found]
        )
        listed = set()
        for each in chain(
            self._ranked(start, None), (Candidate(self.concepts[at], 0, name.text) for at, name, *_ in named)
        ):
            if each.concept.iri not in listed:
                listed.add(each.concept.iri)
                yield each

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self._names)

    def _ranked(self, text: str, language: str | None) -> list[Candidate]:
        text = clean_term(text)[:_LONGEST_NAME]
        best = dict.fromkeys(self._codes.get(text, ()), (0.9, text))
        for place, name, score in self._fits(text):
            score *= 1 if name.preferred else _SYNONYM
            score *= (
                1 if not language or name.language in ("", primary_language(language)) else _OTHER_LANGUAGE
            )
            best[place] = max(best.get(place, (0.0, "")), (round(float(score), 3), name.text))
        ranked = sorted(best.items(), key=lambda each: (-each[1][0], each[0]))
        scores = [score for _, (score, _) in ranked]
        sure = 1 if scores[:1] != scores[1:2] else 0
        return [
            Candidate(self.concepts[place], score if at < sure else round(score * (MATCH - 0.01), 3), name)
            for at, (place, (score, name)) in enumerate(ranked)
        ]

    def _fits(self, text: str) -> Iterator[tuple[int, Name, float]]:
        for words, base, is_bare in _forms(text):
            for reading in islice(product(*map(self._readings, words)), _MOST_READINGS):
                taken = base * math.prod(score for _, score in reading)
                for place, name, score, other_is_bare in self._names.get(joined([w for w, _ in reading]), ()):
                    if name.text == text or folded(name.text) == folded(text):
                        yield place, name, 1 if name.text == text else _CASE * _as_acronyms(text, name.text)
                    elif not (is_bare and other_is_bare):  # Mercury (planet) is not Mercury (element).
                        doubt = _STRANGE_QUALIFIER if is_bare and not self._suits(text, place) else 1
                        doubt *= _as_acronyms(text, qualified(name.text)[0])
                        yield place, name, taken * score * doubt * _PUNCTUATION

    def _suits(self, text: str, place: int) -> bool:
        """Whether a name's qualifier is borne out by what is said of a concept.

        If nothing is, any will do but those that the vocabulary itself tells concepts apart by.
        """
        concept = self.concepts[place]
        parents = [self.concepts[each] for each in concept.parents]
        around = [concept, *parents, *(self.concepts[each] for parent in parents for each in parent.parents)]
        said = words_of(
            " ".join([concept.definition, *(name.text for each in around for name in each.names)])
        )
        wanted = {reading for word in words_of(qualified(text)[1]) for reading, _ in self._readings(word)}
        is_undescribed = not (parents or concept.definition) and wanted.isdisjoint(self._qualifiers)
        return is_undescribed or not wanted.isdisjoint(said)

    def _read(self, word: str) -> list[tuple[str, float]]:
        """The words of the vocabulary that one may stand for. One that it has is no typing slip."""
        if is_mark(word):
            return [(word, 1)]
        plurals = {
            each for tag, own in self._languages.items() for each in inflections(word, tag) if each in own
        }
        found = [(word, 1.0), *((each, _PLURAL) for each in sorted(plurals))]
        if word not in self._words and len(word) > 3 and not plurals:
            other_number = word[:-1] if word.endswith("s") else f"{word}s"
            found += self._slips(word) or [(each, s * _PLURAL) for each, s in self._slips(other_number)]
        return found

    def _slips(self, word: str) -> list[tuple[str, float]]:
        reach = 1 if len(word) < 12 else 2
        sizes = range(len(word) - reach, len(word) + reach + 1)
        parts = f"{word[:2]}-", f"-{word[-2:]}", word[0] + word[-1] if len(word) < 6 else ""
        alike = dict.fromkeys(chain(*(self._by_ends.get(key, ()) for key in product(parts, sizes))))
        near = process.extract(word, [*alike], scorer=OSA.distance, score_cutoff=reach, limit=6)
        return [(each, _slip(word, each, edits)) for each, edits, _ in near]

    @cached_property
    def _by_ends(self) -> dict[tuple[str, int], list[str]]:
        """One slip leaves a word's start or its end as it was."""
        found = defaultdict(list)
        for word in self._words:
            for part in () if is_mark(word) else (f"{word[:2]}-", f"-{word[-2:]}", word[0] + word[-1]):
                found[part, len(word)].append(word)
        return found

    def _sharing(self, text: str, limit: int) -> Iterator[Candidate]:
        words = set(words_of(text[:_LONGEST_NAME])) - STOP_WORDS
        weights, total = defaultdict[int, float](float), 0.0
        for word in sorted(words):
            places = {place for each, _ in self._readings(word) for place in self._words.get(each, ())}
            total += (weight := math.log(1 + len(self.concepts) / (1 + len(places))))
            for place in places if len(places) <= _MOST_SHARING else ():
                weights[place] += weight
        label = {place: self.concepts[place].label() for place in weights}
        for place in heapq.nsmallest(limit, weights, key=lambda at: (-weights[at], len(label[at]), at)):
            yield Candidate(self.concepts[place], round(_OVERLAP * weights[place] / total, 3), label[place])


def _forms(text: str) -> Iterator[tuple[Words, float, bool]]:
    """Each way to read a name, with its score, and whether it has lost its qualifier."""
    bare, qualifier = qualified(text)
    for each in dict.fromkeys([text, bare]):
        is_bare = bool(qualifier) and each == bare
        for spelt in dict.fromkeys([each.lower(), each.lower().translate(_UMLAUTS)]):
            for place, words in enumerate(filter(None, orders(spelt))):
                yield words, (_ORDER if place else 1) * (_QUALIFIER if is_bare else 1), is_bare


def _as_acronyms(text: str, name: str) -> float:
    """`AIDS` may be typed as `aids`, but is not the plural of `aid`."""
    is_short = any(each.isupper() and len(each) <= 4 for each in (text, name))
    spelt, other = (joined(words_of(each)) for each in (text, name)) if is_short else ("", "")
    return 1 if spelt == other or text.removesuffix("s") == name.removesuffix("s") else _DOUBTFUL_SLIP


def _slip(word: str, meant: str, edits: int) -> float:
    """One letter for another often makes another word, as do two edits, unless the words are long."""
    if sorted(word) == sorted(meant) and edits == 1:
        return _SLIP
    is_doubled = _single_letters(word) == _single_letters(meant)
    shortest = 7 if len(word) == len(meant) else 6
    # Prefixes tell opposites apart: typical and atypical, micro and macro, hyper and hypo.
    is_likely = edits == 1 and max(len(word), len(meant)) >= shortest and word[0] == meant[0]
    is_opposite = {word[:5], meant[:5]} == {"micro", "macro"} or {word[:2], meant[:2]} == {"ab", "ad"}
    return _SLIP if is_doubled or (is_likely and not is_opposite) else _DOUBTFUL_SLIP


def _single_letters(word: str) -> str:
    return "".join(letter for letter, before in zip(word, " " + word, strict=False) if letter != before)
