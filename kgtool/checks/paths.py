"""The checks that follow paths. Their shapes' own queries are quadratic on deep or wide hierarchies, so
these find the same results with graph algorithms; property tests hold the two together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import chain, count, islice, pairwise

import rustworkx as rx
from pyoxigraph import BlankNode, NamedNode, Store, Triple

from kgtool.checks.findings import Finding, Result
from kgtool.checks.hierarchy import Hierarchy, Link, Spelt
from kgtool.checks.node_labels import Names
from kgtool.checks.shapes import PLACEHOLDER, Rule
from kgtool.namespaces import SKOS
from kgtool.store.graph import Graph, Node

_STEPS_SHOWN = 8
_LARGEST_CLUSTER = 300
#: Each with the property that states it.
_Links = dict[Link, NamedNode]


class PathChecks:
    def __init__(self, graph: Store, names: Names) -> None:
        self._graph, self._names = Graph(graph), names
        self._name = cache(lambda concept: names(_node(concept)))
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
                tuple(map(_id, members)),
                f"{self._name(start)} is its own ancestor: {path}{tangle}",
                parts=tuple(" ".join(map(_id, link)) for link in links),
                triples=tuple(_statement(link, self._entailed.links[link]) for link in links),
                results=tuple(Result(_node(child), None, _node(parent)) for child, parent in links),
            )

    def _related_clashes(self, rule: Rule) -> Iterator[Finding]:
        for link, kind in (_unordered(self._links(SKOS.relatedMatch)) | self._related).items():
            if ways := [way for way in (link, link[::-1]) if self._entailed.is_under(*way)]:
                path = self._path(self._entailed.climb(*ways[0], brief=True), ways[0][1])
                trace = partial(_trace, self._entailed, *ways[0])
                yield self._finding(rule, link, kind, f": {path}", trace, ways=ways)

    def _mapping_clashes(self, rule: Rule) -> Iterator[Finding]:
        others = [self._links(kind) for kind in (SKOS.broadMatch, SKOS.narrowMatch, SKOS.relatedMatch)]
        # With links both ways, each class of exact matches is a group on common cycles.
        exact = Hierarchy(self._upward(SKOS.exactMatch, SKOS.exactMatch) if any(others) else {})
        for link, kind in (each for links in others for each in links.items()):
            if exact.is_under(*link):
                yield self._finding(rule, link, kind, "", partial(_trace, exact, *link), path=kind)

    def _redundant_links(self, rule: Rule) -> Iterator[Finding]:
        hierarchy = self._direct
        for child, parents in self._parents.items():
            if len(parents) < 2:
                continue
            ways = sorted([way for way in parents if not hierarchy.in_one_group(child, way)])
            for parent in parents:
                way = next((way for way in ways if way != parent and hierarchy.is_under(way, parent)), None)
                if way is not None:
                    path = self._path(chain([child], hierarchy.climb(way, parent, brief=True)), parent)
                    trace = partial(_trace, hierarchy, way, parent, start=child)
                    yield self._finding(rule, (child, parent), SKOS.broader, f": {path}", trace)

    def _only_transitive(self, rule: Rule) -> Iterator[Finding]:
        for child, parent in self._transitive:
            if child != parent and not self._direct.is_under(child, parent):
                yield self._finding(rule, (child, parent), SKOS.broaderTransitive)

    def _related_siblings(self, rule: Rule) -> Iterator[Finding]:
        for link, kind in self._related.items():
            if shared := set(self._parents.get(link[0], ())).intersection(self._parents.get(link[1], ())):
                parent = min(shared)
                trace = partial(_under, link, parent)
                yield self._finding(
                    rule, link, kind, f" under {self._name(parent)}", trace, ways=[link, link[::-1]]
                )

    def _clusters(self, rule: Rule) -> Iterator[Finding]:
        index: dict[Spelt, int] = defaultdict(count().__next__)
        linked: rx.PyGraph[None, None] = rx.PyGraph()
        links = chain(self._broader, self._stated_related)
        linked.extend_from_edge_list([(index[first], index[second]) for first, second in links])
        nodes = list(index)
        tops = {top for top, _ in self._upward(SKOS.topConceptOf, SKOS.hasTopConcept)}
        for component in rx.connected_components(linked):
            if not 1 < len(component) <= min(_LARGEST_CLUSTER, len(nodes) / 2):
                continue
            members = sorted(nodes[number] for number in component)
            roots = [member for member in members if member not in self._parents]
            if roots and tops.isdisjoint(members):
                named = self._names.several(list(map(_node, members)))
                yield Finding(
                    rule.check,
                    rule.severity,
                    tuple(map(_id, members)),
                    f"{named} are linked to each other but to nothing else",
                    parts=tuple(map(_id, roots)),
                    results=tuple(Result(_node(root)) for root in roots),
                )

    def _finding(
        self,
        rule: Rule,
        link: Link,
        kind: NamedNode,
        detail: str = "",
        trace: Callable[[], Iterable[Triple]] | None = None,
        *,
        ways: list[Link] | None = None,
        path: NamedNode | None = None,
    ) -> Finding:
        """A fault of one statement, which the shape reports from each of `ways`, or else as it is stated."""
        ways, nodes = ways or [link], {end: _node(end) for end in link}
        this, value = ways[0]
        names = {"this": self._name(this), "value": self._name(value), "path": self._names(kind)}
        return Finding(
            rule.check,
            rule.severity,
            (_id(this), _id(value)),
            PLACEHOLDER.sub(lambda placeholder: names[placeholder[1]], rule.message) + detail,
            parts=(f"{_id(link[0])} {kind.value} {_id(link[1])}",),
            triples=(Triple(nodes[link[0]], kind, nodes[link[1]]),),
            results=tuple([Result(nodes[first], path, nodes[second]) for first, second in ways]),
            trace=trace,
        )

    def _path(self, concepts: Iterator[Spelt], last: Spelt, steps: int = _STEPS_SHOWN) -> str:
        first = list(islice(concepts, steps))
        return " → ".join(map(self._name, first)) + (
            "" if first[-1] == last else f" → … → {self._name(last)}"
        )

    def _ends(self, kind: NamedNode) -> list[list[Spelt]]:
        """The subjects and the objects of a property's links."""
        return self._graph.columns("reasoning/links", link=kind.value)

    def _links(self, kind: NamedNode) -> _Links:
        return dict.fromkeys(zip(*self._ends(kind), strict=True), kind)

    def _upward(self, up: NamedNode, down: NamedNode) -> _Links:
        parents, children = self._ends(down)
        return dict.fromkeys(
            chain(zip(*self._ends(up), strict=True), zip(children, parents, strict=True)), up
        )

    @cached_property
    def _broader(self) -> _Links:
        return self._upward(SKOS.broader, SKOS.narrower)

    @cached_property
    def _transitive(self) -> _Links:
        return self._upward(SKOS.broaderTransitive, SKOS.narrowerTransitive)

    @cached_property
    def _stated_related(self) -> _Links:
        return self._links(SKOS.related)

    @cached_property
    def _related(self) -> _Links:
        return _unordered(self._stated_related)

    @cached_property
    def _parents(self) -> dict[Spelt, list[Spelt]]:
        parents = defaultdict(list)
        for child, parent in self._broader:
            parents[child].append(parent)
        return dict(parents)

    @cached_property
    def _direct(self) -> Hierarchy:
        return Hierarchy(self._broader)

    @cached_property
    def _entailed(self) -> Hierarchy:
        """Every link that entails skos:broaderTransitive."""
        further = self._transitive | self._upward(SKOS.broadMatch, SKOS.narrowMatch)
        return Hierarchy(further | self._broader) if further else self._direct


def _node(concept: Spelt) -> Node:
    return NamedNode(concept[1:-1]) if concept[0] == "<" else BlankNode(concept[2:])


def _id(concept: Spelt) -> str:
    return concept[1:-1] if concept[0] == "<" else concept


def _statement(link: Link, kind: NamedNode) -> Triple:
    return Triple(_node(link[0]), kind, _node(link[1]))


def _unordered(links: _Links) -> _Links:
    """Each pair of different concepts once."""
    return {
        link if _id(link[0]) < _id(link[1]) else link[::-1]: kind
        for link, kind in links.items()
        if link[0] != link[1]
    }


def _trace(hierarchy: Hierarchy, concept: Spelt, ancestor: Spelt, start: Spelt = "") -> Iterator[Triple]:
    path = chain([start] if start else [], hierarchy.climb(concept, ancestor))
    return (_statement(link, hierarchy.links[link]) for link in pairwise(path))


def _under(children: Link, parent: Spelt) -> Iterator[Triple]:
    return (_statement((child, parent), SKOS.broader) for child in children)
