"""What a tree needs to know of a whole vocabulary: its concepts, and those that stand at the top."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from weakref import WeakKeyDictionary

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.concepts import LINKS, kinds_in, parents_by, tree_roots
from kgtool.namespaces import RDFS, SKOS
from kgtool.store.changes import Patch
from kgtool.store.graph import Node, parsed, subject_of
from kgtool.terms import folded, searchable
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.links import children, parents, reach

_OUTLINES: "WeakKeyDictionary[CuratedGraph, Outline]" = WeakKeyDictionary()


def outline_of(graph: CuratedGraph) -> "Outline":
    """The first call reads the whole source, and nothing else, so any thread may make it."""
    with suppress(KeyError):
        return _OUTLINES[graph]
    return _OUTLINES.setdefault(graph, Outline(graph))


class Outline:
    def __init__(self, graph: CuratedGraph) -> None:
        stated = cache(lambda predicate: list(graph.source.match(None, predicate)))
        self.concepts = {node for node, kind in kinds_in(stated).items() if kind == "concept"}
        above = parents_by(stated)
        self.roots = set(tree_roots(sorted(self.concepts, key=str), lambda node: above.get(node, ())))
        self._cycle_roots = {node for node in self.roots if self.concepts.intersection(above.get(node, ()))}
        #: What a concept is found by besides its SKOS labels, with the searchable text.
        self.names = [
            (searchable(folded(each.object.value)), subject_of(each), each.object)
            for predicate in (RDFS.label, SKOS.notation)
            for each in stated(predicate)
            if type(each.object) is Literal and each.subject in self.concepts
        ]
        #: Each concept's label in some languages, by which long levels are sorted.
        self.labels: dict[Node, dict[str | None, str]] = {}
        self._patches: list[Patch] = []

    def follow(self, graph: CuratedGraph) -> None:
        """Look again at the nodes of the patches that came or went."""
        earlier, self._patches = self._patches, [step.patch for step in graph.steps]
        same = len(
            list(takewhile(lambda both: both[0] is both[1], zip(earlier, self._patches, strict=False)))
        )
        lines = {
            line for each in earlier[same:] + self._patches[same:] for line in (*each.removed, *each.added)
        }
        touched = {
            end for each in parsed(lines) for end in (each.subject, each.object) if isinstance(end, Node)
        }
        if not touched:
            return
        if any("#literalForm> " in line for line in lines):
            self.labels.clear()
        for node in touched:
            self.labels.pop(node, None)

        def around(predicate: NamedNode) -> Iterator[Triple]:
            if predicate == RDFS.subClassOf:
                yield from graph.match(None, predicate)
            for node in touched if graph.may_use(predicate) else ():
                yield from graph.match(node, predicate)
                yield from graph.match(None, predicate, node) if predicate in LINKS else ()

        now = {node for node, kind in kinds_in(around).items() if kind == "concept"}
        changed = now ^ (touched & self.concepts)
        self.concepts ^= changed
        starts = touched.union(self._cycle_roots, *(children(graph, node) for node in changed))
        above = reach(starts, partial(parents, graph), self.concepts)
        roots = tree_roots(sorted(above, key=str), partial(parents, graph))
        self.roots -= above | touched
        self.roots.update(roots)
        self._cycle_roots = {node for node in roots if self.concepts.intersection(parents(graph, node))}
