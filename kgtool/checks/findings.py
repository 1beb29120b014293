"""One fault of a graph, explained, and how to tell the faults that a change added from the old ones."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple, TypeVar

from pyoxigraph import NamedNode, Triple

from kgtool.store.graph import Term

if TYPE_CHECKING:
    _Value = TypeVar("_Value")
    _Attribute = Annotated[_Value, "set by the constructor"]
else:
    _Attribute = InitVar


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    ADVICE = "advice"

    @cached_property
    def rank(self) -> int:
        """0 for the gravest."""
        return list(Severity).index(self)


class Result(NamedTuple):
    """One SHACL validation result. A finding gathers those that are the same fault."""

    focus: Term
    path: NamedNode | None = None
    value: Term | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """An undecided proposal that takes part in a finding."""

    run: str
    number: int
    score: float | None
    statement: str


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity
    #: The IRIs of what is at fault.
    focus: tuple[str, ...]
    message: str
    #: The smallest parts of the fault that can come or go, such as each link of a cycle. They hold no
    #: labels or paths, so they are the same in every version of the graph that has the fault.
    parts: tuple[str, ...] = ()
    #: The statements at fault. Hierarchical links point upwards, whichever way they were written.
    triples: tuple[Triple, ...] = ()
    causes: tuple[Cause, ...] = ()
    # The rest are no fields, since `asdict`, and so `pandas.DataFrame`, would copy the graph behind them.
    results: _Attribute[tuple[Result, ...]] = ()
    #: From a user's shape: the result as pySHACL described it, starting with its own node.
    described: _Attribute[tuple[Triple, ...]] = ()
    #: Yields the links that make `triples` a fault. Lazy, since a path can be very long.
    trace: _Attribute[Callable[[], Iterable[Triple]] | None] = None
    #: For a finding that sums up many concepts: the same finding about the parts at these positions only.
    narrow: _Attribute["Callable[[Sequence[int]], Finding] | None"] = None

    if not TYPE_CHECKING:

        def __post_init__(self, results, described, trace, narrow):
            vars(self).update(results=results, described=described, trace=trace, narrow=narrow)

    @property
    def key(self) -> str:
        """Identifies the fault between versions of a graph."""
        return hashlib.sha256("\n".join((self.check, *sorted(self.parts))).encode()).hexdigest()[:16]

    def involved(self) -> Iterator[Triple]:
        """The statements at fault, then those that make them so."""
        yield from self.triples
        if self.trace:
            yield from self.trace()


def term_id(term: Term) -> str:
    """An IRI as it stands; any other term in N-Triples."""
    return term.value if isinstance(term, NamedNode) else str(term)


def parts_by_check(findings: Iterable[Finding]) -> dict[str, set[str]]:
    parts: dict[str, set[str]] = defaultdict(set)
    for finding in findings:
        parts[finding.check].update(finding.parts)
    return parts


def beyond(known: Mapping[str, Collection[str]], findings: Iterable[Finding]) -> list[Finding]:
    """The findings with a part that is not known. A summary is cut down to those parts."""
    new = []
    for finding in findings:
        old = known.get(finding.check, ())
        fresh = [position for position, part in enumerate(finding.parts) if part not in old]
        if fresh:
            new.append(finding.narrow(fresh) if finding.narrow else finding)
    return new


def new_findings(before: Iterable[Finding], after: Iterable[Finding]) -> list[Finding]:
    """What a change added. A fault that grew is new; one that shrank or split is not."""
    return beyond(parts_by_check(before), after)
