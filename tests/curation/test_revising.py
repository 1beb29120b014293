import random

import pytest
from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.graphs.concepts import Concepts
from kgtool.graphs.edits import Edits
from kgtool.graphs.proposals import Proposal
from kgtool.graphs.revising import RevisableEdits
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.graph import Graph, quads
from kgtool.store.predictions import Change

OLD = [NamedNode(f"urn:old:{number}") for number in range(8)]
NEW = {NamedNode(f"urn:new:{number}"): Literal(f"new {number}") for number in range(10)}


def source(chance, schemes):
    triples = [Triple(node, SKOS.prefLabel, Literal(node.value)) for node in OLD]
    triples += [
        Triple(node, SKOS.inScheme, NamedNode(f"urn:scheme:{chance.randrange(schemes)}")) for node in OLD
    ]
    triples += [Triple(chance.choice(OLD), SKOS.broader, chance.choice(OLD)) for _ in range(6)]
    store = Store()
    store.extend(quads([*triples, Triple(OLD[0], SKOS.topConceptOf, NamedNode("urn:scheme:0"))]))
    return Concepts(Graph(store))


def proposal(chance, number, triples):
    one, other = chance.sample([*OLD, *NEW], 2)
    predicate = chance.choices([SKOS.broader, KG.synonym, SKOS.related, RDF.type], [12, 2, 1, 2])[0]
    change = Change(Triple(one, predicate, SKOS.Concept if predicate == RDF.type else other))
    if chance.random() < 0.15:
        change = Change(chance.choice(triples), removes=True)
    new = {node: NEW[node] for node in (change.triple.subject, change.triple.object) if node in NEW}
    return Proposal(changes=(change,), new_concepts=new, decision=number)


@pytest.mark.parametrize("schemes", [1, 2])
def test_revised_edits_are_those_of_all_the_proposals(schemes):
    for seed in range(6):
        chance, standing = random.Random(seed), []
        concepts = source(chance, schemes)
        edits = RevisableEdits(concepts, [])
        for number in range(1, 50):
            triples = sorted([*concepts.graph.match(), *edits.added], key=str)
            edits.restore(edits.exchange([], [proposal(chance, number, triples)]))
            gone = (
                [standing.pop(chance.randrange(len(standing)))] if standing and chance.random() < 0.4 else []
            )
            standing.append(proposal(chance, number, triples))
            edits.exchange(gone, standing[-1:])
            whole = Edits(concepts, standing)
            assert (edits.added.keys(), edits.removed.keys()) == (whole.added.keys(), whole.removed.keys()), (
                seed
            )


def test_a_link_in_a_tree_of_new_concepts_reworks_only_its_neighbours():
    nodes = [NamedNode(f"urn:new:{number}") for number in range(200)]
    links = [
        Proposal(
            changes=(Change(Triple(nodes[number], SKOS.broader, nodes[number // 2])),),
            new_concepts={nodes[at]: Literal(str(at)) for at in (number, number // 2)},
            decision=number,
        )
        for number in range(1, 200)
    ]
    edits = RevisableEdits(source(random.Random(0), 1), links[:-1])
    assert len(edits.exchange([], links[-1:]).after.added) < 30 < len(edits.added)
