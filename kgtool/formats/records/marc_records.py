"""Catalogue records in MARCXML, with or without its namespace, and in binary MARC."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kgtool.errors import InputError
from kgtool.formats.files import opened
from kgtool.formats.gnd import gnd_node
from kgtool.formats.records.record import Record

_NON_SORTING = re.compile("<<|>>|[\x88\x89\x98\x9c¬]")
_NOT_BY_MACHINE = "2"
_END_OF_RECORD = b"\x1d"
_MAX_RECORD_BYTES = 99_999


class Field(NamedTuple):
    tag: str
    indicators: str
    subfields: list[tuple[str, str]]

    def all(self, codes: str) -> list[str]:
        return [text for code, text in self.subfields if code in codes and text]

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
                cited = field.all("01")
                gnd = [node.value for text in cited if (node := gnd_node(text))]
                other = [text for text in cited if field.tag == "650" and text.startswith(("http", "urn:"))]
                yield from gnd or other[:1]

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
    from kgtool.formats.xml_stream import discard, xml_events

    found = False
    for _, element in xml_events(path, "end", tag="{*}record"):
        # OAI-PMH and SRU wrap each MARC record in a `record` of their own, which has no fields.
        if fields := [_xml_field(child) for child in element.iterchildren("{*}datafield")]:
            found = True
            control = {
                child.get("tag"): child.text or "" for child in element.iterchildren("{*}controlfield")
            }
            yield MarcRecord(element.findtext("{*}leader") or "", control, fields)
        discard(element)
    if not found:
        raise InputError(path, "this XML holds no MARC records")


def _xml_field(element: Any) -> Field:
    subfields = [(child.get("code") or "?", (child.text or "").strip()) for child in element]
    return Field(element.get("tag", ""), element.get("ind1", " ") + element.get("ind2", " "), subfields)


def binary_chunks(path: Path) -> Iterator[bytes]:
    """The file cut after each record's end mark, so that one wrong length does not lose the rest."""
    with opened(path) as file:
        rest = b""
        while block := file.read(2**20):
            *whole, rest = (rest + block).split(_END_OF_RECORD)
            yield from (chunk + _END_OF_RECORD for chunk in whole)
            if len(rest) > _MAX_RECORD_BYTES:
                raise InputError(path, "this is not binary MARC: a record is over its limit of 99,999 bytes")
        if rest:
            yield rest


def is_padding(chunk: bytes) -> bool:
    return not chunk.strip(b" \r\n\x1a\0")


def read_binary_marc(path: Path) -> Iterator[MarcRecord | InputError]:
    import pymarc

    chunks = (chunk for chunk in binary_chunks(path) if not is_padding(chunk))
    for number, chunk in enumerate(chunks, 1):
        try:
            record = pymarc.Record(chunk.lstrip(), hide_utf8_warnings=True)
        except (pymarc.exceptions.PymarcException, ValueError, IndexError) as error:
            yield InputError(path, f"record {number} is damaged or cut short ({error})")
            continue
        control = {field.tag: field.data or "" for field in record.fields if field.control_field}
        fields = [
            Field(
                field.tag, "".join(field.indicators or ()), [(c, text.strip()) for c, text in field.subfields]
            )
            for field in record.fields
            if not field.control_field
        ]
        yield MarcRecord(str(record.leader), control, fields)
