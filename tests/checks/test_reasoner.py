import random

import owlrl
import pytest
import rdflib
from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Store

from kgtool.checks.reasoner import infer
from kgtool.errors import KgtoolError
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.packaged import packaged_path

INFERRED = NamedNode("urn:test:inferred")
EX = "https://example.org/"
PROPERTIES = """broader narrower related broaderTransitive exactMatch closeMatch
    broadMatch narrowMatch relatedMatch topConceptOf hasTopConcept member"""


def inferred(graph):
    infer(graph, DefaultGraph(), INFERRED)
    return {
        tuple(term.value for term in quad.triple)
        for quad in graph.quads_for_pattern(None, None, None, INFERRED)
    }


@pytest.mark.parametrize("seed", range(8))
def test_entailments_are_those_of_owlrl(graph_of, seed):
    chance = random.Random(seed)
    names = [f"skos:{name}" for name in PROPERTIES.split()] + [":partOf", ":hasPart"]
    graph = graph_of(
        ":partOf rdfs:subPropertyOf skos:broader ; owl:inverseOf :hasPart . "
        ":Topic rdfs:subClassOf skos:Concept . "
        ':c7 a :Topic ; skos:prefLabel "x" ; skos:scopeNote "y" . '
        + "".join(
            f":c{chance.randrange(7)} {chance.choice(names)} :c{chance.randrange(7)} ." for _ in range(8)
        )
    )
    oracle = rdflib.Graph().parse(
        data=graph.dump(format=RdfFormat.N_TRIPLES, from_graph=DefaultGraph()), format="nt"
    )
    asserted = set(oracle)
    oracle.parse(packaged_path("ontologies/skos.ttl"))
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(oracle)
    expected = {
        tuple(map(str, triple))
        for triple in set(oracle) - asserted
        if triple[0].startswith(EX + "c") and not any(term.startswith(str(rdflib.OWL)) for term in triple)
    }
    assert inferred(graph) == expected


def test_xl_labels_give_plain_ones(graph_of):
    found = inferred(graph_of(':a skosxl:altLabel :l . :l skosxl:literalForm "x"@en .'))
    assert (EX + "a", SKOS.altLabel.value, "x") in found


def test_synonyms_form_classes(graph_of):
    found = inferred(graph_of(":a kg:synonym :b . :c kg:synonym :b ."))
    assert found == {(EX + x, KG.synonym.value, EX + y) for x, y in ["ba", "bc", "ac", "ca"]}


def test_only_the_source_is_read_and_only_the_target_written():
    source, a, b = NamedNode("urn:test:source"), NamedNode("urn:a"), NamedNode("urn:b")
    graph, given = Store(), {Quad(a, SKOS.broader, b, source), Quad(a, SKOS.related, b)}
    graph.extend(given)
    infer(graph, source, INFERRED)
    assert {quad for quad in graph if quad.graph_name != INFERRED} == given
    assert set(graph.named_graphs()) == {source, INFERRED}
    assert Quad(a, RDF.type, SKOS.Concept, INFERRED) in graph
    assert Quad(b, SKOS.related, a, INFERRED) not in graph


def test_a_closure_past_the_limit_is_refused(graph_of):
    chain = graph_of("".join(f":c{number} skos:broader :c{number + 1} ." for number in range(100)))
    with pytest.raises(KgtoolError, match="more than 2,000 triples"):
        infer(chain, DefaultGraph(), INFERRED, limit=2000)
