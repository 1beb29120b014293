"""The three subtasks in a row: software, its attributes, and the relations between them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Literal, Protocol

from kgtool.formats.documents.document import Document, Mention, MentionRelation, Span
from kgtool.mentions.corrections import completed
from kgtool.mentions.false_positives import (
    NAMED_LIKE_AUTHORS,
    cites_by_author,
    other_numbers,
    possible_software,
    with_citations,
    without_lookalikes,
)
from kgtool.mentions.forms import certain_marks
from kgtool.mentions.mention_types import classify
from kgtool.mentions.model import MentionModel
from kgtool.mentions.recognition import Finder
from kgtool.mentions.relation_extraction import Answer, chosen_answers, nearest_answers
from kgtool.mentions.tagger import (
    ATTRIBUTE_TAGS,
    IMPOSSIBLE,
    SOFTWARE_TAGS,
    TAG_COLUMNS,
    Scores,
    Sentence,
    best_marks,
    normalised,
    probability,
)
from kgtool.mentions.word_features import describing_features

Given = Literal["software", "mentions"]
Sentences = dict[int, Sentence]

#: The encoder's share in the scores of attributes.
ENCODER_SHARE = 0.4
_SCORE_DIGITS = 3
_NEARLY_CERTAIN = math.log(0.9)


class Method(Protocol):
    """A way through one document. Sentences go by their numbers, and only those with software count."""

    #: Sentences that it had to leave out, and counts of anything else worth telling.
    problems: list[str]
    counts: Counter[str]

    def software(self, document: Document) -> Sentences: ...

    def add_attributes(self, document: Document, sentences: Sentences) -> None: ...

    def relations(self, document: Document, sentences: Sentences) -> Mapping[int, Iterable[Answer]]: ...


class TrainedMethod:
    def __init__(self, model: MentionModel, *, ungated: bool = False, nearest: bool = False) -> None:
        """With `nearest`, relations come from the baseline's rule."""
        self._model, self._ungated, self._nearest = model, ungated, nearest
        self._encoded: dict[int, Scores] = {}
        self.problems: list[str] = []
        self.counts: Counter[str] = Counter()

    def software(self, document: Document) -> Sentences:
        model = self._model
        finder = Finder(model.lexicon, model.gate, model.finder, model.encoder, self._ungated)
        found = finder.find(document, model.judge)
        sentences = {number: each.sentence for number, each in found.items()}
        self._encoded = {number: each.encoded for number, each in found.items() if each.encoded is not None}
        # Already here, so that the names which are added get a kind and an intention.
        model.corrections.correct_software(document, sentences)
        classify(sentences, self._encode(sentences), model.lexicon, model.kinds, model.intentions)
        return sentences

    def add_attributes(self, document: Document, sentences: Sentences) -> None:
        encoded, lexicon = self._encode(sentences), self._model.lexicon
        marginals = self._model.describer.marginals(
            describing_features(each, lexicon) for each in sentences.values()
        )
        for (number, sentence), tags in zip(sentences.items(), marginals, strict=True):
            if number in encoded:
                theirs = encoded[number][:, TAG_COLUMNS].copy()
                theirs[:, SOFTWARE_TAGS] = IMPOSSIBLE
                tags = normalised(ENCODER_SHARE * normalised(theirs) + (1 - ENCODER_SHARE) * tags)
            for mark in certain_marks(sentence, lexicon):
                tags[mark.first : mark.stop] = IMPOSSIBLE
                tags[mark.first, mark.tag] = tags[mark.first + 1 : mark.stop, mark.tag + 1] = _NEARLY_CERTAIN
                tags[mark.stop : mark.stop + 1, mark.tag + 1] = IMPOSSIBLE
            for mark in sentence.marks:
                tags[mark.first : mark.stop, ATTRIBUTE_TAGS], tags[mark.first : mark.stop, 0] = IMPOSSIBLE, 0
            found = [mark._replace(score=probability(tags, mark)) for mark in best_marks(tags)]
            sentence.marks = sorted(sentence.marks + found)

    def relations(self, document: Document, sentences: Sentences) -> Mapping[int, Iterable[Answer]]:
        lexicon, chooser = self._model.lexicon, self._model.chooser
        return {
            number: nearest_answers(each) if self._nearest else chosen_answers(each, lexicon, chooser)
            for number, each in sentences.items()
        }

    def _encode(self, sentences: Sentences) -> dict[int, Scores]:
        if self._model.encoder and (unread := [each for each in sentences if each not in self._encoded]):
            scores = self._model.encoder.scores([sentences[number] for number in unread])
            self._encoded.update(zip(unread, scores, strict=True))
        return self._encoded


def annotate(document: Document, method: Method, model: MentionModel, given: Given | None = None) -> Document:
    """The document with what the method finds. Of its own annotations, only the `given` ones are seen."""
    kept = document.keeping(lambda each: each.is_among(given))
    blind = tuple(replace(each, identity="", program="", score=None) for each in kept.mentions)
    document = replace(kept, mentions=blind, relations=()).with_whole_mentions()
    if given:
        sentences = {
            document.sentence_number(span[0]): Sentence.of(
                document.text, span, [blind[at] for at in positions]
            )
            for span, positions in document.by_sentence()
        }
    else:
        sentences = method.software(document)
        for sentence in sentences.values():
            sentence.marks = possible_software(sentence)
        model.corrections.correct_software(document, sentences)
        for sentence in sentences.values():
            sentence.marks = list(map(completed, sentence.marks))
        sentences = {number: each for number, each in sentences.items() if each.marks}
    if given != "mentions":
        method.add_attributes(document, sentences)
        types = {mark.type for each in sentences.values() for mark in each.marks}
        others = other_numbers(document.text) if types & {"Version", "Release"} else set()
        by_author = types & NAMED_LIKE_AUTHORS and cites_by_author(document.text)
        for sentence in sentences.values():
            sentence.marks = without_lookalikes(sentence, model.lexicon, others)
            sentence.marks = with_citations(sentence, model.lexicon) if by_author else sentence.marks
            model.corrections.correct_attributes(sentence)
    answers = method.relations(document, sentences)
    mentions: list[Mention] = []
    relations = []
    for number, sentence in sentences.items():
        first = len(mentions)
        for mark in sentence.marks:
            start, end = sentence.span(mark)
            if document.tokenised:
                start, end = _whole_tokens(document.text, (start, end), document.sentences[number])
            score = None if mark.score is None else round(mark.score, _SCORE_DIGITS)
            mentions.append(
                Mention(start, end, document.text[start:end], mark.type, mark.intention, score=score)
            )
        for source, (name, target), chance in model.corrections.answers(sentence, answers.get(number, ())):
            # A relation is no surer than the mentions that it joins.
            scores = (chance, mentions[first + source].score, mentions[first + target].score)
            score = min((round(each, _SCORE_DIGITS) for each in scores if each is not None), default=None)
            relations.append(MentionRelation(name, first + source, first + target, score))
    found = replace(
        document,
        mentions=tuple(mentions),
        relations=tuple(relations),
        problems=tuple(method.problems),
        counts=tuple(method.counts.items()),
    )
    if document.tokenised:
        doubled = {id(b) for a, b in pairwise(mentions) if b.start < a.end}
        found = found.keeping(lambda each: id(each) not in doubled)
    return model.linker.linked(found.keeping(lambda _: True))


def _whole_tokens(text: str, span: Span, sentence: Span) -> Span:
    start, end = span
    while start > sentence[0] and not text[start - 1].isspace():
        start -= 1
    while end < sentence[1] and not text[end].isspace():
        end += 1
    return start, end
