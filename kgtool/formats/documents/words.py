"""Words: the smallest pieces that a mention can be made of. "SPM12" is two, a name and its version."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kgtool.formats.documents.document import Span

WORD = re.compile(
    r"""(?:(?:https?|ftp)://|www\.)[^\s<>"“”()\[\]]*[^\s<>"“”’'()\[\].,;:]"""  # an address
    r"|[^\W\d_]++(?:[\u0300-\u036f]++[^\W\d_]*+)*+"  # letters, with any combining accents
    r"|\[\d{1,3}(?: ?[,–-] ?\d{1,3})*+\]"  # a numbered citation
    r"|\d++(?:\.\d++)*+(?:[a-z](?![^\W_]))?"  # a number, such as 2.17c
    r"|\S"
)


def word_spans(text: str, sentence: Span, whole: Iterable[Span] = ()) -> list[Span]:
    """The words of a sentence, cut further so that each span of `whole` starts and ends with one."""
    cuts = sorted({*sentence, *(edge for span in whole for edge in span)})
    return [word.span() for start, end in pairwise(cuts) for word in WORD.finditer(text, start, end)]
