"""Whether triples are records or a pair list, as those that kgtool exports and publishes are."""

from collections import defaultdict
from itertools import chain

from pyoxigraph import NamedNode, Triple

from kgtool.formats.parsed_source import Reading
from kgtool.namespaces import DCTERMS, KG, NIF, OWL, RDF, RDFS, SKOS
from kgtool.store.graph import Term

#: A file without any of these holds neither.
CONTENT_MARKS = b"BibliographicResource", KG.iri.encode()
# A vocabulary or an ontology may describe the papers that it cites.
_OTHER_KINDS = {SKOS.Concept, SKOS.ConceptScheme, OWL.Class, RDFS.Class, NIF.Context, NIF.Sentence}
_OTHER_PROPERTIES = {SKOS.broader, SKOS.narrower, SKOS.inScheme, RDFS.subClassOf, NIF.isString}


def recognised(reading: Reading) -> Reading:
    """With its `content` set. From the first triple that shows it to be any other graph, it is streamed."""
    rest, held = iter(reading.triples), list[Triple]()
    reading.triples = chain(held, rest)
    kinds: defaultdict[Term, set[type]] = defaultdict(set)
    for triple in rest:
        held.append(triple)
        is_type = triple.predicate == RDF.type
        if triple.predicate in _OTHER_PROPERTIES or (is_type and triple.object in _OTHER_KINDS):
            return reading
        if is_type:
            kinds[triple.object].add(type(triple.subject))
    if KG.Pair in kinds:
        reading.content = "pairs"
    elif kinds[DCTERMS.BibliographicResource] == {NamedNode}:
        # Stored records are streamed, so the triples of each must stand together.
        places = {subject: at for at, subject in enumerate(dict.fromkeys(each.subject for each in held))}
        reading.content = "records"
        reading.triples = sorted(dict.fromkeys(held), key=lambda each: places[each.subject])
    return reading
