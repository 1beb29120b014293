"""Run a shape's own query once over the whole graph, and word its solutions as findings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any, cast

from pyoxigraph import (
    Literal,
    QueryResultsFormat,
    QuerySolutions,
    Store,
    Triple,
    parse_query_results,
)

from kgtool.checks.findings import Finding, Result, term_id
from kgtool.checks.node_labels import SHOWN, Names, listing, printable
from kgtool.checks.shapes import PLACEHOLDER, Rule
from kgtool.store.graph import Node, Term

# Variables that hold a word of the message, not a term of the graph.
_WORDS = {"fault", "language"}
#: Terms, and None for what is unbound.
Row = tuple[Any, ...]


def solve(rule: Rule, graph: Store) -> bytes:
    """As JSON, which Oxigraph writes while other threads run."""
    return cast(QuerySolutions, graph.query(rule.select)).serialize(format=QueryResultsFormat.JSON) or b""


def query_findings(rule: Rule, solved: bytes, names: Names) -> Iterator[Finding]:
    solutions = cast(QuerySolutions, parse_query_results(solved, QueryResultsFormat.JSON))
    wording = _Wording(rule, [variable.value for variable in solutions.variables], names)
    grouped = wording.columns(PLACEHOLDER.findall(rule.message) if rule.summary else rule.one_per)
    groups: dict[object, list[Row]] = defaultdict(list)
    key = itemgetter(*grouped) if grouped else None
    for row in map(tuple, solutions):
        groups[key and key(row)].append(row)
    for rows in groups.values():
        yield wording.summary(rows) if rule.summary else wording.finding(rows)


class _Wording:
    def __init__(self, rule: Rule, variables: list[str], names: Names) -> None:
        self._rule, self._names = rule, names
        self._column = {variable: column for column, variable in enumerate(variables)}
        self._about = self.columns(rule.about)

    def columns(self, variables: Sequence[str] | None) -> list[int]:
        return [self._column[variable] for variable in (self._column if variables is None else variables)]

    def finding(self, rows: list[Row]) -> Finding:
        parts = {" ".join([term_id(term) for term in row if term is not None]): row for row in rows}
        rows = [parts[part] for part in sorted(parts)]
        results = tuple(dict.fromkeys(self._results(rows)))
        focus = [term for column in self._about for term in _distinct(rows, column) if isinstance(term, Node)]
        return Finding(
            self._rule.check,
            self._rule.severity,
            tuple(dict.fromkeys(map(term_id, focus))),
            self._message(rows),
            parts=tuple(sorted(parts)),
            triples=tuple(
                Triple(subject, path, value)
                for subject, path, value in results
                if isinstance(subject, Node) and path is not None and value is not None
            ),
            results=results,
        )

    def summary(self, rows: list[Row]) -> Finding:
        [about] = self._about
        rows.sort(key=lambda row: row[about].value)
        focus = tuple([term_id(row[about]) for row in rows])
        topic = "".join(
            f" {term_id(term)}" for term in rows[0] if term is not None and term != rows[0][about]
        )
        examples = listing([self._names(row[about]) for row in rows[:SHOWN]], len(rows))
        return Finding(
            self._rule.check,
            self._rule.severity,
            focus,
            f"{self._message(rows[:1])}: {examples}",
            parts=tuple([iri + topic for iri in focus]) if topic else focus,
            results=tuple(self._results(rows)),
            narrow=partial(self._narrowed, rows),
        )

    def _narrowed(self, rows: list[Row], positions: Sequence[int]) -> Finding:
        return self.summary([rows[position] for position in positions])

    def _results(self, rows: list[Row]) -> Iterator[Result]:
        def column(name: str) -> Iterator[Any]:
            return (
                map(itemgetter(self._column[name]), rows) if name in self._column else repeat(None, len(rows))
            )

        this = repeat(self._rule.target) if self._rule.target else column("this")
        return map(Result, this, column("path"), column("value"))

    def _message(self, rows: list[Row]) -> str:
        def fill(placeholder: re.Match[str]) -> str:
            terms = _distinct(rows, self._column[placeholder[1]])
            if placeholder[1] in _WORDS:
                return printable(cast(Literal, terms[0]).value)
            return self._names.several(terms)

        return PLACEHOLDER.sub(fill, self._rule.message)


def _distinct(rows: list[Row], column: int) -> list[Term]:
    return [term for term in dict.fromkeys([row[column] for row in rows]) if term is not None]
