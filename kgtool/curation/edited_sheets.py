"""An exported spreadsheet that comes back edited. Only the cells that changed become proposals."""

import gzip
import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.curation.proposer import Proposer
from kgtool.deprecation import DEPRECATION
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.files import extension
from kgtool.formats.known_formats import format_of
from kgtool.formats.tables import Table, TableFile, header_key
from kgtool.formats.term_columns import LINK_COLUMNS, MAPPING_COLUMNS, NOTE_COLUMNS, kind_of, split_values
from kgtool.formats.term_headers import find_term_table
from kgtool.formats.term_tables import is_deprecated
from kgtool.formats.vocabulary_sheet import vocabulary_table
from kgtool.graphs.opening import OpenGraph
from kgtool.namespaces import DCTERMS, OWL, RDF, SKOS
from kgtool.store.derived import cache_folder, keep
from kgtool.store.graph import Node, Term, text_of
from kgtool.store.predictions import Operation
from kgtool.terms import clean_term, folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import XL, labels_of, roles_of
from kgtool.vocabulary.links import linked, with_plain_links
from kgtool.vocabulary.references import concepts_called, iri_from, spells, value_from

_PROPERTIES = {
    "term": SKOS.prefLabel,
    "synonyms": SKOS.altLabel,
    "hidden": SKOS.hiddenLabel,
    "notation": SKOS.notation,
    "deprecated": OWL.deprecated,
    **NOTE_COLUMNS,
    **LINK_COLUMNS,
    **MAPPING_COLUMNS,
}
_EXPORTS_KEPT = 5

log = logging.getLogger(__name__)

#: The values of one row, by column. Columns of one name are one.
Cells = dict[str, list[str]]


@dataclass(frozen=True)
class Sheet:
    table: Table
    #: Each row's line, the IRI in it, and its other cells.
    rows: list[tuple[int, NamedNode | None, Cells]]


def find_sheet(path: Path, graph: CuratedGraph) -> Sheet | None:
    """An export has IRIs of this vocabulary, labels, and what else makes its concepts whole.

    Any other table only adds statements, since what it lacks was never in it.
    """
    if not ((found := format_of(path)) and found.serves("table")):
        return None
    table = find_term_table(TableFile(path))
    if (
        table is None
        or "iri" not in map(header_key, table.header)
        or "term" not in map(kind_of, table.columns)
    ):
        return None
    sheet = _read(table)
    known = sum(graph.describes(iri) for _, iri, _ in sheet.rows if iri)
    kinds = set(map(kind_of, table.columns))
    is_whole = "parents" in kinds or not graph.has(None, SKOS.broader) or len(kinds) > 2
    return sheet if known and is_whole else None


def remember_sheet(opened: OpenGraph, path: Path) -> None:
    """Keep a copy of an export, so that later decisions are not taken for edits of it when it comes back."""
    if opened.snapshot and opened.entry:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        name = f"{hashlib.sha256(content).hexdigest()[:16]}{extension(path)}"
        keep(opened.snapshot, cache_folder(opened.snapshot, opened.name) / "sheets" / name, content)
        for old in _copies(opened)[_EXPORTS_KEPT:]:
            old.unlink(missing_ok=True)


def propose_cells(sheet: Sheet, opened: OpenGraph, proposer: Proposer) -> None:
    base = min(
        _exports(opened),
        key=lambda rows: sum(
            set(cells[column]) != set(rows.get(iri, {}).get(column, ()))
            for _, iri, cells in sheet.rows
            for column in cells
        ),
    )
    for unread in sheet.table.unread_columns():
        log.warning("%s: the column %r is not read.", sheet.table.path, unread)
    if missing := base.keys() - {iri for _, iri, _ in sheet.rows}:
        log.warning(
            "%s concepts have no row, and stay as they are. To deprecate one, write yes under `deprecated`.",
            f"{len(missing):,}",
        )
    edits = _Edits(sheet, base, proposer)
    for line, iri, cells in sheet.rows:
        for column in sorted(cells):
            was = base.get(iri, {}).get(column, [])
            if set(was) != set(cells[column]):
                try:
                    edits.change(line, column, was, cells[column])
                except KgtoolError as error:
                    raise InputError(sheet.table.path, str(error), line=line) from None


