"""Findings explain themselves, and new ones are told from old ones."""

import pytest

from kgtool.checks.faults import find_faults
from kgtool.checks.findings import new_findings
from kgtool.checks.neighbourhood import PATHS

LABELS = """:a skos:prefLabel "Ant"@en, "Ameise"@de . :b skosxl:prefLabel [ skosxl:literalForm "Bee"@en ] .
    :c rdfs:label "Cat" . """
RING = ":a skos:broader :b . :b skos:broader :c . :c skos:broader :a . "


def test_a_cycle_is_one_finding_with_its_path_in_labels(graph_of):
    [cycle] = find_faults(graph_of(LABELS + RING + ":d skos:broader :a ."), only=PATHS)
    assert cycle.focus == tuple(f"https://example.org/{name}" for name in "abc")
    assert cycle.message == "“Ant” is its own ancestor: “Ant” → “Bee” → “Cat” → “Ant”"


def test_labels_follow_the_chosen_language(graph_of):
    [cycle] = find_faults(graph_of(LABELS + RING), only=PATHS, language="de")
    assert cycle.message.startswith("“Ameise”")


def test_a_clash_stated_both_ways_is_one_finding(graph_of):
    links = ":a skos:broader :b ; skos:related :c . :c skos:narrower :b ; skos:related :a ."
    [clash] = find_faults(graph_of(LABELS + links), only=PATHS)
    assert clash.message == "“Ant” is related to its ancestor “Cat”: “Ant” → “Bee” → “Cat”"


def test_control_characters_in_a_label_are_shown_escaped(graph_of):
    [cycle] = find_faults(graph_of(':a skos:prefLabel "x\\u001B[2J" ; skos:broader :a .'), only=PATHS)
    assert "\x1b" not in cycle.message
    assert "x\\u001b[2J" in cycle.message


def test_findings_do_not_depend_on_order_and_leave_the_graph_alone(graph_of):
    lines = [
        RING,
        ":a skos:broader :c .",
        ":b skos:related :c .",
        ':a skos:prefLabel "x" .',
        ':a skos:prefLabel "y" .',
    ]
    graph = graph_of(" ".join(lines))
    before = set(graph)
    assert find_faults(graph) == find_faults(graph_of(" ".join(reversed(lines))))
    assert set(graph) == before


def test_the_key_survives_relabelling_and_turning_a_link_round(graph_of):
    turned = LABELS + ":b skos:narrower :a ; skos:broader :c . :c skos:broader :a ."
    [first], [second] = (find_faults(graph_of(each), only=PATHS) for each in (RING, turned))
    assert first.key == second.key


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        (RING, RING + ":d skos:broader :a .", False),
        (RING, RING + ":a skos:broader :c .", True),
        (RING, RING + ":d skos:broader :a ; skos:narrower :b .", True),
        (RING + ":b skos:broader :a .", ":a skos:broader :b ; skos:narrower :b .", False),
        (':a skos:prefLabel "x", "y" .', ':a skos:prefLabel "x", "y", "z" .', True),
        (':a skos:prefLabel "x", "y", "z" .', ':a skos:prefLabel "x", "y" .', False),
    ],
)
def test_a_fault_that_grows_is_new_and_one_that_shrinks_is_not(graph_of, before, after, is_new):
    old, new = (find_faults(graph_of(each), only=[*PATHS, "double-preflabel"]) for each in (before, after))
    assert bool(new_findings(old, new)) == is_new


def test_a_summary_is_cut_down_to_its_new_concepts(graph_of):
    old = ':a a skos:Concept ; skos:prefLabel "Ant"@en . '
    new = new_findings(
        find_faults(graph_of(old)),
        find_faults(graph_of(old + ':b a skos:Concept ; skos:prefLabel "Bee"@en .')),
    )
    [undocumented] = [finding for finding in new if finding.check == "undocumented"]
    assert undocumented.message == "No definition or note: “Bee”"
