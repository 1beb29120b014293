"""A vocabulary as matching sees it. SKOS concepts and OWL classes count alike."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError
from kgtool.formats.concepts import deprecated_by, kinds_in
from kgtool.graphs.open_graph import OpenGraph
from kgtool.namespaces import DCTERMS, MATCHES, OWL, RDF, RDFS, SKOS, SKOSXL, Namespace
from kgtool.store.graph import Statements, Term
from kgtool.terms import clean_term, primary_language
from kgtool.vocabulary.links import INVERSES, sub_properties

_OBO = Namespace("http://purl.obolibrary.org/obo/")
_OBO_IN_OWL = Namespace("http://www.geneontology.org/formats/oboInOwl#")
_SYNONYMS = (
    *(names[role] for names in (SKOS, SKOSXL) for role in ("altLabel", "hiddenLabel")),
    *(_OBO_IN_OWL[f"has{kind}Synonym"] for kind in ("Exact", "Related", "")),
    _OBO.IAO_0000118,
)
_DEFINITIONS = (SKOS.definition, _OBO.IAO_0000115, _OBO_IN_OWL.hasDefinition, SKOS.scopeNote, RDFS.comment)
_REPLACED_BY = (DCTERMS.isReplacedBy, _OBO.IAO_0100001)
_PART_OF = re.compile(r"(?i)part_?of$|BFO_0000050$")
_BUILT_IN = (OWL.iri, RDFS.iri, SKOS.iri, _OBO_IN_OWL.iri)


class Name(NamedTuple):
    text: str
    #: A primary tag, or nothing.
    language: str = ""
    preferred: bool = True


@dataclass(slots=True)
class Concept:
    iri: str
    #: The preferred ones first. Those of the concepts that it replaced are among the others.
    names: list[Name]
    definition: str = ""
    #: These two are positions in the list of concepts. A whole is a parent of its parts.
    parents: list[int] = field(default_factory=list)
    related: list[int] = field(default_factory=list)
    notations: list[str] = field(default_factory=list)
    #: The property of each stated mapping, by the IRI at its other end.
    matches: dict[str, NamedNode] = field(default_factory=dict)

    def label(self, language: str | None = None) -> str:
        order = (primary_language(language), "en")
        return max(self.names, key=lambda name: (name.preferred, *(name.language == x for x in order))).text


class _ByProperty(Statements):
    """Half the memory and time of a database, for what is read one property at a time."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.stated: dict[NamedNode | None, list[Triple]] = defaultdict(list)
        for triple in triples:
            self.stated[triple.predicate].append(triple)

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        found = self.stated[predicate]
        return (each for each in found if subject in (None, each.subject) and value in (None, each.object))

    def pairs(self, *predicates: NamedNode) -> Iterator[tuple[Term, Term]]:
        return ((each.subject, each.object) for predicate in predicates for each in self.stated[predicate])

    def links(self, predicate: NamedNode) -> Iterator[tuple[Term, Term]]:
        """Whichever end states them."""
        inverse = INVERSES[predicate]
        yield from self.pairs(predicate, *sub_properties(self, predicate))
        yield from ((one, other) for other, one in self.pairs(inverse, *sub_properties(self, inverse)))


def concepts_of(opened: OpenGraph) -> list[Concept]:
    if concepts := read_concepts(opened.curated_as_written()):
        return concepts
    raise KgtoolError(f"{opened.name} has no concept with a label, and no OWL class.")


def read_concepts(triples: Iterable[Triple]) -> list[Concept]:
    """Those that are not deprecated, in the order of their IRIs."""
    graph = _ByProperty(triples)
    nodes: set[Term] = {
        node for node, kind in kinds_in(graph.stated.__getitem__).items() if kind == "concept"
    }
    classes: set[Term] = {node for node, kind in graph.pairs(RDF.type) if kind in (OWL.Class, RDFS.Class)}
    if len(classes) > len(nodes):  # A thesaurus may declare a few classes for its own concepts.
        nodes |= {each for each in classes if not str(each).startswith(_BUILT_IN, 1)}
    # SKOS-XL, and older OBO files, put each text on a node of its own.
    forms = dict(graph.pairs(RDFS.label, RDF.value, SKOSXL.literalForm))

    def texts(*predicates: NamedNode) -> dict[Term, list[Name]]:
        found = defaultdict(list)
        for node, value in graph.pairs(*predicates):
            text = value if type(value) is Literal else forms.get(value)
            if type(text) is Literal and (spelt := clean_term(text.value)):
                found[node].append(Name(spelt, primary_language(text.language) if text.language else ""))
        return {node: sorted(own) for node, own in found.items()}

    preferred, plain, others = texts(SKOS.prefLabel, SKOSXL.prefLabel), texts(RDFS.label), texts(*_SYNONYMS)
    deprecated, heirs = deprecated_by(graph.stated.__getitem__), defaultdict(list)
    for old, new in graph.pairs(*_REPLACED_BY):
        heirs[old].append(new)
    former: dict[Term, list[Name]] = defaultdict(list)
    for old in heirs.keys() & deprecated:
        line = [old]
        while line[-1] in deprecated and len(heirs[line[-1]]) == 1 and heirs[line[-1]][0] not in line:
            line += heirs[line[-1]]
        former[line[-1]] += (name for each in (preferred, plain, others) for name in each.get(old, ()))

    concepts: dict[Term, Concept] = {}
    for node in sorted((each for each in nodes - deprecated if type(each) is NamedNode), key=str):
        main = preferred.get(node) or plain.get(node) or ([_local_name(node)] if node in classes else [])
        lesser = [*plain.get(node, ()), *others.get(node, ()), *sorted(former.get(node, ()))]
        if names := main + [
            name._replace(preferred=False) for name in dict.fromkeys(lesser) if name not in main
        ]:
            concepts[node] = Concept(node.value, names)
    for predicate in _DEFINITIONS:
        for described, notes in texts(predicate).items():
            if described in concepts and not concepts[described].definition:
                concepts[described].definition = max(notes, key=lambda note: note.language == "en").text
    for noted, notations in texts(SKOS.notation).items():
        if noted in concepts:
            concepts[noted].notations = [each.text for each in notations]
    _link(concepts, graph)
    return list(concepts.values())


def _link(concepts: dict[Term, Concept], graph: _ByProperty) -> None:
    places = {node: place for place, node in enumerate(concepts)}
    partitive = {node for node, link in graph.pairs(OWL.onProperty) if _PART_OF.search(str(link)[:-1])}
    wholes = {node: whole for node, whole in graph.pairs(OWL.someValuesFrom) if node in partitive}
    above = ((node, wholes.get(upper, upper)) for node, upper in graph.pairs(RDFS.subClassOf))
    for role, links in (
        ("parents", [*graph.links(SKOS.broader), *above]),
        ("related", graph.links(SKOS.related)),
    ):
        listed = list(concepts.values())
        for one, other in sorted({(places[a], places[b]) for a, b in links if a in places and b in places}):
            if one != other:
                getattr(listed[one], role).append(other)
    stated = [(predicate, graph.links(predicate)) for predicate in reversed(MATCHES)]
    for predicate, links in [*stated, (SKOS.exactMatch, graph.pairs(OWL.sameAs, OWL.equivalentClass))]:
        for node, outside in links:
            if node in concepts and type(outside) is NamedNode:
                concepts[node].matches[outside.value] = predicate


def _local_name(node: NamedNode) -> Name:
    return Name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unquote(re.split("[/#:]", node.value)[-1])) or node.value)
