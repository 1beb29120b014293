"""The `review` commands."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import Command, format_option, store_option, who_option, why_option
from kgtool.cli.output import plain, print_records

if TYPE_CHECKING:
    from kgtool.curation.decisions import Outcome

_LINES_SHOWN = 20
_PAST = {
    "accept": "accepted",
    "reject": "rejected",
    "retract": "retracted",
    "edit": "edited",
    "undo": "undone",
}

_numbers = click.argument("numbers", nargs=-1, type=int)
_skip_conflicts = click.option(
    "--skip-conflicts",
    is_flag=True,
    help="Leave the weakest proposal of each conflict pending; accept the rest.",
)


def _expected_f1(what: str) -> Callable[[Command], Command]:
    return click.option(
        "--expected-f1", type=float, metavar="F1", help=f"{what} records that expect this F1 or more."
    )


def _filters(command: Command) -> Command:
    statuses = click.Choice(["pending", "accepted", "rejected", "all"])
    for option in (
        click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first N."),
        click.option(
            "--order",
            type=click.Choice(["highest", "lowest", "input", "least-sure", "surest"]),
            default="highest",
            help="By score, as they were made, or by the records' expected F1.  [default: highest]",
        ),
        _expected_f1("Only the subjects of"),
        click.option(
            "--finding", metavar="CHECK", help="Only those that would cause this finding, or 'any'."
        ),
        click.option("--below", type=float, metavar="SCORE", help="Only those that score less."),
        click.option("--above", type=float, metavar="SCORE", help="Only those that score at least this."),
        click.option("--status", type=statuses, default="pending", show_default=True),
    ):
        command = option(command)
    return command


@click.group()
def review() -> None:
    """Decide on a run's proposals."""


@review.command("list")
@click.argument("run")
@_filters
@format_option()
@store_option
def list_proposals(run: str, form: str, **options: Any) -> None:
    """List a run's proposals, highest score first.

    Example: kgtool review list first-try --finding hierarchy-cycle
    """
    from kgtool.curation.proposal_list import optional_columns
    from kgtool.tasks import task_named

    columns = ["number", "score", "subject", "relation", "object", "status", "notes"]
    rows = kgtool.review.list_proposals(run, **options)
    columns += optional_columns(rows)
    contents = {entry.name: entry.content for entry in kgtool.list_graphs(store=options["store"])}
    task = task_named(contents[run])
    # A mention cannot be judged without its sentence. Other evidence would crowd a terminal.
    if form != "table" or task.needs_evidence:
        columns.append("evidence")
    ends = dict(zip(("subject", "object"), task.ends, strict=True)) if form == "table" else {}
    print_records(rows, columns, form, [ends.get(column, column) for column in columns])


@review.command()
@click.argument("run")
@_numbers
@click.option(
    "--above", type=float, metavar="SCORE", help="Every pending proposal that scores at least this."
)
@click.option("--all", "everything", is_flag=True, help="Every pending proposal but the runners-up.")
@_expected_f1("The likely subjects of")
@click.option(
    "--instead",
    metavar="CONCEPT",
    help="Accept one proposal, but with this parent, subject or match; or a mention's words, label or link.",
)
@click.option("--also", metavar="WORDS", help="Accept one mention, and add this software of its sentence.")
@_skip_conflicts
@click.option("--force", is_flag=True, help="Accept despite new errors, which are listed and logged.")
@why_option
@who_option
@store_option
def accept(run: str, numbers: tuple[int, ...], **options: Any) -> None:
    """Accept proposals, unless they would add an error to the vocabulary.

    Example: kgtool review accept first-try --above 0.9
    """
    outcome = kgtool.review.accept(run, numbers, **options)
    print_outcome(outcome, in_bulk=not numbers)
    if options["instead"] and any(each.action == "reject" for each in outcome.decisions):
        click.echo("What your correction replaces counts as rejected, so that no run offers it again.")


@review.command()
@click.argument("run")
@_numbers
@click.option("--below", type=float, metavar="SCORE", help="Every pending proposal that scores less.")
@_expected_f1("The unlikely subjects of")
@why_option
@who_option
@store_option
def reject(run: str, numbers: tuple[int, ...], **options: Any) -> None:
    """Reject proposals, for this run and every later one.

    Example: kgtool review reject first-try 4 17 --why "siblings"
    """
    print_outcome(kgtool.review.reject(run, numbers, **options), in_bulk=not numbers)


@review.command()
@click.argument("vocab")
@click.argument("subject")
@click.argument("predicate", metavar="PROPERTY")
@click.argument("value", metavar="OBJECT")
@why_option
@who_option
@store_option
def retract(**options: Any) -> None:
    """Take a statement out of a vocabulary, naming its parts by label or IRI.

    Example: kgtool review retract topics "Comets" skos:broader "Planets"
    """
    print_outcome(kgtool.review.retract(**options))


@review.command()
@_numbers
@why_option
@who_option
@store_option
def undo(numbers: tuple[int, ...], **options: Any) -> None:
    """Cancel your last command's decisions, or those with these numbers in the log.

    Example: kgtool review undo
    """
    print_outcome(kgtool.review.undo(numbers, **options))


@review.command()
@click.argument("run")
@click.option("-o", "--output", required=True, metavar="FILE", help="An .xlsx, .csv or .tsv file.")
@_filters
@store_option
def sheet(run: str, output: str, **options: Any) -> None:
    """Write proposals to a spreadsheet with an empty decision column.

    Example: kgtool review sheet first-try -o review.xlsx
    """
    count = kgtool.review.sheet(run, output, **options)
    click.echo(
        f"Wrote {count:,} proposals to {output}. Fill in accept or reject, then `kgtool review apply` it."
    )


@review.command()
@click.argument("file")
@_skip_conflicts
@click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252.  [default: Unicode]")
@who_option
@store_option
def apply(file: str, **options: Any) -> None:
    """Log the decisions of a filled-in sheet, all or none.

    Example: kgtool review apply review.xlsx
    """
    print_outcome(kgtool.review.apply(file, **options))


@review.command()
@click.argument("vocab", required=False)
@format_option()
@store_option
def log(vocab: str | None, form: str, store: str | None) -> None:
    """List who decided what, when and why: in all, about a vocabulary, or on a run.

    Example: kgtool review log topics
    """
    columns = ["number", "action", "statement", "state", "vocabulary", "who", "when", "why"]
    rows = kgtool.review.log(vocab, store=store)
    print_records(rows, columns + ["despite"] * any(row.despite for row in rows), form)


def print_outcome(outcome: "Outcome", *, in_bulk: bool = False) -> None:
    counts = Counter(_PAST[decision.action] for decision in outcome.decisions)
    if counts:
        click.echo(", ".join(f"{count:,} {action}" for action, count in counts.items()) + ".")
    elif in_bulk and not outcome.skipped:
        click.echo("Nothing was decided, since no pending proposal qualifies. See `kgtool review list`.")
    else:
        click.echo("Nothing new.")
    if len(outcome.concepts) == 1:
        click.echo(f"The new concept is {outcome.concepts[0]}")
    for lead, lines in (("Undid", outcome.undone), ("As a result,", outcome.revised)):
        for line in lines[:_LINES_SHOWN]:
            click.echo(f"{lead} {plain(line)}")
        if len(lines) > _LINES_SHOWN:
            click.echo(f"and {len(lines) - _LINES_SHOWN:,} more. See `kgtool review log`.")
    for error in outcome.errors:
        click.echo(f"Despite {plain(error)}")
    for number, reason in sorted(outcome.skipped.items()):
        click.echo(f"Proposal {number} stays pending: {plain(reason)}")
