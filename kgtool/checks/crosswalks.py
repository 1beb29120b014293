"""The errors that new mappings add, and that show only with the other vocabulary at hand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import rustworkx
from pyoxigraph import NamedNode, Triple

from kgtool.checks.findings import Finding, Result, Severity, term_id
from kgtool.checks.shapes import Rule
from kgtool.namespaces import SKOS
from kgtool.store.graph import Node, Term, subject_of
from kgtool.terms import namespace_of
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import canonical, linked, reach, superiors
from kgtool.vocabulary.patched_graph import NetPatch

DOUBLE_MATCH = Rule(
    "double-exact-match",
    Severity.ERROR,
    "Two exact matches in one vocabulary",
    "skos:exactMatch is transitive, so this would make two concepts of one vocabulary the same.",
    "Keep one, and make the other a close or a narrower match.",
)
MAPPING_CYCLE = Rule(
    "mapping-cycle",
    Severity.ERROR,
    "Cycle through two hierarchies",
    "No concept may become its own ancestor by way of its mappings and the other vocabulary's hierarchy.",
    "Reject one mapping of the cycle, or make it a close or a related match.",
)


def mapping_faults(
    graph: CuratedGraph, difference: NetPatch, language: str, *, warnings: bool
) -> Iterator[Finding]:
    """Without the other vocabulary, two matches in one namespace are only a warning."""
    new = {
        link
        for each in difference.gained
        if type(each.object) is NamedNode
        and (link := canonical(each)).predicate in (SKOS.exactMatch, SKOS.broadMatch)
    }
    if not new:
        return
    home = cache(graph.home_of)

    def finding(
        rule: Rule, severity: Severity, nodes: list[Node], text: str, links: Iterable[Triple]
    ) -> Finding:
        names = [f"“{(home(node) or graph).label(node, language)}”" for node in nodes]
        ids = tuple(map(term_id, nodes))
        message = text.format(first=names[0], others=", ".join(names[1:]))
        return Finding(
            rule.check,
            severity,
            ids,
            message,
            ids,
            tuple(sorted(links, key=str)),
            results=(Result(nodes[0]),),
        )

    for node in sorted(
        {end for each in new if each.predicate == SKOS.exactMatch for end in _ends(each)}, key=str
    ):
        groups = defaultdict(list)
        for other in sorted(linked(graph, node, SKOS.exactMatch), key=str):
            if home(other) is not home(node) and not (home(other) or graph).is_deprecated(other):
                groups[id(home(other)) if home(other) else namespace_of(other.value)].append(other)
        for others in groups.values():
            links = {canonical(Triple(node, SKOS.exactMatch, other)) for other in others}
            severity = Severity.ERROR if home(node) and home(others[0]) else Severity.WARNING
            if len(others) > 1 and links & new and (warnings or severity is Severity.ERROR):
                yield finding(
                    DOUBLE_MATCH,
                    severity,
                    [node, *others],
                    "{first} has several exact matches in one vocabulary: {others}",
                    links,
                )

    @cache
    def steps(node: Node) -> dict[Node, Triple]:
        """To what is the same or broader."""
        ways = [(kind, linked(graph, node, kind)) for kind in (SKOS.exactMatch, SKOS.broadMatch)]
        ways.append((SKOS.broader, superiors(home(node) or graph, node)))
        return {to: canonical(Triple(node, kind, to)) for kind, ends in ways for to in ends if home(to)}

    starts = [end for each in new if all(map(home, _ends(each))) for end in _ends(each)]
    edges = [
        (node, to, link) for node in sorted(reach(starts, steps), key=str) for to, link in steps(node).items()
    ]
    before, after = _components(each for each in edges if each[2] not in new), _components(edges)
    tangles = defaultdict(list)
    for node, to, link in edges:
        if after[node] == after[to] and before.get(node, -1) != before.get(to, -2):
            tangles[after[node]].append((node, link))
    for tangle in tangles.values():
        if any(link.predicate == SKOS.broader for _, link in tangle):
            nodes = sorted(
                {node for node, _ in tangle}, key=lambda node: (home(node) is not graph, str(node))
            )
            yield finding(
                MAPPING_CYCLE,
                Severity.ERROR,
                nodes,
                "{first} is its own ancestor by way of {others}",
                {link for _, link in tangle},
            )


def _ends(link: Triple) -> list[Node]:
    return [subject_of(link), *([link.object] if isinstance(link.object, Node) else [])]


def _components(edges: Iterable[tuple[Node, Node, Triple]]) -> dict[Term, int]:
    places: dict[Node, int] = {}
    graph: rustworkx.PyDiGraph[None, None] = rustworkx.PyDiGraph()
    graph.extend_from_edge_list(
        [
            (places.setdefault(one, len(places)), places.setdefault(other, len(places)))
            for one, other, _ in edges
        ]
    )
    nodes = list(places)
    return {
        nodes[at]: number
        for number, part in enumerate(rustworkx.strongly_connected_components(graph))
        for at in part
    }
