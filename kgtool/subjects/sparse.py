"""Sparse products that keep only the strongest or the wanted entries, which SciPy would compute in full.

The loops are compiled once, cached on disk, and run without Python's global lock. Their callers allocate
for them, since each NumPy function in a loop takes about as long to compile as the loop itself.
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
    values, columns = (
        values[: starts[-1]].astype(np.float32, copy=False),
        columns[: starts[-1]].astype(np.int32),
    )
    return csr_array((values, columns, starts.astype(np.int32)), shape=(len(starts) - 1, width))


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


def blank_parts(limits: Integers) -> Parts:
    """Room for rows of at most these sizes, which a loop fills."""
    size = limits.sum()
    return np.empty(size, np.float32), np.zeros(size, np.uint32), np.zeros(len(limits) + 1, np.uint32)


def tally(rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]) -> Rows:
    """Positive values summed by cell. `rows` must ascend."""
    starts = np.searchsorted(rows, np.arange(shape[0] + 1, dtype=rows.dtype))
    cells, sums = parts(as_rows(values, columns, starts, shape[1])), blank_parts(np.diff(starts))
    _tally(cells, _zeros(shape[1]).view(np.uint32), sums)
    return as_rows(*sums, shape[1])


def strongest(rows: Rows, limit: int | Integers, *, ranked: bool = True) -> Rows:
    """Each row's largest entries: largest first if `ranked`, which takes most of the time."""
    limits = np.minimum(limit, np.diff(rows.indptr)).astype(np.int64)
    _strongest(parts(rows), limits, ranked, best := blank_parts(limits))
    return as_rows(*best, rows.shape[1])


def strongest_of_dense(scores: Floats, limit: int) -> Rows:
    count, width = scores.shape
    best = blank_parts(np.full(count, limit := min(limit, width)))
    every = np.arange(width, dtype=np.uint32)
    for row in range(count):
        append_strongest(scores[row], every, limit, True, best, row)
    return as_rows(*best, width)


def strongest_products(queries: Rows, postings: Rows, limit: int | Integers, *, ranked: bool = True) -> Rows:
    """`strongest(queries @ postings, limit)`, for positive values."""
    width = postings.shape[1]
    limits = np.minimum(np.broadcast_to(limit, queries.shape[0]), width).astype(np.int64)
    best, found, sums = blank_parts(limits), blank_parts(np.array([width + 1])), np.zeros(width, np.float32)
    _strongest_products(parts(queries), parts(postings), limits, ranked, sums, found, best)
    return as_rows(*best, width)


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
    totals, peaks = np.zeros((2, *wanted.shape), np.float32)
    found, blank = (totals, peaks, np.zeros(wanted.shape, np.uint32)), _zeros(vectors.shape[1])
    _wanted_products(parts(queries), parts(vectors), numbers, groups.astype(np.int64), blank, found)
    return found


def cells_in(table: Integers, rows: Integers, columns: Integers) -> Integers:
    """Where the flattened table has each column's number in that row, or else its size. -1 is no number."""
    scratch = _zeros(max(table.max(initial=0), columns.max(initial=0)) + 1).view(np.uint32)
    cells = np.full(len(rows), table.size)
    starts = np.searchsorted(rows, np.arange(len(table) + 1, dtype=rows.dtype))
    _cells_in(np.ascontiguousarray(table + 1), starts, columns.astype(np.int64) + 1, scratch, cells)
    return cells


def _zeros(width: int) -> Floats:
    """This thread's row of zeros, to be left as zeros. A new one costs more than one record's products."""
    if len(getattr(_scratch, "zeros", ())) <= width:
        _scratch.zeros = np.zeros(width + 1, np.float32)
    zeros: Floats = _scratch.zeros
    return zeros


@compiled
def _tally(rows: Parts, place_after: Integers, into: Parts) -> None:
    (values, columns, starts), (sums, distinct, ends) = rows, into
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
    for place in range(count):
        place_after[distinct[place]] = 0


@compiled
def _cells_in(
    table: Integers, starts: Integers, columns: Integers, cell_after: Integers, cells: Integers
) -> None:
    width = table.shape[1]
    for row in range(len(table)):
        for place in range(width):
            cell_after[table[row, place]] = row * width + place + 1
        for at in range(starts[row], starts[row + 1]):
            if cell_after[columns[at]]:
                cells[at] = cell_after[columns[at]] - 1
        for place in range(width):
            cell_after[table[row, place]] = 0


@compiled
def _sink(values: Floats, columns: Integers, size: int, value: float, column: int) -> None:
    """Put an entry in the place of a heap's least."""
    at, child = 0, 1
    while child < size:
        # Without a branch, which the processor would guess wrong half the time.
        child += values[np.uint32(min(child + 1, size - 1))] < values[np.uint32(child)]
        if values[np.uint32(child)] >= value:
            break
        values[np.uint32(at)], columns[np.uint32(at)] = values[np.uint32(child)], columns[np.uint32(child)]
        at, child = child, 2 * child + 1
    values[at], columns[at] = value, column


@compiled
def append_strongest(
    values: Floats, columns: Integers, limit: int, ranked: bool | np.bool_, into: Parts, row: int
) -> None:
    """Fill the next row with the largest values."""
    size, ends = limit if limit < len(values) else len(values), into[2]
    ends[row + 1] = ends[row] + size
    best, best_columns = into[0][ends[row] :], into[1][ends[row] :]
    is_whole = not size or (size == len(values) and not ranked)
    for at in range(size):
        best[at], best_columns[at] = values[at] if is_whole else -1e30, columns[at]
    if is_whole:
        return
    for at in range(len(values)):
        if values[at] > best[0]:
            _sink(best, best_columns, size, values[at], columns[at])
    for last in range(size - 1 if ranked else 0, 0, -1):
        least, its_column = best[0], best_columns[0]
        _sink(best, best_columns, last, best[last], best_columns[last])
        best[last], best_columns[last] = least, its_column


@compiled
def _strongest(rows: Parts, limits: Integers, ranked: bool, into: Parts) -> None:
    values, columns, starts = rows
    for row in range(len(limits)):
        start, end = starts[row], starts[row + 1]
        append_strongest(values[start:end], columns[start:end], limits[row], ranked, into, row)


@compiled
def _strongest_products(
    queries: Parts, postings: Parts, limits: Integers, ranked: bool, sums: Floats, scratch: Parts, into: Parts
) -> None:
    (weights, terms, starts), (values, columns, posting_starts), (found, touched, _) = (
        queries,
        postings,
        scratch,
    )
    for row in range(len(limits)):
        count = 0
        for term in range(starts[row], starts[row + 1]):
            weight = weights[term]
            for at in range(posting_starts[terms[term]], posting_starts[terms[term] + 1]):
                column = touched[np.uint32(count)] = columns[at]
                count = min(count + (sums[column] == 0), len(sums))
                sums[column] += weight * values[at]
        for at in range(count):
            found[at], sums[touched[at]] = sums[touched[at]], 0
        append_strongest(found[:count], touched, limits[row], ranked, into, row)


@compiled
def _wanted_products(
    queries: Parts,
    vectors: Parts,
    wanted: Integers,
    groups: Integers,
    query: Floats,
    into: tuple[Floats, Floats, Integers],
) -> None:
    (weights, terms, starts), (values, columns, vector_starts) = queries, vectors
    totals, peaks, peak_columns = into
    for row in range(len(wanted)):
        for term in range(starts[row], starts[row + 1]):
            query[terms[term]] = weights[term]
        for place in range(wanted.shape[1]):
            number = wanted[row, place]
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
