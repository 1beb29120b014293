"""A hierarchy that answers "is this under that?" without walking it.

SPARQL's `broader+` walks all of a concept's ancestors for each question, which is quadratic on deep chains.
"""

from collections.abc import Iterator, Mapping
from itertools import chain

import rustworkx as rx
from pyoxigraph import NamedNode

#: A concept as N-Triples spells it. Such texts hash and sort several times as fast as pyoxigraph's terms.
Spelt = str
Link = tuple[Spelt, Spelt]
_Trail = tuple[int, int, "_Trail"] | None
_LARGE_TANGLE = 100


class Hierarchy:
    """Links from child to parent, each with the property that states it.

    Concepts on common cycles are merged into one group, which leaves a graph without cycles. Each group hangs
    in a spanning tree under its deepest parent, and the tree is numbered so that a subtree is a range. Most
    questions are then one comparison; the rest are a search that skips chains and prunes by those ranges.
    """

    def __init__(self, links: Mapping[Link, NamedNode]) -> None:
        self.links = links
        # Sorted, so that the same graph gives the same paths in whatever order it was loaded.
        self._nodes = sorted(set(chain.from_iterable(links)))
        self._index = index = {node: number for number, node in enumerate(self._nodes)}
        edges = sorted([(index[child], index[parent]) for child, parent in links])
        self._graph: rx.PyDiGraph[None, None] = rx.PyDiGraph()
        self._graph.extend_from_edge_list(edges)
        self._members = self._groups_parents_first(edges)
        self._number_tree()

    def cycles(self) -> Iterator[list[Link]]:
        """For each group of concepts on common cycles, all the links among them."""
        for members in self._members:
            if len(members) > 1 or self._graph.has_edge(members[0], members[0]):
                yield [
                    (self._nodes[child], self._nodes[parent])
                    for child in sorted(members)
                    for parent in sorted(self._graph.successor_indices(child))
                    if self._group[parent] == self._group[child]
                ]

    def in_one_group(self, first: Spelt, second: Spelt) -> bool:
        return self._group[self._index[first]] == self._group[self._index[second]]

    def is_under(self, concept: Spelt, ancestor: Spelt) -> bool:
        """Whether a path of zero or more links leads up from `concept` to `ancestor`."""
        if concept not in self._index or ancestor not in self._index:
            return False
        return self._jumps(self._group[self._index[concept]], self._group[self._index[ancestor]]) is not None

    def climb(self, concept: Spelt, ancestor: Spelt, *, brief: bool = False) -> Iterator[Spelt]:
        """The concepts on a path from `concept` up to `ancestor`, both included, one at a time.

        A `brief` path ends where it enters a large tangle of cycles, since crossing one takes a search.
        """
        at, goal = self._index[concept], self._index[ancestor]
        jumps = self._jumps(self._group[at], self._group[goal]) or {}
        while True:
            group = self._group[at]
            if brief and len(self._members[group]) > _LARGE_TANGLE:
                yield self._nodes[at]
                return
            if group == self._group[goal]:
                break
            child, parent = self._parents[group][jumps.get(group, self._tree_parent[group])]
            yield from (self._nodes[node] for node in self._within_group(at, child))
            at = parent
        yield from (self._nodes[node] for node in self._within_group(at, goal))

    def _groups_parents_first(self, edges: list[tuple[int, int]]) -> list[list[int]]:
        # Components come in reverse topological order, which here puts parents before their children.
        members = rx.strongly_connected_components(self._graph)
        self._group = group = [0] * len(self._nodes)
        for number, nodes in enumerate(members):
            for node in nodes:
                group[node] = number
        #: For each group, its parent groups, and a link that leads to each.
        self._parents: list[dict[int, tuple[int, int]]] = [{} for _ in members]
        for edge in edges:
            if group[edge[0]] != group[edge[1]]:
                self._parents[group[edge[0]]].setdefault(group[edge[1]], edge)
        return members

    def _number_tree(self) -> None:
        count = len(self._members)
        self._depth = depth = [0] * count
        depth_of = depth.__getitem__
        self._tree_parent = tree_parent = [-1] * count
        #: The nearest group, going up the tree, where there is more than one way up.
        self._fork = fork = [-1] * count
        for group, parents in enumerate(self._parents):
            if parents:
                parent = tree_parent[group] = max(parents, key=depth_of)
                depth[group] = depth[parent] + 1
        size = [1] * count
        for group in reversed(range(count)):
            if tree_parent[group] >= 0:
                size[tree_parent[group]] += size[group]
        self._first = first = [0] * count
        free = [0] * (count + 1)  # the last entry, at -1, is for the roots
        for group, parent in enumerate(tree_parent):
            first[group] = free[parent]
            free[parent] += size[group]
            free[group] = first[group] + 1
        self._end = end = [start + length for start, length in zip(first, size, strict=True)]
        for group, parents in enumerate(self._parents):
            # A link to a tree ancestor opens no new way up.
            if len(parents) > 1 and any(not first[each] <= first[group] < end[each] for each in parents):
                fork[group] = group
            elif parents:
                fork[group] = fork[tree_parent[group]]
        #: The range that spans all of a group's descendants, whether or not they are in its subtree.
        self._low, self._high = low, high = first.copy(), end.copy()
        for group in reversed(range(count)):
            for parent in self._parents[group]:
                if low[group] < low[parent]:
                    low[parent] = low[group]
                if high[group] > high[parent]:
                    high[parent] = high[group]

    def _jumps(self, start: int, goal: int) -> dict[int, int] | None:
        """Where a way up from `start` to `goal` leaves the tree, as group to parent; else None."""
        first, end, low, high = self._first[goal], self._end[goal], self._low[goal], self._high[goal]
        seen = set()
        pending: list[tuple[int, _Trail]] = [(start, None)]
        while pending:
            group, trail = pending.pop()
            if first <= self._first[group] < end:
                jumps = {}
                while trail:
                    fork, jumps[fork], trail = trail
                return jumps
            fork = self._fork[group]
            if fork < 0 or fork in seen or self._depth[fork] <= self._depth[goal]:
                continue
            seen.add(fork)
            if low <= self._low[fork] and self._high[fork] <= high:
                pending.extend([(parent, (fork, parent, trail)) for parent in self._parents[fork]])
        return None

    def _within_group(self, start: int, goal: int) -> list[int]:
        """A shortest path between two concepts on common cycles."""
        came_from, queue = {start: start}, [start]
        for node in queue:
            if goal in came_from:
                break
            for parent in sorted(self._graph.successor_indices(node)):
                if parent not in came_from and self._group[parent] == self._group[start]:
                    came_from[parent] = node
                    queue.append(parent)
        path = [goal]
        while path[-1] != start:
            path.append(came_from[path[-1]])
        return path[::-1]
