"""Sparse products that keep only the strongest or the wanted entries, which SciPy would compute in full.

The loops are compiled once, cached on disk, and run without Python's global lock.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from scipy.sparse import csr_array

from kgtool.subjects.arrays import Floats, Integers, Rows

Loop = TypeVar("Loop", bound=Callable[..., Any])
Parts = tuple[Floats, Integers, Integers]

_scratch = threading.local()


def compiled(loop: Loop) -> Loop:
    return cast(Loop, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(loop))


def parts(rows: Rows) -> Parts:
    """Always the same types, so that each loop is compiled once."""
    # Unsigned, since for a signed index every access also tests whether it counts from the end.
    columns, starts = (
        each.astype(np.int32, copy=False).view(np.uint32) for each in (rows.indices, rows.indptr)
    )
    return rows.data.astype(np.float32, copy=False), columns, starts


def as_rows(values: Floats, columns: Integers, starts: Integers, width: int) -> Rows:
    arrays = values.astype(np.float32, copy=False), columns.astype(np.int32), starts.astype(np.int32)
    return csr_array(arrays, shape=(len(starts) - 1, width))


def row_of_each(rows: Rows) -> Integers:
    """The row of each stored entry."""
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def place_of_each(rows: Rows) -> Integers:
    """Each stored entry's place in its row, from 0."""
    places: Integers = np.arange(rows.nnz) - rows.indptr[row_of_each(rows)]
    return places


def places_in(ascending: Integers, keys: Integers) -> Integers:
    """Where each key stands in an array, or -1."""
    if not len(ascending):
        return np.full(len(keys), -1)
    # In order, the search stays in the processor's cache.
    order = np.argsort(keys)
    places = np.empty(len(keys), np.int64)
    places[order] = np.minimum(np.searchsorted(ascending, keys[order]), len(ascending) - 1)
    return np.where(ascending[places] == keys, places, -1)


def with_values(rows: Rows, values: Floats) -> Rows:
    return csr_array((values.astype(np.float32, copy=False), rows.indices, rows.indptr), shape=rows.shape)


def row_sums(rows: Rows, values: Floats) -> Floats:
    return np.bincount(row_of_each(rows), values, rows.shape[0]).astype(np.float32)


def scaled(rows: Rows, power: int) -> Rows:
    """Rows that sum to one or, with a `power` of 2, have unit length."""
    sizes = row_sums(rows, rows.data**power) ** (1 / power)
    return with_values(rows, rows.data / np.repeat(np.maximum(sizes, 1e-20), np.diff(rows.indptr)))


def tally(rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]) -> Rows:
    """Positive values summed by cell. `rows` must ascend."""
    starts = np.searchsorted(rows, np.arange(shape[0] + 1))
    cells = parts(as_rows(values, columns, starts, shape[1]))
    return as_rows(*_tally(cells, _zeros(shape[1]).view(np.uint32)), shape[1])


def strongest(rows: Rows, limit: int | Integers) -> Rows:
    """Each row's largest entries, largest first."""
    limits = np.minimum(limit, np.diff(rows.indptr)).astype(np.int64)
    return as_rows(*_strongest(parts(rows), limits), rows.shape[1])


def strongest_of_dense(scores: Floats, limit: int) -> Rows:
    count, width = scores.shape
    shape = count, min(limit, width)
    best, columns = np.zeros(shape, np.float32), np.zeros(shape, np.uint32)
    every = np.arange(width, dtype=np.uint32)
    for row in range(count):
        select(scores[row], every, best[row], columns[row])
    return as_rows(best.ravel(), columns.ravel(), np.arange(count + 1) * best.shape[1], width)


def strongest_products(queries: Rows, postings: Rows, limit: int | Integers) -> Rows:
    """`strongest(queries @ postings, limit)`, for positive values."""
    width = postings.shape[1]
    limits = np.minimum(np.broadcast_to(limit, queries.shape[0]), width).astype(np.int64)
    return as_rows(*_strongest_products(parts(queries), parts(postings), limits, width), width)


def wanted_products(
    queries: Rows, vectors: Rows, wanted: Integers, groups: Integers | None = None
) -> tuple[Floats, Floats, Integers]:
    """Each query's product with the vectors that its row of `wanted` names; -1 names none.

    Also gives the largest summand, and its column. With `groups`, a number `n` stands for the vectors
    from `groups[n]` up to `groups[n + 1]`, and the best of them counts.
    A column that a query repeats counts once.
    """
    groups = np.arange(vectors.shape[0] + 1) if groups is None else groups
    if queries.shape[1] != vectors.shape[1] or groups.max() > vectors.shape[0] or groups.min() < 0:
        raise ValueError("The queries and vectors do not fit together.")
    numbers = np.where(wanted < len(groups) - 1, wanted, -1).astype(np.int64)
    blank = _zeros(vectors.shape[1])
    return _wanted_products(parts(queries), parts(vectors), numbers, groups.astype(np.int64), blank)


