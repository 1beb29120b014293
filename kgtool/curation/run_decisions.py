"""Choosing among a run's proposals: by number, by score or all."""

from collections.abc import Sequence

from kgtool.curation.decisions import Basis, Choice, Outcome, decide
from kgtool.curation.session import OpenRun, ReviewSession
from kgtool.errors import KgtoolError
from kgtool.namespaces import KG
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.graph import subject_of
from kgtool.store.predictions import Operation
from kgtool.tasks.proposals import Proposal
from kgtool.vocabulary.decision_keys import Status, change_key, identity
from kgtool.vocabulary.links import canonical


class OvertakenError(KgtoolError):
    """What a reviewer decided on is no longer as they saw it."""


def decide_run(
    session: ReviewSession,
    run: str,
    action: Action,
    numbers: Sequence[int] = (),
    threshold: float | None = None,
    *,
    everything: bool = False,
    expected_f1: float | None = None,
    instead: str | None = None,
    also: str | None = None,
    skip_conflicts: bool = False,
    force: bool = False,
    who: str | None = None,
    why: str = "",
    seen_as: Status | None = None,
    stamp: str | None = None,
) -> Outcome:
    """Accept or reject proposals by number, all pending ones, or those on that action's side of a score.

    `seen_as` and `stamp` are the proposals' status and the run's stamp when the reviewer was shown them.
    """
    side = "above" if action == "accept" else "below"
    if bool(numbers) + (threshold is not None or expected_f1 is not None) + everything != 1:
        ways = f"a score with --{side}" + ", or --all" * (action == "accept")
        raise KgtoolError(f"Give either the numbers of proposals, or {ways}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise KgtoolError(f"Scores lie between 0 and 1, so --{side} cannot be {threshold:g}.")
    if instead is not None and len(numbers) != 1:
        raise KgtoolError("--instead corrects one proposal. Give its number.")
    if also is not None and len(numbers) != 1:
        raise KgtoolError("--also adds a mention to the sentence of one proposal. Give its number.")
    if not numbers:
        with session.reading():
            session.queue(run)  # Slow for a large run, so it is read before the lock is taken.
    with session.deciding():
        opened = session.run(run)
        if stamp not in (None, opened.entry.stamp):
            raise OvertakenError(f"The run {run!r} has been replaced by another of that name.")
        chosen = opened.proposals(numbers or session.queue(run).due(action, threshold, expected_f1))
        if unknown := set(numbers) - {proposal.number for proposal in chosen}:
            raise KgtoolError(
                f"The run has no proposal {min(unknown)}. `kgtool review list` shows their numbers."
            )
        for proposal in chosen if seen_as else ():
            if proposal.status not in (seen_as, f"{action}ed" if instead is None else None):
                last = opened.vocabulary.decision_on(proposal.change)
                done = f"{last.who} has {proposal.status}" if last else "Somebody has reopened"
                raise OvertakenError(
                    f"{done} proposal {proposal.number} since you saw it. Nothing was decided."
                )
        if instead is not None:
            choices = corrected(opened, chosen[0], instead, why)
        else:
            by: Basis = "number" if numbers else "all" if everything else "score"
            choices = [Choice(each.change, action, why, each, by) for each in chosen]
            choices += dependants_of(opened, chosen, why) if action == "reject" else []
        if also is not None:
            change = opened.task.also(chosen[0].change, also, opened.reader, opened.vocabulary)
            choices.append(Choice(change, "accept", why, chosen[0]))
        return decide(session, opened.vocabulary, choices, who, skip_conflicts=skip_conflicts, force=force)


def dependants_of(run: OpenRun, rejected: Sequence[Proposal], why: str) -> list[Choice]:
    """Rejections of the accepted proposals that rest on these."""
    standing = (each.change for each in rejected if each.status != "rejected")
    numbers = {
        number for each in standing for number in run.task.dependants(each, run.reader, run.vocabulary)
    }
    numbers -= {each.number for each in rejected}
    return [
        Choice(each.change, "reject", why, each, "all")
        for each in (run.proposals(sorted(numbers)) if numbers else ())
        if each.status == "accepted"
    ]


def corrected(run: OpenRun, proposal: Proposal, answer: str, why: str) -> list[Choice]:
    """The proposal itself is rejected, so that no run offers it again, and its correction accepted."""
    graph = run.vocabulary
    change = run.task.instead(proposal.change, answer, run.reader, graph)
    accepted = Choice(change, "accept", why, proposal)
    actions = run.task.entailed(change, run.reader)
    entailed = [
        Choice(each.change, actions[each.number], why, each, "all")
        for each in (run.proposals(sorted(actions)) if actions else ())
        if each.status == "pending" or (each.status, actions[each.number]) == ("accepted", "reject")
    ]
    # To move a concept is to agree that its link should go.
    agrees = proposal.change.removes or change_key(graph, change) == change_key(graph, proposal.change)
    rejected = [*[proposal.change] * (not agrees), *_earlier_corrections(run, proposal, change)]
    return [*entailed, *(Choice(each, "reject", why, proposal) for each in rejected), accepted]


def _earlier_corrections(run: OpenRun, proposal: Proposal, correction: Change) -> list[Change]:
    """Those that stand, unless this one takes them out itself. A mention added beside it stays."""
    graph = run.vocabulary

    def about(change: Change) -> str:
        node = subject_of(canonical(change.lead))
        return "" if change.lead.predicate == KG.synonym else identity(graph, node, change.new_label(node))

    # It has never been corrected, which spares each row of a sheet a pass over the log.
    if proposal.status == "pending" and not proposal.change.removes:
        return []
    statement = proposal.statement.value
    kept = {change_key(graph, correction), change_key(graph, proposal.change)}
    return [
        each.change
        for each in graph.log.in_force.values()
        if each.prediction == statement and each.action == "accept" and graph.decision_on(each.change) is each
        if each.when >= run.entry.created  # A dropped run's name may have passed to this one.
        if change_key(graph, each.change) not in kept and about(each.change) == about(correction)
        if Operation(each.change.lead, removes=True) not in correction.operations
    ]
