"""The `datasets` commands."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import format_option
from kgtool.cli.output import print_records


@click.group()
def datasets() -> None:
    """Download public benchmarks and vocabularies."""


@datasets.command("list")
@format_option()
def list_datasets(form: str) -> None:
    """List the data sets that can be fetched.

    Example: kgtool datasets list
    """
    print_records(kgtool.datasets.list_datasets(), ["name", "description", "licence"], form)


@datasets.command()
@click.argument("name")
@click.option(
    "--into", default=".", metavar="DIR", help="The folder for its files.  [default: the current one]"
)
@click.option("--mirror", metavar="URL", help="A server to ask instead of GitHub, with the same paths.")
def fetch(name: str, **options: Any) -> None:
    """Download a data set from its publisher.

    Example: kgtool datasets fetch ieee-rel-1k
    """
    for path in kgtool.datasets.fetch(name, **options):
        click.echo(path)
