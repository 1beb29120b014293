"""A run's predictions as proposals about a vocabulary's concepts, and what has been decided on each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.graphs.concepts import Concepts, folded
from kgtool.namespaces import KG, SKOS
from kgtool.store.decisions import Decision
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change
from kgtool.store.runs import read_predictions, statement_node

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
    return min(both_directions(triple), key=lambda form: (form.predicate in _TURNED, str(form)))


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
    #: Terms that are labels of several concepts. Such a proposal cannot be accepted.
    ambiguous: Mapping[NamedNode, str] = field(default_factory=dict)
    #: The run's own names for nodes that the target does not describe, such as a record's subjects.
    names: Mapping[NamedNode, str] = field(default_factory=dict)

    @property
    def key(self) -> Change:
        """What a decision is kept under, so that it holds for every run that proposes the same."""
        return Change(canonical(self.changes[0].triple), self.changes[0].removes)

    @property
    def statement(self) -> NamedNode:
        return statement_node(self.run, self.number)


class Resolver:
    """Fits changes to today's version of a vocabulary, which may have gained a concept that was new."""

    def __init__(self, concepts: Concepts) -> None:
        self._concepts = concepts
        self._new: dict[str, tuple[NamedNode, Literal]] = {}

    def resolve(
        self, changes: Iterable[Change], labels: Mapping[NamedNode, Literal], links: Mapping[Term, Term]
    ) -> tuple[tuple[Change, ...], dict[NamedNode, Literal]]:
        """The changes with each term replaced by its concept, and the labels of the concepts that are new."""
        new_concepts = {}

        def concept(node: Term) -> Term:
            node = links.get(node, node)
            if node not in labels or self._concepts.graph.has(node):
                return node
            label = labels[node]
            if len(known := self._concepts.named(label.value, label.language)) == 1:
                return known[0]
            node, label = self._new.setdefault(folded(label.value), (node, label))
            new_concepts[node] = label
            return node

        resolved = tuple(
            Change(Triple(concept(triple.subject), triple.predicate, concept(triple.object)), removes)
            for triple, removes in changes
        )
        return resolved, new_concepts

    def decided(self, decisions: Sequence[Decision]) -> dict[Change, Proposal]:
        """The last word on each proposal, oldest first."""
        latest: dict[Change, Proposal] = {}
        for decision in decisions:
            changes, new_concepts = self.resolve(decision.changes, decision.new_concepts, {})
            status: Status = "rejected" if decision.action == "reject" else "accepted"
            proposal = Proposal(
                changes=changes,
                new_concepts=new_concepts,
                run=decision.run,
                status=status,
                decision=decision.number,
            )
            if status == "accepted":
                # Taking a triple out rejects adding it, and the other way round.
                opposite = Change(proposal.key.triple, not proposal.key.removes)
                latest[opposite] = Proposal(changes=(opposite,), status="rejected")
            latest.pop(proposal.key, None)
            latest[proposal.key] = proposal
        return latest

    def proposals(self, name: str, run: Graph, decided: Mapping[Change, Proposal]) -> list[Proposal]:
        """A run's predictions in order, but for unreadable answers and those that the run itself gave up."""
        links: dict[Term, Term] = {each.subject: each.object for each in run.match(None, KG.denotes)}
        labels: dict[Term, Term] = {each.subject: each.object for each in run.match(None, KG.newLabel)}
        unlinked: dict[Term, Term] = {
            each.subject: each.object for each in run.match(None, KG.text) if each.subject not in links
        }
        names: dict[Term, Term] = {each.subject: each.object for each in run.match(None, SKOS.prefLabel)}
        alternatives = {each.subject for each in run.match(None, KG.alternative)}
        dropped = {each.subject for each in run.match(None, KG.droppedBecause)}
        proposals = []
        for number, prediction in read_predictions(run).items():
            statement = statement_node(name, number)
            if prediction.triple.predicate == KG.unparsed or statement in dropped:
                continue
            stated = (Change(prediction.triple, prediction.removes), *prediction.companions)
            changes, new_concepts = self.resolve(stated, labels, links)
            lead = changes[0].triple
            earlier = decided.get(Change(canonical(lead), prediction.removes))
            ends: tuple[Term, Term] = lead.subject, lead.object
            proposals.append(
                Proposal(
                    changes=changes,
                    new_concepts=new_concepts,
                    run=name,
                    number=number,
                    score=prediction.score,
                    evidence=prediction.evidence,
                    status=earlier.status if earlier else "pending",
                    names={end: names[end].value for end in ends if end in names},
                    alternative=statement in alternatives,
                    ambiguous={end: unlinked[end].value for end in ends if end in unlinked},
                )
            )
        return proposals
