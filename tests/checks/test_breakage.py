"""Checking a change's neighbourhood finds what checking the whole vocabulary would."""

import random

import pytest
from pyoxigraph import Literal, NamedNode, Triple

from kgtool.checks import neighbourhood
from kgtool.checks.breakage import breakage
from kgtool.checks.findings import Severity
from kgtool.checks.shapes import packaged_rules
from kgtool.graphs.open_graph import open_graph
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.changes import Change
from kgtool.store.predictions import Operation
from kgtool.vocabulary.compiler import apply_change
from kgtool.vocabulary.term_matching import StaleError

NAMES = [f"c{number}" for number in range(12)]
LINKS = ["broader"] * 8 + ["narrower", "related"] * 3 + ["exactMatch", "broadMatch", "relatedMatch"] * 2
LINKS += ["broaderTransitive", "narrowerTransitive"]


def tangled_vocabulary(chance):
    """With every kind of link, and with errors of its own."""
    body = ":s a skos:ConceptScheme . :set a skos:Collection ; skos:member :c1 . :odd a :Sub ."
    body += ":Sub rdfs:subClassOf skos:Collection . :part rdfs:subPropertyOf skos:broader . :c7 :part :c8 ."
    body += ':c3 skosxl:altLabel [ skosxl:literalForm "c4"@en ] . :c4 skos:prefLabel "vier"@de , "Vier"@de .'
    body += "".join(
        f':{name} a skos:Concept ; skos:prefLabel "{name}"@en ; skos:inScheme :s .' for name in NAMES
    )
    return body + "".join(
        ":{} skos:{link} :{} .".format(*chance.sample(NAMES, 2), link=chance.choice(LINKS)) for _ in range(12)
    )


def any_change(chance, graph):
    one, other = (
        NamedNode(f"https://example.org/{name}") for name in chance.sample([*NAMES * 4, "s", "set", "odd"], 2)
    )
    label = Literal(chance.choice(NAMES), language="en")
    stated = [Triple(one, SKOS[chance.choice(LINKS)], other)] * 6
    stated += [
        Triple(one, KG.synonym, other),
        Triple(one, SKOS[chance.choice(["prefLabel", "hiddenLabel"])], label),
    ]
    stated += [
        Triple(one, chance.choice([SKOS.member, SKOS.inScheme]), other),
        Triple(one, RDF.type, SKOS.Collection),
    ]
    if chance.random() < 0.25:
        return Change((Operation(chance.choice(sorted(graph.match(), key=str)), True),))
    return Change((Operation(chance.choice(stated)),))


@pytest.mark.parametrize("seed", range(4))
def test_the_neighbourhood_has_the_errors_that_the_whole_has(turtle, seed):
    chance, refused = random.Random(seed), 0
    with open_graph(turtle(tangled_vocabulary(chance))) as opened:
        graph = opened.curated
        for number in range(1, 90, 3):
            changes = [any_change(chance, graph) for _ in range(chance.randint(1, 3))]
            with graph.supposing() as trial:
                try:
                    patches = [
                        apply_change(graph, each, number + at, "")[1] for at, each in enumerate(changes)
                    ]
                except StaleError:
                    continue
                near, whole = (breakage(graph, trial.difference(), everything=each) for each in (False, True))
            assert {each.key for each in near} == {
                each.key for each in whole if each.severity is Severity.ERROR
            }
            refused += bool(near)
            for at, patch in enumerate(patches if not near or chance.random() < 0.2 else ()):
                graph.apply(number + at, patch)
    assert refused


def test_the_neighbourhood_knows_every_error():
    groups = ("PATHS", "MAPPINGS", "LABELS", "CLASSES", "STATEMENTS", "ANNOTATIONS")
    known = {check for group in groups for check in getattr(neighbourhood, group)}
    assert known == {rule.check for rule in packaged_rules().values() if rule.severity is Severity.ERROR}
