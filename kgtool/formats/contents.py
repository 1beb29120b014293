"""Whether triples are records or a pair list, as those that kgtool exports and publishes are."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice

from pyoxigraph import NamedNode, Triple

from kgtool.formats.reading import Reading
from kgtool.formats.records.record import RECORD_PROPERTIES
from kgtool.namespaces import DCTERMS, KG, NIF, OWL, RDF, RDFS, SKOS
from kgtool.store.graph import Term

_SAMPLE = 500
# A vocabulary or an ontology may describe the papers that it cites.
_OTHER_KINDS = {SKOS.Concept, SKOS.ConceptScheme, OWL.Class, RDFS.Class, NIF.Context, NIF.Sentence}
_OTHER_PROPERTIES = {SKOS.broader, SKOS.narrower, SKOS.inScheme, RDFS.subClassOf, NIF.isString}


def recognised(reading: Reading) -> Reading:
    """With its `content` set. Any other graph is told by its first triples, and is still streamed."""
    rest = iter(reading.triples)
    sample = list(islice(rest, _SAMPLE))
    reading.triples = chain(sample, rest)
    kinds = _kinds(sample)
    # An endpoint may give all titles first, and the types last.
    if not _is_other(sample, kinds) and (
        DCTERMS.BibliographicResource in kinds
        or all(triple.predicate in RECORD_PROPERTIES for triple in sample)
        or any(KG.iri in str(triple.predicate) + str(triple.object) for triple in sample)
    ):
        reading.triples = triples = list(reading.triples)
        kinds = _kinds(triples)
        if _is_other(triples, kinds):
            return reading
        if KG.Pair in kinds:
            reading.content = "pairs"
        elif {type(node) for node in kinds[DCTERMS.BibliographicResource]} == {NamedNode}:
            reading.content, reading.triples = "records", _by_subject(triples)
    return reading


def _kinds(triples: Sequence[Triple]) -> defaultdict[Term, list[Term]]:
    kinds = defaultdict(list)
    for triple in triples:
        if triple.predicate == RDF.type:
            kinds[triple.object].append(triple.subject)
    return kinds


def _is_other(triples: Sequence[Triple], kinds: dict[Term, list[Term]]) -> bool:
    return bool(_OTHER_KINDS & kinds.keys()) or any(each.predicate in _OTHER_PROPERTIES for each in triples)


def _by_subject(triples: Sequence[Triple]) -> list[Triple]:
    """Stored records are streamed, so the triples of each must stand together."""
    described: defaultdict[Term, dict[Triple, None]] = defaultdict(dict)
    for triple in triples:
        described[triple.subject][triple] = None
    return [triple for each in described.values() for triple in each]
