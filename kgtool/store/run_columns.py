"""What sorting, filtering and counting need of a run, in files beside its triples: one for each commit.

Oxigraph looks every IRI up on disk as it answers, so reading the same from the triples is far slower.
"""

import gzip
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pyoxigraph import Triple

from kgtool.errors import StoreError
from kgtool.namespaces import KG
from kgtool.store.damage import unpacking
from kgtool.store.locks import sync_file
from kgtool.store.predictions import Prediction
from kgtool.store.snapshots import Draft, Snapshot

_MOST_TERMS_HELD = 500_000


@dataclass
class RunColumns:
    """A row for each proposal of one commit, in the order of their numbers."""

    #: How many predictions were gone through. Unreadable answers, and what the run gave up, have no row.
    predictions: int
    numbers: list[int]
    #: Terms are numbered through the commits. This many are known from earlier ones; at 0 the count restarts.
    known: int
    #: The others, spelt as in N-Triples. The next three columns hold the terms' numbers.
    terms: list[str]
    subjects: list[int]
    predicates: list[int]
    objects: list[int]
    scores: list[float | None]
    #: The numbers of the removals, and of the runners-up.
    removals: list[int]
    alternatives: list[int]
    #: What each term denotes, and the label of each concept that the target lacked, for the whole run.
    denotes: dict[str, str]
    new_labels: dict[str, str]

    @classmethod
    def of(
        cls, predictions: Iterable[tuple[int, Prediction]], facts: Iterable[Triple], known: dict[str, int]
    ) -> "RunColumns":
        """`known` has the terms of the commit before, and gains those of this one."""
        every = list(predictions)
        rows = [row for row in every if row[1].is_proposal]
        triples = [each.triple for _, each in rows]
        kept: dict[object, dict[str, str]] = {KG.denotes: {}, KG.newLabel: {}}
        for fact in facts:
            if (column := kept.get(fact.predicate)) is not None:
                column[str(fact.subject)] = str(fact.object)
        return _with_terms(
            known,
            predictions=len(every),
            numbers=[number for number, _ in rows],
            subjects=[str(each.subject) for each in triples],
            predicates=[str(each.predicate) for each in triples],
            objects=[str(each.object) for each in triples],
            scores=[None if each.score is None else float(each.score) for _, each in rows],
            removals=[number for number, each in rows if each.removes],
            alternatives=[number for number, each in rows if each.details and each.detail(KG.alternative)],
            denotes=kept[KG.denotes],
            new_labels=kept[KG.newLabel],
        )


def _with_terms(
    known: dict[str, int], *, subjects: list[str], predicates: list[str], objects: list[str], **others: Any
) -> RunColumns:
    """From columns that spell each row's terms out."""
    if len(known) > _MOST_TERMS_HELD:
        known.clear()
    before = len(known)

    def numbered(column: list[str]) -> list[int]:
        return [known.setdefault(term, len(known)) for term in column]

    return RunColumns(
        subjects=numbered(subjects),
        predicates=numbered(predicates),
        objects=numbered(objects),
        known=before,
        terms=list(islice(known, before, None)),
        **others,
    )


def put_columns(draft: Draft, run: str, columns: RunColumns) -> None:
    folder = draft.columns(run)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{len(list(folder.iterdir())):08}.places"
    path.write_bytes(gzip.compress(json.dumps(vars(columns), separators=(",", ":")).encode(), 1, mtime=0))
    sync_file(path)


def stored_columns(snapshot: Snapshot, run: str) -> Iterator[RunColumns]:
    """They stop short at a file that is damaged, which loses nothing: the triples say the same."""
    with suppress(StoreError):
        for path in sorted(snapshot.columns(run).glob("[0-9]*")):
            with unpacking(path, snapshot.store) as file:
                columns = json.load(file)
            # An earlier release spelt the terms out.
            yield _with_terms({}, **columns) if path.suffix == ".columns" else RunColumns(**columns)
