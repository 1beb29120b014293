"""OWL consistency of a graph and its axioms, and the statements responsible for a clash."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeGuard

import rustworkx as rx
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse

from kgtool.checks.findings import Finding, Result, Severity, term_id
from kgtool.checks.node_labels import Names
from kgtool.checks.shapes import Rule
from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import read_input
from kgtool.namespaces import ITS, OWL, RDF, RDFS, SMS, XSD
from kgtool.packaged import packaged_path
from kgtool.store.graph import Term, apart

log = logging.getLogger(__name__)

SECONDS = 120.0
INCONSISTENCY = Rule(
    "owl-inconsistent",
    Severity.ERROR,
    "Statements that cannot all be true",
    "The graph must be consistent with its OWL axioms and those of SKOS and SoMeSci.",
    "Remove or correct one of the statements, then check again: clashes are shown one at a time.",
)
_BUILT_IN = (RDF.iri, RDFS.iri, OWL.iri, XSD.iri)
_PROPERTY_KINDS = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty)
_ON_CLASSES = (RDFS.subClassOf, OWL.disjointWith, OWL.equivalentClass)
_ON_PROPERTIES = (RDFS.subPropertyOf, OWL.equivalentProperty, OWL.propertyDisjointWith, OWL.inverseOf)
_CANARY = Triple(NamedNode("urn:kgtool:canary"), RDF.type, OWL.Nothing)
#: One statement or axiom: a triple, or several that blank nodes join.
Unit = tuple[Triple, ...]


class Consistency:
    def __init__(self, axioms: Sequence[Path], timeout: float) -> None:
        self._axioms = list(apart(read_input(axioms).triples, "axiom")) if axioms else []
        self._timeout = timeout

    def findings(self, data: Iterable[Triple], names: Names) -> list[Finding]:
        from kgtool.checks.hermit import Hermit

        self._hermit = Hermit(self._timeout)
        self._background, units = _prepare(list(dict.fromkeys(chain(data, self._axioms))))
        try:
            # When HermiT's Turtle parser fails, another may take the file for an empty ontology.
            first = self._first_inconsistent([units, [*units, (_CANARY,)]])
        except TimeoutError:
            raise KgtoolError(
                f"HermiT gave no answer in {self._timeout:g} s. Allow more with --timeout."
            ) from None
        if first is None:
            raise KgtoolError("HermiT could not read the graph, so its consistency is unknown.")
        if first == 1:
            return []
        culprits: list[Unit] = []
        try:
            self._narrow(units, culprits)
            lead = "These cannot all be true: "
        except TimeoutError:
            lead = "The graph is inconsistent, and the time limit ended the search for the cause. "
            lead += "These take part: " if culprits else "Allow more with --timeout"
        triples = tuple(sorted(chain(*culprits), key=str))
        focus = sorted({each.subject for each in triples if isinstance(each.subject, NamedNode)}, key=str)
        finding = Finding(
            INCONSISTENCY.check,
            INCONSISTENCY.severity,
            tuple(map(term_id, focus)),
            lead + "; ".join(map(names.statement, triples)),
            parts=tuple(map(str, triples)) or ("",),
            triples=triples,
            results=tuple(map(Result, focus or [OWL.Thing])),
        )
        return [finding]

    def _narrow(self, suspects: list[Unit], culprits: list[Unit]) -> None:
        """Fill `culprits` until they clash, with none to spare.

        The shortest run of suspects that clashes with the culprits ends in another culprit, and whatever
        follows it can be forgotten. Putting the culprits' neighbours first keeps the questions small.
        """
        while length := self._shortest_clash(culprits, suspects):
            culprits.append(suspects[length - 1])
            near = set(_terms(culprits))
            suspects = sorted(suspects[: length - 1], key=lambda unit: near.isdisjoint(_terms([unit])))

    def _shortest_clash(self, culprits: list[Unit], suspects: list[Unit]) -> int:
        low, high = 0, len(suspects)
        lengths = [0, *(4**power for power in range(12) if 4**power < high)] if high else []
        while lengths:
            first = self._first_inconsistent([*culprits, *suspects[:length]] for length in lengths)
            if first is not None:
                high = lengths[first]
            if first != 0:
                low = lengths[-1 if first is None else first - 1] + 1
            # Starting Java costs about as much as reading 20,000 statements.
            ways = max(2, min(16, 20_000 // (high + 1)))
            lengths = sorted({low + (high - low) * way // ways for way in range(1, ways)} - {high})
        return high

    def _first_inconsistent(self, choices: Iterable[Sequence[Unit]]) -> int | None:
        return self._hermit.first_inconsistent(chain(self._background, *units) for units in choices)


def _prepare(triples: list[Triple]) -> tuple[list[Triple], list[Unit]]:
    """Our axioms and the declarations, which every question includes, and the statements that can clash."""
    if any(triple.predicate == OWL.imports for triple in triples):
        log.warning("owl:imports is not fetched. Give imported ontologies with --axioms.")
    ours = _packaged_axioms("skos")
    if any(each.predicate == ITS.taClassRef or each.predicate.value.startswith(SMS.iri) for each in triples):
        ours += apart(_packaged_axioms("somesci"), "somesci")
        # A phrase names its classes as values, which to OWL says nothing of the phrase.
        triples = [
            Triple(each.subject, RDF.type, each.object)
            if each.predicate == ITS.taClassRef and _is_users(each.object)
            else each
            for each in triples
        ]
    kinds = _property_kinds([*ours, *triples])
    classes: set[Term] = {each.object for each in triples if each.predicate in (RDF.type, *_ON_CLASSES)}
    classes |= {each.subject for each in triples if each.predicate in _ON_CLASSES}
    background = ours + [Triple(name, RDF.type, kind) for name, kind in kinds.items()]
    background += [Triple(name, RDF.type, OWL.Class) for name in classes if _is_users(name)]
    notes = {name for name, kind in kinds.items() if kind == OWL.AnnotationProperty}
    notes |= {RDFS.label, RDFS.comment, RDFS.seeAlso, RDFS.isDefinedBy, OWL.deprecated}
    given = set(background)
    logical = [each for each in triples if each.predicate not in notes and each not in given]
    # Axioms first: a clash needs some, and there are few.
    units = sorted(_units(logical), key=lambda unit: (not _is_axiom(unit[0]), str(unit[0])))
    return background, units


def _packaged_axioms(name: str) -> list[Triple]:
    return [
        quad.triple for quad in parse(path=packaged_path(f"ontologies/{name}.ttl"), format=RdfFormat.TURTLE)
    ]


def _property_kinds(triples: list[Triple]) -> dict[NamedNode, NamedNode]:
    """HermiT takes an undeclared property for an annotation, and silently ignores the axioms about it."""
    kinds: dict[Term, NamedNode] = {}
    for subject, predicate, value in triples:
        if predicate == RDF.type and value in _PROPERTY_KINDS:
            kinds.setdefault(subject, value)
    in_axioms = set(_terms([(each,) for each in triples if _is_axiom(each)]))
    for _, predicate, value in triples:
        if predicate not in kinds:
            used_as = OWL.DatatypeProperty if isinstance(value, Literal) else OWL.ObjectProperty
            kinds[predicate] = used_as if predicate in in_axioms else OWL.AnnotationProperty
    joined = [(each.subject, each.object) for each in triples if each.predicate in _ON_PROPERTIES]
    while new := {
        b: kinds[a] for pair in joined for a, b in (pair, pair[::-1]) if a in kinds and b not in kinds
    }:
        kinds |= new
    return {name: kind for name, kind in kinds.items() if _is_users(name)}


def _units(triples: list[Triple]) -> Iterator[Unit]:
    blanks: dict[Term, int] = {}
    joined: rx.PyGraph[None, None] = rx.PyGraph()
    touching: dict[int, list[Triple]] = defaultdict(list)
    for triple in triples:
        ends = [blanks.setdefault(end, len(blanks)) for end in triple if isinstance(end, BlankNode)]
        if ends:
            joined.extend_from_edge_list([(ends[0], ends[-1])])
            touching[ends[0]].append(triple)
        else:
            yield (triple,)
    for component in rx.connected_components(joined):
        yield tuple(sorted((triple for node in component for triple in touching[node]), key=str))


def _is_users(term: Term) -> TypeGuard[NamedNode]:
    return isinstance(term, NamedNode) and not term.value.startswith(_BUILT_IN)


def _is_axiom(triple: Triple) -> bool:
    return not _is_users(triple.object if triple.predicate == RDF.type else triple.predicate)


def _terms(units: Iterable[Unit]) -> Iterator[Term]:
    """The subjects and objects of statements, without the terms of RDF and OWL."""
    return (term for triple in chain(*units) for term in (triple.subject, triple.object) if _is_users(term))