class _Edits:
    def __init__(self, sheet: Sheet, base: dict[NamedNode | None, Cells], proposer: Proposer) -> None:
        self._proposer, self._graph, self._path = proposer, proposer.graph, sheet.table.path
        self._nodes: dict[int, Node] = {}
        #: A link names a concept as the sheet calls it now, or called it when it was exported.
        self._named: list[dict[str, set[Node]]] = [defaultdict(set), defaultdict(set)]
        seen: dict[NamedNode, int] = {}
        for line, iri, cells in sheet.rows:
            if iri and seen.setdefault(iri, line) != line:
                remedy = "If this row is a new concept, empty its iri cell."
                raise InputError(self._path, f"line {seen[iri]} has the same IRI", line=line, remedy=remedy)
            labels = list(_labels(cells))
            if iri and (self._graph.describes(iri) or iri in base):
                self._nodes[line] = iri
            elif labels:
                languages = self._graph.conventions.languages
                label = min(
                    labels, key=lambda each: [*languages, each.language or ""].index(each.language or "")
                )
                self._nodes[line] = proposer.term(label, self._evidence(line), iri)
            else:
                raise InputError(
                    self._path, "this new row has no label", line=line, remedy="Fill it in or delete the row."
                )
            for label in labels:
                self._named[0][label.value].add(self._nodes[line])
        for iri, cells in base.items():
            for label in _labels(cells):
                self._named[1][label.value].update(filter(None, [iri]))

    def change(self, line: int, column: str, was: list[str], now: list[str]) -> None:
        node, (kind, _, language), evidence = self._nodes[line], column.partition("@"), self._evidence(line)
        predicate, proposer = _PROPERTIES[kind], self._proposer
        if predicate == OWL.deprecated:
            self._deprecate(node, bool(now), evidence)
            return
        added = [
            Triple(node, predicate, self._value(predicate, text, language)) for text in now if text not in was
        ]
        removed = [
            Operation(each, True) for each in self._stated(node, predicate, language, set(was) - set(now))
        ]
        if predicate == SKOS.prefLabel and added and removed:
            # A synonym may have become the preferred label.
            promoted = (each for each in roles_of(self._graph, node).items() if each[0] == added[0].object)
            removed += [Operation(Triple(node, role, label), True) for label, role in promoted]
        # One value for another is one change, such as a move or a correction.
        if (
            removed
            and added
            and (predicate in (SKOS.prefLabel, SKOS.broader) or len(removed) == len(added) == 1)
        ):
            proposer.propose([Operation(added.pop(0)), *removed], evidence, "place")
            removed = []
        for operation in removed:
            proposer.propose([operation], evidence)
        for triple in added:
            if predicate in XL and not proposer.is_new(node) and triple.object in roles_of(self._graph, node):
                # Another cell of the row takes it out of the role that it has.
                proposer.propose([Operation(triple)], evidence)
            else:
                proposer.state(triple, evidence)

    def _deprecate(self, node: Node, deprecated: bool, evidence: str) -> None:
        if deprecated:
            words = self._graph.label(node), "is deprecated", ""
            self._proposer.propose(
                [Operation(Triple(node, OWL.deprecated, Literal(True)))], evidence, "deprecate", words
            )
        elif marks := [
            each for each in self._graph.match(node) if each.object in DEPRECATION.get(each.predicate, ())
        ]:
            marks += self._graph.match(node, DCTERMS.isReplacedBy)
            self._proposer.propose([Operation(each, True) for each in marks], evidence)

    def _value(self, predicate: NamedNode, text: str, language: str) -> Term:
        if predicate in XL or predicate in NOTE_COLUMNS.values():
            return Literal(text, language=language or None)
        if predicate not in LINK_COLUMNS.values():
            return value_from(self._graph, predicate, text, None)
        found = self._concepts(text)
        if not found:
            raise KgtoolError(f"{text!r} names no concept. Correct it, or give it a row")
        if len(found) > 1:
            raise KgtoolError(f"{text!r} names several concepts. Give the IRI of one")
        return found.pop()

    def _concepts(self, text: str) -> set[Node]:
        found = self._named[0].get(text) or self._named[1].get(text) or concepts_called(self._graph, text)
        return set(found) or {
            node for name, nodes in self._named[0].items() if folded(name) == folded(text) for node in nodes
        }

    def _stated(self, node: Node, predicate: NamedNode, language: str, texts: set[str]) -> Iterator[Triple]:
        """The statements that these texts stood for."""
        graph = self._graph
        if predicate in LINK_COLUMNS.values():
            meant = {
                each for text in texts for each in self._named[1].get(text) or concepts_called(graph, text)
            }
            yield from (
                Triple(node, predicate, each) for each in linked(graph, node, predicate) if each in meant
            )
            return
        # A second preferred label in a language is exported among the synonyms.
        for role in [predicate, *[SKOS.prefLabel] * (predicate == SKOS.altLabel)]:
            values: Sequence[Term] = labels_of(graph, node, role) if role in XL else graph.objects(node, role)
            for value in values:
                for text in graph.objects(value, RDF.value) or [value]:
                    fits = (getattr(text, "language", None) or "") == language or predicate == SKOS.notation
                    triple = Triple(node, role, value)
                    if fits and any(
                        _shown(text_of(text)) == _shown(each) or spells(each, triple) for each in texts
                    ):
                        yield triple

    def _evidence(self, line: int) -> str:
        return f"Line {line} of {self._path.name}"


