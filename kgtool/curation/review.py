"""The verbs of `kgtool review`."""

from collections.abc import Sequence

from kgtool.curation.deciding import Choice, Outcome, decide, decide_run, undo_decisions
from kgtool.curation.desk import for_one_command
from kgtool.curation.integrity import IntegrityError
from kgtool.curation.listing import LogRow, ProposalRow, list_proposals, log
from kgtool.curation.sheets import apply, sheet
from kgtool.curation.statements import find_statement
from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import one_or_more
from kgtool.graphs.proposals import Proposal
from kgtool.store.folder import StorePath
from kgtool.store.predictions import Change

__all__ = [
    "IntegrityError",
    "LogRow",
    "Outcome",
    "ProposalRow",
    "accept",
    "apply",
    "list_proposals",
    "log",
    "reject",
    "retract",
    "sheet",
    "undo",
]


def accept(
    run: str,
    numbers: int | Sequence[int] = (),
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
    with for_one_command(store) as desk:
        return decide_run(
            desk, run, "accept", one_or_more(numbers), above, skip_conflicts=skip_conflicts, who=who, why=why
        )


def reject(
    run: str,
    numbers: int | Sequence[int] = (),
    *,
    below: float | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Reject a run's proposals by number, or all pending ones that score less than `below`.

    No run on the same vocabulary offers a rejected statement again.
    """
    with for_one_command(store) as desk:
        return decide_run(desk, run, "reject", one_or_more(numbers), below, who=who, why=why)


def retract(
    vocab: str,
    subject: str,
    predicate: str,
    value: str,
    *,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Take a statement, and its inverse, out of a stored vocabulary's curated view. The source is kept."""
    with for_one_command(store) as desk:
        if (kind := desk.folder.catalogue().entry(vocab).kind) != "source":
            raise KgtoolError(f"{vocab!r} is a {kind}. Reject a run's proposals, or name the vocabulary.")
        with desk.reading():
            triples = find_statement(desk.vocabulary(vocab), subject, predicate, value)
        choice = Choice(Proposal(changes=tuple(Change(triple, True) for triple in triples)), "retract", why)
        with desk.deciding():
            return decide(desk, desk.vocabulary(vocab), [choice], who)


def undo(
    numbers: int | Sequence[int] = (), *, who: str | None = None, why: str = "", store: StorePath = None
) -> Outcome:
    """Cancel decisions by their numbers in the log; by default, those of this reviewer's last command."""
    with for_one_command(store) as desk:
        return undo_decisions(desk, one_or_more(numbers), who=who, why=why)
