"""Vocabularies kept as a table with a row for each concept: spreadsheets, and Annif's subject files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import loose_key
from kgtool.formats.gnd import GND, OLD_GND, gnd_node
from kgtool.formats.iris import mended_iri
from kgtool.formats.schemes import Conversion
from kgtool.formats.tables import Row, Table, header_key
from kgtool.formats.term_columns import LINK_COLUMNS, NOTE_COLUMNS, is_iri, split_values
from kgtool.namespaces import SKOS
from kgtool.terms import clean_term, concept_node

_PLACEHOLDERS = {"", "na", "nan", "none", "null", "root", "top", "0"}
_TRUE = {"true", "yes", "y", "x", "1", "deprecated", "ja", "wahr"}
_FALSE = {"", "false", "no", "n", "0", "nein", "falsch"}


@dataclass(slots=True)
class _Labels:
    preferred: list[Literal] = field(default_factory=list)
    synonyms: list[Literal] = field(default_factory=list)


class TermTable:
    """Rows with the same id, or without ids the same term, describe one concept."""

    def __init__(self, table: Table, conversion: Conversion) -> None:
        self._table, self._conversion = table, conversion
        self._note = conversion.repairs.note
        self._scheme = conversion.scheme()
        self._labels: defaultdict[NamedNode, _Labels] = defaultdict(_Labels)
        # The first of these with a value gives the IRI, so their order must not be that of the columns.
        self._term_columns = sorted(
            (column for column in table.columns if column.startswith("term")),
            key=lambda column: (column not in ("term", f"term@{conversion.language or 'en'}"), column),
        )
        self._gnd_namespace = GND if len(conversion.files) > 1 else None
        self._ids: dict[str, NamedNode] = {}
        # A link names its target by id, by label, by notation or, failing those, by a label typed loosely.
        self._by_label: defaultdict[str, list[NamedNode]] = defaultdict(list)
        self._by_notation: defaultdict[str, list[NamedNode]] = defaultdict(list)

    def triples(self) -> Iterator[Triple]:
        links = []
        for row in self._table.rows():
            node = self._node(row)
            for numbered_column, cell in row.cells.items():
                column = numbered_column.partition("#")[0]
                if cell and column in LINK_COLUMNS:
                    links.append((row.line, node, column, cell))
                elif cell:
                    yield from self._describe(row.line, node, column, cell)
        if not self._labels:
            raise InputError(self._table.path, "there are no terms below the header")
        for line, node, column, cell in links:
            for name in self._names(cell):
                if target := self._target(line, name):
                    self._scheme.link(node, LINK_COLUMNS[column], target)
        for node, labels in self._labels.items():
            yield from self._scheme.concept(node, labels.preferred, labels.synonyms)

    def _node(self, row: Row) -> NamedNode:
        identifier = row.cells.get("iri") or row.cells.get("id", "")
        terms = [row.cells[column] for column in self._term_columns if row.cells[column]]
        if not (identifier or terms):
            remedy = "Fill it in or delete the row."
            raise InputError(self._table.path, "the term is empty", line=row.line, remedy=remedy)
        if is_iri(identifier) or gnd_node(identifier):
            node = self._iri(row.line, identifier)
        elif identifier and not self._table.header:
            cause = f"{identifier!r} is not an IRI, as the first column's other cells are"
            raise InputError(self._table.path, cause, line=row.line)
        else:
            node = concept_node(self._conversion.concept_base, clean_term(identifier or terms[0]))
        if identifier and not terms:
            self._note("Concepts without a label", identifier)
        for name in filter(None, (identifier, row.cells.get("id"))):
            self._ids[name] = node
        self._labels.setdefault(node, _Labels())
        return node

    def _iri(self, line: int, text: str) -> NamedNode:
        text = text.removeprefix("<").removesuffix(">")
        if node := gnd_node(text):
            # A corpus cites subjects as their list spells them, so a list on its own keeps its http.
            self._gnd_namespace = self._gnd_namespace or (OLD_GND if text.startswith(OLD_GND) else GND)
            node, repair = NamedNode(node.value.replace(GND, self._gnd_namespace)), "GND ids given one form"
        else:
            try:
                node, repair = mended_iri(text), "Invalid IRIs trimmed or percent-encoded"
            except ValueError as error:
                raise InputError(self._table.path, f"{text!r} is not an IRI ({error})", line=line) from error
        if node.value != text:
            self._note(repair, text)
        return node

    def _describe(self, line: int, node: NamedNode, column: str, cell: str) -> Iterator[Triple]:
        kind, _, language = column.partition("@")

        def text(value: str) -> Literal:
            return Literal(value, language=language) if language else self._conversion.text(value)

        if kind == "term":
            self._name(node, text(clean_term(cell)))
        elif kind == "synonyms":
            values = split_values(cell)
            self._labels[node].synonyms += map(text, values)
            if len(values) == 1 and "," in cell:
                self._note("Synonyms with a comma kept as one (separate several with ; or |)", cell)
        elif kind == "hidden":
            yield from (Triple(node, SKOS.hiddenLabel, text(value)) for value in split_values(cell))
        elif kind in NOTE_COLUMNS:
            yield Triple(node, NOTE_COLUMNS[kind], text(cell))
        elif kind == "notation":
            for value in split_values(cell):
                self._by_notation[value].append(node)
                yield Triple(node, SKOS.notation, Literal(value))
        elif kind == "deprecated" and header_key(cell) not in _FALSE:
            if header_key(cell) not in _TRUE:
                cause = f"{cell!r} does not say whether the concept is deprecated"
                raise InputError(self._table.path, cause, line=line, remedy="Write yes or no.")
            yield self._scheme.deprecate(node)

    def _name(self, node: NamedNode, label: Literal) -> None:
        self._labels[node].preferred.append(label)
        self._by_label[label.value].append(node)

    def _names(self, cell: str) -> list[str]:
        """A cell's link targets. A separator within a known term's name separates nothing."""
        if self._matches(clean_term(cell)):
            return [clean_term(cell)]
        names: list[str] = []
        for name in split_values(cell):
            parts = re.split(r" ?, ?", name)
            names += parts if not self._matches(name) and all(map(self._matches, parts)) else [name]
        return names

    @cached_property
    def _by_loose_label(self) -> dict[str, list[NamedNode]]:
        index: defaultdict[str, list[NamedNode]] = defaultdict(list)
        for label, nodes in self._by_label.items():
            index[loose_key(label)] += nodes
        return index

    @cached_property
    def _by_synonym(self) -> dict[str, list[NamedNode]]:
        index: defaultdict[str, list[NamedNode]] = defaultdict(list)
        for node, labels in self._labels.items():
            for synonym in labels.synonyms:
                index[loose_key(synonym.value)].append(node)
        return index

    def _matches(self, name: str) -> list[NamedNode]:
        if name in self._ids:
            return [self._ids[name]]
        exact = self._by_label.get(name) or self._by_notation.get(name)
        key = loose_key(name)
        return exact or self._by_loose_label.get(key) or self._by_synonym.get(key, [])

    def _target(self, line: int, name: str) -> NamedNode | None:
        if matches := set(self._matches(name)):
            if len(matches) > 1:
                cause = f"{name!r} names {len(matches)} concepts"
                raise InputError(self._table.path, cause, line=line, remedy="Give the id or IRI of one.")
            if not (name in self._ids or name in self._by_label or name in self._by_notation):
                self._note("Linked terms matched by a synonym, or despite their case or punctuation", name)
            return matches.pop()
        if is_iri(name) or gnd_node(name):
            return self._iri(line, name)
        if header_key(name) in _PLACEHOLDERS:
            self._note("Placeholders read as no link", name)
            return None
        if name.isdecimal() and "id" in self._table.columns:
            raise InputError(self._table.path, f"no row has the id {name}", line=line)
        self._note("Linked terms without a row of their own, added as concepts", name)
        node = concept_node(self._conversion.concept_base, name)
        self._name(node, self._conversion.text(name))
        return node
