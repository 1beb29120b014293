"""The checks that follow paths. Their shapes' own queries are quadratic on deep or wide hierarchies, so
these find the same results with graph algorithms; property tests hold the two together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice

import rustworkx as rx
from pyoxigraph import DefaultGraph, NamedNode, Store, Triple

from kgtool.checks.findings import Finding, Result, term_id
from kgtool.checks.hierarchy import Hierarchy, Link
from kgtool.checks.node_labels import Names
from kgtool.checks.shapes import PLACEHOLDER, Rule
from kgtool.namespaces import SKOS
from kgtool.store.graph import Node

_STEPS_SHOWN = 8
_LARGEST_CLUSTER = 300


class PathChecks:
    def __init__(self, graph: Store, names: Names) -> None:
        self._graph, self._names = graph, names
        self.by_name: dict[str, Callable[[Rule], Iterator[Finding]]] = {
            "hierarchy-cycle": self._cycles,
            "related-clash": self._related_clashes,
            "mapping-clash": self._mapping_clashes,
            "redundant-broader": self._redundant_links,
            "only-transitive": self._only_transitive,
            "related-siblings": self._related_siblings,
            "disconnected-cluster": self._clusters,
        }

    def _cycles(self, rule: Rule) -> Iterator[Finding]:
        for links in self._entailed.cycles():
            members = list(dict.fromkeys(child for child, _ in links))
            start, parent = next((link for link in links if link[0] != link[1]), links[0])
            path = self._path(chain([start], self._entailed.climb(parent, start)), start, steps=30)
            tangle = f"; {len(members):,} concepts are on cycles with it" if len(links) > len(members) else ""
            yield Finding(
                rule.check,
                rule.severity,
                tuple(map(term_id, members)),
                f"{self._names(start)} is its own ancestor: {path}{tangle}",
                parts=tuple(map(_part, links)),
                triples=tuple(Triple(link[0], self._entailed.links[link], link[1]) for link in links),
                results=tuple(Result(child, None, parent) for child, parent in links),
            )

    def _related_clashes(self, rule: Rule) -> Iterator[Finding]:
        for (first, second), stated in _unordered(self._related, self._links(SKOS.relatedMatch)).items():
            ways = [way for way in ((first, second), (second, first)) if self._entailed.is_under(*way)]
            if ways:
                path = self._path(self._entailed.climb(*ways[0], brief=True), ways[0][1])
                yield self._finding(
                    rule, ways, stated, f": {path}", partial(_trace, self._entailed, *ways[0])
                )

    def _mapping_clashes(self, rule: Rule) -> Iterator[Finding]:
        others = [self._links(kind) for kind in (SKOS.broadMatch, SKOS.narrowMatch, SKOS.relatedMatch)]
        for link, stated, exact in _within_classes(
            self._links(SKOS.exactMatch) if any(others) else {}, others
        ):
            yield self._finding(
                rule, [link], stated, "", partial(_trace, exact, *link), path=stated.predicate
            )

    def _redundant_links(self, rule: Rule) -> Iterator[Finding]:
        hierarchy = self._direct
        for child, parents in self._parents.items():
            if len(parents) < 2:
                continue
            ways = sorted((way for way in parents if not hierarchy.in_one_group(child, way)), key=str)
            for parent in parents:
                way = next((way for way in ways if way != parent and hierarchy.is_under(way, parent)), None)
                if way is not None:
                    path = self._path(chain([child], hierarchy.climb(way, parent, brief=True)), parent)
                    trace = partial(_trace, hierarchy, way, parent, start=child)
                    stated = Triple(child, SKOS.broader, parent)
                    yield self._finding(rule, [(child, parent)], stated, f": {path}", trace)

    def _only_transitive(self, rule: Rule) -> Iterator[Finding]:
        for child, parent in self._transitive:
            if child != parent and not self._direct.is_under(child, parent):
                yield self._finding(rule, [(child, parent)], Triple(child, SKOS.broaderTransitive, parent))

    def _related_siblings(self, rule: Rule) -> Iterator[Finding]:
        parents, none = self._parents, set[Node]()
        for (first, second), stated in _unordered(self._related).items():
            if shared := parents.get(first, none) & parents.get(second, none):
                parent = min(shared, key=str)
                trace = (Triple(first, SKOS.broader, parent), Triple(second, SKOS.broader, parent))
                ways = [(first, second), (second, first)]
                yield self._finding(rule, ways, stated, f" under {self._names(parent)}", trace.__iter__)

    def _clusters(self, rule: Rule) -> Iterator[Finding]:
        index: dict[Node, int] = {}
        linked: rx.PyGraph[None, None] = rx.PyGraph()
        linked.extend_from_edge_list(
            [
                (index.setdefault(first, len(index)), index.setdefault(second, len(index)))
                for first, second in chain(self._broader, self._related)
            ]
        )
        nodes = list(index)
        tops = {top for top, _ in self._upward(SKOS.topConceptOf, SKOS.hasTopConcept)}
        for component in rx.connected_components(linked):
            if not 1 < len(component) <= min(_LARGEST_CLUSTER, len(nodes) / 2):
                continue
            members = sorted((nodes[number] for number in component), key=str)
            roots = [member for member in members if member not in self._parents]
            if roots and tops.isdisjoint(members):
                yield Finding(
                    rule.check,
                    rule.severity,
                    tuple(map(term_id, members)),
                    f"{self._names.several(members)} are linked to each other but to nothing else",
                    parts=tuple(map(term_id, roots)),
                    results=tuple(map(Result, roots)),
                )

    def _finding(
        self,
        rule: Rule,
        ways: list[Link],
        stated: Triple,
        detail: str = "",
        trace: Callable[[], Iterable[Triple]] | None = None,
        path: NamedNode | None = None,
    ) -> Finding:
        """A fault of one statement, which the shape reports from each of `ways`."""
        this, value = ways[0]
        terms = {"this": this, "value": value, "path": stated.predicate}
        message = PLACEHOLDER.sub(lambda placeholder: self._names(terms[placeholder[1]]), rule.message)
        return Finding(
            rule.check,
            rule.severity,
            (term_id(this), term_id(value)),
            message + detail,
            parts=(" ".join(map(term_id, stated)),),
            triples=(stated,),
            results=tuple([Result(first, path, second) for first, second in ways]),
            trace=trace,
        )

    def _path(self, nodes: Iterator[Node], last: Node, steps: int = _STEPS_SHOWN) -> str:
        first = list(islice(nodes, steps))
        return self._names.path(first) + ("" if first[-1] == last else f" → … → {self._names(last)}")

    def _links(self, predicate: NamedNode) -> dict[Link, NamedNode]:
        quads = self._graph.quads_for_pattern(None, predicate, None, DefaultGraph())
        return {(first, second): predicate for first, _, second, _ in quads if isinstance(second, Node)}

    def _upward(self, up: NamedNode, down: NamedNode) -> dict[Link, NamedNode]:
        return {(child, parent): up for parent, child in self._links(down)} | self._links(up)

    @cached_property
    def _broader(self) -> dict[Link, NamedNode]:
        return self._upward(SKOS.broader, SKOS.narrower)

    @cached_property
    def _transitive(self) -> dict[Link, NamedNode]:
        return self._upward(SKOS.broaderTransitive, SKOS.narrowerTransitive)

    @cached_property
    def _related(self) -> dict[Link, NamedNode]:
        return self._links(SKOS.related)

    @cached_property
    def _parents(self) -> dict[Node, set[Node]]:
        parents = defaultdict(set)
        for child, parent in self._broader:
            parents[child].add(parent)
        return dict(parents)

    @cached_property
    def _direct(self) -> Hierarchy:
        return Hierarchy(self._broader)

    @cached_property
    def _entailed(self) -> Hierarchy:
        """Every link that entails skos:broaderTransitive."""
        further = self._transitive | self._upward(SKOS.broadMatch, SKOS.narrowMatch)
        return Hierarchy(further | self._broader) if further else self._direct


def _part(link: Link) -> str:
    return f"{term_id(link[0])} {term_id(link[1])}"


def _unordered(*kinds: dict[Link, NamedNode]) -> dict[Link, Triple]:
    """Each pair of different concepts once, with a statement that links them."""
    pairs = {}
    for links in reversed(kinds):
        for (first, second), predicate in links.items():
            if first != second:
                pair = (first, second) if first.value < second.value else (second, first)
                pairs[pair] = Triple(pair[0], predicate, pair[1])
    return pairs


def _trace(
    hierarchy: Hierarchy, concept: Node, ancestor: Node, start: Node | None = None
) -> Iterator[Triple]:
    return hierarchy.statements(chain([start] if start else [], hierarchy.climb(concept, ancestor)))


def _within_classes(
    same: dict[Link, NamedNode], kinds: list[dict[Link, NamedNode]]
) -> Iterator[tuple[Link, Triple, Hierarchy]]:
    """The links whose ends are the same by a symmetric, transitive property."""
    # With links both ways, each class of equals is a group on common cycles.
    classes = Hierarchy(same | {(second, first): kind for (first, second), kind in same.items()})
    for links in kinds:
        for (first, second), predicate in links.items():
            if classes.is_under(first, second):
                yield (first, second), Triple(first, predicate, second), classes
