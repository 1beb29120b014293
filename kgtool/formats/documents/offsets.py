"""Offsets that were counted in another form of the same text, before git or an editor saved it anew."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, product

#: What may have been counted otherwise, and by how much more each time.
_Difference = tuple[str, Callable[[str], int]]
_LINE_ENDS: list[_Difference] = [(r"\r\n", lambda _: -1), (r"(?<!\r)\n", lambda _: 1)]
_LETTERS: list[_Difference] = [
    (r".[\u0300-\u036f]+", lambda found: len(unicodedata.normalize("NFC", found)) - len(found)),
    (r"[^\0-\x7f]", lambda found: len(unicodedata.normalize("NFD", found)) - 1),
    # Java and JavaScript count in UTF-16.
    (r"[\U00010000-\U0010ffff]", lambda _: 1),
]


def countings(text: str) -> Iterator[Callable[[int], int]]:
    """Ways to turn such an offset into one in `text`. The first changes nothing."""
    for byte_order_mark, *differences in product((0, 1), [None, *_LINE_ENDS], [None, *_LETTERS]):
        changes = sorted(
            (found.end(), more(found[0]))
            for pattern, more in filter(None, differences)
            for found in re.finditer(pattern, text)
        )
        shifts = list(accumulate((more for _, more in changes), initial=byte_order_mark))
        ends = [end + shift for (end, _), shift in zip(changes, shifts[1:], strict=True)]
        yield partial(_placed, ends, shifts)


def _placed(ends: list[int], shifts: list[int], offset: int) -> int:
    return offset - shifts[bisect_right(ends, offset)]
