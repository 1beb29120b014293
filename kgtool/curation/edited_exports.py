"""An exported spreadsheet that comes back edited. Only the cells that changed become proposals."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.curation.export_copies import remember_proposed, sheet_histories
from kgtool.curation.proposer import Proposer
from kgtool.deprecation import DEPRECATION
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.known_formats import format_of
from kgtool.formats.tables import Table, TableFile, header_key
from kgtool.formats.term_columns import LINK_COLUMNS, MAPPING_COLUMNS, NOTE_COLUMNS, kind_of, split_values
from kgtool.formats.term_headers import find_term_table
from kgtool.formats.term_tables import is_deprecated
from kgtool.formats.vocabulary_sheet import vocabulary_table
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import DCTERMS, OWL, RDF, SKOS
from kgtool.store.graph import Node, Term, text_of
from kgtool.store.predictions import Operation
from kgtool.terms import clean_term, folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import XL, holds, labels_of, roles_of
from kgtool.vocabulary.links import linked, with_plain_links
from kgtool.vocabulary.references import concepts_called, homonyms, iri_from, spells, value_from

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

log = logging.getLogger(__name__)

#: The values of one row, by column. Columns of one name are one.
Cells = dict[str, list[str]]
Rows = dict[Term | None, Cells]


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


def propose_cells(sheet: Sheet, opened: OpenGraph, proposer: Proposer) -> None:
    def differing(rows: Rows) -> int:
        return sum(
            set(cells[column]) != set(rows.get(_row_key(iri, cells), {}).get(column, ()))
            for _, iri, cells in sheet.rows
            for column in cells
        )

    current = _by_iri(vocabulary_table(with_plain_links(opened.curated_as_written()), Path(opened.name)))
    # What the sheet has been: an export, and what of it was last proposed.
    histories = [[current], *(list(_earlier(each)) for each in sheet_histories(opened, sheet.table.path))]
    history = min(filter(None, histories), key=lambda versions: min(map(differing, versions)))
    for unread in sheet.table.unread_columns():
        log.warning("%s: the column %r is not read.", sheet.table.path, unread)
    if missing := history[0].keys() - {iri for _, iri, _ in sheet.rows}:
        log.warning(
            "%s concepts have no row, and stay as they are. To deprecate one, write yes under `deprecated`.",
            f"{len(missing):,}",
        )
    proposer.restores = True
    edits = _Edits(sheet, [current, *history], proposer)
    for line, iri, cells in sheet.rows:
        for column in sorted(cells):
            now, (stated, *earlier) = (
                cells[column],
                (set(rows.get(_row_key(iri, cells), {}).get(column, ())) for rows in (current, *history)),
            )
            added = [text for text in now if text not in set.intersection(*earlier)]
            removed = set.union(*earlier) - set(now)
            if added and removed - stated:
                # What the editor replaces has been replaced meanwhile.
                removed |= stated - set(now) - set.union(*earlier)
            if (added or removed) and set(now) != stated:
                try:
                    edits.change(line, column, added, removed)
                except KgtoolError as error:
                    raise InputError(sheet.table.path, str(error), line=line) from None
    remember_proposed(opened, sheet.table.path)


class _Edits:
    def __init__(self, sheet: Sheet, versions: Sequence[Rows], proposer: Proposer) -> None:
        self._proposer, self._graph, self._path = proposer, proposer.graph, sheet.table.path
        self._nodes: dict[int, Node] = {}
        #: A link names a concept as the sheet calls it now, or called it when it was exported.
        self._named: list[dict[str, set[Node]]] = [defaultdict(set), defaultdict(set)]
        self._folded: dict[str, set[Node]] = defaultdict(set)
        self._rows = {iri: cells for _, iri, cells in sheet.rows if iri}
        seen: dict[NamedNode, int] = {}
        for line, iri, cells in sheet.rows:
            if iri and seen.setdefault(iri, line) != line:
                remedy = "If this row is a new concept, empty its iri cell."
                raise InputError(self._path, f"line {seen[iri]} has the same IRI", line=line, remedy=remedy)
            labels = list(_labels(cells))
            if iri and (self._graph.describes(iri) or any(iri in rows for rows in versions)):
                self._nodes[line] = iri
            elif labels:
                languages = self._graph.conventions.languages
                label = min(
                    labels, key=lambda each: [*languages, each.language or ""].index(each.language or "")
                )
                # A row that was accepted in an earlier round still has no IRI.
                holders = self._holders(label)
                if any(each in self._rows for each in holders):
                    raise InputError(self._path, _taken(label, holders[0]), line=line)
                self._nodes[line] = (
                    holders[0] if holders else proposer.term(label, self._evidence(line), iri, is_new=True)
                )
            else:
                raise InputError(
                    self._path, "this new row has no label", line=line, remedy="Fill it in or delete the row."
                )
            for label in labels:
                self._named[0][label.value].add(self._nodes[line])
                self._folded[folded(label.value)].add(self._nodes[line])
        for key, cells in (row for rows in versions for row in rows.items()):
            for label in _labels(cells):
                self._named[1][label.value].update([key] if type(key) is NamedNode else [])

    def change(self, line: int, column: str, gained: list[str], lost: set[str]) -> None:
        node, (kind, _, language), evidence = self._nodes[line], column.partition("@"), self._evidence(line)
        predicate, proposer = _PROPERTIES[kind], self._proposer
        if predicate == OWL.deprecated:
            self._deprecate(node, bool(gained), evidence)
            return
        stated = [
            Triple(node, predicate, each)
            for text in gained
            for each in self._values(predicate, text, language)
        ]
        added = [each for each in stated if not holds(self._graph, each)]
        removed = [
            Operation(each, True)
            for each in self._stated(node, predicate, language, lost)
            if each not in stated
        ]
        for label in (each.object for each in added if predicate == SKOS.prefLabel):
            if isinstance(label, Literal) and (others := set(self._holders(label)) - {node}):
                raise KgtoolError(_taken(label, min(others, key=str)))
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

    def _holders(self, label: Literal) -> list[NamedNode]:
        """The concepts whose preferred label this is, and stays."""

        def keeps(concept: NamedNode) -> bool:
            cells = self._rows.get(concept, {})
            typed = cells.get(f"term@{label.language}" if label.language else "term", [label.value])
            return folded(label.value) in map(folded, typed) and not cells.get("deprecated")

        return list(filter(keeps, homonyms(self._graph, label)))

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

    def _values(self, predicate: NamedNode, text: str, language: str) -> list[Term]:
        if predicate in XL or predicate in NOTE_COLUMNS.values():
            return [Literal(text, language=language or None)]
        if predicate not in LINK_COLUMNS.values():
            return [value_from(self._graph, predicate, text, None)]
        found = [self._concepts(text)]
        if not all(found):
            found = [self._concepts(part.strip()) for part in text.split(",")]
        if not all(found):
            raise KgtoolError(f"{text!r} names no concept. Correct it, or give it a row")
        if any(len(each) > 1 for each in found):
            raise KgtoolError(f"{text!r} names several concepts. Give the IRI of one")
        return [each.pop() for each in found]

    def _concepts(self, text: str) -> set[Node]:
        found = self._named[0].get(text) or self._named[1].get(text) or concepts_called(self._graph, text)
        return set(found or self._folded[folded(text)])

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


def _taken(label: Literal, holder: Node) -> str:
    return f"{holder.value} is called {label.value!r} already. If this is another concept, add a qualifier"


def _earlier(copies: Sequence[Path]) -> Iterator[Rows]:
    for path in copies:
        with suppress(KgtoolError):
            if table := find_term_table(TableFile(path)):
                yield _by_iri(table)


def _by_iri(table: Table) -> Rows:
    return {_row_key(iri, cells): cells for _, iri, cells in _read(table).rows}


def _row_key(iri: NamedNode | None, cells: Cells) -> Term | None:
    """A new row has only its label."""
    return iri or next(_labels(cells), None)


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
