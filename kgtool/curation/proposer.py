"""Turning somebody's statements into the predictions of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.graphs.targets import TermLinker
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.changes import Change, Kind
from kgtool.store.graph import Node, Term, is_typed, subject_of, text_of
from kgtool.store.predictions import Operation, Prediction
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import triple_key
from kgtool.vocabulary.labels import XL, holds, labels_of, roles_of
from kgtool.vocabulary.links import BETWEEN_CONCEPTS, canonical
from kgtool.vocabulary.verbatim import located


def prediction_of(
    operations: Sequence[Operation], evidence: str, kind: Kind = "state", words: Sequence[str] = ()
) -> Prediction:
    details = [(KG.kind, Literal(kind))] if kind != "state" else []
    if words:
        details.append((KG.wording, Literal("\t".join(" ".join(each.split()) for each in words))))
    # The store would respell these.
    if typed := [str(triple) for triple, removes in operations if is_typed(triple.object) and not removes]:
        details.append((KG.asWritten, Literal("\n".join(typed))))
    (triple, removes), *others = operations
    return Prediction(
        triple, None, evidence, removes=removes, companions=tuple(others), details=tuple(details)
    )


class Proposer:
    """Gathers statements about concepts and terms. What the vocabulary has already is only counted."""

    def __init__(self, graph: CuratedGraph, linker: TermLinker) -> None:
        self.graph, self._linker = graph, linker
        self._context: dict[Term, tuple[Triple, ...]] = {}
        #: For each new term, by the concept that it would be: what to accept with it.
        self._new: dict[Node, tuple[Node, str, list[Triple]]] = {}
        self._predictions: list[Prediction] = []
        self._own: set[Node] = set()
        self._seen: set[Operation] = set()
        self.known = 0
        #: Whether what was retracted is pending again, as it is where the editor has typed it.
        self.restores = False

    def term(
        self, label: Literal, evidence: str, iri: NamedNode | None = None, *, is_new: bool = False
    ) -> Node:
        """The node for a label. It denotes the concept that has that, or else a new one, with `iri`.

        With `is_new` it is a concept of its own, whichever other has the label as a synonym.
        """
        described = self._linker.describe(label, iri, is_new=is_new)
        self._context[node := subject_of(described[0])] = described
        if is_new:
            self._own.add(node)
        for triple in described:
            if triple.predicate == KG.newLabel:
                self._new.setdefault(subject_of(triple), (node, evidence, []))
        return node

    def concept(self, node: Node) -> Node:
        denoted = (each.object for each in self._context.get(node, ()) if each.predicate == KG.denotes)
        return next((each for each in denoted if isinstance(each, Node)), node)

    def is_new(self, node: Node) -> bool:
        return self.concept(node) in self._new

    def state(self, triple: Triple, evidence: str, parts: Sequence[Triple] = ()) -> None:
        """`parts` describe the value, where that is a blank node or a note's own resource."""
        triple = canonical(triple) if triple.predicate == SKOS.narrower else triple
        change = Change(tuple(map(Operation, (triple, *parts))))
        meant = change.substituted({end: self.concept(end) for end in change.ends() if isinstance(end, Node)})
        if (key := Operation(canonical(meant.lead))) in self._seen:
            return
        self._seen.add(key)
        subject = subject_of(meant.lead)
        if subject in self._new:
            self._state_of_new(subject, triple, evidence, parts)
        elif self._has(meant):
            self.known += 1
        elif triple.predicate == SKOS.prefLabel and self._is_named(subject, triple.object):
            words = (
                self.graph.label(subject, getattr(triple.object, "language", None)),
                "is renamed",
                text_of(triple.object),
            )
            self.propose(change.operations, evidence, "rename", words)
        else:
            self.propose(
                change.operations, evidence, "place" if triple.predicate == SKOS.broader else "state"
            )

    def propose(
        self, operations: Sequence[Operation], evidence: str, kind: Kind = "state", words: Sequence[str] = ()
    ) -> None:
        prediction = prediction_of(operations, evidence, kind, words)
        ruling = self.graph.rulings.get(triple_key(*operations[0]))
        if self.restores and ruling and ruling[1] == "retracted":
            prediction = replace(prediction, details=(*prediction.details, (KG.restores, Literal(True))))
        self._predictions.append(prediction)

    def predictions(self) -> Iterator[Prediction]:
        """New concepts first, each with its first parent and all that is said of it alone."""
        made = []
        for node, evidence, said in self._new.values():
            has_parent = bool(said) and said[0].predicate == SKOS.broader
            stated = said if has_parent else [Triple(node, RDF.type, SKOS.Concept), *said]
            made.append(
                prediction_of(list(map(Operation, stated)), evidence, "add" if node in self._own else "place")
            )
        for each in (*made, *self._predictions):
            ends = Change((Operation(each.triple), *each.companions)).ends()
            yield replace(
                each,
                context=tuple(fact for end in sorted(ends, key=str) for fact in self._context.get(end, ())),
            )

    def _state_of_new(self, concept: Node, triple: Triple, evidence: str, parts: Sequence[Triple]) -> None:
        said = self._new[concept][2]
        if triple.predicate == SKOS.broader and not (said and said[0].predicate == SKOS.broader):
            said.insert(0, triple)
        elif triple.predicate in BETWEEN_CONCEPTS:
            self.propose([Operation(triple)], evidence, "place")
        elif triple.object != SKOS.Concept and not (
            triple.predicate in XL and self._linker.names(concept, triple.object)
        ):
            said += [triple, *parts]

    def _has(self, change: Change) -> bool:
        lead = change.lead
        if lead.predicate in XL and lead.predicate != SKOS.prefLabel:
            return lead.object in roles_of(self.graph, lead.subject)
        return holds(self.graph, located(self.graph, change.operations)[0].triple)

    def _is_named(self, concept: Node, label: Term) -> bool:
        languages = [each.language for each in labels_of(self.graph, concept, SKOS.prefLabel)]
        return isinstance(label, Literal) and (
            label.language in languages or label in roles_of(self.graph, concept)
        )
