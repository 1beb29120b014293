"""What every predictor returns: a scored statement with its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, QuerySolution, Triple

from kgtool.namespaces import KG, RDF


class Change(NamedTuple):
    triple: Triple
    removes: bool = False

    @classmethod
    def from_row(cls, row: QuerySolution) -> "Change":
        return cls(Triple(row["subject"], row["predicate"], row["object"]), row["removes"] is not None)


@dataclass(frozen=True, slots=True)
class Prediction:
    """A proposal to add `triple` to the run's target or, with `removes`, to take it out."""

    triple: Triple
    score: float | None = None
    evidence: str = ""
    rank: int = 1
    removes: bool = False
    #: Further changes that are decided together with this one, such as a new concept's label.
    companions: tuple[Change, ...] = ()
    #: Further properties of the reified statement.
    details: tuple[tuple[NamedNode, NamedNode | Literal], ...] = ()
    #: Plain facts that the run's graph asserts, such as the text of a term node.
    context: tuple[Triple, ...] = ()


def reify(lead: NamedNode, changes: Sequence[Change]) -> Iterator[Triple]:
    """Describe changes without asserting them. The first is the node `lead`; the others are part of it."""
    for place, (triple, removes) in enumerate(changes):
        node = NamedNode(f"{lead.value}.{place}") if place else lead
        yield Triple(node, RDF.type, RDF.Statement)
        yield Triple(node, RDF.subject, triple.subject)
        yield Triple(node, RDF.predicate, triple.predicate)
        yield Triple(node, RDF.object, triple.object)
        if removes:
            yield Triple(node, KG.removes, Literal(True))
        if place:
            yield Triple(node, KG.partOf, lead)
