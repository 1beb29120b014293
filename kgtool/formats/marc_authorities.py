"""Authority records in MARCXML, streamed, and what is particular to those of the GND."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats import gnd
from kgtool.formats.cells import visible
from kgtool.formats.marc_concepts import DELETED, MarcConcepts
from kgtool.formats.records.marc_fields import Field
from kgtool.formats.records.marc_headings import MARC_KEY, marc_key
from kgtool.formats.records.marc_records import OTHER_KINDS, MarcRecord, other_xml
from kgtool.formats.schemes import Conversion
from kgtool.formats.xml_stream import marc_elements
from kgtool.namespaces import DCTERMS, SKOS

# The last two digits of a heading's tag: person, body, event, work, subject, place.
_HEADINGS = ("00", "10", "11", "30", "50", "51")
_NOTES = {"677": SKOS.definition, "679": SKOS.definition, "680": SKOS.scopeNote}
_RELATION_CODES = dict.fromkeys(("obal", "obge", "obin", "obpa"), SKOS.broader) | {"vbal": SKOS.related}
_CONTROL_CODES = {"g": SKOS.broader, "h": SKOS.narrower}


def read_authorities(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    return "MARCXML", marc_triples(path, conversion)


def marc_triples(path: Path, conversion: Conversion) -> Iterator[Triple]:
    found, others = False, MarcConcepts(conversion)
    for element in marc_elements(path):
        found = True
        record = MarcRecord(
            element.findtext("{*}leader") or "",
            {
                child.get("tag"): visible(child.text or "")
                for child in element.iterchildren("{*}controlfield")
            },
            [_field(child) for child in element.iterchildren("{*}datafield")],
        )
        if (kind := record.leader[6:7]) not in ("z", "w", "") and element.get("type") != "Authority":
            cause = f"this is {OTHER_KINDS.get(kind, 'a catalogue record')}, not an authority record"
            raise InputError(path, cause, line=element.sourceline, remedy="Load each kind on its own.")
        is_gnd = kind != "w" and _nodes(record.tagged("024", "035"), "a0")
        try:
            yield from _gnd_triples(record, conversion) if is_gnd else others.triples(record)
        except ValueError as error:
            raise InputError(path, str(error), line=element.sourceline) from None
    others.link()
    if not found:
        raise InputError(
            path, "this XML is neither RDF/XML nor MARCXML authority records", remedy=other_xml(path)
        )


def _field(element: Any) -> Field:
    subfields = ((child.get("code") or "?", visible(child.text or "")) for child in element)
    return Field(
        element.get("tag", ""),
        element.get("ind1", " ") + element.get("ind2", " "),
        [(code, text) for code, text in subfields if text],
    )


def _gnd_triples(record: MarcRecord, conversion: Conversion) -> Iterator[Triple]:
    fields, identifying = record.fields, record.tagged("024", "035")
    identifiers = _nodes(identifying, "a0")
    names: dict[str, list[Literal]] = {"1": [], "4": []}
    for field in fields:
        if field.tag[:1] in names and field.tag[1:] in _HEADINGS and field.all("at"):
            names[field.tag[0]].append(gnd.german(_heading(field), conversion))
    deleted = record.leader[5:6] in DELETED
    if not (names["1"] or deleted):
        raise ValueError("the record has no heading (1XX)")
    node, scheme = identifiers[0], gnd.gnd_scheme(conversion)
    yield from scheme.concept(node, names["1"], names["4"])
    for field in fields:
        if field.tag[:1] == "1" and field.tag[1:] in _HEADINGS and (key := _marc_key(field)):
            yield Triple(node, MARC_KEY, Literal(key))
    if deleted:
        yield scheme.deprecate(node)
    for old in _nodes(identifying, "z"):
        yield from gnd.former_identifier(old, node, scheme)
    for field in fields:
        if field.tag in _NOTES:
            yield from (
                Triple(node, _NOTES[field.tag], gnd.german(text, conversion)) for text in field.all("a")
            )
        elif field.tag == "670":
            yield from (Triple(node, DCTERMS.source, Literal(text)) for text in field.all("au"))
        elif field.tag == "065":
            yield from (
                Triple(node, gnd.GNDO.gndSubjectCategory, gnd.category_node(c)) for c in field.all("a")
            )
        elif field.tag == "682":
            yield from (Triple(node, DCTERMS.isReplacedBy, new) for new in _nodes([field], "0"))
        elif field.tag[:1] == "5" and field.tag[1:] in _HEADINGS:
            yield from _link(node, field, conversion)


def _link(node: NamedNode, field: Field, conversion: Conversion) -> Iterator[Triple]:
    codes = field.all("4") + [text[2:] for text in field.all("9") if text.startswith("4:")]
    meanings = [_RELATION_CODES.get(code) or gnd.skos_meaning(code) for code in codes]
    meanings = meanings or [_CONTROL_CODES.get("".join(field.all("w"))[:1], SKOS.related)]
    meaning = next((meaning for meaning in meanings if meaning in gnd.LINKS), None)
    own_property = next((code.rpartition("#")[2] for code in codes if code.startswith(gnd.GNDO.iri)), "")
    targets = _nodes([field], "0")
    if targets and meaning:
        gnd.gnd_scheme(conversion).link(node, meaning, targets[0])
    elif targets and own_property.isascii() and own_property.isalnum():
        yield Triple(node, gnd.GNDO[own_property], targets[0])
    else:
        conversion.repairs.note("Links left out, as they lack a GND id or a known relation", _heading(field))


def _nodes(fields: list[Field], codes: str) -> list[NamedNode]:
    nodes = (gnd.gnd_node(text) for field in fields for text in field.all(codes))
    return list(dict.fromkeys(filter(None, nodes)))


def _marc_key(field: Field) -> str:
    """The heading with its subfields, which its label cannot give back."""
    subfields = [
        ("g", text[2:]) if (code, text[:2]) == ("9", "g:") else (code, text) for code, text in field.subfields
    ]
    named = [(code, text) for code, text in subfields if code.isalpha() and code.islower()]
    return marc_key(field._replace(subfields=named)) if named else ""


def _heading(field: Field) -> str:
    """The heading as GND's RDF spells it, such as `Bank (Möbel)` or `Schule / Geschichte`."""
    heading = ""
    for code, text in field.subfields:
        if code == "g" or (code == "9" and text.startswith("g:")):
            heading += f" ({text.removeprefix('g:')})"
        elif code in "abcnptxz":
            joint = {"x": " / ", "b": ". ", "t": ": "}.get(code, ", ")
            heading += joint + text if heading else text
    return heading
