"""The parts of an article that are not mined: its reference lists and its own licence."""

import re
from collections import Counter
from collections.abc import Sequence

from kgtool.formats.documents.document import LeftOut, Span
from kgtool.formats.documents.sentences import split_sentences

REFERENCES, LICENCE = "Reference lists", "Licence and copyright notices"

_HEADING = r"[\r\n\f][ \t#*_]*+(?:[\dIVX]{1,4}\.? +)?(?=[A-Z])(?i:%s)[ \t:*_]*+(?=[\r\n])"
_REFERENCES = re.compile(
    _HEADING % r"references(?: and notes| cited)?|bibliography|(?:literature|works) cited|reference list"
)
# The line before is blank or ends a reference, since "Nature" may stand there before a line "Methods".
_AFTER_ENTRY = r"(?:[.)\d\n]|\r(?!\n))[ \t]{0,9}\r?"
_NAMED_SECTION = re.compile(
    _AFTER_ENTRY
    + _HEADING
    % (
        r"(?:[A-Z][.:]? +)?(?:appendix|appendices|annex|supplement(?:al|ary)|supporting information"
        r"|extended data|key resources|chapter \d+(?![.,]))\b[^\r\n,;]{0,60}"
        r"|(?:online |materials and |star.?)?methods|method details|acknowledge?ments?"
        r"|(?:code|data|software)[a-z ]{0,20} availability(?: statement)?|availability of [a-z ]{4,30}"
        r"|experimental procedures|figure (?:legends|captions)|abstract|introduction"
    )
)
_LETTERED_SECTION = re.compile(
    _AFTER_ENTRY + _HEADING % r"(?-i:(?:[A-H]|S\d)(?:\.\d+)*[.:)]? +[A-Z])[^\r\n.,;]{2,70}"
)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n|\r[ \t]*\r")
#: Words of running text, which the titles of cited works seldom have.
_PROSE = re.compile(r"\b(?:[Ww]e|[Oo]ur|was|were|[Tt]his|[Tt]hese|are|been)\b")
_DATED_LINE = re.compile(r"(?:\b(?:1[89]|20)\d\d[a-z]?\b|https?:|\bdoi\b)[^\r\n]*|\Z")
#: So many characters without a year or an address are no longer a reference list, if they read as prose.
_UNDATED = 500
_CONTENTS = re.compile(r"(?im)^[ \t#*_]*(?:table of )?contents\b[^\r\n]{0,9}\r?$")
_CONTENTS_REACH = 6000
_WORK = r"(?:article|work|paper|chapter|manuscript|preprint|publication)"
# A space stands for any white space, as lines may be wrapped.
_NOTICE = (
    r"(?:©|\bª|\bCopyright:?)(?: ?(?:©|\(c\)))? ?(?:(?:19|20)\d\d,? )?(?:by )?[Tt]he [Aa]uthor"
    rf"|\b(?:Open Access\W+)?This is an (?i:open-? ?access) {_WORK}"
    rf"|\b(?:Open Access\W+)?This (?:(?i:open-? ?access) )?{_WORK} (?:is|was|has been)"
    r" (?:\w+ ){0,2}(?:licen[sc]ed|distributed|published|available) under"
    rf"|\bThis {_WORK} is an (?i:open-? ?access) {_WORK}"
    r"|\bThe Creative Commons Public Domain Dedication|\bTo view a copy of this licen[sc]e"
    r"|\bThe images or other third party material|\bIf material is not included in the article"
    r"|\bThe copyright holder for this preprint|\bIt is made available under a ?CC"
)
#: Each notice has one of these, and they are found much sooner.
_NOTICE_WORDS = ("uthor", "ccess", "ACCESS", "under", "Commons", "copy", "material")
_LICENCE = re.compile(_NOTICE.replace(" ?", r"\s*").replace(" ", r"\s+"))


def mined_sentences(text: str, references: Sequence[Span] = ()) -> tuple[tuple[Span, ...], LeftOut]:
    """The sentences outside `references`, each up to where a licence notice starts."""
    edges = [0, *(edge for span in references for edge in span), len(text)]
    left_out = Counter({REFERENCES: sum(end - start for start, end in references)})
    sentences = []
    for part in zip(edges[::2], edges[1::2], strict=True):
        for start, end in split_sentences(text, *part):
            sentence = text[start:end]
            if any(map(sentence.__contains__, _NOTICE_WORDS)) and (
                notice := _LICENCE.search(text, start, end)
            ):
                left_out[LICENCE] += end - notice.start()
                end = start + len(text[start : notice.start()].rstrip())
            if start < end:
                sentences.append((start, end))
    return tuple(sentences), tuple((part, f"{size:,} characters") for part, size in (+left_out).items())


def reference_lists(text: str) -> list[Span]:
    """Each runs from its heading to the next section's, or to where prose starts again."""
    lists, at = [], 0
    while heading := _REFERENCES.search(text, at):
        at = heading.end()
        if not _is_in_contents(text, heading):
            at = _end_of_list(text, at)
            lists.append((heading.start(), at))
    return lists


def _is_in_contents(text: str, heading: re.Match[str]) -> bool:
    """Whether only headings stand between it and "Contents", or the two lines above it recur later."""
    before = text[max(0, heading.start() - _CONTENTS_REACH) : heading.start()]
    *above, listed = _CONTENTS.split(before)
    if above and not re.search(r"[\w)]\.[ \t]*(?:[\r\n]|\Z)", listed) and not _REFERENCES.search(listed):
        return True
    entries = [entry for line in before.splitlines() if (entry := line.strip(" \t#*_-.|0123456789"))][-2:]
    return len(entries) == 2 and all(
        before.count(entry) == 1 and any(text.find(entry + end, heading.end()) > 0 for end in "\r\n")
        for entry in entries
    )


def _end_of_list(text: str, start: int) -> int:
    end = following.start() if (following := _REFERENCES.search(text, start)) else len(text)
    if named := _NAMED_SECTION.search(text, start - 1, end + 1):
        end = max(start, named.start() + 1)
    for found in _LETTERED_SECTION.finditer(text, start - 1, end + 1):
        # Else it may be the start of a title that was wrapped: "A Simple Method for".
        sentence = re.split(r"\.\s", text[found.end() : found.end() + 300])[0]
        if _BLANK_LINE.search(text, found.start() - 1, found.end()) or _PROSE.search(sentence):
            end = max(start, found.start() + 1)
            break
    for dated in _DATED_LINE.finditer(text, start, end):
        if dated.start() - start > _UNDATED and len(_PROSE.findall(text, start, start + 2 * _UNDATED)) > 3:
            return start
        start = dated.end()
    return end
