"""Choosing the annotated sentences that a prompt shows. The most alike come last, next to the question."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from kgtool.formats.documents.document import Document
from kgtool.mentions.llm.prompts import Shown, choices
from kgtool.mentions.relation_extraction import Question, questions
from kgtool.mentions.tagger import Sentence
from kgtool.models.encoders import Encoder, Vectors

#: Longer sentences would crowd a small model's context.
_LONGEST_EXAMPLE = 70
Signature = tuple[str, str, str]


class Solved(NamedTuple):
    example: int
    question: Question
    #: The position of the right one among its choices.
    answer: int


def _signatures(sentence: Sentence, question: Question) -> list[Signature]:
    source = sentence.marks[question.source].type
    return list(
        dict.fromkeys((each.relation, source, sentence.marks[each.target].type) for each in question.options)
    )


class ExamplePool:
    def __init__(self, documents: Iterable[Document], encoder: Encoder | None, shots: int) -> None:
        """Without an encoder, examples are drawn at random, the same ones for the same sentence."""
        self._encoder, self._shots = encoder, shots
        self.examples: list[Shown] = []
        self._solved: dict[Signature, list[Solved]] = defaultdict(list)
        for document in map(Document.with_whole_mentions, documents):
            right = {(each.source, each.type, each.target) for each in document.relations}
            for span, positions in document.by_sentence():
                sentence = Sentence.of(document.text, span, [document.mentions[at] for at in positions])
                if len(sentence.words) > _LONGEST_EXAMPLE:
                    continue
                for question in questions(sentence):
                    source = positions[question.source]
                    holds = [
                        not each or (source, each.relation, positions[each.target]) in right
                        for each in choices(question)
                    ]
                    for signature in _signatures(sentence, question) if len(holds) > 1 and any(holds) else ():
                        self._solved[signature].append(
                            Solved(len(self.examples), question, holds.index(True))
                        )
                self.examples.append(Shown(document.text, sentence))

    def by_sentence(self, asked: Shown) -> list[Shown]:
        return self._shown(np.argsort(-self._likeness(asked), kind="stable").tolist())

    def by_entity(self, asked: Shown) -> list[Shown]:
        """For each piece of software in turn, the sentences with the most alike names."""
        names = [asked.words(mark) for mark in asked.sentence.marks if mark.is_software]
        owners, vectors = self._names
        if not (self._encoder and names and len(owners)):
            return self.by_sentence(asked)
        likeness = self._encoder.encode(names) @ vectors.T + 0.05 * self._likeness(asked)[owners]
        ranked = owners[np.argsort(-likeness, axis=1, kind="stable")]
        return self._shown(ranked.T.ravel().tolist())

    def by_signature(self, asked: Shown, question: Question) -> list[Solved]:
        """Solved questions that offer the same relations between the same types, each signature in turn."""
        likeness = self._likeness(asked)
        ranked = (
            sorted(self._solved.get(signature, ()), key=lambda each: -likeness[each.example])
            for signature in _signatures(asked.sentence, question)
        )
        once: dict[int, Solved] = {}
        for each in filter(None, chain.from_iterable(zip_longest(*ranked))):
            once.setdefault(each.example, each)
        return list(once.values())[: self._shots][::-1]

    def _shown(self, ranked: Sequence[int]) -> list[Shown]:
        return [self.examples[at] for at in list(dict.fromkeys(ranked))[: self._shots][::-1]]

    def _likeness(self, asked: Shown) -> Vectors:
        """The asked sentence itself, should the examples hold it, counts as the least alike of all."""
        if self._encoder:
            likeness: Vectors = self._vectors @ self._encoder.encode([asked.words()])[0]
        else:
            likeness = np.random.default_rng(zlib.crc32(asked.words().encode())).random(
                len(self.examples), np.float32
            )
        likeness[[each.sentence.words == asked.sentence.words for each in self.examples]] = -100
        return likeness

    @cached_property
    def _vectors(self) -> Vectors:
        assert self._encoder
        return self._encoder.encode([each.words() for each in self.examples])

    @cached_property
    def _names(self) -> tuple[np.typing.NDArray[np.intp], Vectors]:
        assert self._encoder
        named = [
            (at, each.words(mark))
            for at, each in enumerate(self.examples)
            for mark in each.sentence.marks
            if mark.is_software
        ]
        return np.array([at for at, _ in named], np.intp), self._encoder.encode([name for _, name in named])
