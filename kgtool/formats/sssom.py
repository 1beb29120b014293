"""SSSOM/TSV: mappings in a table, below comments that hold its metadata as YAML."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import yaml
from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.files import read_text
from kgtool.formats.schemes import Conversion
from kgtool.formats.tables import Grid, Table, split_rows
from kgtool.namespaces import PREFIXES

_ENDS = ("subject_id", "predicate_id", "object_id")
#: SSSOM predeclares these.
_BUILT_IN = {prefix: PREFIXES[prefix] for prefix in ("owl", "rdf", "rdfs", "skos")} | {
    "sssom": "https://w3id.org/sssom/"
}
_NO_TERM = NamedNode("https://w3id.org/sssom/NoTermFound")


def read_sssom(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    text = read_text(path)
    comments = list(takewhile(lambda line: line.startswith("#"), text.split("\n")))
    try:
        metadata = yaml.safe_load("\n".join(line[1:].rstrip("\t\r") for line in comments)) or {}
        prefixes = _BUILT_IN | dict(metadata.get("curie_map") or {})
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise InputError(path, f"the comments above the table are not SSSOM's metadata ({error})") from error
    body = "\n" * len(comments) + text.split("\n", len(comments))[-1]
    grid = Grid(lambda: split_rows(path, body, "\t"))
    line, header = next(grid.rows(), (0, []))
    if not set(_ENDS) <= set(header):
        raise InputError(path, f"no header names the columns {', '.join(_ENDS)}", line=line)
    read = {name: header.index(name) for name in (*_ENDS, "predicate_modifier") if name in header}
    table = Table(path, grid, line, header, read)
    for column in table.unread_columns():
        conversion.repairs.note("Columns not read", column)
    return "SSSOM", _mappings(table, prefixes, conversion)


def _mappings(table: Table, prefixes: dict[str, str], conversion: Conversion) -> Iterator[Triple]:
    for line, cells in table.rows():
        subject, predicate, value = (_expanded(cells[name], prefixes, table.path, line) for name in _ENDS)
        if cells.get("predicate_modifier") or _NO_TERM in (subject, value):
            conversion.repairs.note("Rows left out, which say that there is no such mapping", f"line {line}")
        else:
            yield Triple(subject, predicate, value)


def _expanded(name: str, prefixes: dict[str, str], path: Path, line: int) -> NamedNode:
    prefix, _, local = name.partition(":")
    if prefix not in prefixes and prefix not in ("http", "https", "urn"):
        raise InputError(path, f"the curie_map has no prefix for {name!r}", line=line)
    try:
        return NamedNode(f"{prefixes[prefix]}{local}" if prefix in prefixes else name)
    except ValueError as error:
        raise InputError(path, f"{name!r} is not an IRI ({error})", line=line) from error
