"""Authority and classification records in MARCXML, streamed: the GND, LCSH, FAST, MeSH or a library's own."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats import gnd
from kgtool.formats.cells import visible
from kgtool.formats.iris import mended_iri
from kgtool.formats.language_tags import language_named
from kgtool.formats.records.marc_fields import Field, heading_key
from kgtool.formats.records.marc_headings import MARC_KEY, marc_key
from kgtool.formats.records.marc_records import OTHER_KINDS, MarcRecord, marc_elements, xml_record
from kgtool.formats.records.subject_systems import cited_iri
from kgtool.formats.schemes import Conversion
from kgtool.namespaces import DCTERMS, SKOS

#: The last two digits of a heading's tag: person, body, event, work, subject, place.
_GND_HEADINGS = {"00", "10", "11", "30", "50", "51"}
#: Those from 80 on are subdivisions.
_HEADINGS = _GND_HEADINGS | {"47", "48", "55", "62", "80", "81", "82", "85"}
_NOTES = {"677": SKOS.definition, "679": SKOS.definition, "680": SKOS.scopeNote}
_RELATION_CODES = dict.fromkeys(("obal", "obge", "obin", "obpa"), SKOS.broader) | {"vbal": SKOS.related}
_CONTROL_CODES = {"g": SKOS.broader, "h": SKOS.narrower}
_DELETED = ("d", "s", "x")


def read_authorities(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    return "MARCXML", _triples(path, conversion)


def _triples(path: Path, conversion: Conversion) -> Iterator[Triple]:
    file = _AuthorityFile(conversion)
    for element in marc_elements(path, "this XML is neither RDF/XML nor MARCXML authority records"):
        record = xml_record(element, visible)
        if (kind := record.leader[6:7]) not in ("z", "w", "") and element.get("type") != "Authority":
            cause = f"this is {OTHER_KINDS.get(kind, 'a catalogue record')}, not an authority record"
            raise InputError(path, cause, line=element.sourceline, remedy="Load each kind on its own.")
        try:
            yield from file.class_triples(record) if kind == "w" else file.authority_triples(record)
        except ValueError as error:
            raise InputError(path, str(error), line=element.sourceline) from None
    file.link()


class _AuthorityFile:
    """LCSH names a link's other end by its heading alone, so links wait until the file has been read."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._by_heading: dict[str, NamedNode] = {}
        self._links: list[tuple[NamedNode, NamedNode, NamedNode | None, str]] = []

    def class_triples(self, record: MarcRecord) -> Iterator[Triple]:
        field = next((each for each in record.tagged("153") if each.all("a")), None)
        if field is None:
            raise ValueError("the classification record has no number (153)")
        # A number of an auxiliary table follows the table's in `$z`, and a span ends in `$c` or `$f`.
        numbers, table = {"a": "", "e": ""}, ""
        for code, text in _parts(field):
            if code in numbers:
                numbers[code], table = table + text, ""
            elif code in "cf":
                numbers["a" if code == "c" else "e"] += f"-{text}"
            elif code == "z":
                table = f"T{text}--"
        notation, scheme = numbers["a"], self._conversion.scheme()
        node = _cited(record.texts("024", "0a")) or self._numbered(notation)
        terms = (each.heading() for each in record.tagged("750", "751", "753"))
        caption = self._text(record, "".join(field.all("j")[-1:]) or notation)
        yield from scheme.concept(node, [caption], (self._text(record, each) for each in terms if each))
        yield Triple(node, SKOS.notation, Literal(notation))
        if record.leader[5:6] in _DELETED:
            yield scheme.deprecate(node)
        self._by_heading[heading_key(notation)] = node
        if numbers["e"]:
            self._links.append((node, SKOS.broader, None, numbers["e"]))

    def authority_triples(self, record: MarcRecord) -> Iterator[Triple]:
        conversion, is_deleted = self._conversion, record.leader[5:6] in _DELETED
        gnd_ids = _gnd_nodes(record.tagged("024", "035"), "a0")
        tags, spelt = (_GND_HEADINGS, _gnd_heading) if gnd_ids else (_HEADINGS, Field.heading)
        own, variants, links = (
            [each for each in record.fields if each.tag[:1] == kind and each.tag[1:] in tags]
            for kind in "145"
        )
        own = list(filter(spelt, own))[:1]
        if not own and not (is_deleted and (gnd_ids or record.control.get("001"))):
            raise ValueError("the record has no heading (1XX)")

        def text(written: str) -> Literal:
            return gnd.german(written, conversion) if gnd_ids else self._text(record, written)

        heading = "".join(map(spelt, own))
        node = gnd_ids[0] if gnd_ids else self._node(record, heading)
        scheme = gnd.gnd_scheme(conversion) if gnd_ids else conversion.scheme()
        synonyms = map(text, filter(None, map(spelt, variants)))
        yield from scheme.concept(node, [text(heading)] if own else [], synonyms)
        yield from (Triple(node, MARC_KEY, _marc_key(field)) for field in own)
        for field in () if gnd_ids else record.tagged(*_NOTES):
            yield Triple(node, _NOTES[field.tag], text(" ".join(field.all("ia"))))
        if is_deleted:
            yield scheme.deprecate(node)
        if gnd_ids:
            yield from _gnd_details(node, record, conversion)
        elif not is_deleted:
            self._by_heading[heading_key(heading)] = node
            for field in filter(spelt, links):
                self._links.append((node, _meaning(field), _cited(field.all("0")), field.heading()))

    def link(self) -> None:
        for node, meaning, cited, heading in self._links:
            if other := cited or self._by_heading.get(heading_key(heading)):
                self._conversion.scheme().link(node, meaning, other)
            else:
                self._conversion.repairs.note("Links left out, as the file lacks their heading", heading)

    def _node(self, record: MarcRecord, heading: str) -> NamedNode:
        """The IRI by which catalogues cite it, or else one made of its control number or heading."""
        number = "".join(record.control.get("001", "").split())
        # Its own number leads, since 024 and 035 may name the same thing in another file.
        ids = [number, f"({record.control.get('003', '')}){number}", *record.texts("024", "0a")]
        ids += [f"(DLC){text}" for text in record.texts("010", "a")]
        ids += record.texts("016", "a") + record.texts("035", "a")
        return _cited(ids) or (self._numbered(number) if number else self._conversion.node_of(heading))

    def _numbered(self, number: str) -> NamedNode:
        return NamedNode(self._conversion.concept_base + quote(number, safe=""))

    def _text(self, record: MarcRecord, text: str) -> Literal:
        return self._conversion.text(text, language_named("".join(record.texts("040", "b")[:1])) or "en")


