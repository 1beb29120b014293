"""Authority records of other files than the GND, such as LCSH, FAST, MeSH, YSO or a library's own,
and classification records."""

from collections.abc import Iterator
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.iris import mended_iri
from kgtool.formats.language_tags import language_named
from kgtool.formats.records.marc_fields import Field, heading_key
from kgtool.formats.records.marc_headings import MARC_KEY, marc_key
from kgtool.formats.records.marc_records import MarcRecord
from kgtool.formats.records.subject_systems import cited_iri
from kgtool.formats.schemes import Conversion
from kgtool.namespaces import SKOS

#: The last two digits of a heading's tag. Those from 80 on are subdivisions.
_HEADINGS = {"00", "10", "11", "30", "47", "48", "50", "51", "55", "62", "80", "81", "82", "85"}
_LINKS = {"g": SKOS.broader, "h": SKOS.narrower}
_NOTES = {"677": SKOS.definition, "680": SKOS.scopeNote}
DELETED = ("d", "s", "x")


class MarcConcepts:
    """LCSH names a link's other end by its heading alone, so links wait until the file has been read."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._by_heading: dict[str, NamedNode] = {}
        self._links: list[tuple[NamedNode, NamedNode, NamedNode | None, str]] = []

    def triples(self, record: MarcRecord) -> Iterator[Triple]:
        """Raises `ValueError` for a record that names nothing."""
        return self._class(record) if record.leader[6:7] == "w" else self._authority(record)

    def _class(self, record: MarcRecord) -> Iterator[Triple]:
        field = next((each for each in record.tagged("153") if each.all("a")), None)
        if field is None:
            raise ValueError("the classification record has no number (153)")
        # A number of an auxiliary table follows the table's in `$z`, and a span ends in `$c` or `$f`.
        numbers, table = {"a": "", "e": ""}, ""
        for code, text in field.subfields:
            if code in numbers:
                numbers[code], table = table + text, ""
            elif code in "cf":
                numbers["a" if code == "c" else "e"] += f"-{text}"
            elif code == "z":
                table = f"T{text}--"
        notation, scheme = numbers["a"], self._conversion.scheme()
        node = _cited([text for each in record.tagged("024") for text in each.all("0a")]) or NamedNode(
            self._conversion.concept_base + quote(notation, safe="")
        )
        terms = (each.heading() for each in record.tagged("750", "751", "753"))
        caption = self._text(record, "".join(field.all("j")[-1:]) or notation)
        yield from scheme.concept(node, [caption], (self._text(record, each) for each in terms if each))
        yield Triple(node, SKOS.notation, Literal(notation))
        if record.leader[5:6] in DELETED:
            yield scheme.deprecate(node)
        self._by_heading[heading_key(notation)] = node
        if numbers["e"]:
            self._links.append((node, SKOS.broader, None, numbers["e"]))

    def _authority(self, record: MarcRecord) -> Iterator[Triple]:
        fields = {
            kind: [each for each in record.fields if each.tag[:1] == kind and each.tag[1:] in _HEADINGS]
            for kind in "145"
        }
        fields = {kind: list(filter(Field.heading, found)) for kind, found in fields.items()}
        is_deleted = record.leader[5:6] in DELETED
        if not fields["1"] and not (is_deleted and record.control.get("001")):
            raise ValueError("the record has no heading (1XX)")
        heading = "".join(each.heading() for each in fields["1"][:1])
        node, scheme = self._node(record, heading), self._conversion.scheme()
        synonyms = (self._text(record, each.heading()) for each in fields["4"])
        yield from scheme.concept(node, [self._text(record, heading)] if heading else [], synonyms)
        for field in fields["1"][:1]:
            named = [(code, text) for code, text in field.subfields if code.islower()]
            yield Triple(node, MARC_KEY, Literal(marc_key(field._replace(subfields=named))))
        for field in record.tagged(*_NOTES):
            yield Triple(node, _NOTES[field.tag], self._text(record, " ".join(field.all("ia"))))
        if is_deleted:
            yield scheme.deprecate(node)
            return
        self._by_heading[heading_key(heading)] = node
        for field in fields["5"]:
            meaning = _LINKS.get("".join(field.all("w"))[:1], SKOS.related)
            self._links.append((node, meaning, _cited(field.all("0")), field.heading()))

    def link(self) -> None:
        for node, meaning, cited, heading in self._links:
            if other := cited or self._by_heading.get(heading_key(heading)):
                self._conversion.scheme().link(node, meaning, other)
            else:
                self._conversion.repairs.note("Links left out, as the file lacks their heading", heading)

    def _node(self, record: MarcRecord, heading: str) -> NamedNode:
        """The IRI by which catalogues cite it, or else one made of its control number or heading."""
        number = "".join(record.control.get("001", "").split())
        stated = [text for field in record.tagged("024") for text in field.all("0a")]
        stated += [f"(DLC){text}" for field in record.tagged("010") for text in field.all("a")]
        own = [number, f"({record.control.get('003', '')}){number}"]
        others = [text for field in record.tagged("016", "035") for text in field.all("a")]
        # Its own number leads, since 024 and 035 may name the same thing in another file.
        if node := _cited([*own, *stated, *others]):
            return node
        base = self._conversion.concept_base
        return NamedNode(base + quote(number, safe="")) if number else self._conversion.node_of(heading)

    def _text(self, record: MarcRecord, text: str) -> Literal:
        code = next((code for field in record.tagged("040") for code in field.all("b")), "")
        return self._conversion.text(text, language_named(code) or "en")


def _cited(texts: list[str]) -> NamedNode | None:
    return next(map(mended_iri, filter(None, map(cited_iri, texts))), None)
