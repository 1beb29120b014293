"""The one reader of runs: predictions, what a run says of their terms, and its columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import count, takewhile
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, RDF
from kgtool.store.graph import Node, Term, as_stored, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.store.run_columns import RunColumns, stored_columns
from kgtool.store.runs import statement_node
from kgtool.store.snapshots import Snapshot

_NODES_REMEMBERED = 2**16
#: The details that reviewing needs.
_DETAILS = (KG.alternative, KG.droppedBecause, KG.asWritten, KG.kind, KG.restores, KG.wording)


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

    @property
    def language(self) -> str | None:
        return self.entry.provenance.get("language")

    def predictions(self, numbers: Collection[int] | None = None) -> Iterator[tuple[int, Prediction]]:
        """All in order, or those that have these numbers. They come without their context."""
        if numbers is None:
            found = ((number, self._prediction(number)) for number in range(1, self.entry.predictions + 1))
        else:
            # Neighbours are stored together.
            read = {number: self._prediction(number) for number in sorted(numbers)}
            found = ((number, read[number]) for number in numbers)
        return ((number, each) for number, each in found if each)

    def value(self, node: Term, predicate: NamedNode) -> Term | None:
        """What the run says of a node, such as a term's text."""
        return (
            self._said_of(node).get(predicate) if type(node) is NamedNode and self._uses(predicate) else None
        )

    def by_number(self, *properties: NamedNode) -> list[dict[int, Term]]:
        """For each property, its values by the numbers of their predictions. Companions are left out."""
        columns: dict[NamedNode, dict[int, Term]] = {each: {} for each in properties}
        for number in range(1, self.entry.predictions + 1):
            for triple in self.graph.match(statement_node(self.name, number)):
                if (column := columns.get(triple.predicate)) is not None:
                    column[number] = triple.object
        return list(columns.values())

    def columns(self) -> list[RunColumns]:
        """Any thread may ask."""
        parts = list(stored_columns(self.snapshot, self.name))
        if parts and sum(each.predictions for each in parts) == self.entry.predictions:
            return parts
        # Format 1 has the triples alone, and a file may have been lost.
        facts = (fact for each in (KG.denotes, KG.newLabel) for fact in self.graph.match(None, each))
        return [RunColumns.of(RunReader(self.snapshot, self.name).predictions(), facts, {})]

    def _describe(self, node: Term) -> dict[NamedNode, Term]:
        return {triple.predicate: triple.object for triple in self.graph.match(node)}

    def _prediction(self, number: int) -> Prediction | None:
        lead = statement_node(self.name, number)
        if KG.number not in (said := self._describe(lead)):
            return None
        places = count(1) if self._uses(KG.partOf) else ()
        parts = takewhile(bool, (self._describe(NamedNode(f"{lead.value}.{place}")) for place in places))
        return _prediction(said, list(map(_operation, parts)))


def _operation(said: Mapping[NamedNode, Term]) -> Operation:
    triple = Triple(cast(Node, said[RDF.subject]), cast(NamedNode, said[RDF.predicate]), said[RDF.object])
    return Operation(as_stored(triple), KG.removes in said)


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
