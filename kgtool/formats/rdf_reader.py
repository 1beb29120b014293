"""RDF in every syntax that Oxigraph reads, as it was written."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kgtool.errors import InputError
from kgtool.formats.files import MAX_LINE_BYTES, check_text, head, opened_as_utf8, read_utf8
from kgtool.formats.iris import RELATIVE_BASE, mended_iri
from kgtool.formats.json_files import CORRECT_IT, listed, parsed_json, read_json
from kgtool.formats.language_tags import valid_tag
from kgtool.formats.parsed_source import Repairs
from kgtool.namespaces import RDF
from kgtool.parallel import in_batches
from kgtool.store.graph import Node, Term

_Term = TypeVar("_Term", bound=Term)
_REMEMBERED_TERMS = 100_000
_MOST_TRIPLE_TERMS = 5000
_MOST_LOOKED_UP = 10
#: Turtle's grammar has no room for `"colour"@en_GB` or `@de-`, so no parser gets as far as the term.
_ODD_TAG = rb"""@(?![a-zA-Z]++(?:--?[a-zA-Z0-9]++)*+(?![^\s.;,\]){}<>#~]))([^\s.;,\]){}<>#~"']*)"""
_HAS_ODD_TAG = re.compile(rb"[\"']" + _ODD_TAG)
#: IRIs and texts are passed over whole, since they may hold what looks like a tag.
_TAGGED = re.compile(
    rb"""<[^<>\s]*+>|("{3}(?=@)|'{3}(?=@)|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')(?:%b)?""" % _ODD_TAG
)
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
    _lines: dict[str, int | None] = field(default_factory=dict, init=False)

    def triples(self) -> Iterator[Triple]:
        """The file's triples. Only a file that the strict parser refuses pays for checking each term here."""
        done = 0
        # Strict JSON-LD drops a node with an invalid IRI and says nothing.
        if self.syntax != RdfFormat.JSON_LD:
            with suppress(SyntaxError):
                # Each waits for the next, since the last before a fault may be cut short: `@en` of `@en_GB`.
                batches = in_batches(self._flattened(self._quads(lenient=False)), 1000)
                for batch, _ in pairwise(chain(batches, [[]])):
                    yield from batch
                    done += len(batch)
                return
        try:
            yield from islice(self._flattened(self._mended(self._quads(lenient=True))), done, None)
        except SyntaxError as error:
            raise self._explained(error) from error

    def _flattened(self, quads: Iterable[Quad]) -> Iterator[Triple]:
        blanks: dict[BlankNode, BlankNode] = {}

        def numbered(term: Node | Triple) -> Node:
            if isinstance(term, Triple):
                raise _triple_terms(self.path)
            if isinstance(term, NamedNode):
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
                value = quad.object if isinstance(quad.object, Literal) else numbered(quad.object)
                yield Triple(numbered(quad.subject), quad.predicate, value)

    def _mended(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        # Most terms recur, and most quads need no mending.
        sound: set[Term] = set()
        is_json = self.syntax == RdfFormat.JSON_LD
        for quad in quads:
            if is_json and ":" not in quad.predicate.value:
                self.repairs.note(
                    "JSON keys left out, as the context does not define them", quad.predicate.value
                )
                continue
            terms = quad.subject, quad.predicate, quad.object
            if not sound.issuperset(terms):
                subject, predicate, value = terms
                subject = subject if subject in sound else self._mended_node(subject)
                predicate = predicate if predicate in sound else self._mended_node(predicate)
                value = value if value in sound else self._mended_term(value)
                if (subject, predicate, value) != terms:
                    yield Quad(subject, predicate, value, quad.graph_name)
                    continue
                if len(sound) > _REMEMBERED_TERMS:
                    sound.clear()
                sound.update(terms)
            yield quad

    def _mended_term(self, term: Term) -> Term:
        if isinstance(term, Literal):
            if term.direction:
                return term
            if not term.language:
                return Literal(term.value, datatype=self._mended_node(term.datatype))
            return Literal(term.value, language=self._mended_tag(term.language))
        return self._mended_node(term)

    def _mended_tag(self, tag: str) -> str | None:
        if (mended := valid_tag(tag)) is None:
            line = self._line_of(tag, rb"(?:lang\w*\W{1,4}|[\"']@|\")")
            kind = "Invalid language tags dropped, and their texts kept without one"
            self.repairs.note(kind, f"{tag[:60]} (line {line})" if line else tag)
        elif mended != tag.lower():
            self.repairs.note("Language tags given a hyphen for their underscore, or trimmed", tag)
        return mended

    def _mended_token(self, token: re.Match[bytes]) -> bytes:
        if token[2] is None:
            return token[0]
        tag = self._mended_tag(token[2].decode(errors="replace"))
        return token[1] + (f"@{tag}".encode() if tag else b"")

    def _mended_node(self, term: _Term) -> _Term | NamedNode:
        if not isinstance(term, NamedNode):
            return term
        try:
            node = mended_iri(term.value)
        except ValueError as error:
            self._lines.clear()
            cause, line = f"{term.value[:200]!r} is not an IRI ({error})", self._line_of(term.value)
            raise InputError(self.path, cause, line=line, remedy="Correct it there.") from error
        if node != term:
            self.repairs.note("Invalid IRIs trimmed or percent-encoded", term.value)
        if not self.base and node.value.startswith(RELATIVE_BASE):
            kind = f"Relative IRIs resolved against {RELATIVE_BASE}, as no base IRI was given"
            self.repairs.note(kind, node.value.removeprefix(RELATIVE_BASE))
        return node

    def _quads(self, *, lenient: bool) -> Iterator[Quad]:
        base = self.base or (RELATIVE_BASE if lenient else None)
        if self.syntax == RdfFormat.RDF_XML:
            yield from self._xml_quads(base, lenient)
            return
        check_text(self.path)
        with opened_as_utf8(self.path) as file:
            shallow = _Shallow(self.path, file, self._mended_token if lenient else None)
            document: Any = self._json_ld() if self.syntax == RdfFormat.JSON_LD else shallow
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
            if node.get("@context"):
                parts = [local if isinstance(part, str) else part for part in listed(node["@context"])]
                node["@context"] = [entry for part in parts for entry in listed(part) or [None]]
            return node

        document = read_json(self.path, object_hook=localised)
        nodes = [{"@context": local, **node} if isinstance(node, dict) else node for node in listed(document)]
        return json.dumps(nodes if isinstance(document, list) else nodes[0]).encode()

    def _line_of(self, text: str, before: bytes = b"") -> int | None:
        """Parsed terms do not know their line, so it is looked up, for the first few."""
        if text not in self._lines and len(self._lines) < _MOST_LOOKED_UP:
            start = text.strip().partition("\n")[0].removeprefix(self.base or RELATIVE_BASE)
            found = re.compile(
                before + re.escape(start.encode()) + rb"(?![\w-])" * bool(before), re.IGNORECASE
            ).search
            with opened_as_utf8(self.path) as file:
                lines = enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1)
                self._lines[text] = next((number for number, written in lines if found(written)), None)
        return self._lines.get(text)

    def _explained(self, error: SyntaxError) -> InputError:
        if "remote contexts" in error.msg:
            nodes: list[dict[str, Any]] = []
            for file in filter(None, (self.path, self.context)):
                read_json(file, object_hook=nodes.append)
            named = (
                each for node in nodes for key in ("@context", "@import") for each in listed(node.get(key))
            )
            addresses = dict.fromkeys(each for each in named if isinstance(each, str))
            cause = f"its JSON-LD context is at {', '.join(addresses)[:300]}, and kgtool fetches none"
            remedy = "Download that, and name the copy with --context FILE."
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
    #: Mends language tags on the way.
    mend: Callable[[re.Match[bytes]], bytes] | None = None
    openings: int = 0

    def read(self, size: int = -1) -> bytes:
        if self.mend and size > 1:
            chunk = self.file.read(size // 2)
            chunk += self.file.readline(size // 2)
            if _HAS_ODD_TAG.search(chunk):
                chunk = _TAGGED.sub(self.mend, chunk)
        else:
            chunk = self.file.read(size)
        self.openings += chunk.count(b"<<(")
        if self.openings > _MOST_TRIPLE_TERMS:
            raise _triple_terms(self.path)
        return chunk


def _triple_terms(path: Path) -> InputError:
    cause = "it uses RDF 1.2 triple terms, which SHACL and other SKOS tools cannot read"
    return InputError(path, cause, remedy="Describe such statements with rdf:Statement.")
