"""Token sequences packed without padding, with whatever they begin with in common stored once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

ROOT = -1


@dataclass
class TokenTree:
    """Nodes are numbered so that a parent comes before its children."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    #: For each sequence, by its place in the input, the node of its last token.
    ends: dict[int, int] = field(default_factory=dict)
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, place: int, sequence: Sequence[int]) -> None:
        node = ROOT
        for depth, token in enumerate(sequence):
            if (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
                self.depths.append(depth)
            node = self._children[node, token]
        self.ends[place] = node

    def visibility(self) -> NDArray[np.bool_]:
        """Row by row, the nodes that a node may attend to: itself and its ancestors."""
        visible = np.eye(len(self.tokens), dtype=np.bool_)
        for node, parent in enumerate(self.parents):
            if parent != ROOT:
                visible[node] |= visible[parent]
        return visible


def pack(sequences: Sequence[Sequence[int]], *, max_tokens: int, max_sequences: int) -> Iterator[TokenTree]:
    """Trees that hold all the sequences. Only a tree of one sequence exceeds `max_tokens`."""
    tree = TokenTree()
    for place in sorted(range(len(sequences)), key=lambda place: tuple(sequences[place])):
        full = len(tree.tokens) + len(sequences[place]) > max_tokens or len(tree.ends) == max_sequences
        if full and tree.ends:
            yield tree
            tree = TokenTree()
        tree.add(place, sequences[place])
    if tree.ends:
        yield tree
