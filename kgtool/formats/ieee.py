"""The IEEE Thesaurus, whose Turtle and whose table come out as the same concepts under the same IRIs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.schemes import Conversion, Scheme
from kgtool.formats.thesauri import Entry, thesaurus_triples
from kgtool.namespaces import RDF, RDFS, SKOS
from kgtool.terms import clean_term

IEEE = "https://ieee-thesaurus.org/"
# The Turtle's label properties point at other terms, and mean USE and UF.
_CODES = {
    SKOS.broader: "BT",
    SKOS.narrower: "NT",
    SKOS.related: "RT",
    SKOS.prefLabel: "USE",
    SKOS.altLabel: "UF",
}
#: A top term that every edition has, and no other thesaurus.
_OWN_TERM = "IEEE organization"


def is_ieee_rdf(triples: Sequence[Triple]) -> bool:
    """True for the published Turtle, and false for an export of it, which is already correct SKOS."""
    naming = {t.predicate for t in triples if isinstance(t.object, Literal) and IEEE in str(t.subject)}
    return RDFS.label in naming and SKOS.prefLabel not in naming


def is_ieee_table(entries: Sequence[Entry], base: str | None) -> bool:
    return base == IEEE if base else any(entry.term == _OWN_TERM for entry in entries)


def ieee_table_triples(entries: Sequence[Entry], conversion: Conversion) -> Iterator[Triple]:
    return thesaurus_triples(entries, cache(_published_node), _scheme(conversion), conversion)


def ieee_rdf_triples(triples: Iterable[Triple], conversion: Conversion) -> Iterator[Triple]:
    labels: defaultdict[NamedNode, list[str]] = defaultdict(list)
    links = []
    for triple in triples:
        node, predicate, value = triple.subject, triple.predicate, triple.object
        if not isinstance(node, NamedNode):
            yield triple
        elif predicate == RDFS.label and isinstance(value, Literal):
            labels[node].append(clean_term(value.value))
        elif predicate in _CODES and isinstance(value, NamedNode):
            links.append((node, _CODES[predicate], value))
        elif (predicate, value) != (RDF.type, SKOS.Concept):
            yield triple
    mentioned = dict.fromkeys(node for first, _, second in links for node in (first, second))
    for node in mentioned:
        if node not in labels:
            labels[node].append(node.value.removeprefix(IEEE).replace("_", " "))
            conversion.repairs.note("Terms without a label named after their IRI", node.value)

    # Terms that differ only in case share an IRI. The descriptor is the plainest spelling (Music, not the
    # acronym MUSIC), unless the others are its own synonyms (WiMAX, not Wimax).
    uses = [(a, b) if code == "USE" else (b, a) for a, code, b in links if code in ("USE", "UF")]
    own_synonyms = {synonym for synonym, descriptor in uses if synonym == descriptor}
    for node, spellings in labels.items():
        spellings.sort(key=lambda text: (sum(map(str.isupper, text)), text), reverse=node in own_synonyms)
    descriptors = {node for a, code, b in links if code not in ("USE", "UF") for node in (a, b)}
    descriptors.update(descriptor for _, descriptor in uses)

    entries = [Entry(labels[a][0], code, labels[b][0]) for a, code, b in links if code not in ("USE", "UF")]
    for synonym, descriptor in uses:
        spellings = (labels[synonym][1:] if synonym in descriptors else []) or labels[synonym]
        entries += [Entry(spelling, "USE", labels[descriptor][0]) for spelling in spellings]
    placed = {text for entry in entries for text in (entry.term, entry.other)}
    nodes = {text: node for node, spellings in labels.items() for text in spellings}
    unlinked = [text for text in nodes if text not in placed]
    yield from thesaurus_triples(entries, nodes.__getitem__, _scheme(conversion), conversion, unlinked)


def _published_node(term: str) -> NamedNode:
    return NamedNode(IEEE + quote(re.sub("[ .,]", "_", term.lower()), safe="/()'*&+?#"))


def _scheme(conversion: Conversion) -> Scheme:
    return conversion.scheme(IEEE, Literal("IEEE Thesaurus", language="en"))