def _cited(texts: list[str]) -> NamedNode | None:
    return next(map(mended_iri, filter(None, map(cited_iri, texts))), None)


def _meaning(link: Field) -> NamedNode:
    return _CONTROL_CODES.get("".join(link.all("w"))[:1], SKOS.related)


def _marc_key(field: Field) -> Literal:
    """The heading with its subfields, which its label cannot give back."""
    return Literal(marc_key(field._replace(subfields=[each for each in _parts(field) if each[0].islower()])))


def _parts(field: Field) -> list[tuple[str, str]]:
    """Its subfields. Older GND records have a qualifier as `$9 g:Möbel`, and a relation as `$9 4:obal`."""
    return [
        (text[0], text[2:]) if code == "9" and text.startswith(("g:", "4:")) else (code, text)
        for code, text in field.subfields
        if text
    ]


def _gnd_details(node: NamedNode, record: MarcRecord, conversion: Conversion) -> Iterator[Triple]:
    for old in _gnd_nodes(record.tagged("024", "035"), "z"):
        yield from gnd.former_identifier(old, node, gnd.gnd_scheme(conversion))
    for field in record.fields:
        if field.tag in _NOTES:
            yield from (Triple(node, _NOTES[field.tag], gnd.german(a, conversion)) for a in field.all("a"))
        elif field.tag == "670":
            yield from (Triple(node, DCTERMS.source, Literal(text)) for text in field.all("au"))
        elif field.tag == "065":
            yield from (
                Triple(node, gnd.GNDO.gndSubjectCategory, gnd.category_node(a)) for a in field.all("a")
            )
        elif field.tag == "682":
            yield from (Triple(node, DCTERMS.isReplacedBy, new) for new in _gnd_nodes([field], "0"))
        elif field.tag[:1] == "5" and field.tag[1:] in _GND_HEADINGS:
            yield from _gnd_link(node, field, conversion)


def _gnd_link(node: NamedNode, field: Field, conversion: Conversion) -> Iterator[Triple]:
    codes = [text for code, text in _parts(field) if code == "4"]
    meanings = [_RELATION_CODES.get(code) or gnd.skos_meaning(code) for code in codes] or [_meaning(field)]
    meaning = next((meaning for meaning in meanings if meaning in gnd.LINKS), None)
    own_property = next((code.rpartition("#")[2] for code in codes if code.startswith(gnd.GNDO.iri)), "")
    targets = _gnd_nodes([field], "0")
    if targets and meaning:
        gnd.gnd_scheme(conversion).link(node, meaning, targets[0])
    elif targets and own_property.isascii() and own_property.isalnum():
        yield Triple(node, gnd.GNDO[own_property], targets[0])
    else:
        kind = "Links left out, as they lack a GND id or a known relation"
        conversion.repairs.note(kind, _gnd_heading(field))


def _gnd_nodes(fields: list[Field], codes: str) -> list[NamedNode]:
    nodes = (gnd.gnd_node(text) for field in fields for text in field.all(codes))
    return list(dict.fromkeys(filter(None, nodes)))


def _gnd_heading(field: Field) -> str:
    """The heading as GND's RDF spells it, such as `Bank (Möbel)` or `Schule / Geschichte`."""
    heading = ""
    for code, text in _parts(field) if field.all("at") else ():
        if code == "g":
            heading += f" ({text})"
        elif code in "abcnptxz":
            joint = {"x": " / ", "b": ". ", "t": ": "}.get(code, ", ")
            heading += joint + text if heading else text
    return heading
