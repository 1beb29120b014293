"""Accepting, rejecting, retracting and undoing. A command's decisions are logged together or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from kgtool.curation.desk import Desk
from kgtool.curation.integrity import SHOWN, IntegrityError, IntegrityGuard, bystanders, weakest_causes
from kgtool.curation.statements import in_words
from kgtool.errors import KgtoolError
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.proposals import Proposal, Status
from kgtool.store.decisions import Action, Decision, reviewer
from kgtool.store.graph import Term
from kgtool.store.predictions import Change


class OvertakenError(KgtoolError):
    """What a reviewer decided on is no longer as they saw it."""


@dataclass(frozen=True)
class Outcome:
    decisions: list[Decision]
    #: Proposals that were left pending, by number, with the reason.
    skipped: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    proposal: Proposal
    action: Action
    why: str = ""


def decide_run(
    desk: Desk,
    run: str,
    action: Action,
    numbers: Sequence[int] = (),
    threshold: float | None = None,
    *,
    skip_conflicts: bool = False,
    who: str | None = None,
    why: str = "",
    seen_as: Status | None = None,
    stamp: str | None = None,
) -> Outcome:
    """Accept or reject proposals by number, or all pending ones on that action's side of a score.

    `seen_as` and `stamp` are the proposals' status and the run's stamp when the reviewer was shown them.
    """
    side = "above" if action == "accept" else "below"
    if bool(numbers) == (threshold is not None):
        raise KgtoolError(f"Give either the numbers of proposals or a score, with --{side}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise KgtoolError(f"Scores lie between 0 and 1, so --{side} cannot be {threshold:g}.")
    if threshold is not None:
        with desk.reading():
            desk.queue(run)  # Slow for a large run, so it is read before the lock is taken.
    with desk.deciding():
        opened = desk.run(run)
        if stamp not in (None, opened.entry.stamp):
            raise OvertakenError(f"The run {run!r} has been replaced by another of that name.")
        if threshold is not None:
            numbers = desk.queue(run).due(action, threshold)
        chosen = opened.proposals(numbers)
        if unknown := set(numbers) - {proposal.number for proposal in chosen}:
            raise KgtoolError(
                f"The run has no proposal {min(unknown)}. `kgtool review list` shows their numbers."
            )
        for proposal in chosen if seen_as else ():
            if proposal.status not in (seen_as, f"{action}ed"):
                raise OvertakenError(
                    f"Another decision has made proposal {proposal.number} {proposal.status}."
                )
        choices = [Choice(proposal, action, why) for proposal in chosen]
        return decide(desk, opened.vocabulary, choices, who, skip_conflicts=skip_conflicts)


def decide(
    desk: Desk,
    vocabulary: FollowedGraph,
    choices: Sequence[Choice],
    who: str | None,
    *,
    skip_conflicts: bool = False,
) -> Outcome:
    """Log the choices that change something, unless they would add an error. Call it in `desk.deciding`."""
    who = reviewer(who)
    wanted = _distinct(choices)
    blocked = [
        each.proposal for each in wanted.values() if each.action == "accept" and each.proposal.obstacle
    ]
    if blocked and not skip_conflicts:
        raise IntegrityError([_explain(each.obstacle, [each], vocabulary) for each in blocked])
    left_out = [(proposal, proposal.obstacle) for proposal in blocked]
    skipped: dict[int, str] = {}
    guard = IntegrityGuard(vocabulary, len(desk.log.entries))
    # Leaving out can take many rounds. Those between the first and the last do without the bystanders.
    aside: set[Change] = set()
    while True:
        for proposal, reason in left_out:
            wanted.pop(proposal.key, None)
            skipped[proposal.number] = reason
        tried = {key: each for key, each in wanted.items() if key not in aside or each.action != "accept"}
        decisions = desk.log.numbered(as_decision(choice, vocabulary, who) for choice in tried.values())
        with vocabulary.supposing(decisions) as exchange:
            conflicts = guard.conflicts(exchange)
            among = {key: choice.proposal for key, choice in tried.items()}
            left_out = weakest_causes(conflicts, among) if skip_conflicts else []
            if left_out:
                aside |= bystanders(conflicts[0], among)
            elif len(tried) < len(wanted):
                aside = set()
            elif conflicts:
                shown = [_explain(each.message, each.causes(among), vocabulary) for each in conflicts[:SHOWN]]
                raise IntegrityError([*shown, *(each.message for each in conflicts[SHOWN:])])
            else:
                withdraws = any(each.action == "reject" for each in wanted.values())
                unimplied = guard.unimplied_repairs(exchange) if withdraws else []
                break
    if reasons := _stranded(unimplied, guard, vocabulary, "Undo it first."):
        raise IntegrityError(reasons)
    desk.log.append(decisions)
    return Outcome(decisions, skipped)


def undo_decisions(
    desk: Desk,
    numbers: Sequence[int] = (),
    *,
    batch: int | None = None,
    who: str | None = None,
    why: str = "",
) -> Outcome:
    """Cancel decisions by their numbers in the log, or a batch; by default, this reviewer's last one."""
    who = reviewer(who)
    with desk.deciding():
        standing = desk.log.in_force
        if batch is not None:
            logged = takewhile(lambda each: each.batch == batch, desk.log.entries[batch - 1 :])
            numbers = [*numbers, *([each.number for each in logged if each.number in standing] or [batch])]
        if unknown := [number for number in numbers if number not in standing]:
            raise KgtoolError(
                f"Decision {unknown[0]} is not in force. `kgtool review log` shows those that are."
            )
        undone = [standing[number] for number in sorted(set(numbers))] or desk.log.last_batch(who)
        if not undone:
            raise KgtoolError(f"{who} has no decision to undo.")
        sources = {name for name, entry in desk.catalogue.entries.items() if entry.kind == "source"}
        for target in sorted({each.target for each in undone} & sources):
            own = [each for each in undone if each.target == target]
            _check_undo(desk.vocabulary(target), own, len(desk.log.entries))
        entries = desk.log.numbered(
            Decision(action="undo", target=each.target, undoes=each.number, who=who, why=why)
            for each in undone
        )
        desk.log.append(entries)
        return Outcome(entries)


