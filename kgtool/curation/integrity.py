"""Whether decisions would add an error to a vocabulary. The errors that it already has never count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pyoxigraph import Store

from kgtool.checks.findings import Finding
from kgtool.checks.rules import find_faults, new_findings
from kgtool.errors import KgtoolError
from kgtool.graphs.edits import Edits
from kgtool.graphs.opening import OpenGraph
from kgtool.graphs.proposals import Resolver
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
    message: str
    #: The keys of the accepted proposals that take part in it.
    causes: list[Change]


class IntegrityGuard:
    def __init__(self, vocabulary: OpenGraph) -> None:
        self._vocabulary = vocabulary

    def conflicts(self, decisions: Sequence[Decision]) -> list[Conflict]:
        """The errors that would be new if these were the decisions in force."""
        concepts, current = self._vocabulary.concepts, self._vocabulary.edits
        decided = Resolver(concepts).decided(decisions).values()
        edits = Edits(concepts, [proposal for proposal in decided if proposal.status == "accepted"])
        if (edits.added.keys(), edits.removed.keys()) == (current.added.keys(), current.removed.keys()):
            return []
        errors = new_findings(self._current_errors, self._errors(edits))
        conflicts = []
        for error in errors:
            causes = edits.causes(error.involved())
            # Withdrawing a repair may bring back a fault of the source's own.
            restored = all(cause.decision for cause in causes) and not new_findings(
                self._source_errors, [error]
            )
            if not restored:
                conflicts.append(Conflict(f"{error.check}: {error.message}", [cause.key for cause in causes]))
        return conflicts

    def _errors(self, edits: Edits) -> list[Finding]:
        edits.apply_to(self._source)
        try:
            return find_faults(self._source, errors_only=True)
        finally:
            edits.revert(self._source)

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
