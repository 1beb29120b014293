"""Commands that fill, list and empty the store."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    base_option,
    context_option,
    format_option,
    input_options,
    language_option,
    store_option,
    timeout_option,
)
from kgtool.cli.output import plain, print_json, print_records

if TYPE_CHECKING:
    from kgtool.store.catalogue import Entry


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--as", "name", required=True, metavar="NAME", help="The source's name in the store.")
@click.option(
    "--replace", is_flag=True, help="Replace the source of that name. Decisions about it carry over."
)
@click.option(
    "--undo-conflicts",
    is_flag=True,
    help="With --replace, undo the decisions that the new version contradicts.",
)
@language_option
@base_option
@context_option
@click.option("--graph", "graphs", multiple=True, metavar="IRI", help="The graph to take from an endpoint.")
@timeout_option("300", "The longest wait for an endpoint.")
@format_option("text", "json")
@input_options("PATHS")
@store_option
def load(paths: tuple[str, ...], form: str, **options: Any) -> None:
    """Store a vocabulary, a pair list, any RDF or a SPARQL endpoint's graph as one source.

    Example: kgtool load thesaurus.ttl --as topics
    """
    entry = kgtool.load(paths, **options)
    if form == "json":
        print_json(entry)
        return
    click.echo(f"Loaded {entry.name}: {entry.triples:,} triples from {entry.format}.")
    for repair in entry.repairs:
        click.echo(f"  {plain(repair)}")


@click.command("list")
@format_option()
@store_option
def list_graphs(form: str, store: str | None) -> None:
    """List the store's sources, runs and trained models.

    Example: kgtool list --format json
    """
    columns = ["name", "kind", "content", "state", "triples", "target", "created"]
    print_records(kgtool.list_graphs(store=store), columns, form)


@click.command()
@click.argument("name")
@format_option("text", "json")
@store_option
def show(name: str, form: str, store: str | None) -> None:
    """Describe a source with its repairs, or a run or model with its provenance.

    Example: kgtool show topics
    """
    description = kgtool.show(name, store=store)
    facts = asdict(description.entry) | {
        "graph": description.entry.graph.value,
        "classes": description.classes,
        "decisions": description.decisions,
    }
    if form == "json":
        print_json(facts)
        return
    del facts["prefixes"], facts["language_tags"]
    if description.entry.kind == "model":
        del facts["graph"]
    for key, value in facts.items():
        parts = [f"{part}: {each}" for part, each in value.items()] if isinstance(value, dict) else value
        if parts:
            lines = parts if isinstance(parts, list) else [str(parts)]
            click.echo(f"{key:<12} " + f"\n{'':<13}".join(map(plain, lines)))


@click.command()
@click.argument("name")
@click.option(
    "--force", is_flag=True, help="Drop it even if decisions cite it. Those about a source are undone."
)
@store_option
def drop(name: str, **options: Any) -> None:
    """Delete a source, a run or a trained model.

    Example: kgtool drop first-try
    """
    kgtool.drop(name, **options)
    click.echo(f"Dropped {name}.")


@click.command()
@click.argument("file")
@store_option
def backup(file: str, store: str | None) -> None:
    """Save the whole store to one file.

    Example: kgtool backup topics.zip
    """
    click.echo(f"Saved {_counted(kgtool.backup(file, store=store))} to {file}.")


@click.command()
@click.argument("file")
@click.option("--replace", is_flag=True, help="Discard what the store holds now.")
@store_option
def restore(file: str, **options: Any) -> None:
    """Fill a new store from a backup.

    Example: kgtool restore topics.zip --store restored
    """
    click.echo(f"Restored {_counted(kgtool.restore(file, **options))}.")


def _counted(entries: "list[Entry]") -> str:
    kinds = Counter(entry.kind for entry in entries)
    counts = ", ".join(f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in kinds.items())
    return f"{counts} and all decisions" if counts else "all decisions"
