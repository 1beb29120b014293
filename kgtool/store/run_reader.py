"""The one reader of runs: predictions, what a run says of their terms, and its columns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, RDF
from kgtool.store.graph import Node, Term, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_columns import RunColumns, stored_columns
from kgtool.store.runs import statement_node
from kgtool.store.snapshots import Snapshot

_NODES_REMEMBERED = 4096
#: Reading one prediction by its number costs about as much as this many of a whole run.
_LOOK_UP_COST = 4
#: The details that reviewing needs.
_DETAILS = (KG.alternative, KG.droppedBecause, KG.asWritten, KG.kind, KG.restores, KG.wording)
_PROPERTIES = (RDF.subject, RDF.predicate, RDF.object, KG.rank, KG.score, KG.evidence, KG.removes, *_DETAILS)


class RunReader:
    """Valid while its snapshot is open."""

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self.name, self.entry, self.snapshot = name, snapshot.catalogue.whole_run(name), snapshot
        self.graph = snapshot.graph(self.entry)
        # In a large store, each look-up takes a tenth of a millisecond, and a page would make a thousand.
        self._uses = cache(partial(self.graph.has, None))
        self._said_of = lru_cache(_NODES_REMEMBERED)(self._describe)
        #: All that the run says of a node, in order.
        self.facts = lru_cache(_NODES_REMEMBERED)(lambda node: sorted(self.graph.match(node), key=str))
        self._columns: dict[NamedNode, dict[Term, Term]] | None = None

    @property
    def language(self) -> str | None:
        return self.entry.provenance.get("language")

    def predictions(self, numbers: Collection[int] | None = None) -> Iterator[tuple[int, Prediction]]:
        """All in order, or those that have these numbers. They come without their context."""
        if numbers is not None and len(numbers) <= max(self.entry.predictions / _LOOK_UP_COST, 100):
            found = ((number, self._prediction(number)) for number in numbers)
            yield from ((number, each) for number, each in found if each)
            return
        companions = defaultdict(list)
        for lead, subject, predicate, value, removes in self.graph.select("store/companions"):
            operation = Operation(Triple(subject, predicate, value), removes is not None)
            companions[int(lead.value.rpartition("#")[2])].append(operation)
        columns = dict(zip(_PROPERTIES, self.by_number(*_PROPERTIES), strict=True))
        used = [(name, column) for name, column in columns.items() if column]
        # Whoever reads most of a run asks about most of its terms meanwhile.
        self._columns = {}
        try:
            for number in sorted(columns[RDF.subject]) if numbers is None else numbers:
                if said := {name: column[number] for name, column in used if number in column}:
                    yield number, _prediction(said, companions.get(number, ()))
        finally:
            self._columns = None

    def value(self, node: Term, predicate: NamedNode) -> Term | None:
        """What the run says of a node, such as a term's text."""
        if type(node) is not NamedNode or not self._uses(predicate):
            return None
        if self._columns is None:
            return self._said_of(node).get(predicate)
        if predicate not in self._columns:
            rows = self.graph.select("store/column", property=predicate.value)
            self._columns[predicate] = {row[0]: row[1] for row in rows}
        return self._columns[predicate].get(node)

    def by_number(self, *properties: NamedNode) -> list[dict[int, Term]]:
        """For each property, its values by the numbers of their predictions. Companions are left out."""
        # Oxigraph lets other threads run while it joins.
        with ThreadPoolExecutor(2) as readers:
            return list(readers.map(self._by_number, properties))

    def columns(self) -> RunColumns:
        """Any thread may ask."""
        columns = stored_columns(self.snapshot, self.name)
        if columns.predictions == self.entry.predictions:
            return columns
        # Format 1 has the triples alone, and a file may have been lost.
        facts = (fact for each in (KG.denotes, KG.newLabel) for fact in self.graph.match(None, each))
        return RunColumns.of(RunReader(self.snapshot, self.name).predictions(), facts)

    def _by_number(self, predicate: NamedNode) -> dict[int, Term]:
        rows = (
            self.graph.select("store/statements", property=predicate.value) if self._uses(predicate) else ()
        )
        return {int(number): value for value, numbers in rows for number in numbers.value.split()}

    def _describe(self, node: Term) -> dict[NamedNode, Term]:
        return {triple.predicate: triple.object for triple in self.graph.match(node)}

    def _prediction(self, number: int) -> Prediction | None:
        lead = statement_node(self.name, number)
        if KG.number not in (said := self._said_of(lead)):
            return None
        parts = self.graph.subjects(KG.partOf, lead) if self._uses(KG.partOf) else []
        parts.sort(key=lambda part: (len(part.value), part.value))
        return _prediction(said, [_operation(self._said_of(part)) for part in parts])


def _operation(said: Mapping[NamedNode, Term]) -> Operation:
    triple = Triple(cast(Node, said[RDF.subject]), cast(NamedNode, said[RDF.predicate]), said[RDF.object])
    return Operation(triple, KG.removes in said)


def _prediction(said: Mapping[NamedNode, Term], companions: Sequence[Operation]) -> Prediction:
    triple, removes = _operation(said)
    return Prediction(
        triple,
        float(text_of(said[KG.score])) if KG.score in said else None,
        text_of(said[KG.evidence]) if KG.evidence in said else "",
        int(text_of(said[KG.rank])),
        removes,
        tuple(companions),
        tuple((name, cast(Literal, said[name])) for name in _DETAILS if name in said),
    )
