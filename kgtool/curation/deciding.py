"""Accepting, rejecting, retracting and undoing. A command's decisions are logged together or not at all."""

import getpass
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kgtool.curation.integrity import IntegrityError, IntegrityGuard
from kgtool.curation.statements import find_statement, in_words
from kgtool.errors import KgtoolError
from kgtool.graphs.opening import OpenGraph, open_target
from kgtool.graphs.proposals import Proposal
from kgtool.store.decisions import Action, Decision, append_decisions, in_force, read_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Term
from kgtool.store.predictions import Change
from kgtool.store.snapshots import Draft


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


def accept(
    run: str,
    numbers: Sequence[int] = (),
    *,
    above: float | None = None,
    skip_conflicts: bool = False,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Accept a run's proposals by number, or all pending ones that score at least `above`.

    Raises `IntegrityError`, and decides nothing, if they would add an error to the vocabulary. With
    `skip_conflicts`, the lowest-scoring proposal in each conflict stays pending and the others are accepted.
    """
    with writing(store) as draft:
        vocabulary = open_target(draft, run)
        chosen = _select(vocabulary.proposals(run), numbers, above, "above")
        choices = [
            Choice(proposal, "accept", why) for proposal in chosen if numbers or not proposal.alternative
        ]
        return decide(draft, vocabulary, choices, who, skip_conflicts=skip_conflicts)


def reject(
    run: str,
    numbers: Sequence[int] = (),
    *,
    below: float | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Reject a run's proposals by number, or all pending ones that score less than `below`.

    No run on the same vocabulary offers a rejected statement again.
    """
    with writing(store) as draft:
        vocabulary = open_target(draft, run)
        chosen = _select(vocabulary.proposals(run), numbers, below, "below")
        return decide(draft, vocabulary, [Choice(proposal, "reject", why) for proposal in chosen], who)


def retract(
    vocabulary: str,
    subject: str,
    predicate: str,
    value: str,
    *,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Take a statement, and its inverse, out of a stored vocabulary's curated view. The source is kept."""
    with writing(store) as draft:
        if draft.catalogue.entry(vocabulary).kind != "source":
            raise KgtoolError(f"{vocabulary!r} is a run. Reject its proposals, or name the vocabulary.")
        opened = OpenGraph(vocabulary, draft)
        triples = find_statement(opened.in_memory(), subject, predicate, value, opened.prefixes)
        return decide(
            draft,
            opened,
            [Choice(Proposal(changes=tuple(Change(triple, True) for triple in triples)), "retract", why)],
            who,
        )


def undo(
    numbers: Sequence[int] = (), *, who: str | None = None, why: str = "", store: StorePath = None
) -> Outcome:
    """Cancel decisions by their numbers in the log; by default, those of this reviewer's last command."""
    who = reviewer(who)
    with writing(store) as draft:
        log = read_decisions(draft)
        standing = {decision.number: decision for decision in in_force(log)}
        if unknown := [number for number in numbers if number not in standing]:
            raise KgtoolError(
                f"Decision {unknown[0]} is not in force. `kgtool review log` shows those that are."
            )
        last = max((each.batch for each in standing.values() if each.who == who), default=None)
        undone = set(numbers) or {number for number, each in standing.items() if each.batch == last}
        if not undone:
            raise KgtoolError(f"{who} has no decision to undo.")
        for target in sorted({standing[number].target for number in undone} & draft.catalogue.entries.keys()):
            vocabulary = OpenGraph(target, draft)
            remaining = [each for each in vocabulary.decisions if each.number not in undone]
            guard = IntegrityGuard(vocabulary)
            reasons = [conflict.message for conflict in guard.conflicts(remaining)] + [
                f"Decision {repair.decision} ({' '.join(in_words(repair, vocabulary.concepts))}) needs it: "
                "that link would be lost. Undo both together."
                for repair in guard.stranded_repairs(remaining)
            ]
            if reasons:
                raise IntegrityError(reasons)
        entries = [
            Decision(action="undo", target=standing[number].target, undoes=number, who=who, why=why)
            for number in sorted(undone)
        ]
        return Outcome(append_decisions(draft, entries, after=len(log)))


def decide(
    draft: Draft,
    vocabulary: OpenGraph,
    choices: Sequence[Choice],
    who: str | None,
    *,
    skip_conflicts: bool = False,
) -> Outcome:
    """Log the choices that change something, unless they would add an error to the vocabulary."""
    who = reviewer(who)
    wanted = _distinct(choices)
    blocked = [
        each.proposal for each in wanted.values() if each.action == "accept" and each.proposal.obstacle
    ]
    if blocked and not skip_conflicts:
        raise IntegrityError([_explain(each.obstacle, [each], vocabulary) for each in blocked])
    left_out = [(proposal, proposal.obstacle) for proposal in blocked]
    skipped: dict[int, str] = {}
    guard = IntegrityGuard(vocabulary)
    while True:
        for proposal, reason in left_out:
            wanted.pop(proposal.key, None)
            skipped[proposal.number] = reason
        decisions = [_decision(choice, vocabulary, who) for choice in wanted.values()]
        conflicts = guard.conflicts([*vocabulary.decisions, *decisions])
        if not conflicts:
            return Outcome(append_decisions(draft, decisions, after=len(read_decisions(draft))), skipped)
        among = {key: choice.proposal for key, choice in wanted.items()}
        # Cycles first, since a clash that runs through one may go when it is cut.
        pressing = [each for each in conflicts if each.is_cycle] or conflicts
        left_out = [weak for each in pressing for weak in each.weakest(among)] if skip_conflicts else []
        if not left_out:
            raise IntegrityError(
                [_explain(each.message, each.causes(among), vocabulary) for each in conflicts]
            )


@contextmanager
def writing(store: StorePath) -> Iterator[Draft]:
    """Decisions are checked under the lock, so that two reviewers cannot close a cycle between them."""
    folder = StoreFolder(store)
    folder.require()
    with folder.write() as draft:
        yield draft


def reviewer(who: str | None) -> str:
    try:
        return who or os.environ.get("KGTOOL_REVIEWER") or getpass.getuser()
    except (KeyError, OSError):
        raise KgtoolError("This account has no name. Say who decides, with --who.") from None


def _select(
    proposals: list[Proposal], numbers: Sequence[int], threshold: float | None, side: str
) -> list[Proposal]:
    if bool(numbers) == (threshold is not None):
        raise KgtoolError(f"Give either the numbers of proposals or a score, with --{side}.")
    if threshold is None:
        numbered = {proposal.number: proposal for proposal in proposals}
        if unknown := [number for number in numbers if number not in numbered]:
            raise KgtoolError(
                f"The run has no proposal {unknown[0]}. `kgtool review list` shows their numbers."
            )
        return [numbered[number] for number in numbers]
    if not 0 <= threshold <= 1:
        raise KgtoolError(f"Scores lie between 0 and 1, so --{side} cannot be {threshold:g}.")
    if proposals and all(proposal.score is None for proposal in proposals):
        raise KgtoolError("This run has no scores. Decide by number, or through a sheet.")
    return [
        each
        for each in proposals
        if each.status == "pending"
        and each.score is not None
        and (each.score >= threshold) == (side == "above")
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


def _decision(choice: Choice, vocabulary: OpenGraph, who: str) -> Decision:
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


def _explain(message: str, causes: list[Proposal], vocabulary: OpenGraph) -> str:
    lines = [f"    {cause.number}: {' '.join(in_words(cause, vocabulary.concepts))}" for cause in causes[:10]]
    return "\n".join([message, *lines])
