"""What the places of words on a page tell: lines, blocks, cells, raised numbers and line numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter
from statistics import median_high

from kgtool.formats.documents.words import CITED_NUMBERS, raised_number

#: Stands for a hyphen at the end of a line, which may or may not belong to the word.
LINE_END_HYPHEN = "\ufffe"
_HYPHENATED = re.compile(r"(?:(?<=[^\W\d])-|[\x02\ufffe\xad])\Z")
_CAPTION = re.compile(r"(?:Fig(?:ure|\.)?|Table) ?S?\d+ ?[.:|]")
_NUMBERED_HEADING = re.compile(r"\A((?:\d+|[A-H])(?:\.\d+)*\.?) \| (?=[A-Z][^|]*\Z)")
_NOTE = re.compile(r"\d+ ?(?:[A-Z][a-zA-Z]|http|www)")
_POWER = re.compile(r"\d[-–−]? [-–−A-ZΔ]")
_CITED_PART = re.compile(r"[\d,–−-]+")
#: Lines further apart than so many times the usual distance belong to different blocks.
_BLOCK_GAP = 1.45
#: In heights of the text: a gap that is wider than a space, and the least rise of a superscript.
_WIDE_GAP, _RISE = 0.75, 0.18
#: Every line is numbered, every other page on one side, or every fifth or tenth line.
_STEPS = (1, 2, 5, 10)


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """In points, from the lower left. A word with digits is cut where its baseline changes."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    #: Whether no space stands before it.
    glued: bool = False

    def follows(self, other: "Word") -> bool:
        """Whether it goes on in the same line."""
        height = max(self.height, other.height)
        return abs(self.baseline - other.baseline) < 0.7 * height and self.left > other.left - height

    def is_raised_beside(self, other: "Word") -> bool:
        """What follows a subscript is higher too, and larger."""
        return self.baseline - other.baseline > _RISE * other.height and self.height < 1.05 * other.height

    def gap_after(self, other: "Word") -> float:
        return (self.left - other.right) / (max(self.height, other.height) or 1)


def line_numbers(pages: Sequence[Sequence[Word]]) -> set[Word]:
    """Numbers that stand apart, one below the other, and count up. Page numbers do so too."""
    apart = [word for page in pages for word in sorted(_lone_numbers(page), key=lambda each: -each.baseline)]
    order = {word: at for at, word in enumerate(apart)}
    found: set[Word] = set()
    for edge in map(attrgetter, ("left", "right")):
        columns: list[list[Word]] = []
        for word in sorted(apart, key=edge):
            if not columns or edge(word) - edge(columns[-1][0]) > 1:
                columns.append([])
            columns[-1].append(word)
        for column in columns:
            column.sort(key=order.__getitem__)
            counting: set[Word] = set()
            for three in zip(column, column[1:], column[2:], strict=False):
                a, b, c = (int(each.text) for each in three)
                if b - a == c - b and b - a in _STEPS:
                    counting.update(three)
            # The count may start again on a page that has only a line or two.
            found.update(column if len(counting) > 0.7 * len(column) else counting)
    return found


def _lone_numbers(words: Sequence[Word]) -> Iterator[Word]:
    for at, word in enumerate(words):
        if word.text.isdecimal() and len(word.text) <= 5:
            pairs = pairwise(words[max(0, at - 1) : at + 2])
            if not any(second.follows(first) and second.gap_after(first) < 0.5 for first, second in pairs):
                yield word


def headline(words: Sequence[Word]) -> str:
    """The passage in the largest type, if it has four words. Fewer may be a journal's name."""
    usual, passages = median_high([word.height for word in words] or [0]), list[list[Word]]()
    for word in words:
        if not passages or abs(word.height - passages[-1][0].height) > 0.05 * word.height:
            passages.append([])
        passages[-1].append(word)
    for passage in sorted(passages, key=lambda each: -round(each[0].height)):
        if passage[0].height <= 1.25 * usual:
            break
        if len(passage) >= 4:
            return page_text(passage)
        # Below a short title come its authors, but below a masthead in capitals comes the title.
        if not page_text(passage).isupper():
            break
    return ""


def page_text(words: Sequence[Word]) -> str:
    """The lines, with a blank one before each caption and footnote, and wherever the layout leaves a gap."""
    lines: list[list[Word]] = []
    for word in words:
        if not lines or not word.follows(lines[-1][-1]):
            lines.append([])
        lines[-1].append(word)
    baselines = [median_high(word.baseline for word in line) for line in lines]
    drops = [above - below for above, below in pairwise(baselines[:1] + baselines)]
    usual = median_high([drop for drop in drops if drop > 0] or [0])
    pieces = [""]
    for line, drop in zip(lines, drops, strict=True):
        text = _line_text(line)
        text, is_heading = _NUMBERED_HEADING.subn(r"\1 ", text)
        is_note = len(line) > 1 and line[0].is_raised_beside(line[1]) and _NOTE.match(text)
        if drop > _BLOCK_GAP * usual > 0 or _CAPTION.match(text) or is_note or is_heading:
            pieces.append("\n\n")
        elif text[0].isalnum() and _HYPHENATED.search(pieces[-1][-2:]):
            pieces[-1] = pieces[-1][:-1] + LINE_END_HYPHEN
        else:
            pieces.append("\n")
        pieces.append(text)
    return "".join(pieces).strip()


def _line_text(line: Sequence[Word]) -> str:
    """With a bar before a number in the next cell, and raised numbers as they read in XML."""
    words = list(_joined_superscripts(line))
    gaps = [b.gap_after(a) for a, b in pairwise(words) if a.text[-1].isalpha() and b.text[0].islower()]
    # A justified line may have wide spaces throughout.
    wide = max(_WIDE_GAP, 1.5 * median_high(gaps) if len(gaps) > 1 else 0)
    text = words[0].text
    for at, (before, word) in enumerate(pairwise(words), 2):
        leads = at < len(words) and words[at].glued and words[at].text[0].isalpha() and not word.glued
        if word.gap_after(before) > wide and (word.text[0].isdigit() or before.text[-1].isdigit()):
            text += " | " + word.text
        elif word.is_raised_beside(before) and CITED_NUMBERS.fullmatch(word.text) and not leads:
            text += raised_number(word.text, text[-20:])
        elif word.is_raised_beside(before) and _POWER.search(f"{before.text} {word.text}"):
            text += "^" + word.text
        else:
            # PDFium breaks the line after a superscript.
            closes = word.text[0] in ".,;:)" and before.is_raised_beside(word)
            text += " " * (not word.glued and not closes) + word.text
    return text


def _joined_superscripts(line: Sequence[Word]) -> Iterator[Word]:
    """The raised `12, 13` as one word."""
    ground = last = line[0]
    for word in line[1:]:
        both = all(
            each.is_raised_beside(ground) and _CITED_PART.fullmatch(each.text) for each in (last, word)
        )
        if both and word.gap_after(last) < _WIDE_GAP:
            last = replace(last, text=last.text + word.text, right=word.right)
        else:
            yield last
            ground, last = last, word
    yield last
