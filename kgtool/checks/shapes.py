"""The packaged SHACL shapes, read as rules that can run over a whole graph at once."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyoxigraph import NamedNode, RdfFormat, Store

from kgtool.checks.findings import Severity
from kgtool.namespaces import SH, Namespace
from kgtool.packaged import packaged_path
from kgtool.store.graph import Graph, Term

CHECK = Namespace("urn:kgtool:check:")
PLACEHOLDER = re.compile(r"\{[$?](\w+)\}")
SEVERITIES: dict[Term, Severity] = {
    SH.Violation: Severity.ERROR,
    SH.Warning: Severity.WARNING,
    SH.Info: Severity.ADVICE,
}


@dataclass(frozen=True)
class Rule:
    check: str
    severity: Severity
    title: str
    rule: str
    remedy: str
    message: str = ""
    select: str = ""
    #: The variables that hold a finding's focus.
    about: tuple[str, ...] = ("this",)
    #: Solutions that agree in these variables are one finding. None makes each its own.
    one_per: tuple[str, ...] | None = None
    #: One finding lists all the concepts with the same message.
    summary: bool = False
    #: The focus node of a shape that looks at the graph as a whole.
    target: NamedNode | None = None


def shape_files() -> list[Path]:
    return sorted(packaged_path("shapes").glob("*.ttl"))


@cache
def packaged_rules() -> dict[str, Rule]:
    """Every packaged shape by the name of its check, gravest first."""
    shapes = Store()
    for file in shape_files():
        shapes.load(path=file, format=RdfFormat.TURTLE)
    rules = [
        Rule(
            check=row["shape"].value.removeprefix(CHECK.iri),
            severity=SEVERITIES[row["severity"]],
            title=row["title"].value,
            rule=row["rule"].value,
            remedy=row["remedy"].value,
            message=row["message"].value,
            select=row["prefixes"].value + row["select"].value,
            about=tuple(row["about"].value.split()) if row["about"] is not None else ("this",),
            one_per=tuple(row["onePer"].value.split()) if row["onePer"] is not None else None,
            summary=row["summary"] is not None,
            target=row["target"],
        )
        for row in Graph(shapes).select("reasoning/shapes")
    ]
    return {rule.check: rule for rule in sorted(rules, key=lambda rule: (rule.severity.rank, rule.check))}
