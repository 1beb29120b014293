"""Which decisions a vocabulary's new version contradicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kgtool.curation.integrity import SHOWN, Conflict, IntegrityGuard, weakest_causes
from kgtool.curation.statements import in_words
from kgtool.errors import StoreError
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.proposals import Proposal, both_directions
from kgtool.namespaces import SKOS
from kgtool.store.decisions import Decision, DecisionLog
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Change
from kgtool.store.snapshots import Draft


@dataclass(frozen=True, order=True)
class Contradicted:
    number: int
    statement: str
    reason: str

    def __str__(self) -> str:
        return f"decision {self.number} ({self.statement}): {self.reason}"


def contradicted(name: str, draft: Draft, log: DecisionLog) -> list[Contradicted]:
    """The decisions without which the others add no error to the draft's source. The later ones give way."""
    standing = {number: each for number, each in log.in_force.items() if each.target == name}
    vocabulary = FollowedGraph(name, draft, log)
    guard = IntegrityGuard(vocabulary, 0)
    redundant = _removed_as_redundant(name, draft, log, list(standing.values()))
    found: list[Contradicted] = []
    while True:
        with vocabulary.supposing(list(standing.values())) as exchange:
            among = {each.key: replace(each, number=each.decision) for each in exchange.come}
            if conflicts := guard.conflicts(exchange):
                causes = weakest_causes(conflicts, among) or _nearby(conflicts[0], among)
                if any(each.is_cycle for each in conflicts):
                    causes = [(each, "hierarchy-cycle: it would close a cycle") for each, _ in causes]
            else:
                causes = [
                    (each, "the links that made it redundant are gone, so it would be lost")
                    for each in among.values()
                    if each.decision in redundant
                    and any(form in vocabulary.source for form in both_directions(each.key.triple))
                    and not guard.is_implied(each)
                ]
        if not causes:
            return sorted(found)
        for proposal, reason in causes:
            if standing.pop(proposal.decision, None):
                statement = " ".join(in_words(proposal, vocabulary.concepts))
                found.append(Contradicted(proposal.decision, statement, reason))


def refusal(name: str, found: Sequence[Contradicted]) -> StoreError:
    more = [f"and {len(found) - SHOWN:,} more."] if len(found) > SHOWN else []
    lead = f"Nothing was loaded, because review decisions would break this version of {name}:"
    return StoreError(
        "\n  ".join([lead, *map(str, found[:SHOWN]), *more])
        + "\nAdd --undo-conflicts to load it and undo these. All other decisions carry over."
    )


def _removed_as_redundant(name: str, draft: Draft, log: DecisionLog, standing: list[Decision]) -> set[int]:
    """The accepted removals of links that other links imply in the version that is being replaced."""
    leads = (each.changes[0] for each in standing if each.action == "accept")
    if not any(removes and triple.predicate in (SKOS.broader, SKOS.narrower) for triple, removes in leads):
        return set()
    with StoreFolder(draft.store).read() as current:
        earlier = FollowedGraph(name, current, log)
        earlier.follow()
        guard = IntegrityGuard(earlier, 0)
        return {
            number
            for number, each in earlier.resolver.removals.items()
            if each.run and each.key.triple.predicate == SKOS.broader and guard.is_implied(each)
        }


def _nearby(conflict: Conflict, among: Mapping[Change, Proposal]) -> list[tuple[Proposal, str]]:
    """An error of something missing has no added statement at fault. The last decision on its nodes goes."""

    def suspicion(proposal: Proposal) -> tuple[bool, bool, int]:
        ends = (end for triple, _ in proposal.changes for end in (triple.subject, triple.object))
        names_it = any(getattr(end, "value", None) in conflict.error.focus for end in ends)
        return names_it, proposal.key.removes, proposal.decision

    return [(max(among.values(), key=suspicion), conflict.message)]
