"""The `relations` commands."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import base_option, format_option, language_option, run_option, store_option
from kgtool.cli.rendering import print_json, print_records


@click.group()
def relations() -> None:
    """Predict how topics relate to each other."""


@relations.command()
@click.argument("pairs")
@click.option("--vocab", metavar="VOCAB", help="The vocabulary that accepted relations would change.")
@click.option("--llm", metavar="SPEC", help="A GGUF file, a Hugging Face model, or http://host/v1#model.")
@click.option(
    "--strategy",
    type=click.Choice(["probe", "logits", "two-way", "one-way"]),
    help="[default: probe; on a server, logits or two-way]",
)
@run_option
@click.option("-o", "--output", metavar="FILE", help="Write the answers to a .csv, .tsv or .xlsx file.")
@language_option
@base_option
@format_option()
@store_option
def classify(pairs: str, form: str, **options: Any) -> None:
    """Label each pair as broader (its subject is the parent), narrower, same-as or other.

    Example: kgtool relations classify pairs.csv --run first-try -o answers.csv
    """
    result = kgtool.relations.classify(pairs, **options)
    summary = f"Stored {result.run.predictions:,} predictions as the run {result.run.name}."
    if form == "json":
        print_json({"run": result.run.name, "answers": result.answers})
    elif not options["output"]:
        print_records(result.answers, ["subject", "object", "relation", "score"], form)
    click.echo(summary, err=form != "table")
