"""Sentences as words with marked stretches, and the scores that a tagger gives each word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kgtool.formats.documents.document import Document, Mention, Span
from kgtool.formats.documents.labels import ATTRIBUTES, COREFERENCE, INTENTIONS, KINDS, NAMED_KINDS
from kgtool.formats.documents.words import plain_word, word_spans
from kgtool.models.protocol import log_softmax

Scores = NDArray[np.float32]

#: Every kind of named software is one class of span. Its kind and intention have columns of their own.
NAME = "Software"
CLASSES = (NAME, COREFERENCE, *ATTRIBUTES)
TAGS = ("O", *(f"{edge}-{name}" for name in CLASSES for edge in "BI"))
COLUMNS = (*TAGS, *NAMED_KINDS, *INTENTIONS)
TAG_COLUMNS = slice(0, len(TAGS))
KIND_COLUMNS = slice(len(TAGS), len(TAGS) + len(NAMED_KINDS))
INTENTION_COLUMNS = slice(KIND_COLUMNS.stop, len(COLUMNS))
HEADS = (TAG_COLUMNS, KIND_COLUMNS, INTENTION_COLUMNS)
SOFTWARE_TAGS, ATTRIBUTE_TAGS = slice(1, 5), slice(5, len(TAGS))
#: Torch's losses pass over this target.
NO_TARGET = -100
IMPOSSIBLE = -1e4

# An I tag, which has an even number, may only follow the B or I of its own class.
_STEPS = np.array(
    [
        [0 if new % 2 or not new or old in (new - 1, new) else IMPOSSIBLE for new in range(len(TAGS))]
        for old in range(len(TAGS))
    ],
    np.float32,
)


class Mark(NamedTuple):
    """The words from `first` up to `stop`."""

    first: int
    stop: int
    type: str
    intention: str = ""
    score: float | None = None

    @property
    def is_software(self) -> bool:
        return self.type in KINDS or self.type == NAME

    @property
    def tag(self) -> int:
        """The number of its first word's tag."""
        return 1 + 2 * CLASSES.index(NAME if self.type in NAMED_KINDS else self.type)

    def overlaps(self, other: "Mark") -> bool:
        return self.first < other.stop and other.first < self.stop


@dataclass(slots=True)
class Sentence:
    words: list[str]
    #: Whether a word continues the one before, as 12 does in SPM12.
    glued: list[bool]
    marks: list[Mark]
    spans: Sequence[Span] = ()
    #: Whether its annotators left attributes out, so that an unmarked word may be one.
    names_only: bool = False

    @classmethod
    def of(cls, text: str, span: Span, mentions: Sequence[Mention] = ()) -> "Sentence":
        """With a mark for each mention."""
        spans = word_spans(text, span, [(each.start, each.end) for each in mentions])
        words = [plain_word(text[start:end]) for start, end in spans]
        joints = (text[a[1] - 1 : b[0] + 1] for a, b in pairwise(spans))
        glued = [len(each) == 2 and each.isalnum() and not each.isalpha() for each in joints]
        marks = []
        for mention in mentions:
            inside = [at for at, (start, _) in enumerate(spans) if mention.start <= start < mention.end]
            marks.append(Mark(inside[0], inside[-1] + 1, mention.type, mention.intention, mention.score))
        return cls(words, [False, *glued], marks, spans)

    def name(self, mark: Mark) -> tuple[str, ...]:
        return tuple(self.words[mark.first : mark.stop])

    def span(self, mark: Mark) -> Span:
        return self.spans[mark.first][0], self.spans[mark.stop - 1][1]

    def targets(self) -> NDArray[np.int64]:
        """The right column within each head, by word."""
        targets = np.full((len(self.words), len(HEADS)), (0, NO_TARGET, NO_TARGET))
        for mark in self.marks:
            words = targets[mark.first : mark.stop]
            words[:, 0], words[0, 0] = mark.tag + 1, mark.tag
            if mark.type in NAMED_KINDS:
                words[:, 1] = NAMED_KINDS.index(mark.type)
            if mark.intention:
                words[:, 2] = INTENTIONS.index(mark.intention)
        return targets


class Names:
    """Finds where a sentence has the words of some names."""

    def __init__(self, names: Iterable[tuple[str, ...]]) -> None:
        self._starting: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for name in sorted(set(names)):
            self._starting[name[0]].append(name)

    def marks(self, words: list[str]) -> Iterator[Mark]:
        for at, word in enumerate(words) if not self._starting.keys().isdisjoint(words) else ():
            for name in self._starting.get(word, ()):
                if tuple(words[at : at + len(name)]) == name:
                    yield Mark(at, at + len(name), NAME)


def annotated_sentences(document: Document) -> list[Sentence]:
    document = document.with_whole_mentions()
    inside = dict(document.by_sentence())
    return [
        Sentence.of(document.text, span, [document.mentions[at] for at in inside.get(span, ())])
        for span in document.sentences
        if document.text[span[0] : span[1]].strip()
    ]


class Tagger(Protocol):
    def scores(self, sentences: Sequence[Sentence]) -> list[Scores]:
        """For each sentence, log-probabilities by word and column."""


def normalised(logits: Scores) -> Scores:
    """Log-probabilities along the last axis."""
    return log_softmax(logits).astype(np.float32)


def best_marks(tags: Scores) -> list[Mark]:
    """The marks of the best well-formed sequence of tags."""
    path = tags.argmax(1)
    if _STEPS[np.r_[0, path[:-1]], path].any():
        totals, origins = tags[0] + _STEPS[0], []
        for row in tags[1:]:
            steps = totals[:, None] + _STEPS
            origins.append(steps.argmax(0))
            totals = steps.max(0) + row
        path[-1] = totals.argmax()
        for at in reversed(range(len(origins))):
            path[at] = origins[at][path[at + 1]]
    marks: list[Mark] = []
    for at in np.flatnonzero(path).tolist():
        if path[at] % 2:
            marks.append(Mark(at, at + 1, CLASSES[path[at] // 2]))
        else:
            marks[-1] = marks[-1]._replace(stop=at + 1)
    return marks


def probability(tags: Scores, mark: Mark) -> float:
    """That of the least certain word, the one after the mark included."""
    least = min(tags[mark.first, mark.tag], tags[mark.first + 1 : mark.stop, mark.tag + 1].min(initial=0))
    goes_on = np.exp(tags[mark.stop, mark.tag + 1]) if mark.stop < len(tags) else 0
    return float(max(0, min(np.exp(least), 1 - goes_on)))


def batches_by_length(lengths: Sequence[float], most: int) -> Iterable[list[int]]:
    """Positions, in batches that hold at most `most` items when padded."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > most:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