def _zeros(width: int) -> Floats:
    """This thread's row of zeros, to be left as zeros. A new one costs more than one record's products."""
    if len(getattr(_scratch, "zeros", ())) <= width:
        _scratch.zeros = np.zeros(width + 1, np.float32)
    zeros: Floats = _scratch.zeros
    return zeros


@compiled
def _tally(rows: Parts, place_after: Integers) -> Parts:
    values, columns, starts = rows
    sums, distinct, ends = np.empty_like(values), np.empty_like(columns), np.zeros_like(starts)
    count = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            if place_after[columns[at]] > ends[row]:
                sums[place_after[columns[at]] - 1] += values[at]
            else:
                sums[count], distinct[count] = values[at], columns[at]
                count += 1
                place_after[columns[at]] = count
        ends[row + 1] = count
    for column in distinct[:count]:
        place_after[column] = 0
    return sums[:count], distinct[:count], ends


@compiled
def _sink(values: Floats, columns: Integers, size: int, value: float, column: int) -> None:
    """Put an entry in the place of a heap's least."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and values[child + 1] < values[child]:
            child += 1
        if values[child] >= value:
            break
        values[at], columns[at] = values[child], columns[child]
        at = child
    values[at], columns[at] = value, column


@compiled
def select(values: Floats, columns: Integers, best: Floats, best_columns: Integers) -> None:
    """Fill `best` with the largest values, largest first."""
    if not len(best):
        return
    best[:] = -1e30
    for at in range(len(values)):
        if values[at] > best[0]:
            _sink(best, best_columns, len(best), values[at], columns[at])
    for size in range(len(best) - 1, 0, -1):
        least, its_column = best[0], best_columns[0]
        _sink(best, best_columns, size, best[size], best_columns[size])
        best[size], best_columns[size] = least, its_column


@compiled
def _strongest(rows: Parts, limits: Integers) -> Parts:
    values, columns, starts = rows
    best, best_columns = np.empty(limits.sum(), np.float32), np.zeros(limits.sum(), np.uint32)
    ends = np.zeros_like(starts)
    for row in range(len(limits)):
        ends[row + 1] = ends[row] + limits[row]
        given, kept = slice(starts[row], starts[row + 1]), slice(ends[row], ends[row + 1])
        select(values[given], columns[given], best[kept], best_columns[kept])
    return best, best_columns, ends


@compiled
def _strongest_products(queries: Parts, postings: Parts, limits: Integers, width: int) -> Parts:
    weights, terms, starts = queries
    values, columns, posting_starts = postings
    best, best_columns = np.empty(limits.sum(), np.float32), np.zeros(limits.sum(), np.uint32)
    ends = np.zeros_like(starts)
    sums, found = np.zeros(width, np.float32), np.empty(width, np.float32)
    touched = np.empty(width + 1, np.uint32)
    for row in range(len(limits)):
        count = 0
        for term in range(starts[row], starts[row + 1]):
            weight = weights[term]
            for at in range(posting_starts[terms[term]], posting_starts[terms[term] + 1]):
                column = touched[count] = columns[at]
                count = min(count + (sums[column] == 0), width)
                sums[column] += weight * values[at]
        for at in range(count):
            found[at], sums[touched[at]] = sums[touched[at]], 0
        ends[row + 1] = ends[row] + min(limits[row], count)
        kept = slice(ends[row], ends[row + 1])
        select(found[:count], touched[:count], best[kept], best_columns[kept])
    return best[: ends[-1]], best_columns[: ends[-1]], ends


@compiled
def _wanted_products(
    queries: Parts, vectors: Parts, wanted: Integers, groups: Integers, query: Floats
) -> tuple[Floats, Floats, Integers]:
    weights, terms, starts = queries
    values, columns, vector_starts = vectors
    totals, peaks = np.zeros(wanted.shape, np.float32), np.zeros(wanted.shape, np.float32)
    peak_columns = np.zeros(wanted.shape, np.uint32)
    for row in range(len(wanted)):
        for term in range(starts[row], starts[row + 1]):
            query[terms[term]] = weights[term]
        for place, number in enumerate(wanted[row]):
            if number < 0:
                continue
            for vector in range(groups[number], groups[number + 1]):
                total, peak, peak_column = np.float32(0), np.float32(0), np.uint32(0)
                for at in range(vector_starts[vector], vector_starts[vector + 1]):
                    summand = query[columns[at]] * values[at]
                    total += summand
                    if summand > peak:
                        peak, peak_column = summand, np.uint32(columns[at])
                if vector == groups[number] or total > totals[row, place]:
                    totals[row, place], peaks[row, place], peak_columns[row, place] = total, peak, peak_column
        for term in range(starts[row], starts[row + 1]):
            query[terms[term]] = 0
    return totals, peaks, peak_columns
