"""Which concept a cell of a table names: by id, IRI, label, notation or synonym."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from pyoxigraph import NamedNode

from kgtool.errors import InputError
from kgtool.formats.cells import loose_key
from kgtool.formats.gnd import gnd_node
from kgtool.formats.iris import mended_iri
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.term_columns import is_iri, join_values, split_values
from kgtool.namespaces import GND, OLD_GND
from kgtool.terms import clean_term

#: `ex:oak`. `GO:0008150` is as likely to be an id that never had a namespace.
PREFIXED = re.compile(r"([a-z][\w.-]*):([^\s:]+)")
#: As a data frame writes whole numbers, once one is missing.
FLOAT_ID = re.compile(r"-?\d+\.0")
_NUMBER = re.compile(r"-?\d{1,15}\.\d{1,15}(?:[eE]\+?\d\d?)?")
_BEFORE_IRI = re.compile(r"(?<![,\s])[,\s]++(?=<?(?:https?://|urn:))")


class TermIndex:
    def __init__(self, path: Path, prefixes: Mapping[str, str], repairs: Repairs, *, old_gnd: bool) -> None:
        self._path, self._prefixes, self._note = path, prefixes, repairs.note
        self._gnd = OLD_GND if old_gnd else GND
        self.ids: dict[str, NamedNode] = {}
        self.labels: defaultdict[str, list[NamedNode]] = defaultdict(list)
        self.notations: defaultdict[str, list[NamedNode]] = defaultdict(list)
        self.synonyms: defaultdict[str, list[NamedNode]] = defaultdict(list)

    def iri(self, line: int, text: str) -> NamedNode | None:
        """What an IRI, a prefixed name or a GND id stands for."""
        prefix, colon, name = text.partition(":")
        if colon and prefix in self._prefixes and " " not in name and not is_iri(text):
            text = self._prefixes[prefix] + name
        elif not (is_iri(text) or gnd_node(text)):
            return None
        text = text.removeprefix("<").removesuffix(">")
        if node := gnd_node(text):
            node, repair = NamedNode(node.value.replace(GND, self._gnd)), "GND ids given one form"
        else:
            try:
                node, repair = mended_iri(text), "Invalid IRIs trimmed or percent-encoded"
            except ValueError as error:
                raise InputError(self._path, f"{text!r} is not an IRI ({error})", line=line) from error
        if node.value != text:
            self._note(repair, text)
        return node

    def undeclared(self, line: int, text: str) -> InputError:
        prefix = text.partition(":")[0]
        remedy = (
            f"Put a row above the header with the cells PREFIX, {prefix} and its namespace, or write IRIs."
        )
        return InputError(self._path, f"the prefix of {text!r} is not declared", line=line, remedy=remedy)

    def names(self, cell: str, separator: str) -> list[str]:
        """A cell's link targets. A separator within a known term's name separates nothing."""
        values = split_values(cell, separator if separator != "," else "")
        is_as_exported = cell == join_values(values) and all(map(self.matches, values))
        if not is_as_exported and self.matches(clean_term(cell)):
            return [clean_term(cell)]
        return [name for value in values for name in self._between_commas(value, always=separator == ",")]

    def _between_commas(self, value: str, *, always: bool) -> list[str]:
        if self.matches(value):
            return [value]
        if is_iri(value) or value.startswith("<"):
            return _BEFORE_IRI.split(value.rstrip(", "))
        parts = [part for each in value.split(",") if (part := each.strip())]
        are_names = all(self.matches(part) or PREFIXED.fullmatch(part) for part in parts)
        return parts if always or (parts and are_names) else [value]

    def matches(self, name: str) -> list[NamedNode]:
        if name in self.ids:
            return [self.ids[name]]
        exact = self.labels.get(name) or self.notations.get(name)
        if not exact and _NUMBER.fullmatch(name) and float(name).is_integer():
            return self.matches(str(int(float(name))))
        if not exact and " > " in name and (last := self.labels.get(name.rpartition(" > ")[2])):
            return last
        return exact or self._loose.get(loose_key(name), [])

    def match(self, line: int, name: str) -> NamedNode | None:
        matches = set(self.matches(name))
        if len(matches) > 1:
            cause = f"{name!r} names {len(matches)} concepts"
            raise InputError(self._path, cause, line=line, remedy="Give the id or IRI of one.")
        if matches and not (name in self.ids or name in self.labels or name in self.notations):
            self._note("Linked terms matched by a synonym, or despite their spelling", name)
        return matches.pop() if matches else None

    def refresh(self) -> None:
        """After synonyms were added to an index that has been asked already."""
        vars(self).pop("_loose", None)

    @cached_property
    def _loose(self) -> dict[str, list[NamedNode]]:
        """A label goes before a synonym."""
        return _loosely(self.synonyms) | _loosely(self.labels)


def _loosely(named: dict[str, list[NamedNode]]) -> dict[str, list[NamedNode]]:
    index: defaultdict[str, list[NamedNode]] = defaultdict(list)
    for name, nodes in named.items():
        index[loose_key(name)] += nodes
    return index
