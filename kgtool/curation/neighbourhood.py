"""The small part of a vocabulary in which a change can cause an error.

The checks themselves are not repeated here: they run unchanged, on this part in place of the whole. For
that, the part holds every error that the change adds, and enough of the old ones to tell them as old.
A test fails when an error of SKOS that is not provided for here joins the shapes.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.checks.findings import Severity
from kgtool.checks.shapes import packaged_rules
from kgtool.graphs.following import FollowedGraph
from kgtool.graphs.links import ACROSS, UPWARD, LayeredLinks, Links, reach
from kgtool.graphs.revising import Exchange
from kgtool.namespaces import ITS, LABEL_ROLES, NIF, RDF, RDFS, SKOS, SKOSXL, SMS
from kgtool.store.graph import Term

_LABELS = [names[role] for names in (SKOS, SKOSXL) for role in LABEL_ROLES]
_MAPPINGS = (SKOS.exactMatch, SKOS.broadMatch, SKOS.narrowMatch, SKOS.relatedMatch)
_FAR_REACHING = (RDFS.subClassOf, SKOSXL.literalForm)
_OF_MENTIONS = (NIF.iri, ITS.iri, SMS.iri)


class Neighbourhood:
    """Reads the source, the view before an exchange and the view after it as one graph."""

    def __init__(self, vocabulary: FollowedGraph, exchange: Exchange) -> None:
        self._vocabulary, self._edits = vocabulary, vocabulary.edits
        self._changed = exchange.gained | exchange.lost
        self._withdrawn = [triple for triple in exchange.lost if triple in exchange.before.added]
        self._withdrawn_at: dict[Term, list[Triple]] = {}
        for triple in self._withdrawn:
            for end in {triple.subject, triple.object}:
                self._withdrawn_at.setdefault(end, []).append(triple)
        # SKOS forbids only combinations of statements, so taking one out never adds an error.
        self._gained = [triple for triple in exchange.gained if triple.predicate in _checked_properties()]
        self._mentions = {
            each.subject for each in self._changed if each.predicate.value.startswith(_OF_MENTIONS)
        }
        self.nodes = {end for each in self._gained for end in (each.subject, each.object)} | self._mentions
        self.is_bounded = not any(triple.predicate in _FAR_REACHING for triple in self._gained)

    def triples(self) -> set[Triple]:
        labelled = {each.subject for each in self._gained if each.predicate in _LABELS}
        return {
            *self._changed,
            *self.paths,
            *self._mappings(),
            *(triple for node in labelled for triple in self._labels(node)),
            *(triple for node in filter(self._is_container, self.nodes) for triple in self._uses(node)),
            *self._annotations(),
        }

    @cached_property
    def paths(self) -> set[Triple]:
        return set(self._paths())

    def _paths(self) -> Iterator[Triple]:
        """Every path that could close a cycle, or join two related concepts, through a gained link."""
        up, across = Links(UPWARD), Links(ACROSS)
        for triple in self._gained:
            up.add(triple)
            across.add(triple)
        children = set(up.starts())
        pairs = {(one, other) for one in across.starts() for other in across.forward(one)}
        if not (children or pairs):
            return
        for triple in self._withdrawn:
            up.add(triple)
            across.add(triple)
        hierarchy = LayeredLinks(self._vocabulary.source_upward, self._edits.upward, up)
        related = LayeredLinks(self._vocabulary.source_across, self._edits.across, across)

        above = reach((parent for child in children for parent in up.forward(child)), hierarchy.forward)
        partners = [(low, high) for high in above for low in related.forward(high) + related.backward(high)]
        below = reach(children, hierarchy.backward, reach((low for low, _ in partners), hierarchy.forward))
        pairs |= {(other, one) for one, other in pairs} | {pair for pair in partners if pair[0] in below}
        circling = children & above
        lows, highs = (circling | {pair[side] for pair in pairs} for side in (0, 1))
        between = reach(highs, hierarchy.backward, reach(lows, hierarchy.forward))
        for child in between:
            for parent in between.intersection(hierarchy.forward(child)):
                yield from self._sample(hierarchy.triples(child, parent))
        for one, other in pairs:
            yield from chain(related.triples(one, other), related.triples(other, one))

    def _mappings(self) -> Iterator[Triple]:
        def equals(node: Term) -> list[Term]:
            return [
                end for each in self._around(node, SKOS.exactMatch) for end in (each.subject, each.object)
            ]

        mapped = (
            end for each in self._gained if each.predicate in _MAPPINGS for end in (each.subject, each.object)
        )
        for node in reach(mapped, equals):
            for predicate in _MAPPINGS:
                yield from self._around(node, predicate)

    def _labels(self, node: Term) -> Iterator[Triple]:
        for triple in (each for predicate in _LABELS for each in self._match(node, predicate, None)):
            yield triple
            yield from self._match(triple.object, SKOSXL.literalForm, None)

    def _is_container(self, node: Term) -> bool:
        """Whether it may be a scheme or a collection. No other node can be in classes that are disjoint."""
        if node in self._vocabulary.concepts.containers:
            return True
        added = self._edits.added_like
        return (
            any(triple.object != SKOS.Concept for triple in added(node, RDF.type, None))
            or any(
                any(added(node, each, None)) for each in (SKOS.hasTopConcept, SKOS.member, SKOS.memberList)
            )
            or any(any(added(None, each, node)) for each in (SKOS.topConceptOf, SKOS.inScheme))
        )

    def _uses(self, node: Term) -> Iterator[Triple]:
        """A node's classes, and a sample of each way in which it is used."""
        classes = list(self._match(node, RDF.type, None))
        yield from classes
        for each in reach((triple.object for triple in classes), self._superclasses):
            yield from self._match(each, RDFS.subClassOf, None)
        for predicate in _checked_properties():
            yield from self._sample(self._match(node, predicate, None))
            yield from self._sample(self._match(None, predicate, node))

    def _annotations(self) -> Iterator[Triple]:
        """Of mentions: the changed phrases, their sentences' others, and all that these are linked to."""

        def linked(node: Term) -> Iterator[Term]:
            yield from (triple.object for triple in self._match(node, None, None))
            yield from (triple.subject for triple in self._match(None, NIF.referenceContext, node))
            if any(self._match(node, NIF.anchorOf, None)):
                yield from (triple.subject for triple in self._match(None, None, node))

        for node in reach(self._mentions, linked):
            yield from self._match(node, None, None)

    def _sample(self, triples: Iterable[Triple]) -> Iterator[Triple]:
        """Enough of them that each version of the vocabulary has one, if it has any."""
        for triple in triples:
            yield triple
            if triple not in self._changed and triple not in self._edits.removed:
                return

    def _superclasses(self, node: Term) -> Iterator[Term]:
        return (triple.object for triple in self._match(node, RDFS.subClassOf, None))

    def _around(self, node: Term, predicate: NamedNode) -> Iterator[Triple]:
        return chain(self._match(node, predicate, None), self._match(None, predicate, node))

    def _match(self, subject: Term, predicate: NamedNode | None, value: Term) -> Iterator[Triple]:
        if isinstance(subject, Literal | Triple):
            return
        yield from self._vocabulary.match_source(subject, predicate, value)
        for triple in self._withdrawn_at.get(subject or value, ()):
            fits = triple.object == value if subject is None else triple.subject == subject
            if fits and predicate in (None, triple.predicate):
                yield triple
        yield from self._edits.added_like(subject, predicate, value)


@cache
def _checked_properties() -> frozenset[NamedNode]:
    """Those that the errors' own queries name."""
    rules = (rule for rule in packaged_rules().values() if rule.severity is Severity.ERROR)
    names = {name for rule in rules for name in re.findall(r"\b(skos|skosxl):([a-z]\w+)", rule.select)}
    named = ((SKOS if prefix == "skos" else SKOSXL)[name] for prefix, name in names)
    return frozenset({RDF.type, RDFS.subClassOf, *named})