def _exports(opened: OpenGraph) -> Iterator[dict[NamedNode | None, Cells]]:
    """The vocabulary as it would be exported now, and then as it lately was."""
    tables = [vocabulary_table(with_plain_links(opened.curated_as_written()), Path(opened.name))]
    for path in _copies(opened):
        with suppress(KgtoolError):
            tables += filter(None, [find_term_table(TableFile(path))])
    return ({iri: cells for _, iri, cells in _read(table).rows if iri} for table in tables)


def _copies(opened: OpenGraph) -> list[Path]:
    """Latest first."""
    copies = (
        cache_folder(opened.snapshot, opened.name).glob("sheets/*")
        if opened.snapshot and opened.entry
        else ()
    )
    return sorted(copies, key=lambda each: -each.stat().st_mtime)


def _read(table: Table) -> Sheet:
    rows = []
    for line, named in table.rows():
        cells: Cells = {}
        for name, cell in named.items():
            if (kind := kind_of(name)) in _PROPERTIES:
                cells.setdefault(name.partition("#")[0], []).extend(
                    _values(kind, visible(cell), table.path, line)
                )
        text = named.get("iri", "")
        if (iri := iri_from(text, {})) is None and text:
            raise InputError(
                table.path, f"{text!r} is not an IRI", line=line, remedy="For a new concept, leave it empty."
            )
        rows.append((line, iri, cells))
    return Sheet(table, rows)


def _values(kind: str, cell: str, path: Path, line: int) -> list[str]:
    if kind == "deprecated":
        return ["yes"] * is_deprecated(cell, path, line)
    if kind == "term" or kind in NOTE_COLUMNS:
        return [clean_term(cell) if kind == "term" else cell.replace("\r\n", "\n")] if cell else []
    return split_values(cell)


def _labels(cells: Cells) -> Iterator[Literal]:
    for column, texts in cells.items():
        kind, _, language = column.partition("@")
        yield from (Literal(text, language=language or None) for text in texts if kind == "term")


def _shown(text: str) -> str:
    return clean_term(visible(text))
