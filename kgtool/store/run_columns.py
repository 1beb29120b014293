"""What sorting, filtering and counting need of a run, in files beside its triples: one for each commit.

Oxigraph looks every IRI up on disk as it answers, so reading the same from the triples is far slower.
"""

import gzip
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pyoxigraph import Triple

from kgtool.errors import StoreError
from kgtool.namespaces import KG
from kgtool.store.damage import unpacking
from kgtool.store.locks import sync_file
from kgtool.store.predictions import Prediction
from kgtool.store.snapshots import Draft, Snapshot


@dataclass
class RunColumns:
    """A row for each proposal, in the order of their numbers. Terms are spelt as in N-Triples."""

    #: How many predictions were gone through. Unreadable answers, and what the run gave up, have no row.
    predictions: int = 0
    numbers: list[int] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    predicates: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)
    #: The numbers of the removals, and of the runners-up.
    removals: list[int] = field(default_factory=list)
    alternatives: list[int] = field(default_factory=list)
    #: What each term denotes, and the label of each concept that the target lacked.
    denotes: dict[str, str] = field(default_factory=dict)
    new_labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, predictions: Iterable[tuple[int, Prediction]], facts: Iterable[Triple]) -> "RunColumns":
        every = list(predictions)
        rows = [row for row in every if row[1].is_proposal]
        triples = [each.triple for _, each in rows]
        columns = cls(
            predictions=len(every),
            numbers=[number for number, _ in rows],
            subjects=[str(each.subject) for each in triples],
            predicates=[str(each.predicate) for each in triples],
            objects=[str(each.object) for each in triples],
            scores=[None if each.score is None else float(each.score) for _, each in rows],
            removals=[number for number, each in rows if each.removes],
            alternatives=[number for number, each in rows if each.details and each.detail(KG.alternative)],
        )
        kept = {KG.denotes: columns.denotes, KG.newLabel: columns.new_labels}
        for fact in facts:
            if (column := kept.get(fact.predicate)) is not None:
                column[str(fact.subject)] = str(fact.object)
        return columns


def packed_columns(predictions: Sequence[Prediction], numbered: int, facts: Iterable[Triple]) -> bytes:
    columns = RunColumns.of(enumerate(predictions, numbered + 1), facts)
    return gzip.compress(json.dumps(vars(columns)).encode(), 1, mtime=0)


def put_columns(draft: Draft, run: str, packed: bytes) -> None:
    folder = draft.columns(run)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{len(list(folder.iterdir())):08}.columns"
    path.write_bytes(packed)
    sync_file(path)


def stored_columns(snapshot: Snapshot, run: str) -> RunColumns:
    """They stop short at a file that is damaged, which loses nothing: the triples say the same."""
    whole = RunColumns()
    with suppress(StoreError):
        for path in sorted(snapshot.columns(run).glob("*.columns")):
            with unpacking(path, snapshot.store) as file:
                columns = json.load(file)
            for name, part in columns.items():
                if isinstance(part, dict):
                    getattr(whole, name).update(part)
                elif isinstance(part, list) and part and isinstance(part[0], str):
                    getattr(whole, name).extend(map(sys.intern, part))
                else:
                    vars(whole)[name] += part
    return whole
