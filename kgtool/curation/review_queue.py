"""A run's proposals with their statuses, to filter, count and page through while decisions are made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyoxigraph import Literal, NamedNode

from kgtool.curation.proposal_filters import Selection
from kgtool.errors import KgtoolError
from kgtool.namespaces import DCTERMS, KG, SKOS
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.graph import Node, Term, parsed, text_of
from kgtool.store.predictions import Operation
from kgtool.store.run_columns import RunColumns
from kgtool.store.run_reader import RunReader
from kgtool.tasks.proposals import read_proposals
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import SYNONYM, Status, change_key, identity, status_of, verbatim_key
from kgtool.vocabulary.patched_graph import Step
from kgtool.vocabulary.term_matching import term_id

STATUSES: tuple[Status, ...] = ("pending", "accepted", "rejected")
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Page:
    numbers: list[int]
    #: How many proposals are selected, and how many of them come before this page.
    total: int
    offset: int


class Queue:
    """The arrays only find the rows that a ruling may bear on. Each of those is then asked for its status."""

    def __init__(self, parts: list[RunColumns], reader: RunReader, vocabulary: CuratedGraph) -> None:
        self._reader, self._graph = reader, vocabulary
        self._is_verbatim = reader.graph.has(None, KG.kind, Literal("verbatim"))
        self._has_own_keys = reader.graph.has(None, KG.restores)
        self.numbers = np.concatenate([np.array(part.numbers, np.int64) for part in parts])
        self.scores = np.concatenate([np.array(part.scores, np.float64) for part in parts])
        self._removes = np.isin(self.numbers, [each for part in parts for each in part.removals])
        self._alternative = np.isin(self.numbers, [each for part in parts for each in part.alternatives])
        ranked = np.nan_to_num(self.scores)
        self._orders = {
            "highest": np.argsort(-ranked, kind="stable"),
            "lowest": np.argsort(ranked, kind="stable"),
            "input": np.arange(len(ranked)),
        }
        # Each node has a place. So has each identity, which is what keys know a node by.
        self._places, columns = _joined(parts)
        self._subjects, self._predicates, self._objects = list[NDArray[np.int32]](columns)
        self._spelt = list(self._places)
        new_label = str(KG.newLabel)
        lines = {
            place: f"{node} {new_label} {label}"
            for part in parts
            for node, label in part.new_labels.items()
            if (place := self._places.get(node)) is not None
        }
        terms: list[Any] = [(each.subject, each.object) for each in parsed(lines.values())]
        self._terms: dict[int, tuple[NamedNode, Literal]] = dict(zip(lines, terms, strict=True))
        self._terms_by_text = defaultdict(list)
        for place, (_, label) in self._terms.items():
            self._terms_by_text[folded(label.value)].append(place)
        self._own = np.arange(len(self._spelt))
        self._own[list(lines)] = [self._place(term_id(label)) for _, label in terms]
        self._identities = self._own.copy()
        self._replaced: list[int] = []
        #: The run's terms that are no concept's label yet.
        self.new_concepts: dict[Node, Literal] = dict(terms)
        self._statuses = np.zeros(len(self.numbers), np.int8)
        labelled = (places for text, places in self._terms_by_text.items() if vocabulary.labels(text))
        self._identify(chain.from_iterable(labelled), merges=True)
        self._restate(vocabulary.rulings, [])

    def follow(self, steps: Sequence[Step]) -> None:
        """Take account of patches that came or went."""
        lines = [line for step in steps for line in (*step.patch.removed, *step.patch.added)]
        texts = {folded(text_of(each.object)) for each in parsed(each for each in lines if '> "' in each)}
        merges = any(str(DCTERMS.isReplacedBy) in line or "eprecated" in line for line in lines)
        terms = [place for text in texts for place in self._terms_by_text.get(text, ())]
        # A SKOS-XL label may change hands without its text being named.
        is_wide = merges or any("skos-xl#" in line for line in lines)
        terms += np.flatnonzero(self._identities != self._own).tolist() if is_wide else []
        self._restate(
            (key for step in steps for key in step.patch.rulings), self._identify(terms, merges=merges)
        )

    def page(
        self,
        selection: Selection,
        size: int | None = None,
        *,
        after: int | None = None,
        before: int | None = None,
    ) -> Page:
        """The selected proposals that follow or precede one, so that decisions in between shift nothing."""
        order = self._orders.get(selection.order)
        if order is None:  # A record's subjects stay together, in the order of their ranks.
            sign = -1 if selection.order == "surest" else 1
            order = self._orders[selection.order] = np.argsort(sign * self.expected_f1, kind="stable")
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
        if selection.expected_f1 is not None:
            mask &= self.expected_f1 >= selection.expected_f1
        if selection.predicate:
            mask &= self._predicates == self._places.get(str(selection.predicate), -1)
        if selection.about is not None:
            about = self._identities == self._identity(selection.about)
            mask &= about[self._subjects] | about[self._objects]
        if selection.subject is not None:
            mask &= (self._identities == self._identity(selection.subject))[self._subjects]
        if selection.numbers is not None:
            mask &= np.isin(self.numbers, list(selection.numbers))
        return mask

    @cached_property
    def expected_f1(self) -> NDArray[np.float64]:
        """For each row, that of its record."""
        by_place = np.full(len(self._spelt), np.nan)
        for record, _, value in self._reader.graph.match(None, KG.expectedF1):
            if (place := self._places.get(str(record))) is not None:
                by_place[place] = float(text_of(value))
        if len(self.numbers) and np.isnan(by_place).all():
            raise KgtoolError("This run has no expected F1. `subjects suggest` gives one, unless it samples.")
        return by_place[self._subjects]

    def due(self, action: Action, threshold: float | None, expected_f1: float | None = None) -> list[int]:
        """The pending proposals that a threshold decides, or all. A runner-up is accepted only by number.

        `expected_f1` spares the records that expect less. Alone, it cuts each list where its F1 is highest.
        """
        if threshold is not None and len(self.scores) and np.isnan(self.scores).all():
            raise KgtoolError(
                "This run has no scores. Decide by number or through a sheet, or accept with --all."
            )
        if action == "accept":
            mask = self.selected(Selection(above=threshold, expected_f1=expected_f1)) & ~self._alternative
        else:
            mask = self.selected(Selection(below=threshold, expected_f1=expected_f1))
        if threshold is None and expected_f1 is not None:
            # One more subject raises F1 if its chance is above half of that F1.
            mask &= (self.scores >= self.expected_f1 / 2) == (action == "accept")
        return list(self.numbers[mask].tolist())

    def counts(self) -> dict[Status, int]:
        return {status: int((self._statuses == code).sum()) for code, status in enumerate(STATUSES)}

    def predicates(self) -> list[NamedNode]:
        return [
            NamedNode(self._spelt[place][1:-1]) for place in np.flatnonzero(np.bincount(self._predicates))
        ]

    def pending_links(self, node: Node, *, upward: bool) -> list[tuple[Node, bool]]:
        """Each parent or child that is a pending first choice, as today's concept, and if it is to go."""
        near, far = (self._subjects, self._objects) if upward else (self._objects, self._subjects)
        mask = self._first_choices(SKOS.broader) & (self._identities == self._identity(node))[near]
        names, ends = list(self._places) if mask.any() else [], far[mask]
        today = np.where(self._identities[ends] == self._own[ends], ends, self._identities[ends])
        links = parsed(f"{node} {SKOS.broader} {names[place]}" for place in today)
        found = zip(links, self._removes[mask].tolist(), strict=True)
        return [(link.object, removes) for link, removes in found if isinstance(link.object, Node)]

    def pending_at(
        self, predicate: NamedNode, nodes: Sequence[Term], *, as_subject: bool = False
    ) -> list[int]:
        """For each node, how many pending first choices have it as their object, or else their subject."""
        column = self._subjects if as_subject else self._objects
        ends = self._identities[column[self._first_choices(predicate)]]
        counts = np.bincount(ends, minlength=len(self._places) + 1)
        return list(counts[[self._identity(node) for node in nodes]].tolist())

    def _first_choices(self, predicate: NamedNode) -> Mask:
        return self.selected(Selection(predicate=predicate)) & ~self._alternative

    def _identify(self, terms: Iterable[int], *, merges: bool) -> list[int]:
        """Find what these terms, and with `merges` merged concepts, stand for. Gives those that differ."""
        graph, earlier = self._graph, self._identities.copy()
        for place in self._terms.keys() & terms:
            node, label = self._terms[place]
            self._identities[place] = self._place(identity(graph, node, label))
            if self._identities[place] == self._own[place]:
                self.new_concepts[node] = label
            else:
                self.new_concepts.pop(node, None)
        if merges:
            self._identities[self._replaced] = self._replaced
            heirs = {
                place: graph.survivor(node)
                for node in graph.subjects(DCTERMS.isReplacedBy)
                if (place := self._places.get(str(node), len(self._spelt))) < len(self._spelt)
                and place not in self._terms
            }
            self._replaced = list(heirs)
            self._identities[self._replaced] = [self._place(str(each)) for each in heirs.values()]
        return list(np.flatnonzero(earlier != self._identities).tolist())

    def _restate(self, keys: Iterable[str], moved: Sequence[int]) -> None:
        keys, own = list(keys), verbatim_key(self._reader.entry, "")
        for key in (key for key in keys if key.startswith(own)):
            self._set(int(np.searchsorted(self.numbers, int(key.removeprefix(own)))), key)
        if self._is_verbatim:
            return
        named, labelled = (np.zeros(len(self._places) + 1, bool) for _ in range(2))
        for key in (key for key in keys if " " in key):
            subject, predicate, value = key[1:].split(" ", 2)
            ends = [self._places.get(end, -1) for end in (subject, value)]
            (labelled if predicate == SYNONYM else named)[ends] = True
        named, labelled = (each[self._identities] | each[self._own] for each in (named, labelled))
        is_synonym, is_label = (
            self._predicates == self._places.get(str(each), -1) for each in (KG.synonym, SKOS.altLabel)
        )
        stale = named[self._subjects] & named[self._objects]
        stale |= (is_synonym | is_label) & (labelled[self._subjects] | labelled[self._objects])
        stale |= np.isin(self._subjects, moved) | np.isin(self._objects, moved)
        # Only the task can tell that a synonym proposes a label, or that a row has a key of its own.
        unclear = stale & (is_synonym | self._has_own_keys)
        rows = np.flatnonzero(stale & ~unclear).tolist()
        columns = (self._subjects, self._predicates, self._objects)
        triples = parsed(" ".join([self._spelt[column[row]] for column in columns]) for row in rows)
        for row, triple in zip(rows, triples, strict=True):
            terms = dict(
                self._terms[end] for end in (self._subjects[row], self._objects[row]) if end in self._terms
            )
            change = Change((Operation(triple, bool(self._removes[row])),), new_terms=terms)
            self._set(row, change_key(self._graph, change))
        for each in read_proposals(self._reader, self._graph, self.numbers[unclear].tolist()):
            self._statuses[np.searchsorted(self.numbers, each.number)] = STATUSES.index(each.status)

    def _set(self, row: int, key: str) -> None:
        self._statuses[row] = STATUSES.index(status_of(self._graph.rulings.get(key)))

    def _place(self, spelt: str) -> int:
        return self._places.setdefault(spelt, len(self._places))

    def _identity(self, node: Term) -> int:
        """One that the run lacks has the place after the last."""
        if node in self.new_concepts:
            return int(self._identities[self._places[str(node)]])
        return self._places.get(identity(self._graph, node, None), len(self._places))


def _joined(parts: list[RunColumns]) -> tuple[dict[str, int], NDArray[np.int32]]:
    """A place for all that the terms denote, and the places of the rows' subjects, predicates and objects."""
    denotes = dict(chain.from_iterable(part.denotes.items() for part in parts))
    places: defaultdict[str, int] = defaultdict(count().__next__)
    known, columns = np.empty(0, np.int32), []
    for part in parts:
        added = map(places.__getitem__, map(denotes.get, part.terms, part.terms))
        known = np.concatenate([known[: part.known], np.fromiter(added, np.int32)])
        columns.append(known[np.array([part.subjects, part.predicates, part.objects], np.int32)])
    places.default_factory = None
    return places, np.concatenate(columns, axis=1)
