"""Catalogue records in MARCXML, with or without its namespace, and in binary MARC."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kgtool.errors import InputError
from kgtool.formats.gnd import gnd_node
from kgtool.formats.records.record import Record

_NON_SORTING = re.compile("<<|>>|[\x88\x89\x98\x9c¬]")
_NOT_BY_MACHINE = "2"


class Field(NamedTuple):
    tag: str
    indicators: str
    subfields: list[tuple[str, str]]

    def all(self, codes: str) -> list[str]:
        return [text for code, text in self.subfields if code in codes and text]

    def subjects(self) -> list[str]:
        """The ids that a 650 or a 689 cites."""
        cited = self.all("01") if self.tag in ("650", "689") else []
        gnd = [node.value for text in cited if (node := gnd_node(text))]
        other = [text for text in cited if self.tag == "650" and text.startswith(("http", "urn:"))]
        return gnd or other[:1]

    def links(self) -> set[str]:
        """The numbers that tie this field to others: 3 for `$8 3.1\\p`."""
        return {re.split(r"[.\\]", text)[0] for text in self.all("8")}


class MarcRecord(NamedTuple):
    leader: str
    control: dict[str, str]
    fields: list[Field]

    def tagged(self, *tags: str) -> list[Field]:
        return [field for field in self.fields if field.tag in tags]

    def as_record(self, *, machine_subjects: bool) -> Record:
        titles = [text.rstrip(" /:;=") for field in self.tagged("245") for text in field.all("abnp")]
        languages = [text[:3] for field in self.tagged("041") for text in field.all("a")]
        languages = [self.control.get("008", "")[35:38], *languages]
        return Record(
            title=_NON_SORTING.sub("", " : ".join(titles)),
            abstract="\n".join(text for field in self.tagged("520") for text in field.all("ab")),
            language=next((code for code in languages if code.isalpha() and code not in ("und", "mul")), ""),
            type=self._type(),
            subjects=tuple(self._subjects(machine_subjects)),
            identifier=self.control.get("001", ""),
        )

    def _subjects(self, machine_subjects: bool) -> Iterator[str]:
        provenance = [field for field in self.tagged("883") if field.indicators[:1] != _NOT_BY_MACHINE]
        by_machine = set() if machine_subjects else {link for field in provenance for link in field.links()}
        for field in self.tagged("650", "689"):
            if not field.links() & by_machine:
                yield from field.subjects()

    def _type(self) -> str:
        fixed = self.control.get("008", "")
        kinds = {
            "Article": self.leader[7:8] in ("a", "b"),
            "Thesis": self.tagged("502") or "m" in fixed[24:28],
            "Conference": self.tagged("111", "711") or fixed[29:30] == "1",
            "Report": self.tagged("027", "088") or "t" in fixed[24:28],
            "Book": self.leader[6:8] == "am",
        }
        return next((kind for kind, fits in kinds.items() if fits), "")


def read_marc_xml(path: Path) -> Iterator[MarcRecord]:
    from kgtool.formats.xml_stream import marc_elements

    found = False
    for element in marc_elements(path):
        found = True
        control = {child.get("tag"): child.text or "" for child in element.iterchildren("{*}controlfield")}
        fields = [_xml_field(child) for child in element.iterchildren("{*}datafield")]
        yield MarcRecord(element.findtext("{*}leader") or "", control, fields)
    if not found:
        raise InputError(path, "this XML holds no MARC records")


def _xml_field(element: Any) -> Field:
    subfields = [(child.get("code") or "?", (child.text or "").strip()) for child in element]
    return Field(element.get("tag", ""), element.get("ind1", " ") + element.get("ind2", " "), subfields)
