"""Recutting the marks of a corpus such as Softcite to the conventions of the fully annotated documents."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from kgtool.formats.documents.labels import NAMED_KINDS
from kgtool.mentions.tagger import NAME, Mark, Sentence

#: A word that is marked as software so often, and in such a share of its uses, is always software.
_OFTEN, _NEARLY_ALWAYS = 10, 0.9
_LEADS = {"the", "custom", "called"}
_DESCRIPTIONS = {
    *("software", "package", "packages", "program", "script", "scripts", "tool", "module", "modules"),
    *("library", "server", "system", "pipeline"),
}


class Conventions:
    def __init__(self, annotated: Iterable[Sentence]) -> None:
        self._makers: set[str] = set()
        uses, names = Counter[str](), Counter[str]()
        for sentence in annotated:
            words = sentence.words
            uses.update(words)
            names.update(
                words[each.first]
                for each in sentence.marks
                if each.type in NAMED_KINDS and each.stop == each.first + 1
            )
            self._makers.update(
                words[maker.first].lower()
                for maker, name in pairwise(sentence.marks)
                if maker.type == "Developer" and name.is_software and name.first == maker.first + 1
            )
        self._certain = {
            word for word, count in names.items() if count >= max(_OFTEN, _NEARLY_ALWAYS * uses[word])
        }

    def recut(self, sentence: Sentence) -> Sentence:
        """Its software has no kind or intention, and loses a maker, a description or a second name."""
        words, marks = sentence.words, []
        for mark in sentence.marks:
            if not mark.is_software:
                marks.append(mark)
                continue
            first, stop = mark.first, mark.stop
            if stop > first + 1 and words[first].lower() in self._makers and words[first + 1].isalpha():
                marks.append(Mark(first, first := first + 1, "Developer"))
            if "(" in words[first + 1 : stop]:
                stop = words.index("(", first + 1)
            if stop > first + 2 and words[first + 1] in _DESCRIPTIONS:
                marks.append(Mark(first, first + 1, NAME))  # The language of "R package pROC".
                first += 2
            while stop > first + 1 and words[first].lower() in _LEADS:
                first += 1
            while stop > first + 1 and words[stop - 1] in _DESCRIPTIONS:
                stop -= 1
            marks.append(Mark(first, stop, NAME))
        # Softcite seldom marks an operating system, as in "SPSS for Windows".
        taken = {at for mark in sentence.marks for at in range(mark.first, mark.stop)}
        marks += [
            Mark(at, at + 1, NAME)
            for at, word in enumerate(words)
            if word in self._certain and at not in taken
        ]
        return Sentence(words, sentence.glued, sorted(marks), sentence.spans, names_only=True)
