"""RDF/XML with one statement a line."""

import hashlib
import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from pyoxigraph import BlankNode, Literal, NamedNode

from kgtool.errors import KgtoolError
from kgtool.formats.rdf_layout import Layout, Value, written_datatype
from kgtool.namespaces import RDF
from kgtool.store.graph import Node

_NAME_AT_END = re.compile(r"[^\W\d][\w.-]*$")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A parser turns a bare carriage return into a line feed.
_LINE_ENDS = {"\r": "&#13;", "\n": "&#10;"}
_SYNTAX_WORDS = (
    "RDF ID about parseType resource nodeID datatype Description li aboutEach aboutEachPrefix bagID"
)
_RESERVED = {RDF[word] for word in _SYNTAX_WORDS.split()}


def rdf_xml_lines(layout: Layout) -> Iterator[str]:
    namespaces, tags = {"rdf": RDF.iri}, {}
    for predicate in (NamedNode(each[1:-1]) for each in layout.predicates):
        prefix, namespace, name = _qualified(predicate, layout)
        namespaces[prefix], tags[predicate] = namespace, f"{prefix}:{name}"
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield "<rdf:RDF"
    yield from (f"    xmlns:{prefix}={quoteattr(iri)}" for prefix, iri in sorted(namespaces.items()))
    yield ">"
    for subject, properties in layout.descriptions():
        yield f"  <rdf:Description {_reference('about', subject)}>"
        for predicate, values in properties:
            yield from (f"    {_element(subject, tags[predicate], value, layout)}" for value in values)
        yield "  </rdf:Description>"
    yield "</rdf:RDF>"


def _qualified(predicate: NamedNode, layout: Layout) -> tuple[str, str, str]:
    from lxml import etree

    match = _NAME_AT_END.search(predicate.value)
    try:
        if not match or predicate in _RESERVED:
            raise ValueError
        namespace, name = predicate.value[: match.start()], match[0]
        etree.Element(etree.QName(namespace, name), nsmap={"p": namespace})
    except ValueError:
        raise _cannot_hold(f"the property {predicate}, for which XML has no element name") from None
    prefix, _, local = layout.short.get(str(predicate), "").partition(":")
    if namespace == RDF.iri:
        prefix = "rdf"
    elif prefix in ("", "rdf") or local != name:
        prefix = "ns" + hashlib.sha256(namespace.encode()).hexdigest()[:8]
    return prefix, namespace, name


def _reference(attribute: str, node: Node) -> str:
    return f"rdf:{'nodeID' if isinstance(node, BlankNode) else attribute}={quoteattr(node.value)}"


def _element(subject: Node, tag: str, value: Value, layout: Layout) -> str:
    if not isinstance(value, Literal):
        return f"<{tag} {_reference('resource', value)}/>"
    if _NOT_IN_XML.search(value.value) or value.direction:
        what = "a writing direction" if value.direction else "a control character"
        raise _cannot_hold(f"the {tag} of {subject}, which has {what}: {value.value[:100]!r}")
    attribute = f' xml:lang="{layout.tag(value.language)}"' if value.language else ""
    if datatype := written_datatype(value):
        attribute = f" rdf:datatype={quoteattr(datatype.value)}"
    return f"<{tag}{attribute}>{escape(value.value, _LINE_ENDS)}</{tag}>"


def _cannot_hold(what: str) -> KgtoolError:
    return KgtoolError(f"RDF/XML cannot hold {what}. Write Turtle instead.")
