"""Catalogue records in MARC 21 and UNIMARC, and in MARCXML with or without its namespace."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kgtool.errors import InputError
from kgtool.formats.files import head
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.class_numbers import CLASS_TAGS, in_field
from kgtool.formats.records.marc_fields import NON_SORTING, Field
from kgtool.formats.records.record import Record

#: The first indicator of an 883.
BY_MACHINE, PARTLY_BY_MACHINE, NOT_BY_MACHINE = "012"
#: Its `$a` where a person confirmed a suggestion. Catalogues also give a 1 to what nobody has looked at.
CONFIRMED = "kgtool, confirmed by a person"
#: By leader/06.
OTHER_KINDS = {
    **{"z": "an authority record", "w": "a classification record", "q": "a community information record"},
    **dict.fromkeys("uvxy", "a holdings record"),
}
_READ = {"027", "041", "088", "111", "245", "502", "505", "520", "711", "883", *CLASS_TAGS}
_READ_IN_UNIMARC = {"101", "200", "327", "328", "330", "675", "676", "686"}
_UNIMARC_CLASSES = {"675": "080", "676": "082", "686": "084"}
#: What stands before a title's subfield, unless the record's own punctuation does.
_TITLE_JOINTS = {"a": " : ", "b": " : ", "n": ". ", "p": ". "}
_UNIMARC_TITLE = {"a": "a", "e": "b", "h": "n", "i": "p"}
_UNIMARC_HEADING = {"a": "a", "b": "b", "c": "c", "f": "d", "j": "v", "t": "t", "x": "x", "y": "z", "z": "y"}
_OTHER_XML = {b"elsevier.com/xml": "Elsevier's XML", b"/mods/": "MODS", b"<PubmedArticle": "PubMed's XML"}


class MarcRecord(NamedTuple):
    leader: str
    control: dict[str, str]
    fields: list[Field]

    def tagged(self, *tags: str) -> list[Field]:
        return [field for field in self.fields if field.tag in tags]

    @property
    def is_unimarc(self) -> bool:
        """MARC 21 has no field 200."""
        return bool(self.tagged("200")) and not self.tagged("245")

    def as_record(self, left_out: Repairs, *, machine_subjects: bool) -> Record:
        read = _READ_IN_UNIMARC if self.is_unimarc else _READ
        last = "619" if self.is_unimarc else "699"
        for tag in sorted({field.tag for field in self.fields if not "600" <= field.tag <= last} - read):
            left_out.name("MARC fields not read", tag)
        if self.is_unimarc:
            return self._from_unimarc()
        languages = [text[:3] for text in self._texts("041", "a")]
        return Record(
            title=_title([each for field in self.tagged("245") for each in field.subfields]),
            abstract="\n".join([*self._texts("520", "ab"), *self._texts("505", "at")]),
            language=_language([self.control.get("008", "")[35:38], *languages]),
            type=self._type(),
            subjects=tuple(self._assigned(_subjects, left_out, machine_subjects)),
            class_numbers=tuple(self._assigned(in_field, left_out, machine_subjects)),
            identifier=self.control.get("001", ""),
        )

    def _texts(self, tag: str, codes: str) -> list[str]:
        return [text for field in self.tagged(tag) for text in field.all(codes)]

    def _assigned(
        self, read: Callable[[Field], list[str]], left_out: Repairs, machine_subjects: bool
    ) -> Iterator[str]:
        provenance = [
            field
            for field in self.tagged("883")
            if field.indicators[:1] != NOT_BY_MACHINE and CONFIRMED not in field.all("a")
        ]
        by_machine = set() if machine_subjects else {link for field in provenance for link in field.links()}
        for field in self.fields:
            for subject in read(field):
                if by_machine and field.links() & by_machine:
                    left_out.note("Headings left out, as a machine assigned them", subject)
                else:
                    yield subject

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

    def _from_unimarc(self) -> Record:
        # From 620 on, the fields hold places of publication and class numbers.
        headings = (
            Field("653" if field.tag == "610" else "650", "  ", _recoded([field], _UNIMARC_HEADING))
            for field in self.fields
            if "600" <= field.tag < "620"
        )
        kinds = {
            "Article": self.leader[7:8] == "a",
            "Thesis": self.tagged("328"),
            "Book": self.leader[6:8] == "am",
        }
        return Record(
            title=_title(_recoded(self.tagged("200"), _UNIMARC_TITLE)),
            abstract="\n".join([*self._texts("330", "a"), *self._texts("327", "a")]),
            language=_language(self._texts("101", "a")),
            type=next((kind for kind, fits in kinds.items() if fits), ""),
            subjects=tuple(subject for field in headings for subject in field.subjects()),
            class_numbers=tuple(
                number
                for field in self.tagged(*_UNIMARC_CLASSES)
                for number in in_field(field._replace(tag=_UNIMARC_CLASSES[field.tag]))
            ),
            identifier=self.control.get("001", ""),
        )


def _subjects(field: Field) -> list[str]:
    return field.subjects() if field.is_subject else []


def _recoded(fields: list[Field], codes: dict[str, str]) -> list[tuple[str, str]]:
    return [(codes[code], text) for field in fields for code, text in field.subfields if code in codes]


def _title(subfields: list[tuple[str, str]]) -> str:
    """As ISBD punctuates it, whether or not the record does: `Insects : a handbook. Volume 2, Bees`."""
    title, last = "", ""
    for code, text in subfields:
        if code in _TITLE_JOINTS and (text := re.sub(r"[\s/:;=,]+\Z", "", text)):
            joint = ", " if (last, code) == ("n", "p") else _TITLE_JOINTS[code]
            title += (" " if joint == ". " and title[-1:] in ".?!" else joint) * bool(title) + text
            last = code
    return NON_SORTING.sub("", title)


def _language(codes: list[str]) -> str:
    return next((code for code in codes if code.isalpha() and code not in ("und", "mul")), "")


def other_xml(path: Path) -> str:
    """Names a format of records that is not read, for a refusal."""
    return next((f"{name} is not read." for mark, name in _OTHER_XML.items() if mark in head(path)), "")


def read_marc_xml(path: Path) -> Iterator[MarcRecord]:
    from kgtool.formats.xml_stream import marc_elements

    found = False
    for element in marc_elements(path):
        found = True
        control = {child.get("tag"): child.text or "" for child in element.iterchildren("{*}controlfield")}
        fields = [_xml_field(child) for child in element.iterchildren("{*}datafield")]
        yield MarcRecord(element.findtext("{*}leader") or "", control, fields)
    if not found:
        raise InputError(path, "this XML holds no MARC records", remedy=other_xml(path))


def _xml_field(element: Any) -> Field:
    subfields = [(child.get("code") or "?", (child.text or "").strip()) for child in element]
    return Field(element.get("tag", ""), element.get("ind1", " ") + element.get("ind2", " "), subfields)
