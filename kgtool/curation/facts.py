"""All that a curated vocabulary says of one concept, at whichever end of a statement."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.checks.findings import term_id
from kgtool.curation.concept_tree import State, Tree
from kgtool.formats.vocabulary_page import property_in_words
from kgtool.namespaces import DCTERMS, RDF, RDFS, SKOS, SKOSXL
from kgtool.store.graph import Node, Term, text_of
from kgtool.vocabulary.labels import PLAIN, holds, same_language
from kgtool.vocabulary.links import INVERSES

#: In the order in which they are shown.
HEADINGS = {
    SKOS.notation: "Notation",
    SKOS.prefLabel: "Preferred label",
    SKOS.altLabel: "Synonym",
    SKOS.hiddenLabel: "Hidden label",
    RDFS.label: "Label",
    SKOS.definition: "Definition",
    SKOS.scopeNote: "Scope note",
    DCTERMS.isReplacedBy: "Replaced by",
    DCTERMS.replaces: "Replaces",
    SKOS.broader: "Parent",
    SKOS.narrower: "Child",
    SKOS.related: "Related",
    **{
        SKOS[name]: property_in_words(name)
        for names in ("example note historyNote changeNote editorialNote", "exactMatch closeMatch broadMatch")
        for name in names.split()
    },
    SKOS.narrowMatch: "Narrow match",
    SKOS.relatedMatch: "Related match",
}
_FROM_THE_OTHER_END = {DCTERMS.isReplacedBy: "Replaces", SKOS.member: "Member of"}
_TEXTS = (SKOSXL.literalForm, RDF.value)
_VALUES_SHOWN = 100


@dataclass(frozen=True)
class Fact:
    text: str
    language: str = ""
    #: The IRI of a concept of this vocabulary, or else of anything on the web.
    concept: str = ""
    address: str = ""
    #: What else is said of a note or label that is a resource.
    details: tuple[tuple[str, "Fact"], ...] = ()
    state: State = ""
    #: The statement in N-Triples, unless it is only proposed.
    statement: str = ""
    #: Whether it is a text that can be typed anew.
    is_text: bool = False


@dataclass(frozen=True)
class Facts:
    heading: str
    predicate: str
    first: list[Fact]
    more: int


def facts_of(tree: Tree, concept: Node) -> list[Facts]:
    graph = tree.graph
    groups: dict[tuple[str, NamedNode], dict[Triple, State]] = defaultdict(dict)
    for heading, triple in _statements(tree, concept):
        groups[heading, triple.predicate][triple] = ""
    for predicate, upward in ((SKOS.broader, True), (SKOS.narrower, False)):
        for other, state in tree.relatives(concept, upward=upward).items():
            groups[HEADINGS[predicate], predicate][Triple(concept, predicate, other)] = state

    def fact(triple: Triple, state: State) -> Fact:
        shown = _value(tree, triple.subject if triple.subject != concept else triple.object, detailed=True)
        is_new = graph.steps and not holds(graph.source, triple)
        statement = str(triple) * (state != "pending")
        return replace(shown, state=state or ("added" if is_new else ""), statement=statement)

    def place(shown: Fact) -> tuple[bool, str, str]:
        return not same_language(shown.language, tree.language), shown.language, shown.text.casefold()

    ranks = {heading: rank for rank, heading in enumerate(HEADINGS.values())}
    return [
        Facts(
            heading,
            predicate.value,
            sorted((fact(*each) for each in list(stated.items())[:_VALUES_SHOWN]), key=place),
            max(len(stated) - _VALUES_SHOWN, 0),
        )
        for (heading, predicate), stated in sorted(
            groups.items(), key=lambda group: (ranks.get(group[0][0], len(ranks)), group[0][0])
        )
    ]


def _statements(tree: Tree, concept: Node) -> Iterator[tuple[str, Triple]]:
    """A SKOS-XL label comes as a plain one, and a link from this end if SKOS has a property for that."""
    for _, predicate, value in tree.graph.match(concept):
        if predicate != RDF.type:
            plain = PLAIN.get(predicate, predicate)
            for each in (plain != predicate and tree.graph.objects(value, SKOSXL.literalForm)) or [value]:
                yield _heading(plain), Triple(concept, plain, each)
    for triple in tree.graph.match(None, None, concept):
        other, predicate, _ = triple
        if inverse := INVERSES.get(predicate):
            yield _heading(inverse), Triple(concept, inverse, other)
        elif heading := _FROM_THE_OTHER_END.get(predicate):
            yield heading, triple
        elif tree.is_concept(other) and other != concept:
            yield f"{_heading(predicate)} (from)", triple


def _heading(predicate: NamedNode) -> str:
    return HEADINGS.get(predicate) or property_in_words(predicate.value)


def _value(tree: Tree, value: Term, *, detailed: bool = False) -> Fact:
    if isinstance(value, Literal):
        return Fact(value.value, value.language or "", is_text=True)
    if not isinstance(value, Node):
        return Fact(text_of(value))
    if tree.is_concept(value):
        return Fact(tree.label(value), concept=term_id(value))
    graph = tree.graph
    texts = sorted(
        (each for predicate in _TEXTS for each in graph.literals(value, predicate)),
        key=lambda each: not same_language(each.language, tree.language),
    )
    if isinstance(value, NamedNode) and not texts:
        return Fact(tree.label(value), address=value.value * value.value.startswith(("http://", "https://")))
    others = (
        each for each in graph.match(value) if each.predicate != RDF.type and each.object not in texts[:1]
    )
    details = tuple((_heading(each.predicate), _value(tree, each.object)) for each in others if detailed)
    return Fact(texts[0].value if texts else "", (texts[0].language or "") if texts else "", details=details)
