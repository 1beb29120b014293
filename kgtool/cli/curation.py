"""The `export`, `publish`, `diff` and `propose` commands."""

from collections import Counter
from typing import Any

import click

import kgtool
from kgtool.cli.options import (
    base_option,
    context_option,
    format_option,
    input_options,
    language_option,
    run_option,
    store_option,
    timeout_option,
)
from kgtool.cli.output import plain, print_records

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
@click.argument("new", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write release notes (.md, .html) or a table.")
@format_option()
@store_option
def diff(old: str, new: str | None, form: str, **options: Any) -> None:
    """Compare two versions of a vocabulary. With one name, list what the decisions have changed.

    Example: kgtool diff topics -o release-notes.md
    """
    differences = kgtool.diff(old, new, **options)
    columns = ["change", "label", "decisions", "old", "new"]
    if form != "table" or (differences and not options["output"]):
        print_records(differences, columns if form == "table" else [*columns, "concept", "details"], form)
    counts = [f"{count:,} {change}" for change, count in Counter(each.change for each in differences).items()]
    affected = {number for each in differences for number in each.decisions}
    decided = f"; {len(affected):,} decisions {'affected' if new else 'made them'}" if affected else ""
    click.echo(f"{plain(', '.join(counts)) or 'No differences'}{decided}.", err=True)
    if options["output"]:
        click.echo(f"Wrote {options['output']}.", err=True)


@click.command()
@click.argument("file")
@click.option("--vocab", required=True, metavar="VOCAB", help="The vocabulary that it would change.")
@click.option("--whole", is_flag=True, help="FILE is a full new version: propose to remove what it lacks.")
@run_option
@language_option
@base_option
@context_option
@input_options("FILE")
@store_option
def propose(file: str, **options: Any) -> None:
    """Store anybody's statements as a run: pairs, a table, an outline, RDF, SSSOM or an edited export.

    Example: kgtool propose edited.xlsx --vocab topics --run edits
    """
    proposed = kgtool.propose(file, **options)
    known = f" The vocabulary has {proposed.known:,} of the statements already." if proposed.known else ""
    if proposed.run:
        name, count = proposed.run.name, f"{proposed.proposals:,} proposal{'s' * (proposed.proposals > 1)}"
        click.echo(f"Stored {count} as {name}.{known} See `kgtool review list {name}`.")
    else:
        click.echo(f"There is nothing to propose, so no run was stored.{known}")
