"""The `serve` command."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import store_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@store_option
def serve(**options: Any) -> None:
    """Serve the review pages, a SPARQL endpoint and the store's models.

    Example: kgtool serve --port 8000
    """
    kgtool.serve(**options)
