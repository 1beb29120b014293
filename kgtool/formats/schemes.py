"""The SKOS that every converted input becomes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.formats.iris import CONCEPT_BASE
from kgtool.formats.parsed_source import UNTAGGED, Repairs
from kgtool.namespaces import OWL, RDF, SKOS
from kgtool.store.graph import Term
from kgtool.terms import concept_node

Link = tuple[NamedNode, NamedNode]


class Scheme:
    """A concept scheme in the making. Descriptions stream through; links wait for `finish`."""

    def __init__(self, node: NamedNode, title: Literal | None, conversion: "Conversion") -> None:
        self.node, self._title = node, title
        self._repairs, self._described = conversion.repairs, conversion.described
        self._concepts: dict[NamedNode, None] = {}
        self._deprecated: set[NamedNode] = set()
        self._parents: dict[Link, None] = {}
        self._related: dict[Link, None] = {}

    def concept(
        self, node: NamedNode, preferred: Iterable[Literal] = (), synonyms: Iterable[Literal] = ()
    ) -> Iterator[Triple]:
        if node not in self._concepts and node not in self._described:
            self._concepts[node] = None
            yield Triple(node, RDF.type, SKOS.Concept)
            yield Triple(node, SKOS.inScheme, self.node)
        names = dict.fromkeys(preferred)
        for name in names:
            yield Triple(node, SKOS.prefLabel, name)
        for synonym in dict.fromkeys(synonyms):
            if synonym in names:
                self._repairs.note("Synonyms dropped, as they repeat the preferred label", synonym.value)
            else:
                yield Triple(node, SKOS.altLabel, synonym)

    def deprecate(self, node: NamedNode) -> Triple:
        self._deprecated.add(node)
        return Triple(node, OWL.deprecated, Literal(True))

    def link(self, first: NamedNode, predicate: NamedNode, second: NamedNode) -> None:
        """State `skos:broader`, `skos:narrower` or `skos:related`, and with it the inverse."""
        if predicate == SKOS.related:
            self._related[first, second] = self._related[second, first] = None
        else:
            self._parents[(first, second) if predicate == SKOS.broader else (second, first)] = None

    def finish(self) -> Iterator[Triple]:
        if self._concepts and self.node not in self._described:
            yield Triple(self.node, RDF.type, SKOS.ConceptScheme)
            if self._title:
                yield Triple(self.node, SKOS.prefLabel, self._title)
        for child, parent in self._parents:
            yield Triple(child, SKOS.broader, parent)
            yield Triple(parent, SKOS.narrower, child)
        for first, second in self._related:
            yield Triple(first, SKOS.related, second)
        below_top = {child for child, _ in self._parents} | self._deprecated
        for node in self._concepts:
            if node not in below_top:
                yield Triple(node, SKOS.topConceptOf, self.node)
                yield Triple(self.node, SKOS.hasTopConcept, node)
        for node in (node for links in (self._parents, self._related) for link in links for node in link):
            if node not in self._concepts and node not in self._described:
                self._repairs.note(
                    "Linked concepts that the input does not describe (links kept)", node.value
                )


@dataclass
class Conversion:
    """What the files of one source share, so that a concept's parent may stand in another file."""

    language: str | None = None
    base: str | None = None
    context: Path | None = None
    files: list[Path] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    schemes: dict[str, Scheme] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    language_tags: dict[str, str] = field(default_factory=dict)
    #: What the source's RDF files give a type or a label. A table adds to it, and leaves its place alone.
    described: set[Term] = field(default_factory=set)
    implied: set[NamedNode] = field(default_factory=set)
    _by_label: dict[str, set[NamedNode]] = field(default_factory=dict)
    _stated_schemes: set[NamedNode] = field(default_factory=set)

    def take_note(self, triple: Triple) -> None:
        """Of a triple that the source has beside its tables."""
        node, value = triple.subject, triple.object
        if isinstance(node, NamedNode) and triple.predicate in (RDF.type, SKOS.prefLabel):
            self.described.add(node)
            if value == SKOS.ConceptScheme:
                self._stated_schemes.add(node)
            elif isinstance(value, Literal):
                self._by_label.setdefault(value.value, set()).add(node)

    def node_of(self, label: str, qualifier: str = "") -> NamedNode:
        """The one concept that the source's RDF has with this label, or else one named after the label.

        A `qualifier`, such as a code, tells homonyms apart.
        """
        if qualifier:
            self.repairs.note("Terms that name several concepts, kept apart by code or definition", label)
            # No label's own IRI holds a full stop.
            return concept_node(concept_node(self.concept_base, label).value + ".", qualifier)
        named = self._by_label[label] - self._stated_schemes if label in self._by_label else ()
        return next(iter(named)) if len(named) == 1 else concept_node(self.concept_base, label)

    @property
    def concept_base(self) -> str:
        base = self.base or CONCEPT_BASE
        return base if base.endswith(tuple("/#:_-=")) else base + "/"

    def scheme(self, iri: str | None = None, title: Literal | None = None) -> Scheme:
        if not iri and len(self._stated_schemes) == 1:
            iri = next(iter(self._stated_schemes)).value
        iri = iri or self.base or "urn:kgtool:scheme"
        if iri not in self.schemes:
            self.schemes[iri] = Scheme(NamedNode(iri), title, self)
        return self.schemes[iri]

    def text(self, text: str, default_language: str = "") -> Literal:
        if not (language := self.language or default_language):
            self.repairs.note(UNTAGGED, text)
        return Literal(text, language=language or "en")
