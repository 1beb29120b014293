"""Attributes that follow a fixed form, of which SoMeSci has too few for a model to learn it."""

import re
from collections.abc import Iterable, Iterator

from kgtool.mentions.false_positives import cited_author
from kgtool.mentions.lexicon import Lexicon
from kgtool.mentions.tagger import Mark, Sentence

#: These match a sentence's words with spaces between.
_FORMS = {
    "work": r"[A-Z]\w+(?: [A-Z]\w+)?(?: et al(?: \.)?| (?:and|&) [A-Z]\w+)(?: ,)? (?:19|20)\d\d[a-z]?",
    "dated": r"(?<=[(;] )[A-Z][a-zà-ž]+(?: ,)? (?:19|20)\d\d[a-z]?(?= [);])",
    "licence": r"(?:GNU (?:- )?)?(?:[LA]?GPL[vV]?|(?:Lesser |Affero )?(?i:General Public Licen[sc]e))"
    r"|(?:Apache|MIT|BSD|Artistic|Mozilla Public|Eclipse Public|CeCILL|Creative Commons(?: Attribution)?)"
    r"(?: [Ll]icen[sc]e|(?=.{0,20}[Ll]icen[sc]e))",
    "host": r"(?:[a-z\d]+ [.-] )+(?:org|com|net|edu|gov|io)(?: [/=._-] \w+)*",
    "firm": r"(?:[A-Z]\w* (?:[&-] )?){1,4}(?:, )?(?:(?:Inc|Corp|Ltd|Co)(?: \.)?|Corporation|GmbH|LLC|LP|AG)",
    "edition": r"Pro|Professional|Plus|Enterprise|Ultimate|Premium|Basic|Standard|SE|MP|IC|XT|QX|CS|CC",
}
_PATTERNS = {name: re.compile(rf"(?<!\S)(?:{form})(?!\S)") for name, form in _FORMS.items()}
_YEAR = re.compile(r" (?:19|20)\d\d")
_BEFORE_VERSION = (",", "(", "-", ".", "v", "ver", "version")
#: A work that is cited within so many words after a name is the software's own.
_CITED_WITHIN = 5


def forms_in(sentence: Sentence, forms: Iterable[str] = _FORMS) -> Iterator[tuple[str, int, int]]:
    """Each match's form, first word and stop."""
    text = " ".join(word.replace(" ", "") for word in sentence.words)
    has_year = _YEAR.search(text)
    for name in forms:
        if name in ("work", "dated") and not has_year:
            continue
        for found in _PATTERNS[name].finditer(text):
            first = text.count(" ", 0, found.start())
            yield name, first, first + found[0].count(" ") + 1


def certain_marks(sentence: Sentence, lexicon: Lexicon) -> Iterator[Mark]:
    """Licences with their versions, addresses, and cited works, outside the marked software."""
    words, last = sentence.words, -2
    for form, first, stop in forms_in(sentence, ("licence", "host", "work", "dated")):
        if any(mark.first < stop and first < mark.stop for mark in sentence.marks):
            continue
        if form == "licence":
            # As in "General Public License (GPL)".
            is_short = first == last + 1 and words[last] == "("
            yield Mark(first, stop, "Abbreviation" if is_short else "License")
            last = stop
            at = next(
                (at for at in range(stop, len(words)) if words[at].lower() not in _BEFORE_VERSION), stop - 1
            )
            if re.fullmatch(r"\d(\.\d)?", words[at]) and "clause" not in "".join(words[at : at + 3]).lower():
                yield Mark(at, at + 1, "Version")
        elif form == "host" and "@" not in words[max(0, first - 4) : first]:
            yield Mark(first, stop, "URL")
        elif (form == "work" or (form == "dated" and cited_author(sentence, stop - 1, lexicon))) and any(
            0 <= first - mark.stop <= _CITED_WITHIN for mark in sentence.marks
        ):
            yield Mark(first, stop, "Citation")
