"""A report as text, JSON, a SHACL validation report or an HTML page. Each comes in pieces, to be streamed."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kgtool.checks.findings import Cause, Finding
from kgtool.checks.node_labels import printable
from kgtool.checks.report import Report
from kgtool.checks.shapes import CHECK, SEVERITIES
from kgtool.errors import KgtoolError
from kgtool.formats.files import replacing
from kgtool.namespaces import PREFIXES, RDF, SH
from kgtool.store.graph import Term

#: How many findings of one check are shown.
IN_TEXT, IN_PAGE = 5, 1000
_FORMS_BY_EXTENSION = {".json": "json", ".ttl": "turtle", ".html": "html", ".htm": "html", ".txt": "text"}
_SHACL_SEVERITIES = {severity: node for node, severity in SEVERITIES.items()}


def form_of(path: Path, form: str | None) -> str:
    if form and form not in _FORMS_BY_EXTENSION.values():
        raise KgtoolError(f"There is no format {form!r}. Choose text, json, turtle or html.")
    if not (form := form or _FORMS_BY_EXTENSION.get(path.suffix.lower() or ".txt")):
        raise KgtoolError(f"{path}: the name must end in {', '.join(_FORMS_BY_EXTENSION)}, or give --format.")
    return form


def save_report(report: Report, path: Path, form: str, *, everything: bool) -> None:
    with replacing(path) as file:
        write_report(report, file, form, everything=everything)


def write_report(report: Report, stream: BinaryIO, form: str = "text", *, everything: bool = False) -> None:
    """Write `text`, `json`, `turtle` or `html`. Text and HTML are cut short without `everything`."""
    if form == "turtle":
        serialize(_shacl_report(report), stream, RdfFormat.TURTLE, prefixes=PREFIXES | {"check": CHECK.iri})
        return
    pieces = {"text": text_lines, "json": _json_lines, "html": _page}[form](report, everything)
    stream.writelines(f"{piece}\n".encode() for piece in pieces)


def text_lines(report: Report, everything: bool = False) -> Iterator[str]:
    limit = None if everything else IN_TEXT
    for severity, rule, findings in report.groups():
        yield f"{severity}: {rule.title} ({rule.check}, {len(findings):,})"
        for finding in findings[:limit]:
            yield f"  {finding.message}" + (f" [{finding.key}]" if everything else "")
            yield from (f"      {_cause(cause)}" for cause in finding.causes[:limit])
            yield from _more(len(finding.causes), limit, "      ")
        yield from _more(len(findings), limit, "  ")
        yield f"  Rule: {rule.rule}"
        yield f"  Remedy: {rule.remedy}"
        yield ""
    yield printable(report.headline())
    if report.repairs:
        name = report.repairs.name
        yield f"Repairs proposed: {report.repairs.predictions:,}. See them with: kgtool review list {name}"


def _more(total: int, limit: int | None, indent: str) -> list[str]:
    return [f"{indent}… and {total - limit:,} more (--all shows them)"] if limit and total > limit else []


def _cause(cause: Cause) -> str:
    score = "" if cause.score is None else f", score {cause.score:.2f}"
    return f"{cause.run} no. {cause.number}{score}: {cause.statement}"


def _json_lines(report: Report, _: bool) -> Iterator[str]:
    """A finding a line: indenting would make Python's encoder several times slower."""

    def described(finding: Finding, **more: str) -> dict[str, object]:
        rule = report.rules[finding.check]
        return {
            "check": finding.check,
            "severity": finding.severity,
            "focus": finding.focus,
            "message": finding.message,
            "rule": rule.rule,
            "remedy": rule.remedy,
            "key": finding.key,
            "causes": [asdict(cause) for cause in finding.causes],
            **more,
        }

    encode = json.JSONEncoder(ensure_ascii=False).encode
    head = {
        "graph": report.graph,
        "run": report.run,
        "counts": report.counts(),
        "in_baseline": report.in_baseline,
        "repairs": report.repairs.name if report.repairs else None,
        "waived": [described(each.finding, reason=each.reason) for each in report.waived],
    }
    yield encode(head).removesuffix("}") + ', "findings": ['
    for number, finding in enumerate(report.findings, 1):
        yield encode(described(finding)) + ("," if number < len(report.findings) else "")
    yield "]}"


def _shacl_report(report: Report) -> Iterator[Triple]:
    root, numbers = BlankNode("report"), count(1)
    yield Triple(root, RDF.type, SH.ValidationReport)
    yield Triple(root, SH.conforms, Literal(not report.findings))
    for finding in report.findings:
        if finding.described:
            yield Triple(root, SH.result, finding.described[0].subject)
            yield from finding.described
        component = (
            SH.SPARQLConstraintComponent if report.rules[finding.check].select else CHECK[finding.check]
        )
        for focus, path, value in finding.results:
            node = BlankNode(f"result{next(numbers)}")
            yield Triple(root, SH.result, node)
            properties: dict[NamedNode, Term | None] = {
                RDF.type: SH.ValidationResult,
                SH.resultSeverity: _SHACL_SEVERITIES[finding.severity],
                SH.sourceShape: CHECK[finding.check],
                SH.sourceConstraintComponent: component,
                SH.focusNode: focus,
                SH.resultPath: path,
                SH.value: focus if value is None else value,
                SH.resultMessage: Literal(finding.message),
            }
            yield from (Triple(node, key, term) for key, term in properties.items() if term is not None)


def _page(report: Report, everything: bool) -> Iterator[str]:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kgtool.checks", "."), autoescape=True, trim_blocks=True
    )
    limit = None if everything else IN_PAGE
    yield templates.get_template("report.html").render(report=report, limit=limit, cause=_cause)
