"""A run's predictions and what it says about their terms, read all at once or as they are asked for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial

from pyoxigraph import NamedNode, Triple

from kgtool.formats.documents.statements import Anchors
from kgtool.graphs.concepts import spelling_key
from kgtool.namespaces import KG, RDF
from kgtool.store.columns import read_predictions
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change, Prediction
from kgtool.store.runs import statement_node

_NODES_REMEMBERED = 4096


class RunReader:
    def __init__(self, name: str, graph: Graph, *, whole: bool = False) -> None:
        """`whole` is quicker for most of a run, and much slower for a few of its predictions."""
        self.name, self.graph, self._whole = name, graph, whole
        self.anchors = Anchors(graph)
        # In a large store, each look-up takes a tenth of a millisecond, and a page would make a thousand.
        self._uses = cache(partial(graph.has, None))
        self._said_of = lru_cache(_NODES_REMEMBERED)(partial(_said_of, graph))
        self._columns: dict[NamedNode, dict[Term, Term]] = {}

    def value(self, node: Term, predicate: NamedNode) -> Term:
        """What the run says of a node, or None."""
        if self._whole or predicate in self._columns:
            return self.column(predicate).get(node)
        return (
            self._said_of(node).get(predicate) if type(node) is NamedNode and self._uses(predicate) else None
        )

    def column(self, predicate: NamedNode) -> dict[Term, Term]:
        if predicate not in self._columns:
            self._columns[predicate] = dict(read_column(self.graph, predicate))
        return self._columns[predicate]

    def remember(self, predicate: NamedNode, column: dict[Term, Term]) -> None:
        """Take a column that was read elsewhere."""
        self._columns[predicate] = column

    def predictions(self, numbers: Iterable[int] | None = None) -> Iterator[tuple[int, Prediction]]:
        """All, or those with these numbers. Unreadable answers, and what the run gave up, are left out."""
        found: Iterable[tuple[int, Prediction | None]]
        if self._whole or numbers is None:
            every = read_predictions(self.graph)
            found = every.items() if numbers is None else ((each, every.get(each)) for each in numbers)
        else:
            found = ((each, self._prediction(each)) for each in numbers)
        for number, prediction in found:
            if prediction and not (
                prediction.triple.predicate == KG.unparsed
                or self.value(statement_node(self.name, number), KG.droppedBecause)
            ):
                yield number, prediction

    def first_spelling(self, concept: Term) -> Term:
        """Of the run's new concepts whose labels differ only in case, the one that it names first."""
        rivals = self._rival_spellings.get(concept)
        return min(rivals, key=self._first_use) if rivals else concept

    def _prediction(self, number: int) -> Prediction | None:
        lead = statement_node(self.name, number)
        said = self._said_of(lead)
        if KG.number not in said:
            return None
        ties = self.graph.match(None, KG.partOf, lead) if self._uses(KG.partOf) else ()
        parts = sorted((each.subject for each in ties), key=lambda part: (len(str(part)), str(part)))
        triple, removes = _change(said)
        return Prediction(
            triple,
            score=float(said[KG.score].value) if KG.score in said else None,
            evidence=said[KG.evidence].value if KG.evidence in said else "",
            rank=int(said[KG.rank].value),
            removes=removes,
            companions=tuple(_change(self._said_of(part)) for part in parts),
        )

    @cached_property
    def _rival_spellings(self) -> dict[Term, list[Term]]:
        alike = defaultdict(list)
        for concept, label in self.column(KG.newLabel).items():
            alike[spelling_key(label.value), label.language].append(concept)
        return {concept: rivals for rivals in alike.values() if len(rivals) > 1 for concept in rivals}

    def _first_use(self, concept: Term) -> tuple[float, int, str]:
        terms = [concept, *(each.subject for each in self.graph.match(None, KG.denotes, concept))]
        uses = (
            (float(number.value), side, str(concept))
            for term in terms
            for side, position in enumerate((RDF.subject, RDF.object))
            for use in self.graph.match(None, position, term)
            for number in self.graph.objects(use.subject, KG.number)
        )
        return min(uses, default=(float("inf"), 0, str(concept)))


def read_column(graph: Graph, predicate: NamedNode) -> Iterator[tuple[Term, Term]]:
    return ((row[0], row[1]) for row in graph.select("store/column", property=predicate.value))


def _said_of(graph: Graph, node: Term) -> dict[NamedNode, Term]:
    return {predicate: value for _, predicate, value in graph.match(node)}


def _change(said: dict[NamedNode, Term]) -> Change:
    return Change(Triple(said[RDF.subject], said[RDF.predicate], said[RDF.object]), KG.removes in said)
