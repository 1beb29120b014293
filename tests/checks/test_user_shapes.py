import io
import tarfile
from collections import Counter
from pathlib import Path
from urllib.parse import urlparse

import pyshacl
import pytest
import rdflib
from rdflib import RDF, SH

import kgtool
from kgtool.checks.report_formats import write_report

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
SHT = rdflib.Namespace("http://www.w3.org/ns/shacl-test#")


@pytest.fixture
def own_findings(turtle):
    def own_findings(data, shapes):
        report = kgtool.check(turtle(data), shapes=turtle(shapes, "shapes.ttl"))
        return [finding for finding in report.findings if finding.check.startswith("shacl-")]

    return own_findings


def test_a_users_shape_gives_a_finding_with_labels_and_its_severity(own_findings):
    [finding] = own_findings(
        ':a a skos:Concept ; skos:prefLabel "Ant"@en .',
        """:S sh:targetClass skos:Concept ;
           sh:property [ sh:path skos:notation ; sh:minCount 1 ;
               sh:severity sh:Warning ; sh:message "needs a code" ] .""",
    )
    assert (finding.check, finding.severity) == ("shacl-min-count", "warning")
    assert finding.message == "“Ant” skos:notation: needs a code"


def test_datatypes_are_checked_as_written_though_oxigraph_respells_them(own_findings):
    shapes = ":S sh:targetSubjectsOf :n ; sh:property [ sh:path :n ; sh:datatype xsd:int ] ."
    [finding] = own_findings(':a :n "01"^^xsd:int . :b :n 1 .', shapes)
    assert finding.focus == ("https://example.org/b",)


def test_sparql_targets_are_not_silently_skipped(own_findings):
    target = '[ a sh:SPARQLTarget ; sh:select "SELECT ?this WHERE { ?this ?p 1 }" ]'
    assert len(own_findings(":a :n 1 .", f":S a sh:NodeShape ; sh:target {target} ; sh:class :C .")) == 1


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (":S sh:targetNode :a ; sh:property [ sh:path :n ; sh:mincount 1 ] .", "Did you mean sh:minCount"),
        (":a :b :c .", "no SHACL shapes"),
        (':S sh:targetNode :a ; sh:pattern "(" .', "cannot be used"),
        (
            ':S sh:targetNode :a ; sh:sparql [ sh:select "SELECT $this { MINUS { $this ?p 1 } }" ] .',
            "MINUS",
        ),
    ],
)
def test_shapes_that_cannot_work_are_refused(own_findings, shapes, message):
    with pytest.raises(kgtool.InputError, match=message):
        own_findings(":a :n 1 .", shapes)


@pytest.mark.parametrize(
    "query", ["SELECT ?this WHERE { SERVICE <%s> { ?this ?p ?o } }", "SELECT ?this FROM <%s> { ?this ?p ?o }"]
)
def test_a_query_in_shapes_fetches_nothing(own_findings, query, silent_server):
    target = f'[ a sh:SPARQLTarget ; sh:select "{query % silent_server.address}" ]'
    with pytest.raises(kgtool.KgtoolError, match="fetches nothing"):
        own_findings(":a :n 1 .", f":S a sh:NodeShape ; sh:target {target} ; sh:class :C .")
    assert not silent_server.was_called()


def outcome(report, root):
    """A report's results by what the suite compares, with blank nodes left nameless."""

    def term(result, name):
        value = report.value(result, name)
        return "blank" if isinstance(value, rdflib.BNode) else value

    compared = [
        SH.focusNode,
        SH.resultPath,
        SH.value,
        SH.resultSeverity,
        SH.sourceShape,
        SH.sourceConstraintComponent,
    ]
    return Counter(
        tuple(term(result, name) for name in compared) for result in report.objects(root, SH.result)
    )


def through_kgtool(data, shapes):
    stream = io.BytesIO()
    try:
        write_report(kgtool.check(data, shapes=shapes), stream, "turtle")
    except kgtool.KgtoolError:
        return SHT.Failure
    return outcome(rdflib.Graph().parse(data=stream.getvalue(), format="turtle"), None)


def through_pyshacl(data, shapes):
    try:
        report = pyshacl.validate(str(data), shacl_graph=str(shapes))[1]
    except (pyshacl.errors.ReportableRuntimeError, NotImplementedError):
        return SHT.Failure
    return outcome(report, None) if isinstance(report, rdflib.Graph) else SHT.Failure


@pytest.mark.filterwarnings("ignore:Parsing weird boolean:UserWarning:rdflib.term")
def test_the_w3c_suite_passes_wherever_pyshacl_alone_does(shared_data, tmp_path):
    with tarfile.open(shared_data / "w3c-shacl-tests.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    cases, ours, theirs = set(), set(), set()
    for file in sorted(tmp_path.rglob("*.ttl")):
        manifest = rdflib.Graph().parse(file)
        for case in manifest.subjects(RDF.type, SHT.Validate):
            action, result = manifest.value(case, MF.action), manifest.value(case, MF.result)
            files = [
                Path(urlparse(manifest.value(action, name)).path) for name in (SHT.dataGraph, SHT.shapesGraph)
            ]
            expected = result if result == SHT.Failure else outcome(manifest, result)
            name = str(file.relative_to(tmp_path))
            cases.add(name)
            for passed, engine in (ours, through_kgtool), (theirs, through_pyshacl):
                if engine(*files) == expected:
                    passed.add(name)
    print(f"Of {len(cases)} cases kgtool passes {len(ours)}, and pySHACL alone {len(theirs)}.")
    assert len(theirs) > 100
    assert theirs - ours == set()
