"""The `taxonomy` commands."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    ANY_LLM,
    base_option,
    encoder_option,
    format_option,
    input_options,
    language_option,
    llm_option,
    model_option,
    new_model_option,
    run_option,
    store_option,
)
from kgtool.cli.output import print_json, print_records, print_rows, print_summary

if TYPE_CHECKING:
    from kgtool.evaluation.taxonomies import TaxonomyEvaluation

_SHOWN = 30
_VERDICTS = {
    "parent": "with a parent",
    "synonym": "as a synonym",
    "known": "known already",
    "nowhere": "with no likely place",
}


@click.group()
def taxonomy() -> None:
    """Build, extend and audit hierarchies."""


@taxonomy.command()
@click.argument("terms")
@click.option("-o", "--output", metavar="FILE", help="Write the proposed scheme as RDF, such as a .ttl file.")
@run_option
@language_option
@base_option
@model_option()
@encoder_option("by language")
@llm_option("built in, for English", f"{ANY_LLM} With none, no model is asked.")
@format_option()
@input_options("TERMS")
@store_option
def build(terms: str, form: str, **options: Any) -> None:
    """Arrange a list of terms into a SKOS scheme.

    Example: kgtool taxonomy build terms.txt --base https://example.org/topics/ -o topics.ttl
    """
    result = kgtool.taxonomy.build(terms, **options)
    if form == "json":
        print_json(vars(result) | {"run": result.run.name, "vocabulary": result.run.target})
    else:
        print_records([result], ["terms", "synonyms", "links", "top_concepts", "dropped"], form)
    summary = f"Stored as the run {result.run.name}. What you accept goes into {result.run.target}."
    click.echo(summary, err=form != "table")


@taxonomy.command()
@click.argument("vocab")
@click.argument("terms")
@click.option("-o", "--output", metavar="FILE", help="Write the candidates to a .csv, .tsv or .xlsx file.")
@run_option
@click.option("--language", metavar="TAG", help="The terms' language.  [default: the one they look like]")
@base_option
@model_option()
@encoder_option("by language")
@llm_option("none", ANY_LLM)
@format_option()
@input_options("TERMS")
@store_option
def extend(vocab: str, terms: str, form: str, **options: Any) -> None:
    """Rank five parents for each new term, or find the concept that it is a synonym of.

    Example: kgtool taxonomy extend thesaurus.ttl new-terms.txt -o parents.csv
    """
    result = kgtool.taxonomy.extend(vocab, terms, **options)
    if form == "json":
        print_json({"run": result.run.name, "placements": result.placements})
    elif not options["output"]:
        rows = []
        for each in result.placements:
            best = each.synonym if each.synonym and each.verdict in ("synonym", "known") else each.parents[0]
            rows.append((each.term, each.verdict, best.label, best.score, best.evidence, best.number))
        print_rows(["term", "verdict", "concept", "score", "evidence", "number"], rows, form)
    verdicts = Counter(each.verdict for each in result.placements).most_common()
    summary = f"Stored the candidates for {len(result.placements):,} terms as the run {result.run.name}: "
    summary += ", ".join(f"{count:,} {_VERDICTS[verdict]}" for verdict, count in verdicts) + "."
    click.echo(summary, err=form != "table")


@taxonomy.command()
@click.argument("vocab")
@click.option("-o", "--output", metavar="FILE", help="Write the list to a .csv, .tsv or .xlsx file.")
@run_option
@click.option("--language", metavar="TAG", help="The language of the labels to read.  [default: commonest]")
@model_option()
@encoder_option("by language")
@llm_option("none", ANY_LLM)
@format_option()
@input_options("VOCAB")
@store_option
def audit(vocab: str, form: str, **options: Any) -> None:
    """List doubtful links, missing links and duplicates, likeliest first.

    Example: kgtool taxonomy audit thesaurus.ttl --run spring-clean
    """
    result = kgtool.taxonomy.audit(vocab, **options)
    if form == "json":
        print_json({"run": result.run.name, "suspicions": result.suspicions})
    elif not options["output"]:
        columns = ["number", "kind", "label", "other_label", "new_parent_label", "score", "evidence"]
        shown = result.suspicions[: _SHOWN if form == "table" else None]
        print_records(shown, columns, form)
    summary = (
        f"Stored {len(result.suspicions):,} proposals. `kgtool review list {result.run.name}` shows them."
    )
    click.echo(summary, err=form != "table")


@taxonomy.command()
@click.argument("vocabs", nargs=-1, required=True)
@new_model_option
@click.option(
    "--language", "languages", multiple=True, metavar="TAG", help="Repeatable.  [default: the commonest]"
)
@encoder_option("by language")
@format_option()
@input_options("VOCABS")
@store_option
def train(vocabs: tuple[str, ...], form: str, **options: Any) -> None:
    """Learn the rankers of `build`, `extend` and `audit` from vocabularies like the one that you want.

    Example: kgtool taxonomy train thesaurus.ttl --model ours
    """
    report = kgtool.taxonomy.train(vocabs, **options)
    print_summary(report, ["model", "languages", "concepts", "links", "synonyms"], form)


def print_taxonomy_evaluations(evaluations: "list[TaxonomyEvaluation]") -> None:
    measures = [name for name in vars(evaluations[0]) if name != "run"]
    print_rows(
        ["measure", *(each.run for each in evaluations)],
        ([name, *(getattr(each, name) for each in evaluations)] for name in measures),
    )
