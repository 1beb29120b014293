"""Keeping a curated graph in step with the log, and compiling decisions again on other ground."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import DCTERMS, KG, RDF, SKOS
from kgtool.store.catalogue import Catalogue
from kgtool.store.changes import Change, Patch
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.derived import derived
from kgtool.store.graph import Node, parsed
from kgtool.store.snapshots import Snapshot
from kgtool.vocabulary.compiler import apply_change, apply_rejection
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import change_key
from kgtool.vocabulary.index import INDEX_NAME, index_text
from kgtool.vocabulary.labels import roles_of
from kgtool.vocabulary.links import canonical, reach
from kgtool.vocabulary.patched_graph import Step
from kgtool.vocabulary.preconditions import is_redundant
from kgtool.vocabulary.term_matching import StaleError, is_numbered
from kgtool.vocabulary.verbatim import presence
from kgtool.vocabulary.withdrawals import Withdrawals

ABSORBED, SUPERSEDED, SUSPENDED = "absorbed", "superseded", "suspended"


class StoredVocabulary(CuratedGraph):
    """A stored source's curated graph. Valid while its snapshot is open."""

    def __init__(self, snapshot: Snapshot, name: str, log: DecisionLog) -> None:
        self.name, self.snapshot, self.entry, self.log = name, snapshot, snapshot.catalogue.entry(name), log
        source = snapshot.graph(self.entry)
        index = partial(derived, snapshot, name, INDEX_NAME, partial(index_text, source))
        super().__init__(source, index, self.entry.prefixes)
        self._followed = 0
        self.others = cache(partial(_followed, snapshot, log, but=name))

    def follow(self) -> list[Step]:
        """Apply the patches that were logged since the last call. Gives the steps that came or went."""
        fresh = [each.number for each in self.log.events[self._followed :] if each.target == self.name]
        steps = self.rewind(min(fresh)) if fresh else []
        decisions = self.log.about(self.name, min(fresh)) if fresh else []
        if any(each.patch is None for each in decisions):
            self.log.migrate(_from_format_1(self, decisions))
        else:
            for each in decisions:
                self.apply(each.number, each.patch or Patch())
        self._followed = len(self.log.events)
        return steps + self.steps[len(self.steps) - len(decisions) :]

    def decision_on(self, change: Change) -> Decision | None:
        """The one that has the last word on what a change would come to."""
        ruling = self.rulings.get(change_key(self, change))
        return self.log.entries[ruling[0] - 1] if ruling else None

    def verdicts(self) -> Iterator[tuple[Decision, bool]]:
        """Each decision that has a last word, oldest first, and whether it is for its lead statement."""
        for number in sorted({number for number, _ in self.rulings.values()}):
            each = self.log.entries[number - 1]
            if not (each.action == "reject" and each.change.removes):
                yield each, each.action != "reject" and not each.change.removes


def other_vocabularies(catalogue: Catalogue, but: str) -> list[str]:
    entries = sorted(catalogue.entries.values(), key=lambda each: (each.created, each.name), reverse=True)
    return [
        each.name for each in entries if (each.kind, each.content) == ("source", "graph") and each.name != but
    ]


def _followed(snapshot: Snapshot, log: DecisionLog, but: str) -> list[StoredVocabulary]:
    others = [StoredVocabulary(snapshot, name, log) for name in other_vocabularies(snapshot.catalogue, but)]
    for each in others:
        each.follow()
    return others


def replay(
    graph: CuratedGraph, decisions: Sequence[Decision], overruled: Collection[int] = ()
) -> list[Decision]:
    """Compile decisions again, as the graph's next steps. `overruled` adds to those that they overrule."""
    withdrawals = Withdrawals(decisions, overruled)
    moved: dict[Node, Node] = {}
    replayed = []
    for decision in decisions:
        change, earlier = decision.change, decision.patch or Patch()
        if moved:
            change = change.substituted(
                {node: to for node, to in moved.items() if node not in change.new_terms}
            )
        if earlier.state == ABSORBED:
            patch = _absorbed(graph, decision, change)
        elif withdrawals.is_whole(decision, graph):
            graph.apply(decision.number, patch := Patch(state=SUPERSEDED))
        else:
            made = made_by(decision)
            change, patch = _compiled(graph, decision, change)
            # Later changes know a new concept by its IRI, which the source may since have given to another.
            now = {label: node for node, label in change.new_terms.items()}
            moved |= {node: now[label] for node, label in made.items() if now[label] != node}
        meant = decision.meant if change == decision.change else change.to_json()
        replayed.append(replace(decision, meant=meant, patch=patch))
    return replayed


def changed(replayed: Sequence[Decision], log: DecisionLog) -> list[Decision]:
    """Those that the log has otherwise."""
    return [each for each in replayed if each != log.entries[each.number - 1]]


