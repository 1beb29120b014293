"""The ways in which vocabularies mark a concept as deprecated."""

from pyoxigraph import Literal, NamedNode

from kgtool.namespaces import OWL, RDF

_TRUE = (Literal(True), Literal("true"), Literal("1", datatype=Literal(True).datatype))
_EU_STATUSES = tuple(
    NamedNode(f"http://publications.europa.eu/resource/authority/concept-status/{status}")
    for status in ("DEPRECATED", "RETIRED")
)

#: Each property, and the values of it that mean deprecated.
DEPRECATION: dict[NamedNode, tuple[Literal | NamedNode, ...]] = {
    OWL.deprecated: _TRUE,
    NamedNode("https://physh.org/rdf/2018/01/01/core#deprecated"): _TRUE,
    RDF.type: (NamedNode("http://purl.org/finnonto/schema/skosext#DeprecatedConcept"),),
    # The EU's authority tables and EuroVoc, today and in earlier releases; then ESCO.
    NamedNode("http://publications.europa.eu/ontology/euvoc#status"): _EU_STATUSES,
    NamedNode("http://www.w3.org/ns/adms#status"): _EU_STATUSES,
    NamedNode("http://publications.europa.eu/ontology/authority/deprecated"): _TRUE,
    NamedNode("http://purl.org/iso25964/skos-thes#status"): (Literal("obsolete"), Literal("deprecated")),
}
