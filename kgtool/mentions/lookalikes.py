"""Numbers that look like versions, and words that look like software, but whose context rules that out."""

import re

from kgtool.mentions.lexicon import Lexicon, squashed
from kgtool.mentions.linking import MAKERS
from kgtool.mentions.tagging import Mark, Sentence

_NUMBER = r"\d+(?:\.\d+)?"
#: These match a sentence's words with spaces between.
_NO_VERSION = [
    # A section, a figure or the like, and the number of a heading, a footnote or an item.
    r"(?i:§|(?:sub)?sections?|sect?s?|chapters?|fig(?:ure)?s?|tables?|eqn?s?|equations?|appendix|refs?|steps?"
    r"|pages?|pp|lines?|footnotes?|experiments?)"
    r"(?: \.)?(?: [A-Z](?: \.)?)? \d\S*(?: (?:[,–-]|and|to) \d\S*)*",
    r"\A\d\S*",
    # A row of a table, and a cell. Only a version has two dots.
    rf"{_NUMBER}(?: {_NUMBER}){{2,}}|\d+\.\d+ \d+\.\d+",
    rf"\|(?: [-+−<>])? {_NUMBER}(?: [(±,] {_NUMBER}(?: \))?)*",
    # A measurement.
    rf"{_NUMBER} (?:%|±|°|×|times|fold|percent|points|seconds|minutes|hours|[KMGT]B|[MG]Hz)",
    rf"(?:' s|±) {_NUMBER}",
    r"\[[\d,–-]+\]",
]
# What publishers print on a paper, and a formula with its exponent.
_NO_SOFTWARE = [
    r"(?i:(?:open|advance|early)(?: -)? access|creative commons)",
    r"\d+(?: [-–−])? \^(?: [-–−])? \S+",
]
_PATTERNS = {
    is_software: [re.compile(rf"(?<!\S)(?:{form})(?!\S)") for form in forms]
    for is_software, forms in ((False, _NO_VERSION), (True, _NO_SOFTWARE))
}
_YEAR = re.compile(r"(?:19|20)\d\d[a-z]?")
_NO_SURNAME = re.compile(
    r".*(?:corp|corporation|soft|software|works|ware)|inc|ltd|co|office|version|released?|edition|update|build"
    r"|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?|(?:sept|nov|dec)(?:ember)?|oct(?:ober)?"
    r"|institute|systems|research|professional|pro|plus|server|studio|basic|enterprise"
)


def without_lookalikes(sentence: Sentence, lexicon: Lexicon) -> list[Mark]:
    """Its marks, less the false versions and releases."""
    numbered = [mark for mark in sentence.marks if mark.type in ("Version", "Release")]
    barred = _matched_words(sentence, _PATTERNS[False]) if numbered else set()
    false = {
        mark for mark in numbered if mark.first in barred or cited_author(sentence, mark.stop - 1, lexicon)
    }
    return [mark for mark in sentence.marks if mark not in false]


def possible_software(sentence: Sentence) -> list[Mark]:
    barred = _matched_words(sentence, _PATTERNS[True])
    return [mark for mark in sentence.marks if not barred.issuperset(range(mark.first, mark.stop))]


def cited_author(sentence: Sentence, year: int, lexicon: Lexicon) -> bool:
    """Whether a word is the year of "Jones, 1999" or "Lee et al. (2004)", not of "Microsoft, 2010"."""
    words, at = sentence.words, year
    if not _YEAR.fullmatch(words[year]):
        return False
    while at > 0 and (words[at] in ",(." or _YEAR.fullmatch(words[at])):
        at -= 1
    name = words[at]
    if name in ("al", "Team"):
        return True
    return (
        name[0].isupper()
        and name[-1].islower()
        # A place in a maker's address follows a comma.
        and words[max(0, at - 1)] != ","
        and not any(mark.is_software and mark.first <= at < mark.stop for mark in sentence.marks)
        and not (
            _NO_SURNAME.fullmatch(name.lower()) or name.lower() in MAKERS or squashed(name) in lexicon.known
        )
    )


def _matched_words(sentence: Sentence, patterns: list[re.Pattern[str]]) -> set[int]:
    text = " ".join(word.replace(" ", "") for word in sentence.words)
    return {
        text.count(" ", 0, found.start()) + at
        for pattern in patterns
        for found in pattern.finditer(text)
        for at in range(found[0].count(" ") + 1)
    }
