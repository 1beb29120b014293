"""The `demo` command."""

import shlex
from pathlib import Path
from typing import Any

import click

import kgtool
from kgtool.cli.options import llm_option


@click.command()
@click.argument("folder", required=False)
@llm_option("the built-in model")
def demo(folder: str | None, llm: str | None) -> None:
    """Run the whole loop on a small example, in a new folder.

    Example: kgtool demo
    """
    for step in kgtool.demo(folder, llm=llm):
        click.secho(f"\n$ {step.command}", bold=True)
        _print(step.result)


def _print(result: Any) -> None:
    from kgtool.cli.check import print_report
    from kgtool.cli.evaluate import print_evaluations
    from kgtool.cli.query import print_result
    from kgtool.cli.review import print_outcome
    from kgtool.curation.decisions import Outcome
    from kgtool.querying.user_queries import QueryResult
    from kgtool.relations import Classification
    from kgtool.store.catalogue import Entry

    match result:
        case None:
            pass
        case Entry():
            click.echo(f"Loaded {result.name}: {result.triples} triples.")
        case Classification():
            click.echo(f"Stored {result.run.predictions} predictions as the run {result.run.name}.")
        case list():
            print_evaluations(result)
        case QueryResult():
            print_result(result)
        case Outcome():
            print_outcome(result)
        case Path():
            click.echo(f"The curated vocabulary is in {result}.")
            click.echo("\nThe other proposals are yours to review. Run this, and open the address it prints:")
            click.secho(f"kgtool serve --store {shlex.quote(str(result.parent / 'kgtool-store'))}", bold=True)
        case _:
            print_report(result)
