"""Relations between the mentions of a sentence: each mention chooses what it describes, if anything."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.labels import signatures
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linear import Features, Linear
from kgtool.mentions.tagger import Mark, Sentence

#: A mention chooses among so many on each side, which keeps a long list from taking quadratic time.
_NEAREST = 8
#: Software need not be another's plug-in or specification. From this probability on, it is.
OPTIONAL_FROM = 0.4


class Option(NamedTuple):
    relation: str
    #: The position of the mark that would be described.
    target: int


@dataclass(frozen=True)
class Question:
    """Which of its options holds for the mark at `source`."""

    source: int
    options: list[Option]
    #: An attribute always describes something. Software, and a licence's specification, need not.
    optional: bool


class Answer(NamedTuple):
    source: int
    option: Option
    score: float | None


def questions(sentence: Sentence) -> Iterator[Question]:
    """The options are those that the ontology's domains and ranges allow."""
    marks = sentence.marks
    for source, mark in enumerate(marks):
        options = [
            Option(relation, target)
            for target, other in enumerate(marks)
            if target != source
            for relation in signatures().get((mark.type, other.type), ())
        ]
        for optional in (False, True):
            asked = [
                each for each in options if (each.relation in ("PlugIn_of", "Specification_of")) == optional
            ]
            before, after = (
                [each for each in asked if (each.target > source) == side] for side in (False, True)
            )
            if asked:
                yield Question(source, before[-_NEAREST:] + after[:_NEAREST], optional)


def nearest_answers(sentence: Sentence) -> Iterator[Answer]:
    """The baseline of Otto et al.: an attribute describes the nearest mention to its left, else right."""
    for question in questions(sentence):
        if not question.optional:
            nearest = min(
                question.options,
                key=lambda each: (each.target > question.source, abs(each.target - question.source)),
            )
            yield Answer(question.source, nearest, None)


def chosen_answers(sentence: Sentence, lexicon: Lexicon, chooser: Linear) -> Iterator[Answer]:
    taken = set()
    for question in questions(sentence):
        chances = [math.exp(chooser.scores(each)[1]) for each in option_features(sentence, question, lexicon)]
        best = max(range(len(chances)), key=chances.__getitem__)
        option = question.options[best]
        if not question.optional:
            yield Answer(question.source, option, chances[best] / max(1, sum(chances)))
        elif chances[best] >= OPTIONAL_FROM and (option.target, question.source) not in taken:
            taken.add((question.source, option.target))
            yield Answer(question.source, option, chances[best])


def option_features(sentence: Sentence, question: Question, lexicon: Lexicon) -> list[Features]:
    return [_features(sentence, question, option, lexicon) for option in question.options]


def _features(sentence: Sentence, question: Question, option: Option, lexicon: Lexicon) -> Features:
    marks, words = sentence.marks, sentence.words
    source, target = marks[question.source], marks[option.target]
    low, high = sorted((question.source, option.target))
    side = "<" if option.target < question.source else ">"
    between = _gap(sentence, marks[low].stop, marks[high].first, lexicon)
    rivals = {each.target for each in question.options}
    passed = sum(low < at < high for at in rivals)
    behind = any((at > question.source) == (side == "<") for at in rivals)
    brackets = max(-1, min(1, between.count("(") - between.count(")")))
    same_type = any(each.type == source.type for each in marks[low + 1 : high])
    outline = [token for token in between if token[0].isupper() or token in "(),;"]
    names = [squashed(sentence.name(each)) for each in (source, target)]
    shared = [
        f"side {side} {min(passed, 2)}",
        f"alone {side} {min(passed, 2)} {behind}",
        f"gap {side} {min(len(between), 31).bit_length()}",
        f"brackets {side} {brackets} {min(passed, 1)}",
        f"same type between {side} {same_type}",
        f"between {side} {' '.join(between) if len(between) <= 4 else '…'}",
        f"outline {side} {' '.join(outline[:6])}",
        f"likeness {_likeness(*names)}",
    ]
    own = [
        *shared,
        f"types {source.type} {target.type}",
        f"target {side} {target.type} {min(passed, 1)}",
        f"intentions {source.intention} {target.intention}",
        f"target name {names[1]}",
        f"pair {names[0][:12]} {names[1]}",
        f"before target {_gap(sentence, max(0, target.first - 1), target.first, lexicon)} {side}",
        f"after target {_gap(sentence, target.stop, min(len(words), target.stop + 1), lexicon)} {side}",
        f"before source {_gap(sentence, max(0, source.first - 1), source.first, lexicon)} {side}",
        f"after source {_gap(sentence, source.stop, min(len(words), source.stop + 1), lexicon)} {side}",
        f"first {side} {between[:1]}",
        f"last {side} {between[-1:]}",
        "",
    ]
    group = "optional" if question.optional else "attribute"
    features = {f"{group} {each}": 1.0 for each in shared} | {
        f"{option.relation} {each}": 1.0 for each in own
    }
    for scope in (group, option.relation):
        features |= {f"{scope} word {side} {token}": 0.5 for token in between[:30]}
    return features


def _gap(sentence: Sentence, start: int, stop: int, lexicon: Lexicon) -> list[str]:
    """The tokens of some words, with each mention as its type."""
    tokens = [lexicon.word(word).token.lower() for word in sentence.words[start:stop]]
    for mark in sentence.marks:
        if (first := max(mark.first, start)) < (end := min(mark.stop, stop)):
            tokens[first - start : end - start] = [_shown(mark), *[""] * (end - first - 1)]
    return [token for token in tokens if token]


def _shown(mark: Mark) -> str:
    return "Software" if mark.type in ("Application", "PlugIn") else mark.type


def _likeness(source: str, target: str) -> str:
    if source == target:
        return "same"
    if len(source) > 2 < len(target) and (source in target or target in source):
        return "source holds target" if target in source else "target holds source"
    return "same start" if source[:4] == target[:4] else "none"
