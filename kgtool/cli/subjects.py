"""The `subjects` commands."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import kgtool
from kgtool.cli.options import (
    Command,
    cluster_option,
    encoder_option,
    format_option,
    input_options,
    llm_option,
    model_option,
    new_model_option,
    run_option,
    seed_option,
    set_option,
    store_option,
)
from kgtool.cli.output import exit_if_skipped, print_json, print_records, print_rows, print_summary

if TYPE_CHECKING:
    from kgtool.evaluation.subjects import SubjectEvaluation
    from kgtool.store.catalogue import Entry

_RECORDS_SHOWN = 10
_OUTPUT_HELP = "Write .jsonl, .csv, .tsv or .xlsx; a name without extension is a submission folder."

_block_option = click.option(
    "--block",
    multiple=True,
    metavar="SUBJECT",
    help="Never suggest this IRI or label, or those in this file.",
)
_language_option = click.option(
    "--language", metavar="TAG", help="The language of records and labels that name none."
)
_vocab_option = click.option(
    "--vocab", required=True, metavar="VOCAB", help="The vocabulary of the subjects."
)
_synthetic_option = click.option(
    "--synthetic", metavar="RECORDS", help="Also learn the records that `synthesize` stored."
)


def _sampling_option(
    flag: str, use: str, default: str, kind: type = bool, metavar: str | None = None
) -> Callable[[Command], Command]:
    """None unless it is given, since any of them chooses the sampling pipeline."""
    text = f"Sampling: {use}.  [default: {default}]"
    return click.option(flag, type=kind, default=None, metavar=metavar, help=text)


def _stored(run: "Entry") -> str:
    return f"Stored {run.predictions:,} suggestions for {run.items_done:,} records as the run {run.name}."


def _standard_input() -> Path:
    from kgtool.formats.files import MAX_WHOLE_BYTES
    from kgtool.formats.input_file import InputFile

    file = InputFile("standard-input")
    file.data = sys.stdin.buffer.read(MAX_WHOLE_BYTES + 1)
    if not file.data:
        raise kgtool.InputError(file, "it is empty")
    return file


@click.group()
def subjects() -> None:
    """Suggest subjects for bibliographic records."""


@subjects.command()
@click.argument("corpus", nargs=-1, required=True)
@_vocab_option
@new_model_option
@_synthetic_option
@click.option("--profile", type=click.Choice(["best", "fast"]), default="best", show_default=True)
@encoder_option("a multilingual MiniLM")
@_block_option
@_language_option
@click.option(
    "--classification", metavar="CODE", help="Learn class numbers of this code, such as ddc or rvk."
)
@click.option("--machine-subjects", is_flag=True, help="Also learn MARC headings that a machine assigned.")
@click.option(
    "--reviewed/--no-reviewed", default=True, help="Also learn the subjects accepted in this store."
)
@click.option(
    "--titles/--no-titles", default=True, help="Keep the records' titles in the model, to show as evidence."
)
@format_option()
@input_options("CORPUS")
@store_option
def train(corpus: tuple[str, ...], form: str, **options: Any) -> None:
    """Train a model on records that have subjects.

    Example: kgtool subjects train catalogue.jsonl --vocab gnd.ttl --model library
    """
    training = kgtool.subjects.train(corpus, **options)
    columns = ["model", "profile", "records", "reviewed", "subjects", "trained_subjects", "held_out"]
    print_summary(training, [*columns, "ndcg_at_5", "ndcg_at_20"], form)
    exit_if_skipped(training.skipped)


@subjects.command()
@click.argument("paths", nargs=-1, required=True)
@model_option("labels alone")
@click.option(
    "--vocab", metavar="VOCAB", help="Alone: work from its labels. With --model: its live concepts only."
)
@click.option("--limit", default=20, metavar="K", show_default=True, help="Subjects for each record.")
@click.option("--threshold", default=0.0, metavar="SCORE", help="Leave out subjects that score lower.")
@llm_option("none", "A server or batch:FOLDER#model re-ranks; a local model is sampled.")
@click.option(
    "--llm-share", type=float, metavar="SHARE", help="Re-rank this share, least sure first.  [default: 0.6]"
)
@_sampling_option("--samples", "answers for each record", "20", int, "N")
@_sampling_option("--temperature", "its temperature", "0.5; 0 for one", float, "T")
@_sampling_option("--seed", "its seed", "0", int)
@_sampling_option("--constrain/--no-constrain", "write only labels", "on")
@_sampling_option("--abstract-words", "words to read", "as tuned", int, "N")
@_sampling_option("--assistant", "extracts and re-ranks", "the untuned one", str, "SPEC")
@_sampling_option("--extract/--no-extract", "extract terms, too", "on")
@_sampling_option("--min-similarity", "of a term and its label", "0.85", float, "COSINE")
@_sampling_option("--retrieve", "what retrieval reads", "both", str, "both|title|abstract")
@_sampling_option("--order", "how the steps' lists join", "blend", str, "blend|steps")
@_sampling_option("--llm-weight", "trust in it, 0 to 1", "0.1; 0 beside a trained model", float, "W")
@_sampling_option("--rerank", "what is re-ranked", "none", str, "none|all|after-sampled|retrieved")
@_sampling_option("--rerank-depth", "subjects to re-rank", "50", int, "N")
@encoder_option("a multilingual MiniLM")
@_block_option
@_language_option
@cluster_option
@run_option
@click.option("-o", "--output", metavar="FILE", help=_OUTPUT_HELP)
@format_option()
@input_options("PATHS")
@store_option
def suggest(paths: tuple[str, ...], form: str, **options: Any) -> None:
    """Rank subjects for each record, with the evidence for each. The path - is standard input.

    Example: kgtool subjects suggest new-books.xml --model library --run spring -o subjects.jsonl
    """
    for_llm = {each.name: options.pop(each.name) for each in fields(kgtool.subjects.LlmOptions)}
    if given := {name: value for name, value in for_llm.items() if value is not None}:
        options["llm_options"] = kgtool.subjects.LlmOptions(**given)
    given_paths = [_standard_input() if path == "-" else path for path in paths]
    suggested = kgtool.subjects.suggest(given_paths, **options)
    run, summary = suggested.run, _stored(suggested.run)
    results = () if options["output"] else suggested.results()
    if form == "json":
        found = {} if options["output"] else {"records": [each.as_json() for each in results]}
        print_json({"run": run.name, "skipped": suggested.skipped, **found})
    elif not options["output"]:
        rows = [
            (result.document_id, score, label, uri, evidence, result.notations.get(uri, ""))
            for result in islice(results, _RECORDS_SHOWN if form == "table" else None)
            for uri, label, score, evidence in result.suggestions
        ]
        columns = ["document_id", "score", "label", "uri", "evidence"]
        columns += ["notation"] if any(row[-1] for row in rows) else []
        print_rows(columns, (row[: len(columns)] for row in rows), form)
        if form == "table" and run.items_done > _RECORDS_SHOWN:
            summary += f" These are the first {_RECORDS_SHOWN}; `kgtool subjects export` writes all."
    click.echo(summary, err=form != "table")
    exit_if_skipped(suggested.skipped)


@subjects.command()
@click.argument("corpus", nargs=-1, required=True)
@_vocab_option
@click.option("--as", "name", required=True, metavar="NAME", help="The name of the new records in the store.")
@llm_option()
@click.option("--count", default=1000, metavar="N", show_default=True, help="Records to ask for.")
@click.option("--rare", is_flag=True, help="Write about subjects that have fewer than five records, or none.")
@click.option("--min-grade", default=5, metavar="1..5", show_default=True, help="Of both marks, to be kept.")
@click.option("--abstract-words", default=150, metavar="N", show_default=True, help="The longest abstract.")
@seed_option
@_language_option
@format_option()
@input_options("CORPUS")
@store_option
def synthesize(corpus: tuple[str, ...], form: str, **options: Any) -> None:
    """Have a language model write records to train on.

    Example: kgtool subjects synthesize catalogue.jsonl --vocab gnd.ttl --rare --as made-up
    """
    synthesis = kgtool.subjects.synthesize(corpus, **options)
    print_summary(synthesis, ["name", "asked", "written", "full_marks", "kept"], form)
    exit_if_skipped(synthesis.skipped)


@subjects.command()
@click.argument("corpus", nargs=-1, required=True)
@_vocab_option
@new_model_option
@llm_option(use="The Hugging Face model or folder to tune.")
@_synthetic_option
@click.option("--stages", default="knowledge,supervised,dpo", metavar="LIST", show_default=True)
@set_option
@click.option("--abstract-words", default=200, metavar="N", show_default=True, help="Words to read of each.")
@seed_option
@_language_option
@format_option()
@input_options("CORPUS")
@store_option
def finetune(corpus: tuple[str, ...], stages: str, form: str, **options: Any) -> None:
    """Tune a language model on a vocabulary and its records, as a LoRA adapter.

    Example: kgtool subjects finetune catalogue.jsonl --vocab gnd.ttl --set batch_size=8 --model tuned
    """
    finetuning = kgtool.subjects.finetune(corpus, stages=stages.replace(",", " ").split(), **options)
    if finetuning.stages and form == "json":
        print_json(finetuning)
    elif finetuning.stages:
        print_records(finetuning.stages, ["stage", "examples", "first_loss", "last_loss"], form)
    exit_if_skipped(finetuning.skipped)


@subjects.command()
@click.argument("address")
@click.option("-o", "--output", required=True, metavar="FILE", help="Write this .xml or .xml.gz file.")
@click.option("--prefix", default="oai_dc", show_default=True, metavar="NAME", help="The metadata format.")
@click.option("--set", "set_spec", metavar="SPEC", help="Only this set of the repository.")
@click.option("--since", metavar="YYYY-MM-DD", help="Only records that were changed from this day on.")
@format_option()
def harvest(address: str, form: str, **options: Any) -> None:
    """Copy a repository's records by OAI-PMH. The same command resumes or updates the copy.

    Example: kgtool subjects harvest https://repository.example.org/oai -o theses.xml
    """
    print_summary(kgtool.subjects.harvest(address, **options), ["records", "received", "deleted"], form)


@subjects.command("import")
@click.argument("results")
@click.option("--records", metavar="RECORDS", help="The records, where the results do not include them.")
@run_option
@input_options("RECORDS")
@store_option
def import_results(results: str, **options: Any) -> None:
    """Store the results of `annif index` as a run.

    Example: kgtool subjects import new-books.annif.jsonl --run annif
    """
    click.echo(_stored(kgtool.subjects.import_results(results, **options)))


@subjects.command()
@click.argument("run")
@click.option("-o", "--output", required=True, metavar="FILE", help=_OUTPUT_HELP)
@click.option("--accepted", is_flag=True, help="Write a table of the accepted subjects, with corrections.")
@click.option(
    "--marc", metavar="ORIGINAL", help="Copy this MARC file or folder, adding the accepted subjects."
)
@click.option(
    "--vocab", metavar="VOCAB", help="With --marc: take the headings from it.  [default: the run's]"
)
@click.option(
    "--source-code", metavar="CODE", help="With --marc: the $2, for a vocabulary that is not known."
)
@store_option
def export(run: str, output: str, **options: Any) -> None:
    """Write a run's suggestions, or the accepted subjects as a table or in MARC records.

    Example: kgtool subjects export spring --marc new-books.xml -o indexed.xml
    """
    count = kgtool.subjects.export(run, output, **options)
    what = "accepted subjects" if options["accepted"] else "suggestions, as they were before any review"
    click.echo(f"Wrote {output}, with {count:,} {'subjects added' if options['marc'] else what}.")


def print_subject_evaluations(evaluations: "Sequence[SubjectEvaluation]") -> None:
    """Each table has the runs one below the other."""
    headline = ["ndcg_at_5", "ndcg_at_20", "f1_at_5", "mean_recall"]

    def table(title: str, field: str, columns: list[str]) -> None:
        rows = [
            (place, [each.run, *(getattr(row, column) for column in columns)])
            for each in evaluations
            for place, row in enumerate(getattr(each, field))
        ]
        click.echo(f"\n{title}")
        print_rows(["run", *columns], (row for _, row in sorted(rows, key=lambda pair: pair[0])))

    click.echo("Means over records; mean_recall is over k = 5, 10 ... 50")
    print_records(evaluations, ["run", "records", "missing", "most_suggested", *headline])
    table(
        "By number of suggestions, as means over records", "at_k", ["k", "precision", "recall", "f1", "ndcg"]
    )
    if any(each.by_hierarchy for each in evaluations):
        table("With credit for shared broader concepts", "by_hierarchy", ["k", "precision", "recall", "f1"])
    if any(len(each.cells) > 1 for each in evaluations):
        click.echo("\nUnweighted means of the type x language cells, as the shared task reports")
        print_rows(
            ["run", *headline],
            ([each.run, *(getattr(each.over_cells, c) for c in headline)] for each in evaluations),
        )
        table("By cell", "cells", ["type", "language", "records", *headline])
        table("By language", "languages", ["language", "records", *headline])
        table("By type", "types", ["type", "records", *headline])
    columns = ["records", "assignments", "recall_at_5", "recall_at_20"]
    table(f"By how many {evaluations[0].frequencies_from} records have the subject", "frequencies", columns)
    columns = ["threshold", "suggestions", "per_record", "mean_score", "precision", "recall", "f1"]
    table("What a threshold buys, over all suggestions", "thresholds", columns)
    click.echo("\nThe best limit and threshold, and their F1 on the better half of records by expected F1")
    columns = ["run", "limit", "threshold", "f1", "better_half_f1"]
    print_rows(columns, ([each.run, *astuple(each.best_cut)] for each in evaluations))
