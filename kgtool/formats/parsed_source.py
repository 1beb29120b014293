"""What every reader of a source gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from pyoxigraph import NamedNode, Triple

_EXAMPLES_SHOWN, _NAMES_SHOWN = 3, 100
IMPLIED = "Linked terms without a row of their own, added as concepts"
UNTAGGED = "Texts taken for English (@en), as no language was given"
MERGED = "Terms listed more than once, read as one concept"


@dataclass
class Reading:
    """An input as RDF.

    `triples` is streamed, can be read once, and raises `InputError` where the input is bad. Literals keep
    their written form, and blank nodes get the same ids on every reading. The fields after it are
    complete once `triples` is exhausted.
    """

    content: Literal["graph", "pairs", "records"]
    format: str
    triples: Iterable[Triple]
    repairs: list[str] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
    #: The input's spelling of each tag that it does not write in the customary case, for `write_rdf`.
    language_tags: dict[str, str] = field(default_factory=dict)
    #: The concepts that a table names only as a parent or the like, without a row of their own.
    implied: set[NamedNode] = field(default_factory=set)


class Repairs:
    """What was changed or left out on the way in, counted by kind."""

    def __init__(self) -> None:
        self._cases: dict[str, dict[str, None]] = {}
        self._named: set[str] = set()
        self._told: set[str] = set()

    def name(self, kind: str, case: str) -> None:
        """As `note`, where a few examples would not do, as for the columns of a table."""
        self._named.add(kind)
        self.note(kind, case)

    def note(self, kind: str, case: str) -> None:
        """Count one case, however often it is met."""
        self._cases.setdefault(kind, {})[case] = None

    def sentences(self) -> list[str]:
        sentences = []
        for kind, cases in self._cases.items():
            most = _NAMES_SHOWN if kind in self._named else _EXAMPLES_SHOWN
            shown = ", ".join(repr(case[:100]) for case in list(cases)[:most])
            more = ", ..." if len(cases) > most else ""
            sentences.append(f"{kind}: {len(cases):,} ({shown}{more})")
        return sentences

    def tell(self, log: Callable[[str, str], None]) -> None:
        """Each sentence once, however often the input is read."""
        for sentence in self.sentences():
            if sentence not in self._told:
                self._told.add(sentence)
                log("%s", sentence)
