"""The RDF vocabularies that kgtool reads and writes."""

from pyoxigraph import NamedNode


class Namespace:
    """Names under one IRI: `SKOS.broader`, or `SKOS["broader"]`."""

    def __init__(self, iri: str) -> None:
        self.iri = iri

    def __getitem__(self, name: str) -> NamedNode:
        return NamedNode(self.iri + name)

    def __getattr__(self, name: str) -> NamedNode:
        if name.startswith("__"):
            raise AttributeError(name)
        # Kept as an attribute, since these are looked up once per triple.
        node = self.__dict__[name] = self[name]
        return node


DCTERMS = Namespace("http://purl.org/dc/terms/")
ITS = Namespace("http://www.w3.org/2005/11/its/rdf#")
KG = Namespace("urn:kgtool:vocab:")
NIF = Namespace("http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#")
OWL = Namespace("http://www.w3.org/2002/07/owl#")
PROV = Namespace("http://www.w3.org/ns/prov#")
RDF = Namespace("http://www.w3.org/1999/02/22-rdf-syntax-ns#")
RDFS = Namespace("http://www.w3.org/2000/01/rdf-schema#")
SH = Namespace("http://www.w3.org/ns/shacl#")
SKOS = Namespace("http://www.w3.org/2004/02/skos/core#")
SKOSXL = Namespace("http://www.w3.org/2008/05/skos-xl#")
SMS = Namespace("http://data.gesis.org/somesci/")
PRISM = Namespace("http://prismstandard.org/namespaces/basic/2.0/")
XSD = Namespace("http://www.w3.org/2001/XMLSchema#")

#: The GND's addresses, as they are and as older records have them.
GND, OLD_GND = "https://d-nb.info/gnd/", "http://d-nb.info/gnd/"
#: The local names of the properties that label a concept, in SKOS and in SKOS-XL.
LABEL_ROLES = ("prefLabel", "altLabel", "hiddenLabel")
#: The mapping properties.
MATCHES = tuple(SKOS[f"{kind}Match"] for kind in ("exact", "close", "broad", "narrow", "related"))

PREFIXES = {
    "dcterms": DCTERMS.iri,
    "its": ITS.iri,
    "kg": KG.iri,
    "nif": NIF.iri,
    "owl": OWL.iri,
    "prov": PROV.iri,
    "rdf": RDF.iri,
    "rdfs": RDFS.iri,
    "sh": SH.iri,
    "skos": SKOS.iri,
    "skosxl": SKOSXL.iri,
    "sms": SMS.iri,
    "xsd": XSD.iri,
}
