"""Whole answers from servers that cut them short without saying so."""

from array import array
from collections.abc import Iterator

from pyoxigraph import BlankNode

from kgtool.errors import EndpointError
from kgtool.progress import Progress
from kgtool.remote.answers import Row, count, rows
from kgtool.remote.endpoint import Endpoint


def may_be_cut(endpoint: Endpoint, size: int) -> bool:
    """Whether the server refuses to give more rows than this, asked by a query that needs no data."""
    digits = " ".join(f"VALUES ?d{place} {{ 0 1 2 3 4 5 6 7 8 9 }}" for place in range(len(str(size))))
    return sum(1 for _ in rows(endpoint, f"SELECT ?d0 WHERE {{ {digits} }} LIMIT {size + 1}")) <= size


def all_rows(
    endpoint: Endpoint, select: str, prologue: str = "", *, columns: list[str], total: int | None = None
) -> Iterator[Row]:
    """Every row of a SELECT, or else an error at the end. Its variables are added to `columns`.

    Pages are not sorted, which Virtuoso refuses past 10,000 rows and which would cost a scan for each page.
    The server's own counts then prove that no row was missed. `total` is its count of rows, if known.
    """
    seen = array("q")
    blank: set[str] = set()

    def noted(page: Iterator[Row]) -> Iterator[Row]:
        for row in page:
            seen.append(hash(frozenset(row.items())))
            blank.update(name for name, term in row.items() if type(term) is BlankNode)
            yield row

    yield from noted(rows(endpoint, prologue + select, columns))
    size = len(seen)
    if size == total or (total is None and not (size and may_be_cut(endpoint, size))):
        return
    inner = f"{{ {select}\n}}"
    variables = " ".join(f"?{name}" for name in columns)
    try:
        total = count(endpoint, inner, prologue) if total is None else total
        if size == total:
            return
        done, progress = 0, Progress(f"Rows of {endpoint.name}", total, size)
        while done < len(seen) < total:
            done = len(seen)
            page = f"{prologue}SELECT {variables} WHERE {{ {inner} }} LIMIT {size} OFFSET {done}"
            yield from noted(rows(endpoint, page))
            progress.add(len(seen) - done)
        distinct = count(endpoint, f"SELECT DISTINCT {variables} WHERE {{ {inner} }}", prologue)
        keeps_names = all(_keeps_blank_names(endpoint, inner, prologue, name) for name in blank)
    except EndpointError as error:
        raise EndpointError(
            f"The answer was cut at {size:,} rows, and the rest is not to be had. {error}"
        ) from None
    if not keeps_names:
        raise EndpointError(
            f"{endpoint.name} gives {size:,} rows at a time and renames blank nodes in each answer, "
            "so the parts cannot be joined. Ask its keepers for a dump."
        )
    if len(seen) != total or len(set(seen)) != distinct:
        raise EndpointError(
            f"The pages from {endpoint.name} do not add up to the {total:,} rows that it counts. "
            "Its data or its order changed meanwhile: try again, or ask for less."
        )


def _keeps_blank_names(endpoint: Endpoint, inner: str, prologue: str, variable: str) -> bool:
    """Whether a blank node has the same name when it comes second in an answer as when it comes first."""
    nodes = f"{prologue}SELECT DISTINCT ?{variable} WHERE {{ {inner} FILTER(isBlank(?{variable})) }}"
    both = list(rows(endpoint, f"{nodes} LIMIT 2"))
    return bool(both) and list(rows(endpoint, f"{nodes} LIMIT 1 OFFSET {len(both) - 1}")) == both[-1:]
