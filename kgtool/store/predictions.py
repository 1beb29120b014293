"""What every predictor returns: a scored statement with its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, RDF
from kgtool.store.ntriples import triples_of


class Operation(NamedTuple):
    """One statement to add, or to take out."""

    triple: Triple
    removes: bool = False


@dataclass(frozen=True, slots=True)
class Prediction:
    """A proposal to add `triple` to the run's target or, with `removes`, to take it out."""

    triple: Triple
    score: float | None = None
    evidence: str = ""
    rank: int = 1
    removes: bool = False
    #: Further operations that are decided together with this one, such as a new concept's label.
    companions: tuple[Operation, ...] = ()
    #: Further properties of the reified statement.
    details: tuple[tuple[NamedNode, NamedNode | Literal], ...] = ()
    #: Plain facts that the run's graph asserts, such as the text of a term node.
    context: tuple[Triple, ...] = ()

    @property
    def is_proposal(self) -> bool:
        """False for an answer that could not be read, and for one that the run itself gave up."""
        return self.triple.predicate != KG.unparsed and not self.detail(KG.droppedBecause)

    def detail(self, predicate: NamedNode) -> NamedNode | Literal | None:
        return dict(self.details).get(predicate) if self.details else None


def reify(lead: NamedNode, operations: Sequence[Operation]) -> Iterator[Triple]:
    """Describe operations without asserting them. The first is the node `lead`; the others are part of it."""
    return triples_of([reified_text(str(lead), operations).encode()])


def reified_text(lead: str, operations: Sequence[tuple[Triple, bool]]) -> str:
    """`reify` as N-Triples, which is much quicker to make. Oxigraph spells and escapes each term."""
    text, rdf = "", RDF.iri
    for place, (triple, removes) in enumerate(operations):
        node = f"{lead[:-1]}.{place}>" if place else lead
        subject, predicate, value = str(triple).split(" ", 2)
        text += (
            f"{node} <{rdf}type> <{rdf}Statement> .\n"
            f"{node} <{rdf}subject> {subject} .\n"
            f"{node} <{rdf}predicate> {predicate} .\n"
            f"{node} <{rdf}object> {value} .\n"
        )
        if removes:
            text += f"{node} {KG.removes} {Literal(True)} .\n"
        if place:
            text += f"{node} {KG.partOf} {lead} .\n"
    return text
