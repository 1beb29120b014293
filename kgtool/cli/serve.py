"""The `serve` command."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import llm_option, store_option, who_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any but loopback needs $KGTOOL_TOKEN.",
)
@click.option(
    "--allow-origin", multiple=True, metavar="ORIGIN", help="Let this site's pages use Annif's API."
)
@llm_option("the built-in model", "The large model for /api/pairs, and for jobs that a page starts.")
@click.option(
    "--query-timeout",
    type=click.FloatRange(0, min_open=True),
    default=30,
    show_default=True,
    metavar="SECONDS",
)
@who_option
@store_option
def serve(**options: Any) -> None:
    """Serve pages for the whole job, a SPARQL endpoint and the store's models.

    Example: kgtool serve --port 8000
    """
    kgtool.serve(**options)
