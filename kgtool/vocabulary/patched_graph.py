"""A source with patches applied in order, which can be taken off again."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, filterfalse

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import OWL, RDFS
from kgtool.store.changes import Patch, Ruling
from kgtool.store.graph import Graph, Statements, Term, as_stored, is_typed
from kgtool.store.ntriples import chunk_of, lines_of, parsed
from kgtool.vocabulary.links import BETWEEN_CONCEPTS, both_directions

_LOOK_UPS_REMEMBERED = 2**18
_DECLARING = {str(RDFS.subPropertyOf), str(OWL.equivalentProperty)}
_NOTHING: dict[str, dict[str, None]] = {}


@dataclass(slots=True)
class Step:
    """One decision's patch as it was applied, with what it takes to revert it."""

    number: int
    patch: Patch
    #: Each line that entered or left the added ones (True) or the removed ones (False).
    toggled: list[tuple[bool, str]] = field(default_factory=list)
    replaced: dict[str, Ruling | None] = field(default_factory=dict)


class PatchedGraph(Statements):
    """The difference from the source is held as text, so that ten thousand patches apply in a moment."""

    def __init__(self, source: Graph) -> None:
        self.source = source
        #: Lines as written, and lines of the source as the store spells them.
        self.added: dict[str, None] = {}
        self.removed: set[str] = set()
        #: The last word on each statement, by its key.
        self.rulings: dict[str, Ruling] = {}
        self.steps: list[Step] = []
        self._from: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        self._to: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        self._ruled: dict[str, set[str]] = defaultdict(set)
        self._ever_added: set[str] = set()
        #: For those who walk the hierarchy: where each kind of step leads from a node, until it is changed.
        self.walked: dict[str, dict[Term, list[Term]]] = defaultdict(dict)
        self._uses = cache(partial(source.has, None))
        self._stated = lru_cache(_LOOK_UPS_REMEMBERED)(lambda *pattern: tuple(source.match(*pattern)))

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        stated = self.in_source(subject, predicate, value)
        kept = (each for each in stated if str(each) not in self.removed) if self.removed else iter(stated)
        return chain(kept, self.added_like(subject, predicate, value)) if self.added else kept

    def may_use(self, predicate: NamedNode) -> bool:
        return self._uses(predicate) or str(predicate) in self._ever_added

    def in_source(
        self, subject: Term | None, predicate: NamedNode | None, value: Term | None
    ) -> Iterable[Triple]:
        """Quick for the many properties that a vocabulary does not use, and for what was asked before."""
        if not self._uses(predicate):
            return ()
        # Any other pattern may match most of the source, of which the caller may want only the first.
        is_small = predicate is not None and (
            subject is not None or (value and predicate in BETWEEN_CONCEPTS)
        )
        return (self._stated if is_small else self.source.match)(subject, predicate, value)

    def added_like(
        self, subject: Term | None, predicate: NamedNode | None, value: Term | None
    ) -> Iterator[Triple]:
        groups: Iterable[Iterable[str]]
        if subject is None and (value is None or type(value) is Literal):
            spelt = f" {predicate} " if predicate else ""
            groups = [(line for line in self.added if spelt in line)]
        else:
            said = (
                self._to.get(str(value), _NOTHING)
                if subject is None
                else self._from.get(str(subject), _NOTHING)
            )
            groups = said.values() if predicate is None else [said.get(str(predicate), ())]
        for triple in map(_triple, chain(*groups)):
            if predicate in (None, triple.predicate) and value in (None, triple.object):
                yield triple

    def __contains__(self, triple: Triple) -> bool:
        return bool(self.lines_of(triple))

    def lines_of(self, triple: Triple) -> list[str]:
        """How the graph has a triple. A typed literal is found by its value, however it is spelt."""
        if is_typed(triple.object):
            stored = as_stored(triple)
            said = self.match(triple.subject, triple.predicate)
            return [str(each) for each in said if as_stored(each) == stored]
        line = str(triple)
        is_there = line in self.added or (
            line not in self.removed and self._uses(triple.predicate) and triple in self.source
        )
        return [line] if is_there else []

    def as_written(self, written: Iterable[bytes]) -> Iterator[bytes]:
        """All triples as chunks of N-Triples, given those of the source as they were written."""
        typed = {_start(line) for line in self.removed if line[-1] == ">" and '"^^<' in line}
        for chunk in written:
            if not self.removed:
                yield chunk
                continue
            kept = filterfalse(self.removed.__contains__, lines_of(chunk))
            yield chunk_of(
                line
                for line in kept
                if not (typed and _start(line) in typed and str(as_stored(_triple(line))) in self.removed)
            )
        yield chunk_of(self.added)

    def rulings_on(self, end: str) -> dict[str, Ruling]:
        return {key: self.rulings[key] for key in sorted(self._ruled.get(end, ())) if key in self.rulings}

    def apply(self, number: int, patch: Patch) -> None:
        self.steps.append(Step(number, patch))
        for line in patch.removed:
            self.take(line)
        for line in patch.added:
            self.put(line)
        for key, ruling in patch.rulings.items():
            self.rule(key, ruling)

    # These three go on with the latest step.

    def take(self, line: str) -> None:
        self.steps[-1].toggled.append(toggle := (line in self.added, line))
        self._toggle(*toggle)

    def put(self, line: str) -> None:
        # The source may spell a typed literal otherwise, so adding one never revives the source's.
        revives = line in self.removed and '"^^<' not in line
        self.steps[-1].toggled.append(toggle := (not revives, line))
        self._toggle(*toggle)

    def rule(self, key: str, ruling: Ruling | None) -> None:
        self.steps[-1].replaced.setdefault(key, self.rulings.get(key))
        self._set_ruling(key, ruling)

    def rewind(self, number: int) -> list[Step]:
        """Take off the patches of this decision and all later ones."""
        reverted = []
        while self.steps and self.steps[-1].number >= number:
            reverted.append(step := self.steps.pop())
            for toggle in reversed(step.toggled):
                self._toggle(*toggle)
            for key, ruling in step.replaced.items():
                self._set_ruling(key, ruling)
        return reverted

    @contextmanager
    def supposing(self) -> Iterator["Trial"]:
        """Whatever is applied or rewound during the block is as it was afterwards."""
        trial = Trial(self, list(self.steps))
        try:
            yield trial
        finally:
            reverted, applied = trial.divergence()
            if applied:
                self.rewind(applied[0].number)
            for step in reverted:
                self.apply(step.number, step.patch)

    def _set_ruling(self, key: str, ruling: Ruling | None) -> None:
        if ruling is None:
            self.rulings.pop(key, None)
            return
        self.rulings[key] = ruling
        for end in key[1:].split(" ", 2)[::2]:
            self._ruled[end].add(key)

    def _toggle(self, among_added: bool, line: str) -> None:
        subject, predicate, value = line.split(" ", 2)
        if predicate in _DECLARING or (among_added and predicate not in self._ever_added):
            self.remembered.clear()
        if predicate in _DECLARING:
            self.walked.clear()
        for steps in self.walked.values() if value[0] != '"' else ():
            steps.pop(_triple(line).subject, None)
            steps.pop(_triple(line).object, None)
        if not among_added:
            self.removed ^= {line}
            return
        if line in self.added:
            del self.added[line], self._from[subject][predicate][line]
            self._to.get(value, _NOTHING).get(predicate, {}).pop(line, None)
        else:
            self.added[line] = self._from[subject][predicate][line] = None
            self._ever_added.add(predicate)
            if value[0] != '"':
                self._to[value][predicate][line] = None


