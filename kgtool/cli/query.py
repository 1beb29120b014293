"""The `query` command."""

from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import store_option, timeout_option
from kgtool.cli.output import data_output, print_json, print_rows

if TYPE_CHECKING:
    from kgtool.querying.user_queries import QueryResult


@click.command()
@click.argument("text", metavar="QUERY")
@click.option(
    "--graph", "graphs", multiple=True, metavar="NAME", help="Query only this stored graph or file."
)
@click.option("--endpoint", metavar="URL", help="Ask this SPARQL endpoint. --graph is then an IRI there.")
@click.option("--curated", is_flag=True, help="Apply review decisions to the graphs first.")
@click.option("--infer", is_flag=True, help="Add what SKOS entails, also as the graph <urn:kgtool:inferred>.")
@timeout_option("none; 300 at an endpoint", "The longest wait for the answer.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "tsv", "json", "turtle"]),
    help="[default: table, or turtle for a graph]",
)
@store_option
def query(text: str, form: str | None, **options: Any) -> None:
    """Answer a SPARQL query, given as text, a file or a packaged query's name.

    Example: kgtool query predicted-parents --graph first-try
    """
    print_result(kgtool.query(text, **options), form)


def print_result(result: "QueryResult", form: str | None = None) -> None:
    if result.triples is not None and form in (None, "turtle"):
        from kgtool.formats.rdf_writer import dump_rdf
        from kgtool.namespaces import PREFIXES

        with data_output() as output:
            dump_rdf(result.triples, output, "turtle", prefixes=PREFIXES)
    elif form == "turtle":
        raise kgtool.KgtoolError("Only a CONSTRUCT or DESCRIBE query gives Turtle. Choose another --format.")
    elif form == "json":
        print_json(result.to_json())
    elif result.boolean is not None:
        click.echo(str(result.boolean).lower())
    else:
        print_rows(result.columns, result.values(), form or "table")
