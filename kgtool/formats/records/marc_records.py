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
from kgtool.formats.xml_stream import discard, xml_events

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
_READ.update(map(str, range(600, 700)))
#: What stands before a title's subfield, unless the record's own punctuation does.
_TITLE_JOINTS = {"a": " : ", "b": " : ", "n": ". ", "p": ". "}
#: UNIMARC's fields in MARC 21: the tag, then some subfields' codes and what they become.
_FROM_UNIMARC = {
    "101": ("041", "a", "a"),
    "200": ("245", "aehi", "abnp"),
    "327": ("505", "a", "a"),
    "328": ("502", "", ""),
    "330": ("520", "a", "a"),
    **{str(tag): ("653" if tag == 610 else "650", "abcfjtxyz", "abcdvtxzy") for tag in range(600, 620)},
    **{tag: (own, "az2", "az2") for tag, own in (("675", "080"), ("676", "082"), ("686", "084"))},
}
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
        tags, read = {field.tag for field in self.fields}, _FROM_UNIMARC if self.is_unimarc else _READ
        for tag in sorted(tags.difference(read)):
            left_out.name("MARC fields not read", tag)
        if self.is_unimarc:
            return self._as_marc_21().as_record(left_out, machine_subjects=machine_subjects)
        codes = [self.control.get("008", "")[35:38], *(text[:3] for text in self.texts("041", "a"))]
        return Record(
            title=_title([each for field in self.tagged("245") for each in field.subfields]),
            abstract="\n".join([*self.texts("520", "ab"), *self.texts("505", "at")]),
            language=next((code for code in codes if code.isalpha() and code not in ("und", "mul")), ""),
            type=self._type(),
            subjects=tuple(self._assigned(_subjects, left_out, machine_subjects)),
            class_numbers=tuple(self._assigned(in_field, left_out, machine_subjects)),
            identifier=self.control.get("001", ""),
        )

    def texts(self, tag: str, codes: str) -> list[str]:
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

    def _as_marc_21(self) -> "MarcRecord":
        fields = []
        for field in self.tagged(*_FROM_UNIMARC):
            tag, old, new = _FROM_UNIMARC[field.tag]
            subfields = [(new[old.index(code)], text) for code, text in field.subfields if code in old]
            fields.append(Field(tag, "  ", subfields))
        return MarcRecord(self.leader, {"001": self.control.get("001", "")}, fields)


def _subjects(field: Field) -> list[str]:
    return field.subjects() if field.is_subject else []


def _title(subfields: list[tuple[str, str]]) -> str:
    """As ISBD punctuates it, whether or not the record does: `Insects : a handbook. Volume 2, Bees`."""
    title, last = "", ""
    for code, text in subfields:
        if code in _TITLE_JOINTS and (text := re.sub(r"[\s/:;=,]+\Z", "", text)):
            joint = ", " if (last, code) == ("n", "p") else _TITLE_JOINTS[code]
            title += (" " if joint == ". " and title[-1:] in ".?!" else joint) * bool(title) + text
            last = code
    return NON_SORTING.sub("", title)


def marc_elements(path: Path, refusal: str) -> Iterator[Any]:
    """Each MARC record, which is freed after its turn. Other XML is refused, and not read."""
    start, found = head(path), False
    for _, element in xml_events(path, "end", tag="{*}record") if b"record" in start else ():
        # OAI-PMH and SRU wrap each MARC record in a `record` of their own, which has no fields.
        if element.find("{*}datafield") is not None:
            found = True
            yield element
        discard(element)
    if not found:
        remedy = next((f"{name} is not read." for mark, name in _OTHER_XML.items() if mark in start), "")
        raise InputError(path, refusal, remedy=remedy)


def xml_record(element: Any, cleaned: Callable[[str], str] = str.strip) -> MarcRecord:
    control = {child.get("tag"): _unwrapped(child.text) for child in element.iterchildren("{*}controlfield")}
    fields = [
        Field(
            field.get("tag", ""),
            field.get("ind1", " ") + field.get("ind2", " "),
            [
                (child.get("code") or "?", cleaned(_unwrapped(text) if "\n" in text else text))
                for child in field
                for text in [child.text or ""]
            ],
        )
        for field in element.iterchildren("{*}datafield")
    ]
    return MarcRecord(_unwrapped(element.findtext("{*}leader")), control, fields)


def _unwrapped(text: str | None) -> str:
    """Without the line breaks and indentation that an XML editor puts into a text."""
    return re.sub(r"\n[ \t]+", " ", text).strip() if text and "\n" in text else text or ""
