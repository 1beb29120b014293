"""Words: the smallest pieces that a mention can be made of. "SPM12" is two, a name and its version."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from kgtool.formats.documents.document import Span

_LETTER = r"[^\W\d_¹²³⁰-⁹]"
_AS_TYPED = str.maketrans("‘’“”‐‑", "''\"\"--", "\xad\u200b")
WORD = re.compile(
    r"[a-z]++(?= )"  # most words, which come first only for speed
    r"""|(?:(?:https?|ftp)://|www\.)[^\s<>"“”()\[\]]*[^\s<>"“”’'()\[\].,;:]"""  # an address
    r"|(?:using|with|the|via|from|and|by|software|program|package)(?=[A-Z])"  # before a lost space
    rf"|{_LETTER}++(?:[\u0300-\u036f\xad\u200b]++{_LETTER}*+)*+"  # with any accents and soft hyphens
    r"|\[\d{1,3}(?: ?[,–-] ?\d{1,3})*+\]"  # a numbered citation
    r"|\d++(?:\.\d++)*+(?:[a-z](?![^\W_]))?"  # a number, such as 2.17c
    r"|\S"
)
CITED_NUMBERS = re.compile(r"\s*\d[\d\s,–−-]*")
# A unit or a symbol, such as cm or χ, and R before a 2.
_TAKES_POWER = re.compile(r"(?:(?<![^\W\d])[a-zµÅα-ω]{1,2} \d|\bR 2)\Z")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def raised_number(number: str, before: str) -> str:
    """As it reads after some text: in "SPSS¹²" it is the citation or footnote [12], and not a version."""
    number = number.strip()
    if _TAKES_POWER.search(f"{before} {number}"):
        return number
    if re.search(r"(?:[×x*·] ?|[=<>(~] ?|\A)10\Z", before):
        return number.translate(_SUPERSCRIPTS)
    return f" [{number.rstrip(',')}]"


def plain_word(word: str) -> str:
    """One spelling for what looks the same: no ligatures, loose accents, soft hyphens or curly quotes."""
    if word.isascii():
        return word
    plain = word.translate(_AS_TYPED)
    return ("".join(unicodedata.normalize("NFKC", plain).split()) if word[0].isalpha() else plain) or word


def words_in(text: str) -> list[str]:
    words = WORD.findall(text)
    return words if text.isascii() else [word if word.isascii() else plain_word(word) for word in words]


def word_spans(text: str, sentence: Span, whole: Iterable[Span] = ()) -> list[Span]:
    """The words of a sentence, cut further so that each span of `whole` starts and ends with one."""
    cuts = sorted({*sentence, *(edge for span in whole for edge in span)})
    return [word.span() for start, end in pairwise(cuts) for word in WORD.finditer(text, start, end)]
