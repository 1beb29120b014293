"""Where to cut a tangle of hierarchy links."""

from collections.abc import Iterator, Sequence

import rustworkx as rx
from pyoxigraph import Triple


def closing_cycles(links: Sequence[Triple]) -> Iterator[Triple]:
    """Lay the links in order, strongest first, and yield each one that would close a cycle."""
    ends = dict.fromkeys(end for link in links for end in (link.subject, link.object))
    index = {end: number for number, end in enumerate(ends)}
    laid: rx.PyDiGraph[None, None] = rx.PyDiGraph()
    laid.add_nodes_from([None] * len(index))
    for link in links:
        child, parent = index[link.subject], index[link.object]
        if child == parent or rx.has_path(laid, parent, child):
            yield link
        else:
            laid.add_edge(child, parent, None)
