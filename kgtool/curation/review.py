"""The verbs of `kgtool review`."""

from collections.abc import Sequence

from kgtool.curation.decisions import IntegrityError, Outcome
from kgtool.curation.edit import edit_once
from kgtool.curation.edit_changes import retraction
from kgtool.curation.history import LogRow, log
from kgtool.curation.proposal_list import ProposalRow, list_proposals
from kgtool.curation.review_sheets import apply, sheet
from kgtool.curation.run_decisions import decide_run
from kgtool.curation.session import for_one_command
from kgtool.curation.versions import undo_decisions
from kgtool.graphs.inputs import one_or_more
from kgtool.store.folder import StorePath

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
    everything: bool = False,
    expected_f1: float | None = None,
    instead: str | None = None,
    also: str | None = None,
    skip_conflicts: bool = False,
    force: bool = False,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Accept a run's proposals by number, those pending that score at least `above`, or `everything` pending.

    `expected_f1` takes the likely subjects of the records that expect at least that.
    `instead` is the parent, subject or match to accept in place of one proposal's own.
    `also` is software that nobody proposed, in the words of that proposal's sentence.
    Raises `IntegrityError`, and decides nothing, if they would add an error to the vocabulary. With
    `skip_conflicts`, the lowest-scoring proposal in each conflict stays pending and the others are accepted.
    With `force`, the errors are logged and come back as `errors`.
    """
    with for_one_command(store) as session:
        return decide_run(
            session,
            run,
            "accept",
            one_or_more(numbers),
            above,
            everything=everything,
            expected_f1=expected_f1,
            instead=instead,
            also=also,
            skip_conflicts=skip_conflicts,
            force=force,
            who=who,
            why=why,
        )


def reject(
    run: str,
    numbers: int | Sequence[int] = (),
    *,
    below: float | None = None,
    expected_f1: float | None = None,
    who: str | None = None,
    why: str = "",
    store: StorePath = None,
) -> Outcome:
    """Reject a run's proposals by number, or all pending ones that score less than `below`.

    `expected_f1` takes the subjects that `accept` leaves with the same value.
    No run on the same vocabulary offers a rejected statement again.
    """
    with for_one_command(store) as session:
        return decide_run(
            session, run, "reject", one_or_more(numbers), below, expected_f1=expected_f1, who=who, why=why
        )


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
    """Take a statement, and its inverse, out of a stored vocabulary's curated graph. The source is kept."""
    return edit_once(
        vocab, lambda graph: retraction(graph, subject, predicate, value), who, why, store, "retract"
    )


def undo(
    numbers: int | Sequence[int] = (), *, who: str | None = None, why: str = "", store: StorePath = None
) -> Outcome:
    """Cancel decisions by their numbers in the log; by default, those of this reviewer's last command."""
    with for_one_command(store) as session:
        return undo_decisions(session, one_or_more(numbers), who=who, why=why)
