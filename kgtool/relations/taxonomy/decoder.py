"""From scored guesses to a sound scheme: groups of synonyms, and the best hierarchy without a cycle."""

from collections.abc import Mapping
from dataclasses import dataclass

import rustworkx

from kgtool.relations.taxonomy.hierarchy import Link

#: A link pays its way in F1 if its probability is over half the F1 reached, and low scores run a little low.
LEAST_SCORE = 0.12
#: A second parent needs to be more likely right than wrong.
STRONG_SCORE = 0.5


@dataclass(frozen=True)
class Choice:
    #: Each is a child and its parent.
    kept: list[Link]
    #: Links that would have been kept but for a conflict, with the path of kept links that they clash with.
    cyclic: dict[Link, list[int]]
    redundant: dict[Link, list[int]]


def group_synonyms(count: int, scores: Mapping[Link, float], least: float) -> list[list[int]]:
    """Groups in which every two terms are synonyms, so that A = B and B = C never join A and C by themselves.

    `scores` has each pair once, the lower number first. The likeliest pairs are joined first.
    """
    group = {term: [term] for term in range(count)}
    likely = {pair for pair, score in scores.items() if score >= least}
    for one, two in sorted(likely, key=lambda pair: (-scores[pair], pair)):
        if all((min(a, b), max(a, b)) in likely for a in group[one] for b in group[two]):
            joined = sorted(group[one] + group[two])
            group.update(dict.fromkeys(joined, joined))
    return [members for term, members in group.items() if term == members[0]]


def choose_links(count: int, scores: Mapping[Link, float]) -> Choice:
    """The forest with the highest total score, plus strong further parents, without redundant links."""
    wanted = {link: score for link, score in scores.items() if score >= LEAST_SCORE and link[0] != link[1]}
    graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph(multigraph=False)
    graph.add_nodes_from(range(count))
    graph.add_edges_from_no_data(_best_forest(count, wanted))
    chosen = {child: wanted[child, parent] for child, parent in graph.edge_list()}
    cyclic = {}
    for child, parent in sorted(wanted, key=lambda link: (-wanted[link], link)):
        score = wanted[child, parent]
        if graph.has_edge(child, parent) or (score < STRONG_SCORE and score <= chosen.get(child, 0)):
            continue
        if path := _path(graph, parent, child):
            cyclic[child, parent] = path
        else:
            graph.add_edge(child, parent, None)
            chosen.setdefault(child, score)
    reduced, _ = rustworkx.transitive_reduction(graph)
    kept = sorted((reduced[child], reduced[parent]) for child, parent in reduced.edge_list())
    extra = sorted(set(graph.edge_list()) - set(kept))
    graph.remove_edges_from(extra)
    return Choice(kept, cyclic, {link: _path(graph, *link) for link in extra})


def _best_forest(count: int, scores: Mapping[Link, float]) -> list[Link]:
    """Edmonds' maximum branching. Only links on a common cycle compete, so each such part is solved alone."""
    import networkx

    graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from_no_data(sorted(scores))
    forest: list[Link] = []
    for part in map(set, rustworkx.strongly_connected_components(graph)):
        outside: dict[int, tuple[float, int]] = {}
        for child in part:
            ways_out = [(scores[child, up], up) for up in graph.successor_indices(child) if up not in part]
            if ways_out:
                outside[child] = max(ways_out)
        parents = {child: parent for child, (_, parent) in outside.items()}
        if len(part) > 1:
            rivals = networkx.DiGraph()
            for child in sorted(part):
                # A parent within the part is worth what it adds to the best one outside, or to none.
                fallback = outside.get(child, (LEAST_SCORE, 0))[0]
                for parent in sorted(part.intersection(graph.successor_indices(child))):
                    if (gain := scores[child, parent] - fallback) > 0:
                        rivals.add_edge(parent, child, weight=gain)
            for piece in networkx.weakly_connected_components(rivals):
                branching = networkx.maximum_branching(rivals.subgraph(sorted(piece)))
                parents |= {child: parent for parent, child in branching.edges}
        forest += parents.items()
    return sorted(forest)


def _path(graph: "rustworkx.PyDiGraph[int, None]", lower: int, upper: int) -> list[int]:
    paths = rustworkx.dijkstra_shortest_paths(graph, lower, upper)
    return list(paths[upper]) if upper in paths else []