@dataclass
class Trial:
    """How a graph differs from what it was with the `earlier` steps."""

    graph: PatchedGraph
    earlier: list[Step]

    def divergence(self) -> tuple[list[Step], list[Step]]:
        """The steps that were reverted, and those that were applied in their place."""
        earlier, now = self.earlier, self.graph.steps
        places = range(min(len(earlier), len(now)))
        shared = bisect_left(places, True, key=lambda at: earlier[at].patch is not now[at].patch)
        return earlier[shared:], now[shared:]

    def difference(self) -> "NetPatch":
        return NetPatch(*self.divergence())


class NetPatch:
    """The net effect of reverting some steps and applying others."""

    def __init__(self, reverted: Iterable[Step], applied: Iterable[Step]) -> None:
        balance: dict[str, int] = defaultdict(int)
        self._behind: dict[str, int] = {}
        for sign, steps in ((-1, reverted), (1, applied)):
            for step in steps:
                for way, lines in ((-sign, step.patch.removed), (sign, step.patch.added)):
                    for line in lines:
                        balance[line] += way
                        self._behind[line] = step.number
        self.gained = parsed(line for line, count in balance.items() if count > 0)
        self.lost = parsed(line for line, count in balance.items() if count < 0)
        self._balance = balance

    def causes(self, triples: Iterable[Triple]) -> list[int]:
        """The numbers of the steps that last added or removed any of these, in either direction."""
        lines = (str(form) for triple in triples for form in both_directions(triple))
        return sorted({self._behind[line] for line in lines if self._balance.get(line)})

    def about(self, nodes: Iterable[str]) -> list[int]:
        """The numbers of the steps that changed what is said of these nodes, spelt as in N-Triples."""
        return sorted({number for node in nodes for number in self._by_subject.get(node, ())})

    @cached_property
    def _by_subject(self) -> dict[str, set[int]]:
        numbers = defaultdict(set)
        for line in filter(self._balance.get, self._balance):
            numbers[line.partition(" ")[0]].add(self._behind[line])
        return numbers


def _start(line: str) -> str:
    """Its subject and predicate."""
    return line[: line.index("> ", line.index(" "))]


@lru_cache(_LOOK_UPS_REMEMBERED)
def _triple(line: str) -> Triple:
    return parsed([line])[0]
