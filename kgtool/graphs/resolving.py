"""Fitting decisions and predictions to today's version of a vocabulary."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.documents.statements import is_about_mention
from kgtool.graphs.concepts import Concepts, folded, spelling_key
from kgtool.graphs.proposals import Proposal, Status, canonical
from kgtool.graphs.run_reader import RunReader
from kgtool.namespaces import KG, LABEL_ROLES, SKOS, SKOSXL
from kgtool.store.decisions import Decision
from kgtool.store.graph import Term
from kgtool.store.predictions import Change, Prediction
from kgtool.store.runs import statement_node

#: Gives the nodes that have been merged with one, itself among them.
Aliases = Callable[[Term], list[Term]]

_BETWEEN_CONCEPTS = (SKOS.broader, SKOS.narrower, SKOS.related, KG.synonym)
_LABELS = {namespace[role]: role == "prefLabel" for namespace in (SKOS, SKOSXL) for role in LABEL_ROLES}


class Revision(NamedTuple):
    """What a change to the decisions in force did."""

    #: The proposals that no longer apply, and those that now do.
    gone: list[Proposal]
    come: list[Proposal]
    #: The statements, in canonical form, whose status may be another.
    statements: list[Triple]
    #: Whether a new term may now stand for another concept.
    refitted: bool


class Resolver:
    """A vocabulary may have gained a concept that was new when it was decided, or lost one that was there."""

    def __init__(self, concepts: Concepts, decisions: Sequence[Decision]) -> None:
        self._concepts, self._source = concepts, concepts.graph
        self._new: dict[tuple[str, str | None], tuple[NamedNode, Literal]] = {}
        self._fits: dict[tuple[Term, Term], list[NamedNode]] = {}
        self._in_force: dict[int, tuple[Decision, Triple]] = {}
        self._about_labels: dict[int, Decision] = {}
        self._withdrawn_labels: set[tuple[Term, Term, bool]] = set()
        #: For each statement, what the decisions in force say about it, by their numbers.
        self._words: dict[Triple, dict[int, Proposal]] = defaultdict(dict)
        self._introductions: Counter[Term] = Counter()
        #: The last word on each proposal.
        self.decided: dict[Change, Proposal] = {}
        #: The accepted proposals that take a statement out, by their decisions' numbers.
        self.removals: dict[int, Proposal] = {}
        #: The label of each concept that the accepted proposals introduce.
        self.new_concepts: dict[NamedNode, Literal] = {}
        self.revise(decisions)

    @property
    def accepted(self) -> list[Proposal]:
        """The accepted proposals that can be applied, oldest first."""
        return sorted(filter(_applies, self.decided.values()), key=lambda each: each.decision)

    def revise(self, made: Sequence[Decision], undone: Collection[int] = ()) -> Revision:
        """Put numbered decisions in force and take others out, in time that grows only with these."""
        if refitted := self._revise_labels(made, undone):
            kept = [each for number, (each, _) in sorted(self._in_force.items()) if number not in undone]
            made, undone = [*kept, *made], list(self._in_force)
        statements: dict[Triple, None] = {}
        for number in undone:
            _, statement = self._in_force.pop(number)
            del self._words[statement][number]
            statements[statement] = None
        for decision in made:
            proposal = replace(
                self._fitted(decision.changes, decision),
                run=decision.run,
                status="rejected" if decision.action == "reject" else "accepted",
                decision=decision.number,
            )
            statement = proposal.key.triple
            self._in_force[decision.number] = decision, statement
            self._words[statement][decision.number] = proposal
            statements[statement] = None
        revision = Revision([], [], list(statements), refitted)
        for statement in statements:
            self._settle(statement, revision)
        return revision

    def named(self, text: str, language: str | None) -> list[NamedNode]:
        """As `Concepts.named`, but a retracted label names nothing."""
        return self._concepts.named(text, language, without=self._withdrawn_labels)

    def proposals(
        self, run: RunReader, aliases: Aliases, numbers: Iterable[int] | None = None
    ) -> list[Proposal]:
        """A run's proposals in order, or those of them that have these numbers."""
        return [self._proposal(run, *each, aliases) for each in run.predictions(numbers)]

    def status(self, key: Change, aliases: Aliases) -> Status:
        return word.status if (word := self.last_word(key, aliases)) else "pending"

    def last_word(self, key: Change, aliases: Aliases) -> Proposal | None:
        """What was decided about a statement or, failing that, about it under its concepts' other names."""
        if word := self.decided.get(key):
            return word
        subject, predicate, value = key.triple
        forms = (Triple(one, predicate, other) for one, other in product(aliases(subject), aliases(value)))
        words = [word for form in forms if (word := self.decided.get(Change(canonical(form), key.removes)))]
        return max(words, key=lambda word: word.decision, default=None)

    def concept(self, node: Term, label: Term, run: RunReader | None = None) -> tuple[Term, Literal | None]:
        """What a concept that was new stands for today, with its label if it is still new."""
        if len(known := self._fit(node, label)) == 1:
            return known[0], None
        if (key := (spelling_key(label.value), label.language)) not in self._new:
            first = run.first_spelling(node) if run else node
            self._new[key] = first, run.value(first, KG.newLabel) if run and first != node else label
        return self._new[key]

    def _fit(self, node: Term, label: Term) -> list[NamedNode]:
        if (known := self._fits.get((node, label))) is None:
            known = [node] if self._concepts.describes(node) else []
            if not known and self._concepts.could_name(label.value):
                known = self.named(label.value, label.language)
            self._fits[node, label] = known
        return known

    def _proposal(self, run: RunReader, number: int, prediction: Prediction, aliases: Aliases) -> Proposal:
        stated = prediction.triple
        changes = (Change(stated, prediction.removes), *prediction.companions)
        if is_about_mention(stated):
            # So that a decision holds the text that it is about, and an export has it.
            changes += tuple(map(Change, run.anchors.of(change.triple for change in changes)))
        proposal = self._fitted(changes, run)
        terms: tuple[Term, Term] = stated.subject, stated.object
        texts = [run.value(term, KG.text) for term in terms]
        ambiguous = {
            term: text.value
            for term, text in zip(terms, texts, strict=True)
            if text and not run.value(term, KG.denotes)
        }
        if stated.predicate == KG.synonym and not ambiguous:
            proposal = self._as_label(proposal, texts)
        obstacles = [f"{text!r} is a label of several concepts" for text in ambiguous.values()]
        fitted = proposal.changes[0].triple
        spelt = (texts[0].value, texts[1].value) if all(texts) and fitted.subject == fitted.object else None
        if spelt and fitted.predicate == SKOS.broader and not prediction.removes:
            obstacles.append(f"{spelt[0]!r} and {spelt[1]!r} name the same concept")
        names = {
            run.value(term, KG.denotes) or term: name.value
            for term in terms
            if (name := run.value(term, SKOS.prefLabel))
        }
        return replace(
            proposal,
            run=run.name,
            number=number,
            score=prediction.score,
            evidence=prediction.evidence,
            status=self.status(proposal.key, aliases),
            alternative=bool(run.value(statement_node(run.name, number), KG.alternative)),
            names=names | ambiguous,
            terms=spelt,
            obstacle=obstacles[0] if obstacles else proposal.obstacle,
        )

    def _fitted(self, changes: tuple[Change, ...], origin: RunReader | Decision) -> Proposal:
        """The changes with each term replaced by its concept."""
        if is_about_mention(changes[0].triple):
            return Proposal(changes=changes)
        new_concepts, arrived = {}, set()
        run = origin if isinstance(origin, RunReader) else None

        def concept(node: Term) -> Term:
            if isinstance(origin, RunReader):
                node = origin.value(node, KG.denotes) or node
                label = origin.value(node, KG.newLabel) or self.new_concepts.get(node)
            else:
                label = origin.new_concepts.get(node)
            if label is None:
                return node
            node, label = self.concept(node, label, run)
            if label is None:
                arrived.add(node)
            else:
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
                if not (
                    end in new_concepts or self._concepts.describes(end) or self._source.has(None, None, end)
                ):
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

    def _settle(self, statement: Triple, revision: Revision) -> None:
        """Find the last word on adding a statement, and that on taking it out."""
        earlier = [self.decided.pop(Change(statement, removes), None) for removes in (False, True)]
        latest: dict[Change, Proposal] = {}
        for _, word in sorted(self._words[statement].items()):
            # A suspended proposal changes nothing, so it does not displace the same one in force.
            is_suspended = word.status == "accepted" and word.obstacle
            if not (is_suspended and word.key in latest and _applies(latest[word.key])):
                latest[word.key] = word
        # Taking a triple out rejects adding it, and the other way round. The later one wins.
        if accepted := [word for word in latest.values() if word.status == "accepted"]:
            winner = max(accepted, key=lambda word: word.decision)
            opposite = Change(statement, not winner.key.removes)
            latest[opposite] = Proposal(changes=(opposite,), status="rejected", decision=winner.decision)
        self.decided |= latest
        was = next((word for word in earlier if word and _applies(word)), None)
        now = next(filter(_applies, latest.values()), None)
        if was is now:
            return
        if was:
            revision.gone.append(was)
            self.removals.pop(was.decision, None)
            for node in was.new_concepts:
                self._introductions[node] -= 1
                if not self._introductions[node]:
                    del self.new_concepts[node]
        if now:
            revision.come.append(now)
            self.removals |= {now.decision: now} if now.key.removes else {}
            self._introductions.update(now.new_concepts.keys())
            self.new_concepts |= now.new_concepts

    def _revise_labels(self, made: Sequence[Decision], undone: Collection[int]) -> bool:
        """Note the labels that were taken out, and not merely given another role. True if they are others."""
        fresh = {each.number: each for each in made if each.changes[0].triple.predicate in _LABELS}
        stale = [self._about_labels.pop(number) for number in undone if number in self._about_labels]
        if not (fresh or stale):
            return False
        self._about_labels |= fresh
        latest = {each.changes[0].triple: each for _, each in sorted(self._about_labels.items())}
        earlier, self._withdrawn_labels = (
            self._withdrawn_labels,
            {
                (triple.subject, text, _LABELS[triple.predicate])
                for triple, decision in latest.items()
                if decision.action != "reject" and all(change.removes for change in decision.changes)
                for text in self._concepts.texts(triple.object)
            },
        )
        # Only new terms are looked up by label, so another label's fate changes nothing.
        changed = {folded(text.value) for _, text, _ in earlier ^ self._withdrawn_labels}
        unsure = [fit for fit in self._fits if folded(fit[1].value) in changed] if changed else []
        return any([self._fits.pop(fit) != self._fit(*fit) for fit in unsure])  # noqa: C419 (each is renewed)


def _applies(proposal: Proposal) -> bool:
    return proposal.status == "accepted" and not proposal.obstacle
