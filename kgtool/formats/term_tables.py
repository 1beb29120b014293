"""Vocabularies kept as a table with a row for each concept: spreadsheets, and Annif's subject files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.files import holds_any
from kgtool.formats.language_tags import language_named
from kgtool.formats.list_markup import is_comment
from kgtool.formats.parsed_source import IMPLIED, MERGED
from kgtool.formats.schemes import Conversion
from kgtool.formats.tables import Row, header_key
from kgtool.formats.templates import Template
from kgtool.formats.term_columns import (
    LINK_COLUMNS,
    MAPPING_COLUMNS,
    NOTE_COLUMNS,
    PARENT_COLUMNS,
    kind_of,
    split_values,
)
from kgtool.formats.term_headers import cells_of
from kgtool.formats.term_index import FLOAT_ID, PREFIXED, TermIndex
from kgtool.formats.term_rows import PlacedRow, TermRows, language_of
from kgtool.formats.tree_codes import Steps, code_key, parent_code
from kgtool.namespaces import GND, OLD_GND, OWL, SKOS
from kgtool.terms import clean_term, concept_node

_PLACEHOLDERS = {"", "na", "nan", "none", "null", "root", "top", "0"}
_TRUE = {"true", "yes", "y", "x", "1", "deprecated", "ja", "wahr"}
_FALSE = {"", "false", "no", "n", "0", "nein", "falsch"}
_TAGGED = re.compile(r'"?(.+?)"?@([a-z]{2}(?:-[A-Za-z]{2,4})?)', re.DOTALL)
#: Each with its kind, its language and the separator of its values.
_Columns = list[tuple[str, str, str, str]]


@dataclass(slots=True)
class _Labels:
    preferred: list[Literal] = field(default_factory=list)
    synonyms: list[Literal] = field(default_factory=list)


def _tagged(text: str) -> tuple[str, str]:
    """The text and the language of `Baum@de`."""
    found = _TAGGED.fullmatch(text) if "@" in text else None
    return (found[1], found[2]) if found and language_named(found[2]) else (text, "")


def _is_remark(row: Row, term: str) -> bool:
    is_total = "id" in row.cells and header_key(term) in ("total", "grandtotal", "sum", "summe", "gesamt")
    return (is_total or is_comment(term)) and not any(row.cells.get(each) for each in LINK_COLUMNS)


class TermTable:
    """Rows with the same id, or without ids the same term and code, describe one concept."""

    def __init__(self, template: Template, conversion: Conversion) -> None:
        self._template, self._conversion = template, conversion
        self._table = table = template.tables[0]
        self._note = conversion.repairs.note
        self._labels: defaultdict[NamedNode, _Labels] = defaultdict(_Labels)
        self._language_assumed = conversion.language or "en"
        self._index = TermIndex(
            table.path, template.prefixes, conversion.repairs, old_gnd=self._cites_old_gnd()
        )
        self._float_ids = "id" in table.columns and all(map(FLOAT_ID.fullmatch, cells_of(table, "id")))
        scheme = self._index.iri(1, template.scheme or "")
        title = self._text(template.title) if template.title else None
        self._scheme = conversion.scheme(scheme.value if scheme else None, title)
        self._links: list[tuple[int, NamedNode, str, str, str]] = []
        self._paths: defaultdict[Steps, set[NamedNode]] = defaultdict(set)
        self._level_labels: defaultdict[Steps, dict[Literal, None]] = defaultdict(dict)
        self._codes: defaultdict[str, set[NamedNode]] = defaultdict(set)

    def triples(self) -> Iterator[Triple]:
        unnamed, references = [], []
        for table in self._template.tables:
            header = dict(enumerate(table.header))
            columns = [
                (name, kind_of(name), language_of(name), self._template.separator_of(header.get(at, "")))
                for name, at in table.columns.items()
            ]
            rows = TermRows(table, self._language_assumed, self._conversion.repairs)
            homonyms = rows.homonyms()
            for placed in rows:
                row, term, path, _ = placed
                if "Collection" in (kind := row.cells.get("type", "")) or "Scheme" in kind:
                    self._note("Rows that are no concepts left out", term)
                elif not self._identifier(row) and _is_remark(row, term):
                    self._note("Comments and totals left out", term)
                elif row.cells.get("use") and header_key(row.cells["use"]) not in _PLACEHOLDERS:
                    references.append((row, term))
                elif term or path or self._index.iri(row.line, self._identifier(row)):
                    yield from self._concept(placed, columns, homonyms.get(row.line, ""))
                else:
                    unnamed.append((row, columns))
        yield from self._unnamed(unnamed)
        self._refer(references)
        if not self._labels:
            raise InputError(self._table.path, "there are no terms below the header")
        yield from self._link()
        for node, labels in self._labels.items():
            if not labels.preferred and node not in self._conversion.described:
                self._note("Concepts without a label", node.value)
            yield from self._scheme.concept(node, labels.preferred, labels.synonyms)

    def _cites_old_gnd(self) -> bool:
        """A corpus cites subjects as their list spells them, so a list on its own keeps its http."""
        column = "iri" if "iri" in self._table.columns else "id"
        if len(self._conversion.files) > 1 or column not in self._table.columns:
            return False
        if self._table.grid.sheet:
            return not any(GND in cell for cell in cells_of(self._table, column)) and any(
                OLD_GND in cell for cell in cells_of(self._table, column)
            )
        return [holds_any([self._table.path], each.encode()) for each in (OLD_GND, GND)] == [True, False]

    def _identifier(self, row: Row) -> str:
        return row.cells.get("iri") or row.cells.get("id", "").removesuffix(".0" * self._float_ids)

    def _node(self, row: Row, term: str, qualifier: str = "") -> NamedNode:
        identifier = self._identifier(row)
        if node := self._index.iri(row.line, identifier):
            return node
        if identifier and not self._table.header:
            cause = f"{identifier!r} is not an IRI, as the first column's other cells are"
            raise InputError(self._table.path, cause, line=row.line)
        prefixed = PREFIXED.fullmatch(identifier.lower() if row.cells.get("iri") else identifier)
        if prefixed and (row.cells.get("iri") or not prefixed[2].isdecimal()):
            raise self._index.undeclared(row.line, identifier)
        if not (identifier or term):
            remedy = "Fill it in or delete the row."
            raise InputError(self._table.path, "the term is empty", line=row.line, remedy=remedy)
        if identifier:
            return concept_node(self._conversion.concept_base, clean_term(identifier))
        return self._conversion.node_of(clean_term(_tagged(term)[0]), qualifier)

    def _concept(self, placed: PlacedRow, columns: _Columns, qualifier: str = "") -> Iterator[Triple]:
        row, term, path, levels = placed
        node = self._node(row, placed.name, qualifier)
        if node in self._labels and not self._identifier(row):
            self._note(MERGED, placed.name)
        self._labels.setdefault(node, _Labels())
        for name in filter(None, (self._identifier(row), row.cells.get("id"), row.cells.get("row number"))):
            self._index.ids.setdefault(name, node)
        for steps, text, language in levels:
            label = self._text(text, language or self._language(row, "language"), kind="level 01")
            self._level_labels[steps][label] = None
            if steps == path:
                self._name(node, label, row)
        if path:
            if not (term or levels):
                self._name(node, self._text(path[-1], self._language(row, "language")), row)
            self._paths[path].add(node)
        filled = [each for each in columns if row.cells[each[0]]]
        parents = min(
            (each[1] for each in filled if each[1] in PARENT_COLUMNS), key=PARENT_COLUMNS.index, default=""
        )
        for column, kind, language, separator in filled:
            if kind in LINK_COLUMNS or kind in MAPPING_COLUMNS:
                if kind == parents or kind not in PARENT_COLUMNS:
                    self._links.append((row.line, node, kind, row.cells[column], separator))
            else:
                language = (
                    language or self._language(row, f"{kind} language") or self._language(row, "language")
                )
                yield from self._describe(row, node, kind, row.cells[column], language, separator)

    def _language(self, row: Row, column: str) -> str:
        if not (cell := row.cells.get(column)) or (tag := language_named(cell, marked=True)):
            return tag if cell and tag else ""
        remedy = "Write one code, such as en, de or pt-BR."
        raise InputError(self._table.path, f"{cell!r} is not a language", line=row.line, remedy=remedy)

    def _text(self, text: str, language: str = "", kind: str = "") -> Literal:
        if not language:
            text, language = _tagged(text)
        # Beside `label@en`, a column `label` holds anything but English.
        if language or f"{kind}@{self._language_assumed}" in self._table.columns:
            return Literal(text, language=language or None)
        return self._conversion.text(text)

    def _describe(
        self, row: Row, node: NamedNode, kind: str, cell: str, language: str, separator: str
    ) -> Iterator[Triple]:
        if kind == "term":
            self._name(node, self._text(clean_term(cell), language, kind), row)
        elif kind == "synonyms":
            values = split_values(cell, separator)
            for value in values:
                self._add_synonym(node, self._text(value, language, kind))
            if len(values) == 1 and "," in cell and not separator:
                self._note("Synonyms with a comma kept as one (separate several with ; or |)", cell)
        elif kind == "hidden":
            for value in split_values(cell, separator):
                yield Triple(node, SKOS.hiddenLabel, self._text(value, language, kind))
        elif kind in NOTE_COLUMNS:
            for value in split_values(cell, separator) if separator in ("|", "##") else [cell]:
                yield Triple(node, NOTE_COLUMNS[kind], self._text(value, language, kind))
        elif predicate := self._template.properties.get(kind):
            for value in split_values(cell, separator) if separator else [cell]:
                target = self._index.iri(row.line, value) if " " not in value else None
                has_words = re.search(r"[^\W\d]{2}", value)
                yield Triple(
                    node, predicate, target or (self._text(value, language) if has_words else Literal(value))
                )
        elif kind == "tree code":
            self._codes[code_key(cell)].add(node)
        elif kind in ("notation", "tree number"):
            for value in split_values(cell, separator):
                self._index.notations[value].append(node)
                yield Triple(node, SKOS.notation, Literal(value))
                if kind == "tree number":
                    self._codes[code_key(value)].add(node)
        elif kind == "deprecated" and is_deprecated(cell, self._table.path, row.line):
            yield self._scheme.deprecate(node)

    def _name(self, node: NamedNode, label: Literal, row: Row | None = None) -> None:
        preferred = self._labels[node].preferred
        if label in preferred:
            return
        if rival := next((each for each in preferred if each.language == label.language), None):
            both = f"{rival.value!r} and {label.value!r}"
            if row and (name := self._identifier(row)) and not self._index.iri(row.line, name):
                remedy = "Give each its own id, or make one a synonym, or name their languages."
                raise InputError(
                    self._table.path, f"{both} have the same id, {name}", line=row.line, remedy=remedy
                )
            self._note(
                "Second preferred terms of one concept in one language", f"{label.value} beside {rival.value}"
            )
        preferred.append(label)
        self._index.labels[label.value].append(node)

    def _add_synonym(self, node: NamedNode, synonym: Literal) -> None:
        self._labels[node].synonyms.append(synonym)
        self._index.synonyms[synonym.value].append(node)

    def _unnamed(self, rows: list[tuple[Row, _Columns]]) -> Iterator[Triple]:
        """A row with neither a term nor an IRI, such as a total, counts only if another row has its id."""
        linked = {name for *_, cell, _ in self._links for name in split_values(cell)} if rows else set()
        for row, columns in rows:
            if self._node(row, "") in self._labels or self._identifier(row) in linked:
                yield from self._concept(PlacedRow(row, "", (), []), columns)
            else:
                self._note("Rows without a term left out", self._identifier(row))

    def _refer(self, references: list[tuple[Row, str]]) -> None:
        """A row with a USE cell is a synonym of the concepts that it names."""
        uses = {clean_term(term): row.cells["use"] for row, term in references}
        found = []
        for row, term in references:
            self._node(row, term)
            cell, seen = row.cells["use"], set()
            while cell in uses and cell not in seen and cell not in self._index.labels:
                seen.add(cell)
                cell = uses[cell]
            targets = self._targets(row.line, cell, self._template.separator)
            found += [
                (target, self._text(clean_term(term), self._language(row, "language"))) for target in targets
            ]
            self._note("Non-preferred terms turned into synonyms (skos:altLabel)", term)
            if {kind_of(column) for column, cell in row.cells.items() if cell} - {"term", "use", "language"}:
                self._note("Other cells of non-preferred terms left out", term)
        for target, synonym in found:
            self._add_synonym(target, synonym)
        self._index.refresh()

    def _link(self) -> Iterator[Triple]:
        for line, node, kind, cell, separator in self._links:
            if kind in LINK_COLUMNS:
                for target in self._targets(line, cell, separator):
                    self._scheme.link(node, LINK_COLUMNS[kind], target)
                continue
            for name in self._index.names(cell, separator):
                if match := self._index.iri(line, name):
                    yield Triple(node, MAPPING_COLUMNS[kind], match)
                else:
                    self._note("Mappings left out, as they are no IRIs", name)
        for path in list(self._paths):
            while (path := path[:-1]) and path not in self._paths:
                if self._conversion.node_of(path[-1]) in self._labels:
                    self._note(MERGED, path[-1])
                self._paths[path].add(self._implied(path[-1], self._level_labels.get(path, ())))
        for path, nodes in self._paths.items():
            for node, label in product(nodes, self._level_labels.get(path, ())):
                self._name(node, label)
            how = "Paths, levels and indentation read as the tree"
            self._hang(nodes, self._paths.get(path[:-1], ()), how, path[-1])
        for code, nodes in self._codes.items():
            above = parent_code(code, self._codes) or ""
            self._hang(nodes, self._codes.get(above, ()), "Parents told from dotted numbers", code)
            if above != code.rpartition(".")[0]:
                self._note(
                    "Dotted numbers whose parent has no row, put under the next above or at the top", code
                )

    def _hang(self, nodes: Iterable[NamedNode], parents: Iterable[NamedNode], how: str, case: str) -> None:
        for node, parent in product(sorted(nodes, key=str), sorted(parents, key=str)[:1]):
            self._note(how, case)
            self._scheme.link(node, SKOS.broader, parent)

    def _targets(self, line: int, cell: str, separator: str) -> list[NamedNode]:
        targets = (self._target(line, name) for name in self._index.names(cell, separator))
        return [target for target in targets if target is not None and target != OWL.Thing]

    def _target(self, line: int, name: str) -> NamedNode | None:
        if node := self._index.match(line, name) or self._index.iri(line, name):
            return node
        if header_key(name) in _PLACEHOLDERS or name in ("0.0", "-1", "-1.0", r"\N"):
            self._note("Placeholders read as no link", name)
            return None
        if name.removesuffix(".0").isdecimal() and {"id", "row number"} & self._table.columns.keys():
            raise InputError(self._table.path, f"no row has the id {name}", line=line)
        if PREFIXED.fullmatch(name) and {"id", "iri"} & self._table.columns.keys():
            raise self._index.undeclared(line, name)
        return self._implied(name)

    def _implied(self, name: str, labels: Iterable[Literal] = ()) -> NamedNode:
        """It is kept out of the index, so that no row's links depend on the rows before it."""
        node = self._conversion.node_of(name)
        if node not in self._labels and node not in self._conversion.described:
            self._note(IMPLIED, name)
            self._labels[node].preferred += labels or [self._conversion.text(name)]
            self._conversion.implied.add(node)
        return node


def is_deprecated(cell: str, path: Path, line: int) -> bool:
    if (word := header_key(cell.removesuffix(".0"))) not in _TRUE | _FALSE:
        cause = f"{cell!r} does not say whether the concept is deprecated"
        raise InputError(path, cause, line=line, remedy="Write yes or no.")
    return word in _TRUE
