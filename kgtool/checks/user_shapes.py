"""Users' own SHACL shapes, which pySHACL evaluates on the graph as it was written."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pyshacl
import rdflib
from pyoxigraph import BlankNode, Literal, NamedNode, Triple
from pyshacl import monkey
from rdflib.plugins import sparql

from kgtool.checks.findings import Finding, Severity, term_id
from kgtool.checks.node_labels import Names, printable
from kgtool.checks.shapes import SEVERITIES, Rule
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.sources import read_source
from kgtool.namespaces import OWL, SH, XSD
from kgtool.store.graph import Node, Term, text_of

log = logging.getLogger(__name__)

# rdflib leaves Python's keywords out of its list; the empty name is the namespace itself.
_ALSO_KNOWN = {"and", "class", "in", "not", "or", ""}


class UserShapes:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._name = ", ".join(map(str, paths))
        reading = read_source(list(paths))
        self._triples = list(reading.triples)
        self._prefixes = reading.prefixes
        self._refuse_silent_passes()
        if any(triple.predicate == OWL.imports for triple in self._triples):
            log.warning("%s: owl:imports is not fetched. Give imported shapes with --shapes too.", self._name)
        #: What to say about each check that has given a finding.
        self.rules: dict[str, Rule] = {}

    def findings(self, data: Iterable[Triple], names: Names) -> list[Finding]:
        try:
            with _offline():
                _, report, _ = pyshacl.validate(
                    self._graph(data), shacl_graph=self._shapes(), advanced=True, inplace=True
                )
        except KgtoolError:
            raise
        except Exception as error:  # pySHACL lets through whatever a bad shape makes rdflib or re raise
            report = error
        if not isinstance(report, rdflib.Graph):
            raise InputError(self._name, f"the shapes cannot be used: {getattr(report, 'message', report)}")
        return [self._finding(report, result, names) for result in report.objects(None, rdflib.SH.result)]

    def _refuse_silent_passes(self) -> None:
        used = {
            term.value.removeprefix(SH.iri)
            for triple in self._triples
            for term in (triple.predicate, triple.object)
            if isinstance(term, NamedNode) and term.value.startswith(SH.iri)
        }
        if not used:
            raise InputError(self._name, "there are no SHACL shapes in it")
        known = {str(term).removeprefix(SH.iri) for term in dir(rdflib.SH)} | _ALSO_KNOWN
        for name in sorted(used - known):
            cause = f"sh:{name} is not part of SHACL"
            # A class is no correction for a property.
            alike = [each for each in known if each[:1].isupper() == name[0].isupper()]
            if close := get_close_matches(name, alike, n=1, cutoff=0.8):
                raise InputError(self._name, cause, remedy=f"Did you mean sh:{close[0]}?")
            log.warning("%s: %s, and has no effect.", self._name, cause)

    def _shapes(self) -> rdflib.Graph:
        # As pySHACL reads a file of shapes: only "true" switches a constraint on, and "1" does not.
        monkey.rdflib_bool_patch()  # type: ignore[no-untyped-call]
        try:
            return self._graph(self._triples)
        finally:
            monkey.rdflib_bool_unpatch()  # type: ignore[no-untyped-call]

    def _graph(self, triples: Iterable[Triple]) -> rdflib.Graph:
        graph = rdflib.Graph()
        for prefix, iri in self._prefixes.items():
            graph.bind(prefix, iri)
        for subject, predicate, value in triples:
            graph.add((_to_rdflib(subject), _to_rdflib(predicate), _to_rdflib(value)))
        return graph

    def _finding(self, report: rdflib.Graph, result: rdflib.Node, names: Names) -> Finding:
        described = [
            Triple(_node(subject), NamedNode(str(predicate)), _from_rdflib(value))
            for subject, predicate, value in report.cbd(result)
        ]
        own = [triple for triple in described if triple.subject == _from_rdflib(result)]
        stated: dict[NamedNode, Term] = {triple.predicate: triple.object for triple in sorted(own, key=str)}
        focus, path, value = stated[SH.focusNode], stated.get(SH.resultPath), stated.get(SH.value)
        shape, component = stated[SH.sourceShape], stated[SH.sourceConstraintComponent]
        kind = re.split("[#/:]", text_of(component))[-1].removesuffix("ConstraintComponent")
        check = "shacl-" + re.sub("(?<=[a-z])(?=[A-Z])", "-", kind).lower()
        severity = SEVERITIES.get(stated[SH.resultSeverity], Severity.WARNING)
        self.rules[check] = Rule(
            check,
            severity,
            f"Your shapes: {kind}",
            f"A constraint in {self._name}.",
            "Change the data to fit.",
        )
        path = path if isinstance(path, NamedNode) else None
        place = " ".join(
            names(term) for term in (focus, path, value if value != focus else None) if term is not None
        )
        message = (
            text_of(stated[SH.resultMessage]) if SH.resultMessage in stated else f"breaks {names(shape)}"
        )
        # The id of a blank shape changes when its file is edited.
        identity = (shape if isinstance(shape, NamedNode) else None, focus, path, value)
        return Finding(
            check,
            severity,
            (term_id(focus),),
            f"{place}: {printable(message)}",
            parts=(" ".join(term_id(term) for term in identity if term is not None),),
            triples=(Triple(focus, path, value),) if isinstance(focus, Node) and path and value else (),
            described=tuple(dict.fromkeys([*own, *described])),
        )


@contextmanager
def _offline() -> Iterator[None]:
    """rdflib fetches what FROM and SERVICE name, and pySHACL looks for SERVICE only in constraints."""

    def refuse_service(context: object, part: Any) -> None:
        if part.name == "ServiceGraphPattern" or part.datasetClause:
            raise KgtoolError("A query in the shapes uses FROM or SERVICE, and kgtool fetches nothing.")
        raise NotImplementedError

    loading, sparql.SPARQL_LOAD_GRAPHS = sparql.SPARQL_LOAD_GRAPHS, False
    sparql.CUSTOM_EVALS[__name__] = refuse_service
    # An ill-typed literal is a finding, and rdflib would also log it with a traceback.
    term_log = logging.getLogger("rdflib.term")
    silenced, term_log.disabled = term_log.disabled, True
    try:
        yield
    finally:
        sparql.SPARQL_LOAD_GRAPHS, term_log.disabled = loading, silenced
        del sparql.CUSTOM_EVALS[__name__]


# Term by term, because parsing would rename the blank nodes that findings point at.
def _to_rdflib(term: Term) -> rdflib.Node:
    if isinstance(term, Literal):
        datatype = None if term.language or term.datatype == XSD.string else term.datatype.value
        return rdflib.Literal(term.value, lang=term.language, datatype=datatype, normalize=False)
    return rdflib.BNode(term.value) if isinstance(term, BlankNode) else rdflib.URIRef(text_of(term))


def _from_rdflib(term: rdflib.Node) -> Term:
    if isinstance(term, rdflib.Literal):
        datatype = NamedNode(term.datatype) if term.datatype else None
        return Literal(str(term), language=term.language, datatype=datatype)
    return _node(term)


def _node(term: rdflib.Node) -> Node:
    return BlankNode(str(term)) if isinstance(term, rdflib.BNode) else NamedNode(str(term))
