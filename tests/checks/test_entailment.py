"""Checks see what a vocabulary says in its own words, and do not pass what they cannot read."""

import pytest

import kgtool

ISO = "@prefix iso: <http://purl.org/iso25964/skos-thes#> . "
EU = (
    "@prefix euvoc: <http://publications.europa.eu/ontology/euvoc#> . "
    "@prefix status: <http://publications.europa.eu/resource/authority/concept-status/> . "
)


def checks(file):
    return {finding.check for finding in kgtool.check(file).findings}


@pytest.mark.parametrize(
    "body",
    [
        ISO + ":a iso:broaderGeneric :b ; iso:narrowerPartitive :b .",
        ISO + ":kindOf rdfs:subPropertyOf iso:broaderGeneric . :a :kindOf :b . :b skos:broader :a .",
        ":p rdfs:subPropertyOf :q . :q rdfs:subPropertyOf :p, skos:broader . :a :p :b . :b :q :a .",
    ],
)
def test_a_cycle_of_sub_properties_is_found(turtle, body):
    assert "hierarchy-cycle" in checks(turtle(body))


def test_a_concept_that_a_sub_property_links_is_no_orphan(turtle):
    assert "orphan" not in checks(turtle(ISO + ":a a skos:Concept ; iso:broaderGeneric :b ."))


def test_a_finding_names_the_statement_that_the_vocabulary_has(turtle):
    file = turtle(ISO + ":a skos:broader :b . :b skos:broader :c . :c iso:narrowerGeneric :a .")
    [finding] = [each for each in kgtool.check(file).findings if each.check == "redundant-broader"]
    assert finding.triples[0].predicate.value.endswith("#narrowerGeneric")


@pytest.mark.parametrize(("status", "is_found"), [("DEPRECATED", True), ("CURRENT", False)])
def test_the_eus_status_deprecates(turtle, status, is_found):
    file = turtle(EU + f":a skos:broader :b . :b euvoc:status status:{status} .")
    assert ("deprecated-link" in checks(file)) == is_found


def test_a_file_without_skos_does_not_pass(cli, turtle):
    assert "holds no SKOS" in cli("check", turtle(":a a owl:Class ."), status=2).stderr
    misspelt = turtle(":a a <https://www.w3.org/2004/02/skos/core#Concept> .")
    assert "misspelt-namespace" in cli("check", misspelt, status=1).stdout
