"""Fitting decisions and predictions to today's version of a vocabulary."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.graphs.concepts import Concepts, folded, spelling_key
from kgtool.graphs.proposals import Proposal, canonical
from kgtool.namespaces import KG, SKOS, SKOSXL
from kgtool.store.decisions import Decision
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change
from kgtool.store.runs import read_predictions, statement_node

_BETWEEN_CONCEPTS = (SKOS.broader, SKOS.narrower, SKOS.related, KG.synonym)
_LABELS = {
    namespace[role]: role == "prefLabel"
    for namespace in (SKOS, SKOSXL)
    for role in ("prefLabel", "altLabel", "hiddenLabel")
}


class Resolver:
    """A vocabulary may have gained a concept that was new when it was decided, or lost one that was there."""

    def __init__(self, concepts: Concepts, decisions: Sequence[Decision]) -> None:
        self._concepts, self._source = concepts, concepts.graph
        self._new: dict[tuple[str, str | None], tuple[NamedNode, Literal]] = {}
        self._withdrawn_labels = self._withdrawn(decisions)
        #: The last word on each proposal, oldest first.
        self.decided = self._last_words(decisions)
        #: The accepted proposals that can be applied.
        self.accepted = [
            each for each in self.decided.values() if each.status == "accepted" and not each.obstacle
        ]
        #: The label of each concept that they introduce.
        self.new_concepts = {
            node: label for each in self.accepted for node, label in each.new_concepts.items()
        }

    def named(self, text: str, language: str | None) -> list[NamedNode]:
        """As `Concepts.named`, but a retracted label names nothing."""
        return self._concepts.named(text, language, without=self._withdrawn_labels)

    def proposals(self, name: str, run: Graph, survivor: Callable[[Term], Term]) -> list[Proposal]:
        """A run's predictions in order, but for unreadable answers and those that the run itself gave up.

        `survivor` gives the concept that a node has been merged into.
        """
        links, labels, texts, names, alternatives, dropped = (
            _values(run, each)
            for each in (KG.denotes, KG.newLabel, KG.text, SKOS.prefLabel, KG.alternative, KG.droppedBecause)
        )
        labels = {**self.new_concepts, **labels}

        def after_merges(key: Change) -> Change:
            triple = key.triple
            moved = Triple(survivor(triple.subject), triple.predicate, survivor(triple.object))
            return Change(canonical(moved), key.removes)

        merged = {after_merges(key): proposal for key, proposal in self.decided.items()}
        proposals = []
        for number, prediction in read_predictions(run).items():
            statement, stated = statement_node(name, number), prediction.triple
            if stated.predicate == KG.unparsed or statement in dropped:
                continue
            changes = (Change(stated, prediction.removes), *prediction.companions)
            proposal = self._fitted(changes, labels, links)
            terms: tuple[Term, Term] = stated.subject, stated.object
            ambiguous = {term: texts[term].value for term in terms if term in texts and term not in links}
            if stated.predicate == KG.synonym and not ambiguous:
                proposal = self._as_label(proposal, [texts.get(term) for term in terms])
            earlier = self.decided.get(proposal.key) or merged.get(after_merges(proposal.key))
            unclear = [f"{text!r} is a label of several concepts" for text in ambiguous.values()]
            proposals.append(
                replace(
                    proposal,
                    run=name,
                    number=number,
                    score=prediction.score,
                    evidence=prediction.evidence,
                    status=earlier.status if earlier else "pending",
                    alternative=statement in alternatives,
                    names={term: names[term].value for term in terms if term in names} | ambiguous,
                    obstacle=unclear[0] if unclear else proposal.obstacle,
                )
            )
        return proposals

    def _fitted(
        self, changes: Iterable[Change], labels: Mapping[Term, Term], links: Mapping[Term, Term]
    ) -> Proposal:
        """The changes with each term replaced by its concept."""
        new_concepts, arrived = {}, set()

        def concept(node: Term) -> Term:
            node = links.get(node, node)
            if node not in labels:
                return node
            label = labels[node]
            known = [node] if self._source.has(node) else self.named(label.value, label.language)
            if len(known) == 1:
                arrived.add(known[0])
                return known[0]
            node, label = self._new.setdefault((spelling_key(label.value), label.language), (node, label))
            new_concepts[node] = label
            return node

        fitted = tuple(
            Change(Triple(concept(triple.subject), triple.predicate, concept(triple.object)), removes)
            for triple, removes in changes
        )
        obstacle = ""
        for triple, removes in fitted:
            if removes or triple.predicate == KG.noRelation:
                continue
            ends = (
                [triple.subject, triple.object] if triple.predicate in _BETWEEN_CONCEPTS else [triple.subject]
            )
            for end in ends:
                if not (end in new_concepts or self._source.has(end) or self._source.has(None, None, end)):
                    obstacle = f"the vocabulary no longer has {end}"
            # It was to add a label, and must not deprecate a concept instead.
            if triple.predicate == KG.synonym and arrived and not new_concepts and len(set(ends)) > 1:
                obstacle = "the synonym now belongs to another concept"
        return Proposal(changes=fitted, new_concepts=new_concepts, obstacle=obstacle)

    def _as_label(self, proposal: Proposal, texts: Sequence[Term]) -> Proposal:
        """Sharing another concept's alternative label, such as an acronym, is no reason to merge the two."""
        triple = proposal.changes[0].triple
        if proposal.new_concepts or proposal.obstacle or triple.subject == triple.object or not all(texts):
            return proposal
        ends: tuple[Term, Term] = triple.subject, triple.object
        for concept, other, text in zip(ends, reversed(ends), texts, strict=True):
            preferred, lesser = (
                [
                    label
                    for label in self._concepts.labels_of(concept, role)
                    if folded(label.value) == folded(text.value)
                ]
                for role in ("prefLabel", "altLabel")
            )
            if lesser and not preferred:
                return Proposal(changes=(Change(Triple(other, SKOS.altLabel, min(lesser, key=str))),))
        return proposal

    def _last_words(self, decisions: Sequence[Decision]) -> dict[Change, Proposal]:
        latest: dict[Change, Proposal] = {}
        for decision in decisions:
            proposal = replace(
                self._fitted(decision.changes, decision.new_concepts, {}),
                run=decision.run,
                status="rejected" if decision.action == "reject" else "accepted",
                decision=decision.number,
            )
            latest.pop(proposal.key, None)
            latest[proposal.key] = proposal
        # Taking a triple out rejects adding it, and the other way round. The later one wins.
        for key in reversed(list(latest)):
            if latest[key].status == "accepted":
                opposite = Change(key.triple, not key.removes)
                latest[opposite] = Proposal(changes=(opposite,), status="rejected")
        return latest

    def _withdrawn(self, decisions: Sequence[Decision]) -> set[tuple[Term, Term, bool]]:
        """Labels that were taken out, and not merely given another role."""
        latest = {
            each.changes[0].triple: each for each in decisions if each.changes[0].triple.predicate in _LABELS
        }
        return {
            (triple.subject, text, _LABELS[triple.predicate])
            for triple, decision in latest.items()
            if decision.action != "reject" and all(change.removes for change in decision.changes)
            for text in self._concepts.texts(triple.object)
        }


def _values(graph: Graph, predicate: NamedNode) -> dict[Term, Term]:
    return {triple.subject: triple.object for triple in graph.match(None, predicate)}
