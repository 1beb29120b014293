"""Whether decisions would add an error to a vocabulary. The errors that it already has never count."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

from pyoxigraph import NamedNode, Store, Triple

from kgtool.checks.cycles import closing_cycles
from kgtool.checks.faults import find_faults, new_findings
from kgtool.checks.findings import Finding, beyond, parts_by_check
from kgtool.checks.hierarchy import Hierarchy
from kgtool.checks.wording import Names
from kgtool.curation.neighbourhood import Neighbourhood
from kgtool.errors import KgtoolError
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.links import reach
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.revising import Exchange, RevisableEdits
from kgtool.namespaces import KG, SKOS
from kgtool.store.graph import Term, quads
from kgtool.store.predictions import Change

SHOWN = 10
_REPEATS = 30
# Looking around one node takes about as long as checking this many triples of a whole vocabulary.
_TRIPLES_A_NODE = 4
_FEW_NODES = 200


class IntegrityError(KgtoolError):
    """Decisions were refused, and none was logged."""

    def __init__(self, reasons: Sequence[str]) -> None:
        self.reasons = list(reasons)
        more = [f"and {len(reasons) - SHOWN:,} more."] if len(reasons) > SHOWN else []
        lead = "Nothing was decided, because it would break the vocabulary:"
        super().__init__("\n  ".join([lead, *reasons[:SHOWN], *more]))


@dataclass(frozen=True)
class Conflict:
    error: Finding
    edits: RevisableEdits
    around: Neighbourhood

    @property
    def message(self) -> str:
        return f"{self.error.check}: {self.error.message}"

    @property
    def is_cycle(self) -> bool:
        return self.error.check == "hierarchy-cycle"

    def causes(
        self, among: Mapping[Change, Proposal], triples: Iterable[Triple] | None = None
    ) -> list[Proposal]:
        """Those of some proposals, given by key, that take part in it."""
        causes = self.edits.causes(self.error.involved() if triples is None else triples)
        if triples is None and not self.error.triples:
            # Such an error, as of mentions that overlap, lies in its nodes and in no one statement.
            ends = (node for result in self.error.results for node in (result.focus, result.value))
            nodes = list(filter(None, ends))
            causes = self.edits.causes(
                each for node in nodes for each in self.edits.added_like(node, None, None)
            )
        return [among[cause.key] for cause in causes if cause.key in among]

    def weakest(self, among: Mapping[Change, Proposal]) -> list[tuple[Proposal, str]]:
        """The fewest low-scoring proposals to leave out, each with the reason."""
        if not self.is_cycle:
            return [(cause, self.message) for cause in sorted(self.causes(among), key=_strength)[:1]]
        weakest = {
            link: min(self.causes(among, [link]), key=_strength, default=None) for link in self.error.triples
        }
        # The concepts of an old cycle count as one, so that a link which only widens it closes a cycle too.
        unproposed: list[Term] = [link for link, cause in weakest.items() if not cause]
        old = Hierarchy({(link.subject, link.object): link.predicate for link in unproposed})
        heads: dict[Term, Term] = {child: cycle[0][0] for cycle in old.cycles() for child, _ in cycle}
        causes: dict[Triple, list[Proposal | None]] = {}
        for link in sorted(weakest, key=lambda link: _strength(weakest[link]), reverse=True):
            child, parent = (heads.get(end, end) for end in (link.subject, link.object))
            causes.setdefault(Triple(child, SKOS.broader, parent), []).append(weakest[link])
        reason = "hierarchy-cycle: it would close a cycle with links that are there, or that score higher"
        return [(cause, reason) for link in closing_cycles(list(causes)) for cause in causes[link] if cause]


def weakest_causes(
    conflicts: Sequence[Conflict], among: Mapping[Change, Proposal]
) -> list[tuple[Proposal, str]]:
    """Proposals to leave out, with the reasons. Conflicts may remain without them, for a further round."""
    # Cycles first, since a clash that runs through one may go when it is cut.
    if cycles := [each for each in conflicts if each.is_cycle]:
        return [weak for cycle in cycles for weak in cycle.weakest(among)]
    # One link can cause thousands of clashes, each with a long path. A sample finds the links behind most.
    found: dict[Change, tuple[Proposal, str]] = {}
    repeats = 0
    for conflict in Random(0).sample(conflicts, len(conflicts)):
        for weak in conflict.weakest(among):
            repeats = repeats + 1 if weak[0].key in found else 0
            found.setdefault(weak[0].key, weak)
        if repeats > _REPEATS:
            break
    return list(found.values())


def bystanders(conflict: Conflict, among: Mapping[Change, Proposal]) -> set[Change]:
    """The keys of proposals that only add links, none of them on a path that could be part of an error."""
    suspects = {cause.key for cause in conflict.causes(among, conflict.around.paths)}
    return {
        key
        for key, proposal in among.items()
        if key not in suspects
        and all(
            not removes and each.predicate in (SKOS.broader, KG.noRelation)
            for each, removes in proposal.changes
        )
    }


def _strength(proposal: Proposal | None) -> tuple[float, int]:
    return (proposal.score or 0, -proposal.number) if proposal else (2, 0)


class IntegrityGuard:
    """Judges supposed changes to one state of a vocabulary, in which the log has `logged` entries."""

    def __init__(self, vocabulary: FollowedGraph, logged: int) -> None:
        self._vocabulary, self._logged = vocabulary, logged
        self._names = _CuratedNames(vocabulary)
        self._whole: _Versions | None = None

    def conflicts(self, exchange: Exchange) -> list[Conflict]:
        """The errors that an exchange has added. They can be explained for as long as it is supposed."""
        vocabulary, edits = self._vocabulary, self._vocabulary.edits
        around = Neighbourhood(vocabulary, exchange)
        if not around.nodes:
            return []
        size = vocabulary.entry.triples + len(edits.added)
        if around.is_bounded and len(around.nodes) <= max(_FEW_NODES, size / _TRIPLES_A_NODE):
            part = around.triples()
            stated = (each for each in part if each not in edits.added and each not in exchange.before.added)
            versions = _Versions(stated, self._names)
            after = {each for each in part if each in edits.added or each in edits.removed}
        else:
            versions = self._whole = self._whole or _Versions(vocabulary.source.match(), self._names)
            after = {*edits.added, *edits.removed}
        if not (errors := versions.errors(after)):
            return []
        new = new_findings(versions.earlier_errors(after ^ (exchange.gained | exchange.lost)), errors)

        def proposed_now(triples: Iterable[Triple]) -> bool:
            return any(cause.decision > self._logged for cause in edits.causes(triples))

        # Withdrawing a repair may bring back a fault of the source's own. Tracing is slow, so comes last.
        in_source = cache(lambda: parts_by_check(versions.errors(())))
        return [
            Conflict(error, edits, around)
            for error in new
            if proposed_now(error.triples) or beyond(in_source(), [error]) or proposed_now(error.involved())
        ]

    def unimplied_repairs(self, exchange: Exchange) -> list[Proposal]:
        """Accepted removals of links that no other links imply, if the exchange took any link away."""
        if not any(triple.predicate in (SKOS.broader, SKOS.narrower) for triple in exchange.lost):
            return []
        removals = self._vocabulary.resolver.removals.values()
        repairs = (each for each in removals if each.run and each.key.triple.predicate == SKOS.broader)
        return [repair for repair in repairs if not self.is_implied(repair)]

    def is_implied(self, proposal: Proposal) -> bool:
        """Whether the curated hierarchy leads from the child of a proposal's link up to its parent."""
        link, parents = proposal.key.triple, self._vocabulary.parents
        return link.object in reach(parents(link.subject), parents)


class _Versions:
    """Some or all of a source, in which to find the errors of each version."""

    def __init__(self, source: Iterable[Triple], names: Names) -> None:
        self._graph, self._names = Store(), names
        self._graph.bulk_extend(quads(source))
        self._earlier: list[Finding] | None = None

    def errors(self, differing: Collection[Triple]) -> list[Finding]:
        """Those of the version that has, or lacks, these triples where the source does not."""
        self._toggle(differing)
        try:
            return find_faults(self._graph, errors_only=True, names=self._names)
        finally:
            self._toggle(differing)

    def earlier_errors(self, differing: Collection[Triple]) -> list[Finding]:
        if self._earlier is None:
            self._earlier = self.errors(differing)
        return self._earlier

    def _toggle(self, triples: Iterable[Triple]) -> None:
        for quad in quads(triples):
            (self._graph.remove if quad in self._graph else self._graph.add)(quad)


class _CuratedNames(Names):
    """The part that is checked holds the labels of few of its concepts."""

    def __init__(self, vocabulary: FollowedGraph) -> None:
        super().__init__(Store())
        self._vocabulary = vocabulary

    def values_of(self, node: Term, predicate: NamedNode) -> list[Term]:
        return [triple.object for triple in self._vocabulary.match(node, predicate)]
