"""Check a graph against the packaged shapes."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pyoxigraph import Quad, Store, Triple

from kgtool.checks.entailment import entailed
from kgtool.checks.findings import Finding, Severity
from kgtool.checks.node_labels import Names
from kgtool.checks.paths import PathChecks
from kgtool.checks.shapes import packaged_rules
from kgtool.checks.solutions import query_findings, solve
from kgtool.errors import KgtoolError
from kgtool.namespaces import DCTERMS, KG, NIF, RDF, SKOS, SKOSXL
from kgtool.parallel import core_count
from kgtool.store.graph import Node

_CHECKED_KINDS = (
    SKOS.Concept,
    SKOS.ConceptScheme,
    KG.Run,
    DCTERMS.BibliographicResource,
    NIF.ContextCollection,
)
_CHECKED_PROPERTIES = (
    SKOS.prefLabel,
    SKOSXL.prefLabel,
    SKOS.broader,
    SKOS.narrower,
    SKOS.related,
    NIF.anchorOf,
)


def find_faults(
    graph: Store, *, only: Collection[str] | None = None, language: str = "en", names: Names | None = None
) -> list[Finding]:
    """The faults of the default graph, gravest first, in an order that depends only on its content.

    `only` names the checks to run. The links and deprecations that the graph implies are added to it.
    Messages name concepts by their labels, in `language` where they have one.
    """
    names = names or Names(graph, language)
    if implied := entailed(graph):
        graph.extend(Quad(*triple) for triple in implied)
    by_algorithm = PathChecks(graph, names).by_name
    rules = [rule for rule in packaged_rules().values() if only is None or rule.check in only]
    findings: list[Finding] = []
    solvers = ThreadPoolExecutor(core_count())
    try:
        # Advice first: it has the most solutions, which are then worded while other queries run.
        queried = [rule for rule in reversed(rules) if rule.check not in by_algorithm]
        solved = {rule: solvers.submit(solve, rule, graph) for rule in queried}
        for rule in (each for each in rules if each not in solved):
            findings += by_algorithm[rule.check](rule)
        for rule, solutions in solved.items():
            findings += query_findings(rule, solutions.result(), names)
    finally:
        solvers.shutdown(cancel_futures=True)
    return in_order(_as_stated(each, implied) for each in findings) if implied else in_order(findings)


def _as_stated(finding: Finding, implied: dict[Triple, Triple]) -> Finding:
    """A repair must name a statement that the vocabulary has."""

    def stated(link: Triple) -> Triple:
        back = {SKOS.broader: SKOS.narrower, SKOS.related: SKOS.related}.get(link.predicate)
        inverse = Triple(link.object, back, link.subject) if back and isinstance(link.object, Node) else link
        return implied.get(link) or implied.get(inverse, link)

    return replace(finding, triples=tuple(map(stated, finding.triples)))


def require_checked_content(graph: Store, name: str, findings: Iterable[Finding]) -> None:
    """A graph that no check applies to has not passed."""
    marks = [(RDF.type, kind) for kind in _CHECKED_KINDS] + [(each, None) for each in _CHECKED_PROPERTIES]
    marks += [(SKOS[f"{kind}Match"], None) for kind in ("exact", "close", "broad", "narrow", "related")]
    if not any(each.severity is Severity.ERROR for each in findings) and not any(
        next(graph.quads_for_pattern(None, *mark), None) for mark in marks
    ):
        raise KgtoolError(
            f"{name} holds no SKOS concepts, so there is nothing to check. For OWL or other RDF, "
            "give --owl or your own --shapes."
        )


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: (found.severity.rank, found.check, found.message, found.parts))
