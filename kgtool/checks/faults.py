"""Check a graph against the packaged shapes."""

from collections.abc import Iterable

from pyoxigraph import Store

from kgtool.checks.findings import Finding, Severity
from kgtool.checks.findings import new_findings as new_findings
from kgtool.checks.paths import PathChecks
from kgtool.checks.shapes import packaged_rules
from kgtool.checks.solutions import query_findings
from kgtool.checks.wording import Names


def find_faults(
    graph: Store, *, errors_only: bool = False, language: str = "en", names: Names | None = None
) -> list[Finding]:
    """The faults of the default graph, gravest first, in an order that depends only on its content.

    The graph is only read. Messages name concepts by their labels, in `language` where they have one.
    """
    names = names or Names(graph, language)
    by_algorithm = PathChecks(graph, names).by_name
    findings: list[Finding] = []
    for rule in packaged_rules().values():
        if errors_only and rule.severity is not Severity.ERROR:
            continue
        algorithm = by_algorithm.get(rule.check)
        findings += algorithm(rule) if algorithm else query_findings(rule, graph, names)
    return in_order(findings)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: (found.severity.rank, found.check, found.message, found.parts))
