"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _store_or_global(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
    return value or context.find_root().params.get("store")


def _settings(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (each.split("=") for each in given)}
    except ValueError:
        raise click.BadParameter("give a name and a number, as in epochs=2.") from None


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="[STAGE.]NAME=N",
    callback=_settings,
    help="epochs, learning_rate, batch_size, accumulation, rank, alpha, max_length or examples.",
)
store_option = click.option(
    "--store",
    metavar="DIR",
    callback=_store_or_global,
    help="The store's folder.  [default: $KGTOOL_STORE, else ./kgtool-store]",
)
language_option = click.option("--language", metavar="TAG", help="The language of terms that have none.")
base_option = click.option("--base", metavar="IRI", help="The start of IRIs that the input does not give.")
context_option = click.option(
    "--context", metavar="FILE", help="A local copy of the input's JSON-LD context."
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Predict on the workers of this Dask scheduler."
)
run_option = click.option("--run", metavar="NAME", help="The run's name.  [default: generated]")


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, passed as `form`. The first choice is the default."""
    choices = formats or ("table", "csv", "tsv", "json")
    return click.option("--format", "form", type=click.Choice(choices), default=choices[0], show_default=True)
