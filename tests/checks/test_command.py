"""`kgtool check` as a user or a CI job calls it."""

import json
import subprocess
import sys
from collections import Counter

import lxml.html
import pytest
import rdflib
from click.testing import CliRunner

import kgtool
from kgtool.cli import main

SOUND = """:s a skos:ConceptScheme ; skos:prefLabel "S"@en ; skos:hasTopConcept :c .
:a a skos:Concept ; skos:prefLabel "<b>Ant</b>"@en ; skos:broader :b .
:b a skos:Concept ; skos:prefLabel "Bee"@en ; skos:broader :c .
:c a skos:Concept ; skos:prefLabel "Cat"@en . """
CLASH = SOUND + ":a skos:related :c . :c skos:related :a . "


def check(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)


def as_json(*arguments):
    return json.loads(check(*arguments, "--format", "json").stdout)


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        (SOUND, [], 0),
        (SOUND, ["--fail-on", "warning"], 0),
        (SOUND, ["--fail-on", "advice"], 1),
        (SOUND + ":a skos:broader :c .", ["--fail-on", "warning"], 1),
        (CLASH, [], 1),
        (CLASH, ["--fail-on", "never"], 0),
        (CLASH + ":broken", [], 2),
        (CLASH, ["--with", "nothing"], 2),
    ],
)
def test_the_exit_status_tells_findings_from_failure(turtle, store, body, options, status):
    assert check(turtle(body), *options).exit_code == status
    assert not store.exists()


def test_json_keeps_the_contract(turtle):
    finding = as_json(turtle(CLASH))["findings"][0]
    assert (finding["check"], finding["severity"]) == ("related-clash", "error")
    assert finding["focus"] == ["https://example.org/a", "https://example.org/c"]
    assert "Cat" in finding["message"]


def test_text_is_brief_and_gives_rule_and_remedy(turtle):
    path = turtle("".join(f":c{number} skos:broader :c{number} ." for number in range(20)))
    text = check(path).stdout
    assert text.count("is its own ancestor") == 5
    assert "15 more" in text and "Rule: " in text and "Remedy: " in text
    assert check(path, "--all").stdout.count("is its own ancestor") == 20


def test_turtle_is_a_shacl_report(turtle):
    report = rdflib.Graph().parse(data=check(turtle(CLASH), "--format", "turtle").stdout)
    assert [each.value for each in report.objects(None, rdflib.SH.conforms)] == [False]
    [result] = report.subjects(rdflib.SH.resultSeverity, rdflib.SH.Violation)
    assert str(report.value(result, rdflib.SH.focusNode)) == "https://example.org/a"


def test_the_page_is_self_contained_and_keeps_labels_as_text(turtle, tmp_path):
    check(turtle(CLASH), "-o", tmp_path / "report.html")
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    assert "“<b>Ant</b>” is related to its ancestor" in page.text_content()
    assert not page.xpath("//script | //*[@src or @href]")


def test_the_report_cannot_overwrite_the_vocabulary(turtle):
    path = turtle(CLASH)
    assert check(path, "-o", path).exit_code == check(path, "--write-baseline", path).exit_code == 2
    assert CLASH in path.read_text()


def test_a_baseline_hides_old_findings_only(turtle, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert check(turtle(CLASH), "--write-baseline", baseline).exit_code == 0
    assert (
        check(turtle(CLASH.replace("Cat", "Dog")), "--baseline", baseline, "--fail-on", "advice").exit_code
        == 0
    )
    worse = as_json(turtle(CLASH + ':c skos:altLabel "Cat"@en .'), "--baseline", baseline)
    assert [finding["check"] for finding in worse["findings"]] == ["label-clash"]
    assert check(turtle(CLASH), "--baseline", turtle(CLASH)).exit_code == 2


def test_waivers_cover_a_concept_a_key_or_a_whole_check(turtle, tmp_path):
    path, waivers = turtle(CLASH), tmp_path / "waivers.csv"
    key = as_json(path)["findings"][0]["key"]
    waivers.write_text(
        f"Check;Concept;Key;Reason\nrelated-clash;;{key};agreed\nno-outside-link;;;internal\n"
        "undocumented;https://example.org/b;;obvious\norphan;;;stale\n"
    )
    report = as_json(path, "--waivers", waivers)
    assert [each["reason"] for each in report["waived"]] == ["agreed", "internal", "obvious"]
    assert report["findings"][-1]["focus"] == ["https://example.org/a", "https://example.org/c"]
    result = check(path, "--waivers", waivers)
    assert (result.exit_code, "by line: 5" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("row", "message"), [("orphan,", "line 2: this waiver has no reason"), ("orphans,x", "mean orphan")]
)
def test_a_bad_waiver_is_refused(turtle, tmp_path, row, message):
    (tmp_path / "waivers.csv").write_text(f"check,reason\n{row}\n")
    result = check(turtle(CLASH), "--waivers", tmp_path / "waivers.csv")
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_graph_without_concepts_is_not_passed_in_silence(turtle):
    assert "no SKOS concepts" in check(turtle(":a :b :c .")).stderr


def test_an_rdflib_graph_is_accepted(turtle):
    assert kgtool.check(rdflib.Graph().parse(turtle(CLASH))).fails()


def test_a_plain_check_imports_no_slow_library(turtle):
    code = "import sys, kgtool; kgtool.check(sys.argv[1]); print({'rdflib', 'jinja2'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code, turtle(CLASH)], capture_output=True, text=True)
    assert done.stdout == "set()\n"


@pytest.mark.parametrize(
    ("file", "errors", "redundant"),
    [
        ("vocabularies/physh.ttl", {"related-clash": 2}, 7),
        ("vocabularies/stw-9.06.ttl", {}, 3447),
        ("vocabularies/doremus-genre-iaml.ttl", {"double-preflabel": 2, "label-clash": 15}, 0),
        ("ieee/ieee-thesaurus_2023.ttl", {"related-clash": 189}, 215),
    ],
)
def test_real_vocabularies_have_their_known_faults(shared_data, file, errors, redundant):
    findings = kgtool.check(shared_data / file).findings
    assert Counter(each.check for each in findings if each.severity == "error") == errors
    assert sum(each.check == "redundant-broader" for each in findings) == redundant
