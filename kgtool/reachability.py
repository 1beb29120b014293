"""Walks over any graph, which is given as a function from a node to its neighbours."""

from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
Step = Callable[[Item], Iterable[Item]]


def reach(starts: Iterable[Item], step: Step[Item], within: Container[Item] | None = None) -> set[Item]:
    """The nodes that are zero or more steps away, without leaving `within`."""
    return set(_walk(starts, step, within))


def smaller_side(
    lows: Iterable[Item], highs: Iterable[Item], up: Step[Item], down: Step[Item]
) -> tuple[set[Item], bool]:
    """All that is above `lows` (True) or all that is below `highs` (False), whichever is less.

    The two walks take turns, so that neither a deep hierarchy nor a large branch is gone through.
    """
    sides: tuple[set[Item], set[Item]] = set(), set()
    for above, below in zip_longest(_walk(lows, up), _walk(highs, down)):
        if below is None:
            return sides[1], False
        if above is None:
            break
        sides[0].add(above)
        sides[1].add(below)
    return sides[0], True


def between(lows: Collection[Item], highs: Collection[Item], up: Step[Item], down: Step[Item]) -> set[Item]:
    """The nodes on the ways up from any of `lows` to any of `highs`."""
    side, is_above = smaller_side(lows, highs, up, down)
    return reach(highs, down, side) if is_above else reach(lows, up, side)


def _walk(starts: Iterable[Item], step: Step[Item], within: Container[Item] | None = None) -> Iterator[Item]:
    found = {node for node in starts if within is None or node in within}
    pending = list(found)
    while pending:
        yield (current := pending.pop())
        for node in step(current):
            if node not in found and (within is None or node in within):
                found.add(node)
                pending.append(node)
