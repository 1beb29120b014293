import pyshacl
import pytest
import rdflib
from pyoxigraph import RdfFormat, Store

from kgtool.checks.faults import find_faults
from kgtool.checks.findings import term_id
from kgtool.checks.shapes import CHECK, shape_files
from kgtool.namespaces import PREFIXES

HEADER = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items()) + (
    "@prefix : <https://example.org/> .\n"
)


@pytest.fixture(scope="session")
def graph_of():
    """Turtle without its prefixes, as an in-memory store."""

    def graph_of(body):
        graph = Store()
        graph.load(HEADER + body, RdfFormat.TURTLE)
        return graph

    return graph_of


@pytest.fixture(scope="session")
def both_engines(graph_of):
    """The validation results of some checks: kgtool's, and those of pySHACL alone on rdflib."""
    shapes = rdflib.Graph()
    for file in shape_files():
        shapes.parse(file)

    def both_engines(body, checks):
        ours = {
            (finding.check, term_id(focus), path and path.value, (focus if value is None else value).value)
            for finding in find_faults(graph_of(body))
            if finding.check in checks
            for focus, path, value in finding.results
        }
        data = rdflib.Graph().parse(data=HEADER + body)
        _, report, _ = pyshacl.validate(
            data, shacl_graph=shapes, use_shapes=[CHECK.iri + name for name in checks]
        )
        sh = rdflib.SH
        theirs = {
            (
                report.value(result, sh.sourceShape).removeprefix(CHECK.iri),
                str(report.value(result, sh.focusNode)),
                report.value(result, sh.resultPath) and str(report.value(result, sh.resultPath)),
                str(report.value(result, sh.value)),
            )
            for result in report.objects(None, sh.result)
        }
        return ours, theirs

    return both_engines
