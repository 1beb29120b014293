"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

ANY_LLM = "A GGUF file, a Hugging Face model, http://host/v1#model or batch:FOLDER#model."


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
new_model_option = click.option(
    "--model", required=True, metavar="NAME", help="The new model's name in the store, or a folder's path."
)
seed_option = click.option("--seed", default=0, show_default=True, help="Decides every random choice.")
why_option = click.option("--why", default="", metavar="TEXT", help="The reason, for the log.")
who_option = click.option(
    "--who", metavar="NAME", help="Who decides.  [default: $KGTOOL_REVIEWER, else your login]"
)


def input_options(of: str) -> Callable[[Command], Command]:
    """`--from` and `--encoding`, for what a file cannot say of itself."""
    form = click.option(
        "--from",
        "from_format",
        metavar="FORMAT",
        help=f"The format of {of}, such as csv, turtle or outline.  [default: by extension and content]",
    )
    encoding = click.option(
        "--encoding", metavar="NAME", help=f"The encoding of {of}, such as cp1252.  [default: Unicode]"
    )
    return lambda command: form(encoding(command))


def model_option(default: str = "the built-in one") -> Callable[[Command], Command]:
    return _with_default(
        "--model", "NAME", "A trained model, by its name in the store or its folder.", default
    )


def llm_option(
    default: str = "SmolLM2-1.7B", use: str = "A GGUF file, a Hugging Face model, or http://host/v1#model."
) -> Callable[[Command], Command]:
    return _with_default("--llm", "SPEC", use, default)


def encoder_option(default: str, use: str = "A sentence-transformers model.") -> Callable[[Command], Command]:
    return _with_default("--encoder", "SPEC", use, default)


def timeout_option(default: str, use: str) -> Callable[[Command], Command]:
    seconds = click.FloatRange(0, 1e6, min_open=True)
    return _with_default("--timeout", "SECONDS", use, default, type=seconds)


def _with_default(
    flag: str, metavar: str, use: str, default: str, **more: Any
) -> Callable[[Command], Command]:
    """The library chooses the default, so the help only describes it."""
    return click.option(flag, metavar=metavar, help=f"{use}  [default: {default}]", **more)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, passed as `form`. The first choice is the default."""
    choices = formats or ("table", "csv", "tsv", "json")
    return click.option("--format", "form", type=click.Choice(choices), default=choices[0], show_default=True)
