"""The `check` command."""

from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    base_option,
    context_option,
    format_option,
    input_options,
    run_option,
    store_option,
    timeout_option,
)
from kgtool.cli.output import data_output, print_rows

if TYPE_CHECKING:
    from kgtool.checks.report import Report


def _list_checks(form: str) -> None:
    from kgtool.checks.shapes import packaged_rules

    if form not in ("text", "json"):
        raise click.UsageError("--list prints text or JSON.")
    rows = ((rule.check, rule.severity, rule.title) for rule in packaged_rules().values())
    print_rows(["check", "severity", "title"], rows, "json" if form == "json" else "table")


@click.command()
@click.argument("graph", required=False, metavar="GRAPH")
@click.option("--with", "with_run", metavar="RUN", help="Show only what this run's proposals would add.")
@click.option("--shapes", metavar="FILE", multiple=True, help="Your own SHACL shapes, beside kgtool's.")
@click.option("--owl", is_flag=True, help="Also check OWL consistency, with HermiT. Needs Java.")
@click.option("--axioms", metavar="FILE", multiple=True, help="Further OWL axioms. Implies --owl.")
@timeout_option("120", "The longest wait for HermiT.")
@click.option("--waivers", metavar="FILE", help="A table of findings to leave out, with reasons.")
@click.option("--baseline", metavar="FILE", help="Leave out the findings that this file records.")
@click.option("--write-baseline", metavar="FILE", help="Record today's findings, and exit with 0.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "advice", "never"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding at or above this level.",
)
@click.option("--propose", is_flag=True, help="Store repairs as a run to review.")
@run_option
@format_option("text", "json", "turtle", "html")
@click.option("--all", "everything", is_flag=True, help="Show every finding in text and HTML.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the report here. Its extension can give the format."
)
@click.option(
    "--language", metavar="TAG", help="The language of labels in messages, and of terms without one."
)
@base_option
@context_option
@input_options("GRAPH")
@store_option
@click.option("--list", is_flag=True, help="List the checks.")
@click.pass_context
def check(command: click.Context, /, graph: str | None, fail_on: str, form: str, **options: Any) -> None:
    """Say what is wrong with a vocabulary, or what a run would break.

    Example: kgtool check thesaurus.ttl
    """
    if options.pop("list"):
        _list_checks(form)
        return
    if graph is None:
        raise click.UsageError("Missing argument 'GRAPH'.")
    from kgtool.checks.report_formats import write_report

    is_chosen = command.get_parameter_source("form") is not click.core.ParameterSource.DEFAULT
    report = kgtool.check(graph, form=form if is_chosen else None, **options)
    if options["output"]:
        click.echo(report.headline(), err=True)
    else:
        with data_output() as stream:
            write_report(report, stream, form, everything=options["everything"])
    command.exit(int(not options["write_baseline"] and fail_on != "never" and report.fails(fail_on)))


def print_report(report: "Report") -> None:
    from kgtool.checks.report_formats import text_lines

    click.echo("\n".join(text_lines(report)))
