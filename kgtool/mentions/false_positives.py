"""What looks like a version, a developer or software, but is ruled out by its context."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import groupby

from kgtool.formats.documents.identities import squashed
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.linking import MAKERS
from kgtool.mentions.tagger import Mark, Sentence

#: What a tagger takes an author for.
NAMED_LIKE_AUTHORS = {"Developer", "AlternativeName"}

_NUMBER = r"\d+(?:\.\d+)?"
#: These match a sentence's words with spaces between.
_NO_VERSION = [
    # A section, a figure or the like, and the number of a heading, a footnote or an item.
    r"(?i:§|(?:sub)?sections?|sect?s?|chapters?|fig(?:ure)?s?|tables?|eqn?s?|equations?|appendix|refs?|steps?"
    r"|pages?|pp|lines?|footnotes?|experiments?|see|files?|notes?|box|movies?|videos?|datasets?)"
    r"(?: \.)?(?: [A-Z](?: \.)?)? \d\S*(?: (?:[,–-]|and|to) \d\S*)*",
    r"\A\d\S*",
    # A row of a table, a cell, and the year of the work that heads a row. Only a version has two dots.
    rf"{_NUMBER}(?: {_NUMBER}){{2,}}|\d+\.\d+ \d+\.\d+",
    rf"\|(?: [-+−<>])? {_NUMBER}(?: [(±,] {_NUMBER}(?: \))?)*",
    r"\( (?:19|20)\d\d \) \|",
    # A measurement.
    rf"{_NUMBER} (?:%|±|°|×|times|fold|percent|points|seconds|minutes|hours|[KMGT]B|[MG]Hz)",
    rf"(?:' s|±) {_NUMBER}",
    r"(?:scor(?:ed|es|ing)|achiev\w+|reach\w+|obtain\w+|yield\w+|took|approximately|about"
    rf"|(?:accuracy|precision|recall|score|value|mean|average|rate) of) {_NUMBER}",
    # A citation's number: in brackets, raised, or once raised after the sentence's stop.
    r"\[[\d,–-]+\]|[⁰¹²³⁴-⁹]",
    r"(?<=[A-Za-z]{2} )(?<![Vv]er )(?<![Vv]ers )(?<![Rr]el )(?<!vs )"
    r"\. \d{1,3}(?: [,–-] \d{1,3})*(?= [A-Z][a-z]* [a-z]|\Z)",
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
_LINE_START = re.compile(r"(?<![^\r\n])[ \t]*(\d{1,5})(?!\S)")
_IN_PARENTHESES = re.compile(r"(?<=[\w)]\s)\([1-9]\d{0,2}((?:\s?[,–-]\s?[1-9]\d{0,2})*)\)")
# Once raised, as in "shown before12" or "ImageJ12,13". Only an ordinary word shows that to be the style.
_RUN_ON = re.compile(
    r"([1-9](?:(?<=[A-Za-z].)|(?<=[A-Za-z][.,].))\d{0,2})((?:[,–-][1-9]\d{0,2})*)(?![.-]\d|\w)"
)
_IN_BRACKETS = re.compile(r"\[[1-9]\d{0,2}[\],–-]")
_BY_AUTHOR = re.compile(r"[a-z]\.?,?\s\(?(?:19|20)\d\d[a-z]?[\]);]")
_ORDINARY_END = re.compile(r"(?<!\S)[a-z]{5,}[.,]?\Z")
_SHORTEST_COUNT, _FEWEST_CITED = 4, 8
#: Works are cited in order, so a citation's number is within so much of one next to it.
_NEXT_CITED = 3
#: Without a digit, as XP or Vista.
_LONGEST_NAMED_VERSION = 5
_YEAR = re.compile(r"(?:19|20)\d\d[a-z]?")
_NO_SURNAME = re.compile(
    r".*(?:corp|corporation|soft|software|works|ware)|inc|ltd|co|office|version|released?|edition|update|build"
    r"|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?|(?:sept|nov|dec)(?:ember)?|oct(?:ober)?"
    r"|institute|systems|research|professional|pro|plus|server|studio|basic|enterprise"
)


def other_numbers(text: str) -> set[int]:
    """The offsets of numbers that only the whole text shows to be line numbers or citations."""
    starts = list(_LINE_START.finditer(text))
    runs = (list(run) for _, run in groupby(enumerate(starts), lambda each: int(each[1][1]) - each[0]))
    offsets = {found.start(1) for run in runs if len(run) >= _SHORTEST_COUNT for _, found in run}
    # "SPSS (22)" is a version, unless that is how the article cites.
    cited = list(_IN_PARENTHESES.finditer(text))
    is_style = len({found[0] for found in cited}) >= _FEWEST_CITED
    offsets.update(*(range(*found.span()) for found in cited if is_style or found[1]))
    return offsets.union(_run_on_citations(text))


def _run_on_citations(text: str) -> Iterator[int]:
    """SPM12 has a version, unless the article cites so, and 12 is a number that it cites thereabouts."""
    numbers = list(_RUN_ON.finditer(text))
    cited = [each for each in numbers if _ORDINARY_END.search(text, max(0, each.start() - 20), each.start())]
    is_style = len({each[1] for each in cited}) >= _FEWEST_CITED
    for each in numbers:
        at = bisect_left(cited, each.start(), key=re.Match.start)
        near = (abs(int(each[1]) - int(other[1])) for other in cited[max(0, at - 2) : at + 2])
        if each[2] or (is_style and min(near) <= _NEXT_CITED):
            yield from range(*each.span())


def without_lookalikes(sentence: Sentence, lexicon: Lexicon, others: Container[int] = ()) -> list[Mark]:
    """Its marks, less the false versions and releases. `others` is from `other_numbers`."""
    numbered = [mark for mark in sentence.marks if mark.type in ("Version", "Release")]
    barred = _matched_words(sentence, _PATTERNS[False]) if numbered else set()
    barred |= {mark.first for mark in numbered if sentence.spans[mark.first][0] in others}
    barred |= {mark.first for mark in numbered if _is_long_word("".join(sentence.name(mark)))}
    false = {
        mark for mark in numbered if mark.first in barred or cited_author(sentence, mark.stop - 1, lexicon)
    }
    return [mark for mark in sentence.marks if mark not in false]


def cites_by_author(text: str) -> bool:
    return len(_BY_AUTHOR.findall(text)) > len(_IN_BRACKETS.findall(text))


def with_citations(sentence: Sentence, lexicon: Lexicon) -> list[Mark]:
    """Its marks in an article that `cites_by_author`, where "R Core Team 2017" is a work and no developer.

    Taggers cannot learn that from SoMeSci, nearly all of which cites by number.
    """

    def as_cited(mark: Mark) -> Mark:
        year = mark.stop - 1 if _YEAR.fullmatch(sentence.words[mark.stop - 1]) else mark.stop
        year += sentence.words[year : year + 1] == [","]
        is_free = all(each == mark or not each.first <= year < each.stop for each in sentence.marks)
        if year < len(sentence.words) and is_free and cited_author(sentence, year, lexicon):
            return mark._replace(stop=year + 1, type="Citation")
        return mark

    return [as_cited(each) if each.type in NAMED_LIKE_AUTHORS else each for each in sentence.marks]


def _is_long_word(text: str) -> bool:
    return len(text) > _LONGEST_NAMED_VERSION and not any(map(str.isdigit, text))


def possible_software(sentence: Sentence) -> list[Mark]:
    barred = _matched_words(sentence, _PATTERNS[True])
    return [mark for mark in sentence.marks if not barred.issuperset(range(mark.first, mark.stop))]


def cited_author(sentence: Sentence, year: int, lexicon: Lexicon) -> bool:
    """Whether a word is the year of "Jones, 1999" or "Lee et al. (2004)", not of "Microsoft, 2010"."""
    words, at = sentence.words, year
    if not _YEAR.fullmatch(words[year]):
        return False
    while at > 0 and (words[at] in ",(." or _YEAR.fullmatch(words[at]) or _is_initial(words, at)):
        at -= 1
    name = words[at]
    if name in ("al", "AL", "Team", "TEAM"):
        return True
    return (
        name[0].isupper()
        # In capitals, as in "(SILVA, 2004)", unless it is as short as a maker's acronym.
        and (name[-1].islower() or (name.isupper() and (len(name) > 4 or words[at - 1] == ";")))
        and not _ends_address(sentence, at)
        and not any(mark.is_software and mark.first <= at < mark.stop for mark in sentence.marks)
        and not (
            _NO_SURNAME.fullmatch(name.lower()) or name.lower() in MAKERS or squashed(name) in lexicon.known
        )
    )


def _is_initial(words: list[str], at: int) -> bool:
    return len(words[at]) == 1 and words[at].isupper() and words[at + 1] == "."


def _ends_address(sentence: Sentence, at: int) -> bool:
    """As Illinois does in "Inc., Chicago, Illinois, 2007"."""
    if at < 2 or sentence.words[at - 1] != ",":
        return False
    is_program = any(mark.is_software and mark.stop == at - 1 for mark in sentence.marks)
    return not is_program and (sentence.words[at - 2] == "." or sentence.words[at - 2][0].isupper())


def _matched_words(sentence: Sentence, patterns: list[re.Pattern[str]]) -> set[int]:
    text = " ".join(word.replace(" ", "") for word in sentence.words)
    return {
        text.count(" ", 0, found.start()) + at
        for pattern in patterns
        for found in pattern.finditer(text)
        for at in range(found[0].count(" ") + 1)
    }
