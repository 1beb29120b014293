"""The `relations` commands."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import (
    ANY_LLM,
    base_option,
    cluster_option,
    encoder_option,
    format_option,
    input_options,
    language_option,
    llm_option,
    model_option,
    new_model_option,
    run_option,
    seed_option,
    set_option,
    store_option,
)
from kgtool.cli.output import plain, print_json, print_records, print_rows, print_summary

_exclude_option = click.option(
    "--exclude", metavar="PAIRS", multiple=True, help="Leave out every term of these pairs. May be repeated."
)


@click.group()
def relations() -> None:
    """Predict how topics relate to each other."""


@relations.command()
@click.argument("pairs")
@click.option(
    "--vocab", metavar="VOCAB", help="The vocabulary to consult, which accepted relations would change."
)
@model_option()
@llm_option("the model's own", ANY_LLM)
@click.option(
    "--strategy",
    type=click.Choice(["probe", "judge", "logits", "two-way", "one-way"]),
    help="Use the LLM alone.  [default with --llm: probe; for a server or a batch, judge]",
)
@encoder_option("where it was", "Where a trained model's encoder is now.")
@cluster_option
@run_option
@click.option("-o", "--output", metavar="FILE", help="Write the answers to a .csv, .tsv or .xlsx file.")
@language_option
@base_option
@format_option()
@input_options("PAIRS")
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
    if unread := [each for each in result.answers if each.relation is None]:
        click.echo(
            f"The model's answer could not be read for {len(unread):,} of {len(result.answers):,} pairs. "
            f"The first: {plain(unread[0].evidence)[:300]}",
            err=True,
        )
        if len(unread) == len(result.answers):
            click.get_current_context().exit(1)


@relations.command()
@click.argument("vocab")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .csv, .tsv or .xlsx file.")
@click.option("--hard", is_flag=True, help="Take siblings and related terms as other, and not random ones.")
@click.option("--size", default=1000, metavar="N", show_default=True, help="Pairs in all.")
@click.option("--split", is_flag=True, help="Write FILE-train, FILE-val and FILE-test, which share no term.")
@_exclude_option
@seed_option
@click.option("--language", metavar="TAG", help="Which labels to draw.  [default: the commonest]")
@format_option()
@input_options("VOCAB")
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
@new_model_option
@_exclude_option
@llm_option(use="A GGUF file or a Hugging Face model.")
@encoder_option("by language")
@click.option(
    "--probe-pairs", default=1500, show_default=True, metavar="N", help="The LLM reads N pairs; 0 for no LLM."
)
@click.option(
    "--hard-share",
    default=0.5,
    show_default=True,
    metavar="SHARE",
    help="The share of siblings and related terms among a vocabulary's other pairs.",
)
@click.option("--lora", is_flag=True, help="Make the model a LoRA adapter of the LLM.")
@set_option
@seed_option
@click.option("--language", metavar="TAG", help="The terms' language.  [default: the commonest, else en]")
@format_option()
@input_options("SOURCE")
@store_option
def train(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Train a model on vocabularies, their review decisions and labelled pair lists.

    Example: kgtool relations train thesaurus.ttl --exclude gold.csv --model mine
    """
    columns = ["model", "pairs", "reviewed", "probe_pairs", "macro_f1", "calibration_error", "screened"]
    report = kgtool.relations.train(sources, **options)
    if form == "table":
        print_rows([*columns[:-1], "without_llm"], [[getattr(report, column) for column in columns]])
    else:
        print_summary(report, columns, form)