def carried_over(old: CuratedGraph, new: CuratedGraph, decisions: Sequence[Decision]) -> list[Decision]:
    """Decisions as they stand to a new version of the source, before they are replayed on it.

    What the version holds already is absorbed, and a new concept that it has is a new term no longer.
    """
    made = {node: label for each in decisions for node, label in made_by(each).items()}
    released = {node: label for node, label in made.items() if _is_released(old, new, node, label)}
    absorbed = _held_by(new, decisions)
    carried = []
    for decision in decisions:
        change = decision.change
        terms = {node: label for node, label in change.new_terms.items() if released.get(node) != label}
        if len(terms) < len(change.new_terms):
            decision = replace(decision, meant=replace(change, new_terms=terms).to_json())
        if decision.number in absorbed and decision.action != "reject":
            decision = replace(decision, patch=Patch(state=ABSORBED))
        carried.append(decision)
    return carried


def absorb_idle(version: CuratedGraph, replayed: Sequence[Decision]) -> None:
    """A change that does nothing to a version which has its concept is one that the version holds."""
    for decision in replayed:
        patch, lead = decision.patch, decision.change.lead
        is_idle = patch and not (patch.state or patch.added or patch.removed)
        if (
            patch
            and is_idle
            and decision.action != "reject"
            and lead.predicate != KG.noRelation
            and version.has(lead.subject)
        ):
            patch.state = ABSORBED


def _compiled(graph: CuratedGraph, decision: Decision, change: Change) -> tuple[Change, Patch]:
    if decision.action == "reject":
        return change, apply_rejection(graph, change, decision.number, decision.when, settled=True)
    try:
        return apply_change(graph, change, decision.number, decision.when, settled=True)
    except StaleError as error:
        graph.apply(decision.number, patch := Patch(state=f"{SUSPENDED}: {error}"))
        return change, patch


def _absorbed(graph: CuratedGraph, decision: Decision, change: Change) -> Patch:
    """It never applies again. Its rulings stay for as long as the graph bears them out."""
    _, would = _compiled(graph, decision, change)
    graph.rewind(decision.number)
    is_held = not (would.added or would.removed)
    graph.apply(decision.number, patch := Patch(rulings=would.rulings if is_held else {}, state=ABSORBED))
    return patch


def made_by(decision: Decision) -> dict[NamedNode, Literal]:
    """The concepts that a decision's patch makes, with their labels."""
    added, terms = decision.patch.added if decision.patch else [], decision.change.new_terms.items()
    return {node: label for node, label in terms if str(Triple(node, RDF.type, SKOS.Concept)) in added}


def _held_by(version: CuratedGraph, decisions: Sequence[Decision]) -> set[int]:
    """Decisions that touch the same triples count as one, as the version has only what came of them all."""
    touched: dict[int, list[Triple]] = {}
    touching: dict[Triple, list[int]] = defaultdict(list)
    agrees: dict[Triple, bool] = {}
    for decision in decisions:
        patch = decision.patch or Patch()
        for lines, is_added in ((patch.removed, False), (patch.added, True)):
            # Dates only follow other changes.
            for triple, is_there in presence(
                version, [each for each in parsed(lines) if each.predicate != DCTERMS.modified]
            ):
                touched.setdefault(decision.number, []).append(triple)
                touching[triple].append(decision.number)
                agrees[triple] = is_there == is_added
    lacking = (touching[triple][0] for triple, is_agreed in agrees.items() if not is_agreed)
    return touched.keys() - reach(
        lacking, lambda number: (n for each in touched[number] for n in touching[each])
    )


def _is_released(old: CuratedGraph, new: CuratedGraph, concept: NamedNode, label: Literal) -> bool:
    """A publisher may have given the same number to another concept."""
    if not new.describes(concept):
        return False
    return not is_numbered(new, concept) or bool(
        {label, *roles_of(old, concept)} & roles_of(new, concept).keys()
    )


def _from_format_1(graph: CuratedGraph, decisions: Sequence[Decision]) -> list[Decision]:
    """Format 1 logged neither what a rejection withdraws, nor that a link was removed for being redundant."""
    accepted: dict[tuple[Triple, bool], int] = {}
    completed = []
    for decision in decisions:
        change = decision.change
        statement = canonical(change.lead), change.removes
        if decision.action == "reject":
            decision = replace(decision, overrules=accepted.pop(statement, 0))
        elif decision.action == "accept":
            accepted[statement] = decision.number
            if change.removes and change.lead.predicate == SKOS.broader and is_redundant(graph, change.lead):
                decision = replace(decision, meant=replace(change, kind="prune").to_json())
        completed.append(decision)
    return replay(graph, completed)
