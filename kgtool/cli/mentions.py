"""The `mentions` commands."""

import gc
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import cluster_option, format_option, run_option, store_option
from kgtool.cli.rendering import print_json, print_records, print_rows

if TYPE_CHECKING:
    from kgtool.evaluation.mentions import MentionEvaluation

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = ["id", "text", "type", "intention", "version", "developer", "score"]
_split_option = click.option("--split", metavar="PART", help="Only this part of a corpus, such as devel.")


@click.group()
def mentions() -> None:
    """Find the software that articles mention."""
    # These commands make millions of short-lived objects, and each full collection walks the model's tables.
    gc.set_threshold(100_000)


@mentions.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--model", metavar="NAME", help="A trained model.  [default: the built-in one]")
@click.option(
    "--llm", metavar="SPEC", help="Ask this language model about the sentences that the model picks."
)
@click.option("--examples", metavar="CORPUS", help="With --llm: annotated documents to draw examples from.")
@click.option(
    "--retrieval",
    type=click.Choice(["sentence", "entity", "random"]),
    help="With --llm: how examples are chosen.  [default: sentence]",
)
@click.option("--shots", type=int, metavar="K", help="With --llm: examples in each prompt.  [default: 7]")
@click.option("--encoder", metavar="MODEL", help="With --llm: the sentence encoder that finds examples.")
@click.option(
    "--given",
    type=click.Choice(["software", "mentions"]),
    help="Take these from the input's annotations: subtask 2, or 3.",
)
@click.option("--nearest", is_flag=True, help="Join attributes to the nearest mention: the baseline.")
@click.option("--ungated", is_flag=True, help="Read every sentence with the whole model, which is slow.")
@_split_option
@click.option(
    "--target", metavar="NAME", help="The source for accepted mentions.  [default: software-mentions]"
)
@cluster_option
@run_option
@click.option(
    "-o", "--output", metavar="FILE", help="Write .jsonl, .csv, .tsv or .xlsx, or a .brat or .somd folder."
)
@format_option()
@store_option
def extract(paths: tuple[str, ...], form: str, **options: Any) -> None:
    """Find software, with its versions, developers and citations, in text, JATS, TEI or PDF files.

    Example: kgtool mentions extract articles/ --run spring -o mentions.jsonl
    """
    from kgtool.formats.documents.results import COLUMNS, software_rows

    extracted = kgtool.mentions.extract(paths, **_stated(options))
    run = extracted.run
    summary = f"Stored {run.predictions:,} mentions and relations from {run.items_done:,} documents"
    summary += f" as the run {run.name}."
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
    _finish(extracted.skipped)


@mentions.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("--model", required=True, metavar="NAME", help="The model's name in the store, or a folder.")
@click.option("--profile", type=click.Choice(["best", "fast"]), default="best", show_default=True)
@click.option("--encoder", metavar="MODEL", help="An encoder of BERT's family.  [default: roberta-base]")
@click.option("--epochs", type=int, metavar="N", help="Passes of fine-tuning.  [default: 6]")
@_split_option
@click.option(
    "--examples/--no-examples", default=True, help="Keep the annotated sentences in the model, for --llm."
)
@format_option("table", "json")
@store_option
def train(corpus: tuple[str, ...], form: str, **options: Any) -> None:
    """Train a model on annotated documents: SoMeSci, brat, the SOMD files or a stored corpus.

    Example: kgtool mentions train SoMeSci/ --model tuned
    """
    training = kgtool.mentions.train(corpus, **_stated(options))
    if form == "json":
        print_json(training)
    else:
        print_records([training], [name for name in asdict(training) if name != "skipped"])
    _finish(training.skipped)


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


def _stated(options: dict[str, Any]) -> dict[str, Any]:
    """The library holds the defaults."""
    return {name: value for name, value in options.items() if value is not None}


def _finish(skipped: Sequence[str]) -> None:
    if skipped:
        click.echo(f"{len(skipped):,} files, lines or sentences were skipped.", err=True)
        raise SystemExit(1)
