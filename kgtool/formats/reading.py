"""What every reader of a source gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pyoxigraph import Triple


@dataclass
class Reading:
    """An input as RDF.

    `triples` is streamed, can be read once, and raises `InputError` where the input is bad. Literals keep
    their written form, and blank nodes get the same ids on every reading. `repairs` and `prefixes` are
    complete once `triples` is exhausted.
    """

    content: Literal["graph", "pairs"]
    format: str
    triples: Iterable[Triple]
    repairs: list[str] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
