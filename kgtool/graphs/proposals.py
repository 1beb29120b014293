"""Proposals about a vocabulary's concepts, and the one form in which a link is decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, SKOS
from kgtool.store.graph import Term
from kgtool.store.predictions import Change
from kgtool.store.runs import statement_node

Status = OneOf["pending", "accepted", "rejected"]

#: Each property's inverse, the canonical direction first. A symmetric one is its own.
_CANONICAL_FIRST = [
    (SKOS.broader, SKOS.narrower),
    (SKOS.broadMatch, SKOS.narrowMatch),
    (SKOS.topConceptOf, SKOS.hasTopConcept),
    *((each, each) for each in (SKOS.related, SKOS.exactMatch, SKOS.closeMatch, SKOS.relatedMatch)),
    *((each, each) for each in (KG.synonym, KG.noRelation)),
]
INVERSES = dict(_CANONICAL_FIRST) | {second: first for first, second in _CANONICAL_FIRST}
_TURNED = {second for first, second in _CANONICAL_FIRST if first != second}


def both_directions(triple: Triple) -> list[Triple]:
    value: Term = triple.object
    if triple.predicate in INVERSES and not isinstance(value, Literal):
        return [triple, Triple(value, INVERSES[triple.predicate], triple.subject)]
    return [triple]


def canonical(triple: Triple) -> Triple:
    """One form for a link, whichever way round it was stated."""
    forms = both_directions(triple)
    if forms[0].predicate == forms[-1].predicate:
        return min(forms, key=str) if len(forms) > 1 else triple
    return forms[triple.predicate in _TURNED]


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """Changes that are decided together. The first says what the proposal is about."""

    changes: tuple[Change, ...]
    #: The label of each concept in `changes` that the vocabulary does not have yet.
    new_concepts: Mapping[NamedNode, Literal] = field(default_factory=dict)
    run: str = ""
    number: int = 0
    score: float | None = None
    evidence: str = ""
    status: Status = "pending"
    #: A runner-up answer, which is only accepted by choice and never for its score.
    alternative: bool = False
    #: For a proposal that was read from the log, its decision's number.
    decision: int = 0
    #: Why it cannot be applied to today's vocabulary. If it was accepted earlier, it is suspended.
    obstacle: str = ""
    #: The run's own names for nodes that the target does not describe, such as a record's subjects.
    names: Mapping[NamedNode, str] = field(default_factory=dict)
    #: The two terms as the run spelt them, where both turned out to name one concept.
    terms: tuple[str, str] | None = None

    @cached_property
    def key(self) -> Change:
        """What a decision is kept under, so that it holds for every run that proposes the same."""
        return Change(canonical(self.changes[0].triple), self.changes[0].removes)

    @property
    def statement(self) -> NamedNode:
        return statement_node(self.run, self.number)
