"""Whether decisions would add an error to a vocabulary. The errors that it already has never count."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from pyoxigraph import Store, Triple, Variable

from kgtool.checks.cycles import closing_cycles
from kgtool.checks.findings import Finding
from kgtool.checks.rules import find_faults, new_findings
from kgtool.errors import KgtoolError
from kgtool.graphs.edits import Edits
from kgtool.graphs.opening import OpenGraph
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.resolving import Resolver
from kgtool.namespaces import SKOS
from kgtool.packaged import packaged_query
from kgtool.store.decisions import Decision
from kgtool.store.predictions import Change

_SHOWN = 10


class IntegrityError(KgtoolError):
    """Decisions were refused, and none was logged."""

    def __init__(self, reasons: Sequence[str]) -> None:
        self.reasons = list(reasons)
        more = [f"and {len(reasons) - _SHOWN:,} more."] if len(reasons) > _SHOWN else []
        lead = "Nothing was decided, because it would break the vocabulary:"
        super().__init__("\n  ".join([lead, *reasons[:_SHOWN], *more]))


@dataclass(frozen=True)
class Conflict:
    error: Finding
    edits: Edits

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
        return [among[cause.key] for cause in causes if cause.key in among]

    def weakest(self, among: Mapping[Change, Proposal]) -> list[tuple[Proposal, str]]:
        """The fewest low-scoring proposals to leave out, each with the reason."""
        if not self.is_cycle:
            return [(cause, self.message) for cause in sorted(self.causes(among), key=_strength)[:1]]
        weakest = {
            link: min(self.causes(among, [link]), key=_strength, default=None) for link in self.error.triples
        }
        cuts = closing_cycles(sorted(weakest, key=lambda link: _strength(weakest[link]), reverse=True))
        reason = "hierarchy-cycle: it would close a cycle with links that are there, or that score higher"
        return [(cause, reason) for link in cuts if (cause := weakest[link])]


def _strength(proposal: Proposal | None) -> tuple[float, int]:
    return (proposal.score or 0, -proposal.number) if proposal else (2, 0)


class IntegrityGuard:
    def __init__(self, vocabulary: OpenGraph) -> None:
        self._vocabulary = vocabulary

    def conflicts(self, decisions: Sequence[Decision]) -> list[Conflict]:
        """The errors that would be new if these were the decisions in force."""
        concepts, current = self._vocabulary.concepts, self._vocabulary.edits
        edits = Edits(concepts, Resolver(concepts, decisions).accepted)
        if (edits.added.keys(), edits.removed.keys()) == (current.added.keys(), current.removed.keys()):
            return []
        conflicts = []
        for error in new_findings(self._current_errors, self._errors(edits)):
            proposed_now = any(not cause.decision for cause in edits.causes(error.involved()))
            # Withdrawing a repair may bring back a fault of the source's own.
            if proposed_now or new_findings(self._source_errors, [error]):
                conflicts.append(Conflict(error, edits))
        return conflicts

    def stranded_repairs(self, decisions: Sequence[Decision]) -> list[Proposal]:
        """Accepted removals of links that other links imply now, but would not under these decisions."""
        concepts = self._vocabulary.concepts
        accepted = Resolver(concepts, decisions).accepted
        repairs = {
            each.key.triple: each
            for each in accepted
            if each.run and each.key.removes and each.key.triple.predicate == SKOS.broader
        }
        implied = self._implied(repairs, self._vocabulary.edits)
        lost = implied - self._implied(implied, Edits(concepts, accepted))
        return [repair for link, repair in repairs.items() if link in lost]

    def _implied(self, links: Collection[Triple], edits: Edits) -> set[Triple]:
        if not links:
            return set()
        with self._edited(edits) as graph:
            ask = packaged_query("vocabulary/is-ancestor")
            return {
                link
                for link in links
                if graph.query(
                    ask, substitutions={Variable("child"): link.subject, Variable("ancestor"): link.object}
                )
            }

    @contextmanager
    def _edited(self, edits: Edits) -> Iterator[Store]:
        edits.apply_to(self._source)
        try:
            yield self._source
        finally:
            edits.revert(self._source)

    def _errors(self, edits: Edits) -> list[Finding]:
        with self._edited(edits) as graph:
            return find_faults(graph, errors_only=True)

    @cached_property
    def _source(self) -> Store:
        graph = self._vocabulary.in_memory()
        self._vocabulary.edits.revert(graph)
        return graph

    @cached_property
    def _current_errors(self) -> list[Finding]:
        return self._errors(self._vocabulary.edits)

    @cached_property
    def _source_errors(self) -> list[Finding]:
        return find_faults(self._source, errors_only=True)
