"""The encoder's training sentences: which of them an epoch sees, and how they are varied."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kgtool.mentions.tagger import NAME, Mark, Sentence

#: A stretch of one example's words, from a first up to a stop.
Stretch = tuple[int, int, int]
_SWAPPED_KINDS = ("Application", "PlugIn", NAME)
#: The SOMD files put a space into every name such as lme4, so this share of sentences is shown that way.
_UNGLUED = 0.25
_ROUTINE_FROM = 15
#: How often an epoch shows a routine sentence, one of a corpus of names, and one with a rare label.
_ROUTINE_SHOWN, _NAMES_ONLY_SHOWN, _RARE_SHOWN = 0.25, 0.75, 2
_ROUTINE_TYPES = (NAME, "Application", "ProgrammingEnvironment", "OperatingSystem", "Version", "Developer")


class Examples:
    def __init__(self, sentences: Sequence[Sentence], suspicion: NDArray[np.float64]) -> None:
        """`suspicion` is higher for sentences that look more as if they named software."""
        self.sentences = sentences
        self.positive = [at for at, each in enumerate(sentences) if each.marks]
        self.negative = [
            at for at in np.argsort(-suspicion, kind="stable").tolist() if not sentences[at].marks
        ]
        names: dict[str, dict[tuple[str, ...], Stretch]] = defaultdict(dict)
        for at in self.positive:
            for mark in sentences[at].marks:
                if mark.type in _SWAPPED_KINDS:
                    names[mark.type].setdefault(sentences[at].name(mark), (at, mark.first, mark.stop))
        # Each name once, so that SPSS is drawn no more often than a program that one paper used.
        self._names = {kind: list(stretches.values()) for kind, stretches in names.items()}
        uses = Counter(name for at in self.positive for name in set(_software(sentences[at])))
        self._shown = np.array([_times_shown(sentences[at], uses) for at in self.positive])

    def positives(self, random: np.random.Generator) -> list[int]:
        """Few of those that say once more that SPSS was used."""
        times = (self._shown + random.random(len(self._shown))).astype(int)
        return [at for at, count in zip(self.positive, times, strict=True) for _ in range(count)]

    def negatives(self, share: float, steepness: float, random: np.random.Generator) -> list[int]:
        """`share` times as many as there are positives. The chance falls with rank, by this power."""
        count = min(len(self.negative), round(share * len(self.positive)))
        if not count:
            return []
        chances = (np.arange(len(self.negative)) + count / 2) ** -steepness
        drawn: list[int] = random.choice(
            self.negative, count, replace=False, p=chances / chances.sum()
        ).tolist()
        return drawn

    def varied(self, at: int, random: np.random.Generator, *, swaps: float, longest: int) -> Sentence:
        """Cropped to about `longest` words, with each name swapped for another with the chance `swaps`."""
        source = self.sentences[at]
        start, stop = _window(source, longest, random)
        stretches: list[Stretch] = []
        marks: list[Mark] = []
        length = 0
        for mark in source.marks:
            if start <= mark.first and mark.stop <= stop:
                name = at, mark.first, mark.stop
                if mark.type in self._names and random.random() < swaps:
                    name = self._names[mark.type][random.integers(len(self._names[mark.type]))]
                stretches += [(at, start, mark.first), name]
                first = length + mark.first - start
                start, length = mark.stop, first + name[2] - name[1]
                marks.append(mark._replace(first=first, stop=length))
        stretches.append((at, start, stop))
        words = [word for each, first, end in stretches for word in self.sentences[each].words[first:end]]
        glued = [flag for each, first, end in stretches for flag in self.sentences[each].glued[first:end]]
        if random.random() < _UNGLUED:
            glued = [False] * len(words)
        return Sentence(words, glued, marks, names_only=source.names_only)


def _times_shown(sentence: Sentence, uses: Counter[tuple[str, ...]]) -> float:
    if any(mark.intention not in ("", "Usage") or mark.type == "PlugIn" for mark in sentence.marks):
        return _RARE_SHOWN
    is_routine = all(uses[name] >= _ROUTINE_FROM for name in _software(sentence)) and all(
        mark.type in _ROUTINE_TYPES for mark in sentence.marks
    )
    return (_ROUTINE_SHOWN if is_routine else 1) * (_NAMES_ONLY_SHOWN if sentence.names_only else 1)


def _software(sentence: Sentence) -> list[tuple[str, ...]]:
    return [sentence.name(mark) for mark in sentence.marks if mark.is_software]


def _window(sentence: Sentence, longest: int, random: np.random.Generator) -> tuple[int, int]:
    spare = len(sentence.words) - longest
    if spare <= 0:
        return 0, len(sentence.words)
    start = int(random.integers(spare + 1))
    if sentence.marks:
        start = min(spare, max(0, sentence.marks[random.integers(len(sentence.marks))].first - longest // 2))
    stop = start + longest
    for mark in sentence.marks:
        start = mark.first if mark.first < start < mark.stop else start
        stop = mark.stop if mark.first < stop < mark.stop else stop
    return start, stop
