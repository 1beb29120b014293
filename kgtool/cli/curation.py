"""The `export`, `publish` and `diff` commands."""

from collections import Counter
from typing import Any

import click

import kgtool
from kgtool.cli.options import format_option, input_options, store_option, timeout_option
from kgtool.cli.rendering import print_records

_provenance_option = click.option(
    "--provenance", is_flag=True, help="Add the decisions, predictions and runs behind each change."
)
_complete_option = click.option(
    "--complete", is_flag=True, help="Add missing inverses and top concepts, for Skosmos and SkoHub."
)


@click.command()
@click.argument("name")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help=".ttl, .rdf, .jsonld, .nt, .xlsx, .csv, .tsv or .html; for mentions also .jsonl, .brat or .somd.",
)
@_provenance_option
@_complete_option
@input_options("a file")
@store_option
def export(name: str, output: str, **options: Any) -> None:
    """Write a vocabulary with its review decisions applied.

    Example: kgtool export topics -o topics.ttl
    """
    kgtool.export(name, output, **options)
    click.echo(f"Wrote {output}.", err=True)


@click.command()
@click.argument("name")
@click.option("--endpoint", required=True, metavar="URL", help="The triple store's SPARQL endpoint.")
@click.option("--graph", required=True, metavar="IRI", help="The named graph to fill.")
@click.option("--update-endpoint", metavar="URL", help="Where it takes updates.  [default: the endpoint]")
@click.option("--replace", is_flag=True, help="Replace what that graph holds now.")
@_provenance_option
@_complete_option
@timeout_option("300", "The longest wait for the server.")
@store_option
def publish(name: str, **options: Any) -> None:
    """Send a curated vocabulary, or a run, to a triple store, whole or not at all.

    Example: kgtool publish topics --endpoint http://localhost:7878/sparql --graph https://example.org/topics
    """
    click.echo(f"Published {kgtool.publish(name, **options):,} triples as <{options['graph']}>.")


@click.command()
@click.argument("old")
@click.argument("new")
@format_option()
@store_option
def diff(old: str, new: str, form: str, store: str | None) -> None:
    """Compare two versions of a vocabulary, and name the decisions affected.

    Example: kgtool diff topics topics-2024.ttl
    """
    differences = kgtool.diff(old, new, store=store)
    columns = ["change", "label", "decisions", "old", "new"]
    print_records(differences, columns if form == "table" else [*columns, "concept"], form)
    counts = [f"{count:,} {change}" for change, count in Counter(each.change for each in differences).items()]
    affected = {number for each in differences for number in each.decisions}
    click.echo(f"{', '.join(counts) or 'No differences'}; {len(affected):,} decisions affected.", err=True)
