"""Sentences of scholarly prose, where "SPSS Inc. (ver. 22; Smith et al. 2010)" must stay in one piece."""

import re
from collections.abc import Iterator

from kgtool.formats.documents.document import Span

#: A longer stretch without a full stop, such as a table, is cut at a space.
LONGEST_SENTENCE = 1500
#: A bracket that is not closed within so many characters is taken to be a stray one.
_BRACKET_REACH = 200

_LINE_END = r"(?:\r\n?+|\n)"
_PARAGRAPH_BREAK = re.compile(
    rf"{_LINE_END}[ \t]*+{_LINE_END}|[\f\u2029]"
    # A section's first subsection straight below its heading, whose number is no version.
    rf"|(?=(?<![^\r\n])(\d[\d.]{{0,6}}?)\.? [^\r\n]{{1,80}}{_LINE_END}\1\.1\b)[^\r\n]++(?P<heading>)"
)
_STOP = re.compile(r"""[.!?]["”’)]?(?: ?\[[\d,–\- ]{1,30}\])?(?=\s++(\S+))""")
_ABBREVIATED = re.compile(
    r"(?<![^\s(\[])(?:(?i:al|e\.g|i\.e|cf|vs|v|ver|vers|rel|figs?|eqs?|refs?|nos?|vol|pp|approx|ca|resp)"
    r"|St|Dr|Prof|Mr|Mrs|Ms|Univ|Dept|Suppl)\Z"
)
# These can also end a sentence: "written in R. The ...", "from SPSS Inc. We ...".
_MAYBE_ABBREVIATED = re.compile(r"(?<![^\s(\[.-])(?:[A-Z]|(?i:inc|corp|ltd|co|etc|sp|spp))\Z")
_OPENER = re.compile(
    r"(?:The|Th[ie]se?|A|An|All|We|Our|It|Its|In|For|To|As|At|By|On|If|When|After|Data|Each|However"
    r"|Then|Next|Finally|There|Here|Both|Results|Statistical),?"
)
_LOWER_CASE_NAME = re.compile(r"[a-z]+[A-Z]")


def split_sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """A blank line always ends a sentence. A single line break does not, since text may be wrapped."""
    end = len(text) if end is None else end
    for gap in _PARAGRAPH_BREAK.finditer(text, start, end):
        yield from _in_paragraph(text, start, gap.start() if gap["heading"] is None else gap.end())
        start = gap.end()
    yield from _in_paragraph(text, start, end)


def _in_paragraph(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _STOP.finditer(text, start, end):
        if _ends_sentence(text, start, stop):
            yield from _trimmed(text, start, stop.end())
            start = stop.end()
    yield from _trimmed(text, start, end)


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    at, following = stop.start(), stop[1]
    if following[0] in "([,;" or (following[0].islower() and not _LOWER_CASE_NAME.match(following)):
        return text[stop.end()] in "\r\n" and not _ABBREVIATED.search(text, max(0, at - 6), at)
    if _ABBREVIATED.search(text, max(0, at - 6), at):
        return False
    near = max(start, at - _BRACKET_REACH)
    if text.rfind("(", near, at) > text.rfind(")", near, stop.end()) and (
        text.find(")", at, at + _BRACKET_REACH) >= 0
    ):
        return False
    if _MAYBE_ABBREVIATED.search(text, max(0, at - 4), at):
        return bool(_OPENER.fullmatch(following))
    return True


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        cut = end
        if end - start > LONGEST_SENTENCE:
            limit = start + LONGEST_SENTENCE
            gaps = (text.rfind(gap, start + LONGEST_SENTENCE // 2, limit) for gap in "\n ")
            cut = next((gap for gap in gaps if gap > 0), limit)
        piece = text[start:cut]
        if words := piece.strip():
            first = cut - len(piece.lstrip())
            yield first, first + len(words)
        start = cut
