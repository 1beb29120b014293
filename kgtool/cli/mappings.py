"""The `mappings` and `reconcile` commands."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    ANY_LLM,
    encoder_option,
    format_option,
    input_options,
    llm_option,
    run_option,
    store_option,
)
from kgtool.cli.output import print_json, print_rows

if TYPE_CHECKING:
    from kgtool.evaluation.mappings import MappingEvaluation

_SHOWN = 30
_language_option = click.option(
    "--language", metavar="TAG", help="The language of the labels to show, and of a table's that name none."
)


@click.group()
def mappings() -> None:
    """Map one vocabulary to another."""


@mappings.command()
@click.argument("source")
@click.argument("target")
@click.option("-o", "--output", metavar="FILE", help="Write the mappings as SSSOM, to a .sssom.tsv file.")
@run_option
@_language_option
@encoder_option("by language")
@llm_option("none", ANY_LLM)
@format_option()
@input_options("SOURCE")
@store_option
def match(source: str, target: str, form: str, **options: Any) -> None:
    """Propose exact, close, broader, narrower and related matches for the concepts of SOURCE.

    Example: kgtool mappings match ours.ttl theirs.owl -o crosswalk.sssom.tsv
    """
    result = kgtool.mappings.match(source, target, **options)
    likely = [each for each in result.mappings if (each.confidence or 0) >= 0.5]
    if form == "json":
        print_json({"run": result.run.name, "mappings": result.mappings})
    elif not options["output"]:
        columns = [
            "subject",
            "subject_label",
            "predicate",
            "object",
            "object_label",
            "confidence",
            "evidence",
        ]
        if form == "table":
            shown = [(e.subject_label, _kind(e.predicate), e.object_label, e.confidence) for e in likely]
            print_rows(["concept", "match", "other concept", "confidence"], shown[:_SHOWN])
        else:
            print_rows(columns, ([getattr(each, name) for name in columns] for each in result.mappings), form)
    kinds = Counter(_kind(each.predicate) for each in likely).most_common()
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds) or "no"
    summary = f"Stored {counts} matches and {len(result.mappings) - len(likely):,} runners-up."
    click.echo(f"{summary} `kgtool review list {result.run.name}` shows them.", err=form != "table")


@click.command()
@click.argument("table")
@click.option("--vocab", required=True, metavar="VOCAB", help="A stored vocabulary or a file.")
@click.option("--column", required=True, metavar="NAME", help="The header of the column of names.")
@click.option("-o", "--output", metavar="FILE", help="Write the table to a .csv, .tsv or .xlsx file.")
@_language_option
@format_option("table", "csv", "tsv")
@input_options("TABLE")
@store_option
def reconcile(table: str, form: str, **options: Any) -> None:
    """Add to each row of a table the concept that one of its columns names.

    Example: kgtool reconcile books.xlsx --vocab thesaurus.ttl --column keyword -o matched.xlsx
    """
    result = kgtool.reconcile(table, **options)
    if not options["output"]:
        print_rows(result.header, result.rows, form)
    click.echo(f"Matched {result.matched:,} of {len(result.rows):,} rows.", err=form != "table")


def print_mapping_evaluations(evaluations: "list[MappingEvaluation]") -> None:
    rows = (
        [each.run, kind, *vars(scores).values()]
        for each in evaluations
        for kind, scores in each.relations.items()
    )
    print_rows(
        ["run", "relation", "precision", "judged_precision", "recall", "f1", "proposed", "support"], rows
    )


def _kind(predicate: str) -> str:
    return predicate.rpartition("#")[2].removesuffix("Match")
