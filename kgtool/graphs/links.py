"""A vocabulary's links in memory, where a path of thousands of steps is walked in milliseconds."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import SKOS
from kgtool.store.graph import Graph, Term

#: The properties that state one kind of link, and whether each states it backwards.
Forms = tuple[tuple[NamedNode, bool], ...]

UPWARD: Forms = tuple(
    (SKOS[name], turned)
    for pair in (
        ("broader", "narrower"),
        ("broaderTransitive", "narrowerTransitive"),
        ("broadMatch", "narrowMatch"),
    )
    for name, turned in zip(pair, (False, True), strict=True)
)
ACROSS: Forms = ((SKOS.related, False), (SKOS.relatedMatch, False))

_NONE: dict[Term, int] = {}
#: Looking up one property of a node takes about as long as reading this many triples from a file.
_TRIPLES_A_LOOK_UP = 40


class Links:
    def __init__(self, forms: Forms, triples: Iterable[Triple] = ()) -> None:
        self._forms = forms
        self._bits = {predicate: (1 << place, turned) for place, (predicate, turned) in enumerate(forms)}
        #: For each pair of nodes, a bit for each form that states their link.
        self._forward: dict[Term, dict[Term, int]] = {}
        self._backward: dict[Term, dict[Term, int]] = {}
        nodes: dict[Term, Term] = {}
        for triple in triples:
            if (predicate := triple.predicate) in self._bits:
                subject, value = triple.subject, triple.object
                self._set(nodes.setdefault(subject, subject), predicate, nodes.setdefault(value, value), True)

    def add(self, triple: Triple) -> None:
        """A triple that states no such link is ignored."""
        self._set(triple.subject, triple.predicate, triple.object, True)

    def discard(self, triple: Triple) -> None:
        self._set(triple.subject, triple.predicate, triple.object, False)

    def starts(self) -> Iterable[Term]:
        return (node for node, ends in self._forward.items() if ends)

    def forward(self, node: Term) -> Iterable[Term]:
        return self._forward.get(node, _NONE)

    def backward(self, node: Term) -> Iterable[Term]:
        return self._backward.get(node, _NONE)

    def leads_on(self, node: Term, predicates: Iterable[NamedNode]) -> bool:
        """Whether one of these properties states a link forward from a node."""
        wanted = sum(self._bits[predicate][0] for predicate in predicates)
        return any(bits & wanted for bits in self._forward.get(node, _NONE).values())

    def triples(self, start: Term, end: Term) -> list[Triple]:
        """The statements of one link."""
        bits = self._forward.get(start, _NONE).get(end, 0)
        return [
            Triple(end, predicate, start) if turned else Triple(start, predicate, end)
            for place, (predicate, turned) in enumerate(self._forms if bits else ())
            if bits >> place & 1
        ]

    def _set(self, start: Term, predicate: NamedNode, end: Term, stated: bool) -> None:
        if not (form := self._bits.get(predicate)) or isinstance(end, Literal | Triple):
            return
        bit, turned = form
        if turned:
            start, end = end, start
        ends, starts = self._forward.setdefault(start, {}), self._backward.setdefault(end, {})
        bits = ends.get(end, 0) | bit if stated else ends.get(end, 0) & ~bit
        ends[end] = starts[start] = bits
        if not bits:
            del ends[end], starts[start]


class StoredLinks:
    """A source's links. They are looked up node by node, until reading them all would have been as quick."""

    def __init__(
        self, forms: Forms, source: Graph, size: int, written: Callable[[], Iterable[Triple]]
    ) -> None:
        """`written` gives the source's `size` triples from its file, sooner than the database would."""
        self._forms, self._source, self._written = forms, source, written
        self._used = [form for form in forms if source.has(None, form[0])]
        self._part, self._known = Links(forms), set[tuple[Term, bool]]()
        self._allowance = size // _TRIPLES_A_LOOK_UP

    @cached_property
    def whole(self) -> Links:
        links = Links(self._forms, self._written() if self._used else ())
        self._allowance = 0
        return links

    def forward(self, node: Term) -> Iterable[Term]:
        return self._around(node, backward=False).forward(node)

    def backward(self, node: Term) -> Iterable[Term]:
        return self._around(node, backward=True).backward(node)

    def triples(self, start: Term, end: Term) -> list[Triple]:
        return self._around(start, backward=False).triples(start, end)

    def _around(self, node: Term, *, backward: bool) -> Links:
        """Links that include all of a node's in one direction."""
        if self._allowance <= 0:
            return self.whole
        if (node, backward) not in self._known and not isinstance(node, Literal | Triple):
            self._known.add((node, backward))
            self._allowance -= len(self._used)
            for predicate, turned in self._used:
                pattern = (node, predicate, None) if turned == backward else (None, predicate, node)
                for triple in self._source.match(*pattern):
                    self._part.add(triple)
        return self._part


class LayeredLinks:
    """Several sets of links read as one."""

    def __init__(self, *layers: Links | StoredLinks) -> None:
        self._layers = layers

    def forward(self, node: Term) -> list[Term]:
        return [end for layer in self._layers for end in layer.forward(node)]

    def backward(self, node: Term) -> list[Term]:
        return [start for layer in self._layers for start in layer.backward(node)]

    def triples(self, start: Term, end: Term) -> Iterator[Triple]:
        return (triple for layer in self._layers for triple in layer.triples(start, end))


def reach(
    starts: Iterable[Term], step: Callable[[Term], Iterable[Term]], within: Container[Term] | None = None
) -> set[Term]:
    """The nodes that are zero or more steps away, without leaving `within`."""
    found = {node for node in starts if within is None or node in within}
    pending = list(found)
    while pending:
        for node in step(pending.pop()):
            if node not in found and (within is None or node in within):
                found.add(node)
                pending.append(node)
    return found
