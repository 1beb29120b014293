"""The ways in which vocabularies mark a concept as deprecated."""

from pyoxigraph import Literal, NamedNode

from kgtool.namespaces import OWL, RDF

_TRUE = (Literal(True), Literal("true"), Literal("1", datatype=Literal(True).datatype))

#: Each property, and the values of it that mean deprecated.
DEPRECATION: dict[NamedNode, tuple[Literal | NamedNode, ...]] = {
    OWL.deprecated: _TRUE,
    NamedNode("https://physh.org/rdf/2018/01/01/core#deprecated"): _TRUE,
    RDF.type: (NamedNode("http://purl.org/finnonto/schema/skosext#DeprecatedConcept"),),
}
