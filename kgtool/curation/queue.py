"""A run's proposals with their statuses, to filter, count and page through while decisions are made."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal as OneOf

import numpy as np
from numpy.typing import NDArray
from pyoxigraph import NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.proposals import Status, canonical
from kgtool.graphs.resolving import Revision
from kgtool.graphs.revising import Exchange
from kgtool.graphs.run_columns import RunColumns
from kgtool.graphs.run_reader import RunReader
from kgtool.namespaces import KG, SKOS
from kgtool.store.decisions import Action
from kgtool.store.graph import Term
from kgtool.store.predictions import Change

STATUSES: tuple[Status, ...] = ("pending", "accepted", "rejected")
Mask = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Selection:
    status: Status | OneOf["all"] = "pending"
    #: Scores from this one on, and scores less than that one.
    above: float | None = None
    below: float | None = None
    predicate: NamedNode | None = None
    #: A concept, record or phrase at either end.
    about: Term = None
    numbers: Iterable[int] | None = None
    order: OneOf["highest", "lowest", "input"] = "highest"


@dataclass(frozen=True)
class Page:
    numbers: list[int]
    #: How many proposals are selected, and how many of them come before this page.
    total: int
    offset: int


class Queue:
    def __init__(self, columns: RunColumns, reader: RunReader, vocabulary: FollowedGraph) -> None:
        self._columns, self._reader, self._vocabulary = columns, reader, vocabulary
        reader.remember(KG.newLabel, columns.new_labels)
        self.numbers, self.scores = columns.numbers, columns.scores
        ranked = np.nan_to_num(columns.scores)
        self._orders = {
            "highest": np.argsort(-ranked, kind="stable"),
            "lowest": np.argsort(ranked, kind="stable"),
            "input": np.arange(len(ranked)),
        }
        self._fit()

    def follow(self, revision: Revision, exchange: Exchange) -> None:
        if revision.refitted:
            self._fit()
        else:
            self._restate(revision.statements, exchange.regrouped())

    def page(
        self,
        selection: Selection,
        size: int | None = None,
        *,
        after: int | None = None,
        before: int | None = None,
    ) -> Page:
        """The selected proposals that follow or precede one, so that decisions in between shift nothing."""
        order = self._orders[selection.order]
        places = np.flatnonzero(self.selected(selection)[order])
        start, end = 0, size or len(places)
        if (mark := after or before) and len(found := np.flatnonzero(self.numbers[order] == mark)):
            if after:
                start = int(np.searchsorted(places, found[0], "right"))
            else:
                start = max(int(np.searchsorted(places, found[0])) - end, 0)
        return Page(self.numbers[order[places[start : start + end]]].tolist(), len(places), start)

    def selected(self, selection: Selection) -> Mask:
        mask = np.ones(len(self.numbers), bool)
        if selection.status != "all":
            mask &= self._statuses == STATUSES.index(selection.status)
        if selection.above is not None:
            mask &= self.scores >= selection.above
        if selection.below is not None:
            mask &= self.scores < selection.below
        if selection.predicate:
            mask &= self._predicates == self._place(selection.predicate)
        if selection.about is not None:
            about = self._marked(self._vocabulary.edits.aliases(selection.about))
            mask &= about[self._subjects] | about[self._objects]
        if selection.numbers is not None:
            mask &= np.isin(self.numbers, list(selection.numbers))
        return mask

    def due(self, action: Action, threshold: float) -> list[int]:
        """The pending proposals that a threshold decides. A runner-up is never accepted for its score."""
        if len(self.scores) and np.isnan(self.scores).all():
            raise KgtoolError("This run has no scores. Decide by number, or through a sheet.")
        if action == "accept":
            mask = self.selected(Selection(above=threshold)) & ~self._columns.alternative
        else:
            mask = self.selected(Selection(below=threshold))
        return list(self.numbers[mask].tolist())

    def counts(self) -> dict[Status, int]:
        return {status: int((self._statuses == code).sum()) for code, status in enumerate(STATUSES)}

    def predicates(self) -> list[Term]:
        return [self._nodes[place] for place in self._distinct_predicates]

    def pending(self, subject: Term, predicate: NamedNode, value: Term) -> list[tuple[int, Change]]:
        """The pending first choices that fit a pattern, with their numbers."""
        mask = self.selected(Selection(predicate=predicate)) & ~self._columns.alternative
        for node, column in ((subject, self._subjects), (value, self._objects)):
            if node is not None:
                mask &= self._marked(self._vocabulary.edits.aliases(node))[column]
        return [(int(self.numbers[row]), self._change(row)) for row in np.flatnonzero(mask).tolist()]

    def pending_at(self, predicate: NamedNode, nodes: list[Term], *, as_subject: bool = False) -> list[int]:
        """For each node, how many pending first choices have it as their object, or else their subject."""
        mask = self.selected(Selection(predicate=predicate)) & ~self._columns.alternative
        ends = (self._subjects if as_subject else self._objects)[mask]
        counts = np.bincount(ends, minlength=len(self._nodes) + 1)
        return list(counts[[self._place(node) for node in nodes]].tolist())

    def _fit(self) -> None:
        """Number the nodes as today's vocabulary has them, and find every status."""
        resolver, labels = self._vocabulary.resolver, self._columns.new_labels
        #: The run's concepts that the source lacks, with their labels.
        self.new_concepts: dict[Term, Term] = {}
        self._places: dict[Term, int] = {}
        fitted = []
        for node in self._columns.nodes:
            if label := labels.get(node) or resolver.new_concepts.get(node):
                node, label = resolver.concept(node, label, self._reader)
                self.new_concepts |= {node: label} if label else {}
            fitted.append(self._places.setdefault(node, len(self._places)))
        self._nodes = list(self._places)
        self._subjects, self._predicates, self._objects = np.array(fitted, np.int32)[self._columns.triples.T]
        self._distinct_predicates = np.unique(self._predicates).tolist()
        self._statuses = np.zeros(len(self.numbers), np.int8)
        self._restate({key.triple for key in resolver.decided}, ())

    def _restate(self, statements: Iterable[Triple], regrouped: Iterable[Term]) -> None:
        """Ask again for the status of each row that these statements and merges may bear on."""
        aliases, resolver = self._vocabulary.edits.aliases, self._vocabulary.resolver
        pairs, labelled = [], []
        for subject, predicate, value in statements:
            ends = [[self._place(each) for each in aliases(end)] for end in (subject, value)]
            pairs += [(one, other) for one in ends[0] for other in ends[1]]
            labelled += aliases(subject) if predicate == SKOS.altLabel else []
        moved, relabelled = self._marked(regrouped), self._marked(labelled)
        decided = np.array(pairs, np.int64).reshape(-1, 2)
        named = np.zeros(len(self._nodes) + 1, bool)
        named[decided.ravel()] = True
        rows = np.flatnonzero(named[self._subjects] & named[self._objects])
        rows = rows[np.isin(_pair_codes(self._subjects[rows], self._objects[rows]), _pair_codes(*decided.T))]
        # A synonym may turn out to propose a label, and is then decided as that.
        synonyms = self._predicates == self._place(KG.synonym)
        stale = moved[self._subjects] | moved[self._objects]
        stale |= synonyms & (relabelled[self._subjects] | relabelled[self._objects])
        stale[rows] = True
        for row in np.flatnonzero(stale).tolist():
            if synonyms[row]:
                status = self._vocabulary.proposals(self._reader, [int(self.numbers[row])])[0].status
            else:
                triple, removes = self._change(row)
                status = resolver.status(Change(canonical(triple), removes), aliases)
            self._statuses[row] = STATUSES.index(status)

    def _change(self, row: int) -> Change:
        places = self._subjects[row], self._predicates[row], self._objects[row]
        return Change(Triple(*(self._nodes[place] for place in places)), bool(self._columns.removes[row]))

    def _place(self, node: Term) -> int:
        """A node that the run lacks has the place after the last."""
        return self._places.get(node, len(self._places))

    def _marked(self, nodes: Iterable[Term]) -> Mask:
        marks = np.zeros(len(self._nodes) + 1, bool)
        marks[[self._place(node) for node in nodes]] = True
        return marks


def _pair_codes(one: NDArray[np.integer], other: NDArray[np.integer]) -> NDArray[np.int64]:
    """One number for two places, whichever comes first."""
    return np.asarray(np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other))
