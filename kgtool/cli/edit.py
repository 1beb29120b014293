"""The `edit` commands."""

from typing import Any

import click

import kgtool
from kgtool.cli.options import Command, store_option, who_option, why_option
from kgtool.cli.review import print_outcome

_language = click.option(
    "--language", metavar="TAG", help="The text's language.  [default: that of the concept's label]"
)


def _logged(command: Command) -> Command:
    return why_option(who_option(store_option(command)))


@click.group()
def edit() -> None:
    """Change a stored vocabulary yourself. A CONCEPT is an IRI, a label or a notation.

    Each edit is checked and logged, and `kgtool review undo` takes it back.
    """


@edit.command()
@click.argument("vocab")
@click.argument("label")
@click.option(
    "--parent", "parents", multiple=True, metavar="CONCEPT", help="Give it several times for several parents."
)
@click.option("--iri", metavar="IRI", help="The new concept's IRI.  [default: like the vocabulary's others]")
@_language
@_logged
def add(**options: Any) -> None:
    """Add a concept.

    Example: kgtool edit add topics "Red giants" --parent Stars
    """
    print_outcome(kgtool.edit.add(**options))


@edit.command()
@click.argument("vocab")
@click.argument("concept")
@click.argument("label")
@click.option("--language", metavar="TAG", help="The label's language.  [default: that of the old one]")
@_logged
def rename(**options: Any) -> None:
    """Give a concept another preferred label. The old one stays as a synonym.

    Example: kgtool edit rename topics Exoplanets "Extrasolar planets"
    """
    print_outcome(kgtool.edit.rename(**options))


@edit.command()
@click.argument("vocab")
@click.argument("concept")
@click.option("--to", required=True, metavar="CONCEPT", help="The new parent.")
@click.option(
    "--from",
    "from_parents",
    multiple=True,
    metavar="CONCEPT",
    help="The parent that it leaves, if it has several.",
)
@_logged
def move(**options: Any) -> None:
    """Put a concept under another parent.

    Example: kgtool edit move topics Eclipses --to "Celestial bodies"
    """
    print_outcome(kgtool.edit.move(**options))


@edit.command()
@click.argument("vocab")
@click.argument("concept")
@click.option("--into", required=True, metavar="CONCEPT", help="The concept that stays.")
@_logged
def merge(**options: Any) -> None:
    """Give a concept's labels, links and mappings to another, and deprecate it.

    Example: kgtool edit merge topics Exoplanets --into Planets
    """
    print_outcome(kgtool.edit.merge(**options))


@edit.command()
@click.argument("vocab")
@click.argument("concept")
@click.option("--replaced-by", metavar="CONCEPT", help="The concept to use in its place.")
@_logged
def deprecate(**options: Any) -> None:
    """Take a concept out of use. Its children go to its replacement, or else to its parents.

    Example: kgtool edit deprecate topics Spectrographs --replaced-by Telescopes
    """
    print_outcome(kgtool.edit.deprecate(**options))


@edit.command()
@click.argument("vocab")
@click.argument("concept")
@click.argument("predicate", metavar="PROPERTY")
@click.argument("value")
@_language
@_logged
def state(**options: Any) -> None:
    """Add any statement: a note, a translation, a link or a mapping. `review retract` takes one out.

    Example: kgtool edit state topics Stars prefLabel Sterne --language de
    """
    print_outcome(kgtool.edit.state(**options))
