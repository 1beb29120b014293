"""The `mentions` commands."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    cluster_option,
    encoder_option,
    format_option,
    input_options,
    llm_option,
    model_option,
    new_model_option,
    run_option,
    store_option,
)
from kgtool.cli.output import exit_if_skipped, print_json, print_records, print_rows, print_summary

if TYPE_CHECKING:
    from kgtool.evaluation.mentions import MentionEvaluation

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = ["id", "text", "type", "intention", "version", "developer", "score"]
_split_option = click.option("--split", metavar="PART", help="Only this part of a corpus, such as devel.")


@click.group()
def mentions() -> None:
    """Find the software that articles mention."""


@mentions.command()
@click.argument("paths", nargs=-1, required=True)
@model_option("the built-in one; `best` is slower and finds more")
@click.option("--registry", metavar="VOCAB", help="Link programs to this vocabulary, or table of names.")
@llm_option("no language model", "Ask this language model about the sentences that the model picks.")
@click.option("--examples", metavar="CORPUS", help="With --llm: annotated documents to draw examples from.")
@click.option(
    "--retrieval",
    type=click.Choice(["sentence", "entity", "random"]),
    default="sentence",
    show_default=True,
    help="With --llm: how examples are chosen.",
)
@click.option(
    "--shots", default=7, show_default=True, metavar="K", help="With --llm: examples in each prompt."
)
@encoder_option("MiniLM", "With --llm: the sentence-transformers model that finds examples.")
@click.option(
    "--given",
    type=click.Choice(["software", "mentions"]),
    help="Take these from the input's annotations: subtask 2, or 3.",
)
@click.option("--nearest", is_flag=True, help="Join attributes to the nearest mention: the baseline.")
@click.option("--ungated", is_flag=True, help="Read every sentence with the whole model, which is slow.")
@_split_option
@click.option(
    "--target",
    default="software-mentions",
    show_default=True,
    metavar="NAME",
    help="The source for accepted mentions.",
)
@cluster_option
@run_option
@click.option(
    "-o", "--output", metavar="FILE", help="Write .jsonl, .csv, .tsv or .xlsx, or a .brat or .somd folder."
)
@format_option()
@input_options("PATHS")
@store_option
def extract(paths: tuple[str, ...], form: str, **options: Any) -> None:
    """Find software, with its versions, developers and citations, in text, JATS, TEI or PDF files.

    Example: kgtool mentions extract articles/ --run spring -o mentions.jsonl
    """
    from kgtool.formats.documents.results import COLUMNS, software_rows

    extracted = kgtool.mentions.extract(paths, **options)
    run = extracted.run
    summary = f"Stored {run.predictions:,} mentions and relations from {run.items_done:,} document"
    summary += f"{'s' * (run.items_done != 1)} as the run {run.name}."
    summary += "".join(f" {name.capitalize()}: {count:,}." for name, count in extracted.counts.items())
    documents = () if options["output"] else extracted.documents()
    rows = (row for document in documents for row in software_rows(document))
    if form == "json":
        found = {} if options["output"] else {"documents": [each.as_json() for each in documents]}
        print_json({"run": run.name, "skipped": extracted.skipped, "counts": extracted.counts, **found})
    elif form != "table" and not options["output"]:
        print_rows(COLUMNS, rows, form)
    elif shown := list(islice(rows, _ROWS_SHOWN + 1)):
        print_rows(
            _COLUMNS_SHOWN,
            ([row[COLUMNS.index(name)] for name in _COLUMNS_SHOWN] for row in shown[:_ROWS_SHOWN]),
        )
        if len(shown) > _ROWS_SHOWN:
            summary += (
                f" These are the first {_ROWS_SHOWN}; `kgtool export {run.name} -o FILE.csv` writes all."
            )
    click.echo(summary, err=form != "table")
    exit_if_skipped(extracted.skipped)


@mentions.command()
@click.argument("corpus", nargs=-1, required=True)
@new_model_option
@click.option("--base", metavar="NAME", help="The model to add corrections to.  [default: the built-in one]")
@click.option(
    "--profile", type=click.Choice(["best", "fast"]), help="Train a new model, which needs a large corpus."
)
@encoder_option("roberta-base", "An encoder of BERT's family.")
@click.option("--epochs", default=6, show_default=True, metavar="N", help="Passes of fine-tuning.")
@_split_option
@click.option(
    "--examples/--no-examples", default=True, help="Keep the annotated sentences in the model, for --llm."
)
@format_option()
@input_options("CORPUS")
@store_option
def train(corpus: tuple[str, ...], form: str, **options: Any) -> None:
    """Add corrected documents, or the decisions on a run, to a model; or train a new one.

    Example: kgtool mentions train corrected.brat --model ours
    """
    training = kgtool.mentions.train(corpus, **options)
    print_summary(
        training,
        [name for name, value in vars(training).items() if name != "skipped" and value is not None],
        form,
    )
    exit_if_skipped(training.skipped)


def print_mention_evaluations(evaluations: "Sequence[MentionEvaluation]") -> None:
    totals = [
        "software_f1",
        "attributes_f1",
        "relations_f1",
        "names_f1",
        "linking_f1",
        "split",
        "documents",
        "missing",
    ]
    print_records(evaluations, ["run", *totals])
    click.echo()
    print_rows(
        ["label", "run", "precision", "recall", "f1", "support"],
        (
            [label, each.run, scores.precision, scores.recall, scores.f1, scores.support]
            for label in dict.fromkeys(label for each in evaluations for label in each.labels)
            for each in evaluations
            if (scores := each.labels.get(label))
        ),
    )
