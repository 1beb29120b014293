"""The tokens with which a list of labels may go on, however many labels there are."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

#: Follows the last token of each label.
COMPLETE = -1


class Stretch(NamedTuple):
    """The sorted labels from `start` up to `stop`, which share their first `depth` tokens."""

    start: int
    stop: int
    depth: int


class LabelTrie:
    """A sorted list stands in for the trie, whose nodes are only made when they are reached."""

    def __init__(self, labels: Iterable[Sequence[int]], separator: int) -> None:
        self.separator = separator
        self._labels = sorted({(*label, COMPLETE) for label in labels})
        self.root = Stretch(0, len(self._labels), 0)
        self.children = lru_cache(maxsize=2**15)(self._children)

    def exhausted(self, stretch: Stretch, used: Iterable[int]) -> list[int]:
        """The next tokens that lead to none but these labels, which are given by their places."""
        tokens = Counter(self._labels[at][stretch.depth] for at in used if stretch.start <= at < stretch.stop)
        children = self.children(stretch)
        return [each for each, count in tokens.items() if children[each].stop - children[each].start == count]

    def _children(self, stretch: Stretch) -> dict[int, Stretch]:
        (start, stop, depth), children = stretch, {}
        while start < stop:
            token = self._labels[start][depth]
            end = bisect_right(self._labels, token, start, stop, key=itemgetter(depth))
            children[token], start = Stretch(start, end, depth + 1), end
        return children
