"""The `relations` commands."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import (
    base_option,
    cluster_option,
    format_option,
    language_option,
    run_option,
    set_option,
    store_option,
)
from kgtool.cli.rendering import print_json, print_records, print_rows

_exclude_option = click.option(
    "--exclude", metavar="PAIRS", multiple=True, help="Leave out every term of these pairs. May be repeated."
)
_seed_option = click.option("--seed", default=0, show_default=True, help="Decides which pairs are drawn.")


@click.group()
def relations() -> None:
    """Predict how topics relate to each other."""


@relations.command()
@click.argument("pairs")
@click.option("--vocab", metavar="VOCAB", help="The vocabulary that accepted relations would change.")
@click.option("--model", metavar="NAME", help="A trained model.  [default: the built-in one]")
@click.option("--llm", metavar="SPEC", help="A GGUF file, a Hugging Face model, or http://host/v1#model.")
@click.option(
    "--strategy",
    type=click.Choice(["probe", "logits", "two-way", "one-way"]),
    help="Use the LLM alone.  [default with --llm: probe; on a server, logits or two-way]",
)
@click.option("--encoder", metavar="SPEC", help="Where a trained model's encoder is now.")
@cluster_option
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


@relations.command()
@click.argument("vocab")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .csv, .tsv or .xlsx file.")
@click.option("--hard", is_flag=True, help="Take siblings and related terms as other, and not random ones.")
@click.option("--size", default=1000, metavar="N", show_default=True, help="Pairs in all.")
@click.option("--split", is_flag=True, help="Write FILE-train, FILE-val and FILE-test, which share no term.")
@_exclude_option
@_seed_option
@click.option("--language", metavar="TAG", help="Which labels to draw.  [default: the commonest]")
@format_option()
@store_option
def sample(vocab: str, form: str, **options: Any) -> None:
    """Draw a gold set from a vocabulary, with equally many pairs of each relation.

    Example: kgtool relations sample thesaurus.ttl --hard --split -o gold.csv
    """
    drawn = kgtool.relations.sample(vocab, **options)
    print_rows(
        ["split", "pairs", "file"], [(each.split, len(each.pairs), str(each.file)) for each in drawn], form
    )


@relations.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--model", metavar="NAME", required=True, help="The model's name in the store, or a folder's path."
)
@_exclude_option
@click.option("--llm", metavar="SPEC", help="A GGUF file or a Hugging Face model.")
@click.option("--encoder", metavar="SPEC", help="A sentence-transformers model.  [default: by language]")
@click.option(
    "--probe-pairs", type=int, metavar="N", help="The LLM reads N pairs; 0 for no LLM.  [default: 1500]"
)
@click.option(
    "--hard-share",
    type=float,
    metavar="SHARE",
    help="The share of siblings and related terms among a vocabulary's other pairs.  [default: 0.5]",
)
@click.option("--lora", is_flag=True, help="Tune the LLM on the pairs, in place of screen and probe.")
@set_option
@_seed_option
@click.option("--language", metavar="TAG", help="The terms' language.  [default: the commonest, else en]")
@format_option()
@store_option
def train(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Train a model on vocabularies, their review decisions and labelled pair lists.

    Example: kgtool relations train thesaurus.ttl --exclude gold.csv --model mine
    """
    given = {name: value for name, value in options.items() if value is not None}
    training = kgtool.relations.train(sources, **given)
    if form == "json":
        print_json(training)
    else:
        columns = ["model", "pairs", "reviewed", "probe_pairs", "macro_f1", "calibration_error", "screened"]
        print_records([training], columns, form)
