"""The small part of a vocabulary in which a change can cause an error.

The checks themselves are not repeated here: they run unchanged, on this part in place of the whole. For
that, the part holds every error that the change adds, and enough of the old ones to tell them as old.
A test fails when an error of SKOS that is not provided for here joins the shapes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import ITS, NIF, OWL, RDF, RDFS, SKOS, SKOSXL, SMS
from kgtool.reachability import between, smaller_side
from kgtool.store.graph import Node, Statements, Term, subject_of, text_of
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import PLAIN, XL
from kgtool.vocabulary.links import (
    ACROSS,
    INVERSES,
    UPWARD,
    along,
    reach,
    sub_properties,
    upward,
)
from kgtool.vocabulary.patched_graph import NetPatch

#: The checks that each part is for.
PATHS = ("hierarchy-cycle", "related-clash")
MAPPINGS = ("mapping-clash",)
LABELS = ("double-preflabel", "label-clash", "double-literal-form")
CLASSES = ("scheme-is-concept", "collection-clash")
STATEMENTS = ("text-for-iri", "misspelt-namespace")
ANNOTATIONS = ("mention-offsets", "overlapping-mentions", "mention-clash", "relation-signature")

_MATCHES = (SKOS.exactMatch, SKOS.broadMatch, SKOS.narrowMatch, SKOS.relatedMatch)
_GATHERING = (SKOS.hasTopConcept, SKOS.member, SKOS.memberList)
_GATHERED = (SKOS.topConceptOf, SKOS.inScheme)
#: The properties whose use tells a node's class.
_TELLING = {
    *INVERSES,
    *UPWARD,
    *_GATHERING,
    *_GATHERED,
    SKOS.semanticRelation,
    SKOS.mappingRelation,
    RDF.type,
}
_FAR_REACHING = (RDFS.subClassOf, RDFS.subPropertyOf, OWL.equivalentProperty)
_OF_MENTIONS = (NIF.iri, ITS.iri, SMS.iri)


class Neighbourhood(Statements):
    """Reads the source, the graph before a change and the graph after it as one."""

    def __init__(self, graph: CuratedGraph, difference: NetPatch) -> None:
        # SKOS forbids only combinations of statements, so taking one out never adds an error.
        self._graph, self._gained = graph, difference.gained
        self._changed = {*difference.gained, *difference.lost}
        self._lost_at: dict[Term | None, list[Triple]] = defaultdict(list)
        for triple in difference.lost:
            for end in {triple.subject, triple.object}:
                self._lost_at[end].append(triple)
        self._upward = {each: turned for each, turned in upward(graph).items() if graph.may_use(each)}
        self._across = [
            each for each in (*ACROSS, *sub_properties(graph, SKOS.related)) if graph.may_use(each)
        ]
        self._up = self._step("up", self._upward)
        self._down = self._step("down", {each: not turned for each, turned in self._upward.items()})
        self._related = self._step("across", *(dict.fromkeys(self._across, way) for way in (False, True)))
        self.is_bounded = not any(triple.predicate in _FAR_REACHING for triple in self._gained)

    def match(
        self, subject: Term | None = None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> Iterator[Triple]:
        yield from self._graph.in_source(subject, predicate, value)
        yield from self._graph.added_like(subject, predicate, value)
        for triple in self._lost_at.get(subject or value, ()) if self._lost_at else ():
            if all(
                want in (None, part) for want, part in zip((subject, predicate, value), triple, strict=True)
            ):
                yield triple

    def parts(self) -> dict[tuple[str, ...], set[Triple]]:
        """The triples that each group of checks must see. Most changes can add no error, and have none."""
        found = {
            PATHS: set(self._paths()),
            MAPPINGS: set(self._mappings()),
            LABELS: set(self._labels()),
            CLASSES: set(self._classes()),
            STATEMENTS: set(filter(_is_odd, self._gained)),
            ANNOTATIONS: set(self._annotations()),
        }
        return {checks: triples for checks, triples in found.items() if triples}

    def _paths(self) -> Iterator[Triple]:
        """Every path that could close a cycle, or join two related concepts, through a gained link."""
        links = (each for each in self._gained if isinstance(each.object, Node))
        ups: set[tuple[Term, Term]] = set()
        pairs: set[tuple[Term, Term]] = set()
        for link in links:
            pair: tuple[Term, Term] = link.subject, link.object
            if link.predicate in self._upward:
                ups.add((pair[1], pair[0]) if self._upward[link.predicate] else pair)
            elif link.predicate in self._across:
                pairs |= {pair, (pair[1], pair[0])}
        up, down = self._up, self._down
        # Nothing can come of a parent for a concept that has no children, and is related to none.
        ups = {(child, parent) for child, parent in ups if down(child) or self._related(child)}
        if not (ups or pairs):
            return
        children, parents = ({link[side] for link in ups} for side in (0, 1))
        # A new clash has one end below a gained link and the other above it.
        side, is_above = smaller_side(parents, children, up, down)
        partners = [(near, far) for near in side for far in self._related(near)]
        ends = {far for _, far in partners}
        if is_above:
            reached = between(ends, children, up, down)
            pairs |= {(far, near) for near, far in partners if far in reached}
        else:
            reached = between(parents, ends, up, down)
            pairs |= {(near, far) for near, far in partners if far in reached}
        closing = children & (side if is_above else reach(parents, up, side))
        lows, highs = (closing | {pair[end] for pair in pairs} for end in (0, 1))
        nodes = between(lows, highs, up, down)
        steps = [
            triple
            for child in nodes
            for triple in self._once(self._ways_up(child))
            if {triple.subject, triple.object} <= nodes
        ]
        yield from steps
        for declaring in (RDFS.subPropertyOf, OWL.equivalentProperty) if steps else ():
            yield from self.match(None, declaring)
        for one, other in pairs if steps else ():
            stated = (each for predicate in self._across for each in self._around(one, predicate))
            yield from (each for each in stated if other in (each.subject, each.object))

    def _step(self, name: str, *ways: dict[NamedNode, bool]) -> Callable[[Term], list[Term]]:
        """A batch's changes are checked one by one, and walk the same concepts again and again."""
        known, lost_at = self._graph.walked[name], self._lost_at

        def step(node: Term) -> list[Term]:
            if (found := known.get(node)) is None or (lost_at and node in lost_at):
                found = [other for properties in ways for other in along(self, properties, node)]
                if node not in lost_at:
                    known[node] = found
            return found

        return step

    def _ways_up(self, node: Term) -> list[Triple]:
        patterns = (
            (None, each, node) if turned else (node, each, None) for each, turned in self._upward.items()
        )
        return [triple for pattern in patterns for triple in self.match(*pattern)]

    def _once(self, ways: list[Triple]) -> list[Triple]:
        """A link that stands throughout need not be given from its other end too."""
        standing = {
            each.object
            for each in ways
            if each.predicate == SKOS.broader
            and each not in self._changed
            and str(each) not in self._graph.removed
        }
        return [each for each in ways if each.predicate != SKOS.narrower or each.subject not in standing]

    def _mappings(self) -> Iterator[Triple]:
        def equals(node: Term) -> Iterator[Term]:
            return _ends(self._around(node, SKOS.exactMatch))

        nodes = reach(_ends(each for each in self._gained if each.predicate in _MATCHES), equals)
        stated = [each for node in nodes for predicate in _MATCHES for each in self._around(node, predicate)]
        if len({each.predicate == SKOS.exactMatch for each in stated}) > 1:
            yield from stated

    def _labels(self) -> Iterator[Triple]:
        resources = {each.subject for each in self._gained if each.predicate == SKOSXL.literalForm}
        concepts = {subject_of(each) for each in self._gained if each.predicate in PLAIN}
        concepts.update(
            each for label in resources for role in XL.values() for each in self.subjects(role, label)
        )
        for node in {*concepts, *resources}:
            stated = [each for role in (*PLAIN, SKOSXL.literalForm) for each in self.match(node, role)]
            if _may_clash(stated):
                yield from stated
                yield from (form for each in stated for form in self.match(each.object, SKOSXL.literalForm))

    def _classes(self) -> Iterator[Triple]:
        """Of each node that may be a scheme or a collection: its classes, and a sample of each use."""
        telling = [each for each in self._gained if each.predicate in _TELLING]
        schemes = self._graph.conventions.schemes if telling else []
        suspects = set()
        for subject, predicate, value in telling:
            as_scheme = (
                subject if predicate == SKOS.hasTopConcept else value if predicate in _GATHERED else None
            )
            ends = [subject] if predicate == RDF.type else [subject, value]
            if type(as_scheme) is NamedNode and as_scheme.value in schemes:
                ends.remove(as_scheme)
            suspects.update(ends)
        for node in filter(self._is_container, suspects):
            yield from (classes := list(self.match(node, RDF.type)))
            for each in reach(
                (triple.object for triple in classes), lambda c: self.objects(c, RDFS.subClassOf)
            ):
                yield from self.match(each, RDFS.subClassOf)
            for predicate in _TELLING:
                yield from self._sample(self.match(node, predicate))
                yield from self._sample(self.match(None, predicate, node))

    def _is_container(self, node: Term) -> bool:
        added = self._graph.added_like
        return (
            str(node) in self._graph.containers
            or any(
                triple.object not in (SKOS.Concept, SKOSXL.Label) for triple in added(node, RDF.type, None)
            )
            or any(any(added(node, each, None)) for each in _GATHERING)
            or any(any(added(None, each, node)) for each in _GATHERED)
        )

    def _annotations(self) -> Iterator[Triple]:
        """The changed phrases, their sentences' others, and all that these are linked to."""

        def linked(node: Term) -> Iterator[Term]:
            yield from (triple.object for triple in self.match(node))
            yield from self.subjects(NIF.referenceContext, node) if isinstance(node, Node) else ()
            if self.has(node, NIF.anchorOf):
                yield from (triple.subject for triple in self.match(None, None, node))

        changed: set[Term] = {
            each.subject for each in self._changed if each.predicate.value.startswith(_OF_MENTIONS)
        }
        for node in reach(changed, linked):
            yield from self.match(node)

    def _sample(self, triples: Iterable[Triple]) -> Iterator[Triple]:
        """Enough of them that each version of the vocabulary has one, if it has any."""
        for triple in triples:
            yield triple
            if triple not in self._changed and triple in self._graph:
                return

    def _around(self, node: Term, predicate: NamedNode) -> Iterator[Triple]:
        return chain(self.match(node, predicate), self.match(None, predicate, node))


def _ends(triples: Iterable[Triple]) -> Iterator[Term]:
    return (end for triple in triples for end in (triple.subject, triple.object))


def _may_clash(labels: list[Triple]) -> bool:
    """Plain labels are at fault only if two have one text, or two preferred ones one language."""
    texts = [each.object for each in labels if each.predicate in XL and type(each.object) is Literal]
    languages = [
        getattr(each.object, "language", None) for each in labels if each.predicate == SKOS.prefLabel
    ]
    return len(labels) > 1 and (len(set(texts)) < len(labels) or len(set(languages)) < len(languages))


def _is_odd(triple: Triple) -> bool:
    """Whether it may be an error by itself."""
    term = triple.object if triple.predicate == RDF.type else triple.predicate
    is_foreign = "skos" in str(term).lower() and not text_of(term).startswith((SKOS.iri, SKOSXL.iri))
    return is_foreign or (type(triple.object) is Literal and triple.predicate in _TELLING)
