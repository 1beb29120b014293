"""RDF in every syntax that Oxigraph reads, as it was written."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kgtool.errors import InputError
from kgtool.formats.files import MAX_LINE_BYTES, check_text, head, opened_as_utf8, read_utf8
from kgtool.formats.iris import RELATIVE_BASE, mended_iri
from kgtool.formats.json_files import CORRECT_IT, parsed_json, read_json
from kgtool.formats.reading import Repairs
from kgtool.namespaces import RDF

_REMEMBERED_TERMS = 100_000
_MOST_TRIPLE_TERMS = 5000
_WITH_GRAPHS = (RdfFormat.TRIG, RdfFormat.N_QUADS, RdfFormat.JSON_LD)


@dataclass
class RdfFile:
    path: Path
    syntax: RdfFormat
    repairs: Repairs
    #: Starts the ids of this file's blank nodes, which keeps them apart from other files'.
    blank_prefix: str = "b"
    base: str | None = None
    context: Path | None = None
    prefixes: dict[str, str] = field(default_factory=dict)

    def triples(self) -> Iterator[Triple]:
        """The file's triples. Only a file that the strict parser refuses pays for checking each term here."""
        done = 0
        # Strict JSON-LD drops a node with an invalid IRI and says nothing.
        if self.syntax != RdfFormat.JSON_LD:
            with suppress(SyntaxError):
                for triple in self._flattened(self._quads(lenient=False)):
                    yield triple
                    done += 1
                return
        try:
            yield from islice(self._flattened(self._mended(self._quads(lenient=True))), done, None)
        except SyntaxError as error:
            raise self._explained(error) from error

    def _flattened(self, quads: Iterable[Quad]) -> Iterator[Triple]:
        blanks: dict[BlankNode, BlankNode] = {}

        def numbered(term: Any) -> Any:
            if type(term) is Triple:
                raise _triple_terms(self.path)
            if type(term) is not BlankNode:
                return term
            return blanks.get(term) or blanks.setdefault(term, BlankNode(f"{self.blank_prefix}{len(blanks)}"))

        has_graphs = self.syntax in _WITH_GRAPHS
        for quad in quads:
            if has_graphs and type(graph := quad.graph_name) is not DefaultGraph:
                name = graph.value if isinstance(graph, NamedNode) else "(unnamed)"
                self.repairs.note("Named graphs merged into the one source", name)
            if type(quad.subject) is NamedNode and type(quad.object) in (Literal, NamedNode):
                yield quad.triple
            else:
                yield Triple(numbered(quad.subject), quad.predicate, numbered(quad.object))

    def _mended(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        # Most terms recur, and most quads need no mending.
        sound: set[Any] = set()
        is_json = self.syntax == RdfFormat.JSON_LD
        for quad in quads:
            if is_json and ":" not in quad.predicate.value:
                self.repairs.note(
                    "JSON keys left out, as the context does not define them", quad.predicate.value
                )
                continue
            terms: tuple[Any, ...] = quad.subject, quad.predicate, quad.object
            if not sound.issuperset(terms):
                subject, predicate, value = (
                    term if term in sound else self._mended_term(term) for term in terms
                )
                if (subject, predicate, value) != terms:
                    yield Quad(subject, predicate, value, quad.graph_name)
                    continue
                if len(sound) > _REMEMBERED_TERMS:
                    sound.clear()
                sound.update(terms)
            yield quad

    def _mended_term(self, term: Any) -> Any:
        if isinstance(term, Literal):
            if term.direction:
                return term
            if not term.language:
                return Literal(term.value, datatype=self._mended_term(term.datatype))
            if "_" in term.language:
                self.repairs.note("Language tags given a hyphen for their underscore", term.language)
            try:
                return Literal(term.value, language=term.language.replace("_", "-"))
            except ValueError as error:
                raise self._invalid(term.language, "a language tag") from error
        if not isinstance(term, NamedNode):
            return term
        try:
            node = mended_iri(term.value)
        except ValueError as error:
            raise self._invalid(term.value, f"an IRI ({error})") from error
        if node != term:
            self.repairs.note("Invalid IRIs trimmed or percent-encoded", term.value)
        if not self.base and node.value.startswith(RELATIVE_BASE):
            kind = f"Relative IRIs resolved against {RELATIVE_BASE}, as no --base was given"
            self.repairs.note(kind, node.value.removeprefix(RELATIVE_BASE))
        return node

    def _quads(self, *, lenient: bool) -> Iterator[Quad]:
        base = self.base or (RELATIVE_BASE if lenient else None)
        if self.syntax == RdfFormat.RDF_XML:
            yield from self._xml_quads(base, lenient)
            return
        check_text(self.path)
        with opened_as_utf8(self.path) as file:
            document: Any = self._json_ld() if self.syntax == RdfFormat.JSON_LD else _Shallow(self.path, file)
            parser = parse(document, self.syntax, base_iri=base, lenient=lenient)
            try:
                yield from parser
            except MemoryError as error:
                cause = "one text or IRI is over the limit of 16 MiB"
                raise InputError(self.path, cause, remedy="Look for a quote that is not closed.") from error
            self.prefixes.update(parser.prefixes)

    def _xml_quads(self, base: str | None, lenient: bool) -> Iterator[Quad]:
        """Each description goes to Oxigraph as lxml read it: UTF-8, entities and line ends resolved."""
        from lxml import etree

        from kgtool.formats.xml_stream import discard, xml_events

        events = xml_events(self.path, "start", "end")
        root = next(events)[1]
        self.prefixes.update({name or "": iri for name, iri in root.nsmap.items()})
        wrapped = root.tag == f"{{{RDF.iri}}}RDF"
        opening = closing = b""
        if wrapped:
            opening = etree.tostring(etree.Element(root.tag, root.attrib, {"rdf": RDF.iri}))[:-2] + b">"
            closing = b"</rdf:RDF>"
        for event, element in events:
            if event == "end" and element.getparent() is (root if wrapped else None):
                piece = opening + etree.tostring(element, encoding="utf-8", with_tail=False) + closing
                try:
                    yield from parse(piece, RdfFormat.RDF_XML, base_iri=base, lenient=lenient)
                except SyntaxError as error:
                    error.lineno = element.sourceline
                    raise
                discard(element)

    def _json_ld(self) -> bytes:
        """The document, with the local context in the place of each remote one."""
        if not self.context:
            # Oxigraph takes minutes over deep nesting, which Python's parser refuses at once.
            text = read_utf8(self.path)
            parsed_json(text, self.path, object_pairs_hook=len)
            return text
        local = read_json(self.context)
        if isinstance(local, dict):
            local = local.get("@context", local)

        def localised(node: dict[str, Any]) -> dict[str, Any]:
            if "@context" in node:
                parts = [local if isinstance(part, str) else part for part in _listed(node["@context"])]
                node["@context"] = [entry for part in parts for entry in _listed(part)]
            return node

        document = read_json(self.path, object_hook=localised)
        nodes = [
            {"@context": local, **node} if isinstance(node, dict) else node for node in _listed(document)
        ]
        return json.dumps(nodes if isinstance(document, list) else nodes[0]).encode()

    def _invalid(self, text: str, what: str) -> InputError:
        """Parsed terms do not know their line, so it is looked up."""
        start = text.strip().partition("\n")[0].removeprefix(self.base or RELATIVE_BASE).encode().lower()
        with opened_as_utf8(self.path) as file:
            lines = iter(lambda: file.readline(MAX_LINE_BYTES), b"")
            line = next((number for number, written in enumerate(lines, 1) if start in written.lower()), None)
        return InputError(self.path, f"{text[:200]!r} is not {what}", line=line, remedy="Correct it there.")

    def _explained(self, error: SyntaxError) -> InputError:
        if "remote contexts" in error.msg:
            cause = "its JSON-LD context is on the web, and kgtool fetches nothing on a file's say-so"
            remedy = "Download the address under @context, and name the copy with --context FILE."
            return InputError(self.path, cause, remedy=remedy)
        detail = error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg
        if "UTF-8" in detail:
            remedy = "Save the file as UTF-8."
        elif head(self.path).lstrip().startswith(b"```"):
            remedy = "Remove the Markdown fence around it."
        else:
            remedy = CORRECT_IT
        cause = f"this is not valid {self.syntax.name}: {detail[:300]}"
        return InputError(self.path, cause, line=error.lineno, remedy=remedy)


@dataclass
class _Shallow:
    """A file that stops before its triple terms can nest so deeply that Oxigraph overflows its stack."""

    path: Path
    file: BinaryIO
    openings: int = 0

    def read(self, size: int = -1) -> bytes:
        chunk = self.file.read(size)
        self.openings += chunk.count(b"<<(")
        if self.openings > _MOST_TRIPLE_TERMS:
            raise _triple_terms(self.path)
        return chunk


def _triple_terms(path: Path) -> InputError:
    cause = "it uses RDF 1.2 triple terms, which SHACL and other SKOS tools cannot read"
    return InputError(path, cause, remedy="Describe such statements with rdf:Statement.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
