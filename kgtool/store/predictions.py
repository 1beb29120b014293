"""What every predictor returns: a scored statement with its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, parse

from kgtool.namespaces import KG, RDF
from kgtool.store.graph import Term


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
    return (quad.triple for quad in parse(reified_text(lead, operations), RdfFormat.N_TRIPLES, lenient=True))


def reified_text(lead: NamedNode, operations: Sequence[Operation]) -> str:
    """`reify` as N-Triples, which is much quicker to make. Oxigraph spells and escapes each term."""
    text = ""
    for place, (triple, removes) in enumerate(operations):
        node = f"<{lead.value}.{place}>" if place else str(lead)
        text += (
            f"{node} <{RDF.iri}type> <{RDF.iri}Statement> .\n"
            f"{node} <{RDF.iri}subject> {triple.subject} .\n"
            f"{node} <{RDF.iri}predicate> {triple.predicate} .\n"
            f"{node} <{RDF.iri}object> {_spelt(triple.object)} .\n"
        )
        if removes:
            text += f"{node} {KG.removes} {Literal(True)} .\n"
        if place:
            text += f"{node} {KG.partOf} {lead} .\n"
    return text


def _spelt(term: Term) -> str:
    return f"<<( {term} )>>" if type(term) is Triple else str(term)