def as_decision(choice: Choice, vocabulary: FollowedGraph, who: str) -> Decision:
    proposal, introduced = choice.proposal, vocabulary.resolver.new_concepts
    nodes: list[Term] = [node for triple, _ in proposal.changes for node in (triple.subject, triple.object)]
    return Decision(
        action=choice.action,
        target=vocabulary.name,
        changes=proposal.changes,
        new_concepts={
            **{node: introduced[node] for node in nodes if node in introduced},
            **proposal.new_concepts,
        },
        who=who,
        why=choice.why,
        prediction=proposal.statement.value if proposal.number else "",
    )


def _check_undo(vocabulary: FollowedGraph, undone: Sequence[Decision], logged: int) -> None:
    guard = IntegrityGuard(vocabulary, logged)
    with vocabulary.supposing([], undone) as exchange:
        reasons = [conflict.message for conflict in guard.conflicts(exchange)]
        unimplied = guard.unimplied_repairs(exchange)
    if reasons := reasons + _stranded(unimplied, guard, vocabulary, "Undo both together."):
        raise IntegrityError(reasons)


def _stranded(
    repairs: Sequence[Proposal], guard: IntegrityGuard, vocabulary: FollowedGraph, remedy: str
) -> list[str]:
    """Of removals that a change would leave without other links to imply them, those that have some now."""
    return [
        f"Decision {repair.decision} ({' '.join(in_words(repair, vocabulary.concepts))}) needs it: "
        f"that link would be lost. {remedy}"
        for repair in repairs
        if guard.is_implied(repair)
    ]


def _distinct(choices: Sequence[Choice]) -> dict[Change, Choice]:
    """One choice for each statement, leaving out those that repeat an earlier decision."""
    distinct: dict[Change, Choice] = {}
    for choice in choices:
        first = distinct.setdefault(choice.proposal.key, choice)
        if first.action != choice.action:
            numbers = f"{first.proposal.number} and {choice.proposal.number}"
            raise KgtoolError(f"Proposals {numbers} say the same, yet one is accepted and one rejected.")
    return {key: each for key, each in distinct.items() if each.proposal.status != f"{each.action}ed"}


def _explain(message: str, causes: list[Proposal], vocabulary: FollowedGraph) -> str:
    lines = [f"    {cause.number}: {' '.join(in_words(cause, vocabulary.concepts))}" for cause in causes[:10]]
    return "\n".join([message, *lines])
