"""The `evaluate` command."""

from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.mappings import print_mapping_evaluations
from kgtool.cli.mentions import print_mention_evaluations
from kgtool.cli.options import format_option, input_options, store_option
from kgtool.cli.output import print_json, print_records, print_rows
from kgtool.cli.subjects import print_subject_evaluations
from kgtool.cli.taxonomy import print_taxonomy_evaluations

if TYPE_CHECKING:
    from kgtool.evaluation.pairs import PairEvaluation


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--gold", required=True, metavar="GOLD", help="The right answers: a stored source or a file.")
@format_option("table", "json")
@input_options("GOLD")
@store_option
def evaluate(runs: tuple[str, ...], form: str, **options: Any) -> None:
    """Score runs against gold data, side by side.

    Example: kgtool evaluate first-try second-try --gold pairs.csv
    """
    evaluations = kgtool.evaluate(runs, **options)
    if form == "json":
        print_json(evaluations[0] if len(evaluations) == 1 else evaluations)
        return
    from kgtool.evaluation.mappings import MappingEvaluation
    from kgtool.evaluation.mentions import MentionEvaluation
    from kgtool.evaluation.pairs import PairEvaluation
    from kgtool.evaluation.subjects import SubjectEvaluation
    from kgtool.evaluation.taxonomies import TaxonomyEvaluation

    if pairs := [each for each in evaluations if isinstance(each, PairEvaluation)]:
        print_evaluations(pairs)
    if taxonomies := [each for each in evaluations if isinstance(each, TaxonomyEvaluation)]:
        print_taxonomy_evaluations(taxonomies)
    if mappings := [each for each in evaluations if isinstance(each, MappingEvaluation)]:
        print_mapping_evaluations(mappings)
    if subjects := [each for each in evaluations if isinstance(each, SubjectEvaluation)]:
        print_subject_evaluations(subjects)
    if mentions := [each for each in evaluations if isinstance(each, MentionEvaluation)]:
        print_mention_evaluations(mentions)


def print_evaluations(evaluations: "list[PairEvaluation]") -> None:
    totals = [
        "run",
        "macro_f1",
        "macro_precision",
        "macro_recall",
        "accuracy",
        "pairs",
        "missing",
        "unparsed",
    ]
    print_records(evaluations, totals)
    relations = list(dict.fromkeys(relation for each in evaluations for relation in each.classes))
    click.echo()
    print_rows(
        ["relation", "run", "precision", "recall", "f1", "support"],
        (
            [relation, each.run, scores.precision, scores.recall, scores.f1, scores.support]
            for relation in relations
            for each in evaluations
            if (scores := each.classes.get(relation))
        ),
    )
    for each in evaluations:
        answers = [*relations, *(name for name in ("unparsed", "missing") if getattr(each, name))]
        click.echo(f"\nConfusion of {each.run} (a row for each gold relation)")
        counts = ((gold, each.confusion[gold]) for gold in relations if gold in each.confusion)
        print_rows(["", *answers], ([gold, *(row.get(name, 0) for name in answers)] for gold, row in counts))
