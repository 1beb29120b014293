import pytest
from pyoxigraph import Literal, NamedNode, Triple

import kgtool
from kgtool.errors import KgtoolError
from kgtool.namespaces import KG, SKOS
from kgtool.store.folder import StoreFolder
from kgtool.store.predictions import Prediction
from kgtool.store.runs import Job, record_run
from kgtool.terms import describe_term, term_node

ALTERNATIVE, DROPPED = (KG.alternative, Literal(True)), (KG.droppedBecause, Literal("a cycle"))


@pytest.fixture
def gold(turtle):
    return turtle("""
        :all skos:prefLabel "Things"@en ; skos:narrower :a .
        :a skos:prefLabel "Animals"@en ; skos:narrower :b .
        :b skos:prefLabel "Birds"@en ; skos:altLabel "Aves"@en, "Darwin’s finches"@en .
        :o skos:prefLabel "Owls"@en ; skos:broader :b .
        :c skos:prefLabel "Cats"@en ; skos:broader :a .
    """)


@pytest.fixture
def scored(sky, gold):
    def evaluate(task, rows):
        predictions = [
            Prediction(
                Triple(
                    term_node(child), SKOS.broader, NamedNode(parent) if ":" in parent else term_node(parent)
                ),
                rank=rank,
                details=((KG.first, term_node(child)), (KG.second, term_node(parent)), *marks),
                context=(*describe_term(child), *describe_term(parent)),
            )
            for child, parent, rank, *marks in rows
        ]
        run = record_run(StoreFolder(None), Job(task=task, target="sky", inputs={}), predictions, list)
        return kgtool.evaluate(run.name, gold=gold)[0]

    return evaluate


def test_a_built_taxonomy_is_held_to_the_gold_links_among_its_terms(scored):
    rows = [("Owls", "Aves", 1), ("Aves", "Animals", 1), ("Cats", "Aves", 1), ("Animals", "Owls", 1, DROPPED)]
    found = scored("taxonomy", [*rows, ("Dragons", "Animals", 1)])
    assert (found.terms, found.unknown) == (3, 1)
    assert (found.edge_precision, found.edge_recall, found.edge_f1) == pytest.approx((2 / 3,) * 3)
    assert (found.ancestor_precision, found.ancestor_recall) == pytest.approx((4 / 5, 1))


def test_an_extension_is_scored_on_its_ranks_and_its_verdicts(scored):
    owls = [("Owls", "https://example.org/a", 1), ("Owls", "https://example.org/b", 2, ALTERNATIVE)]
    found = scored("extension", [*owls, ("Cats", "Animals", 1)])
    assert (found.hit_at_1, found.hit_at_3, found.mean_reciprocal_rank) == (0.5, 1, 0.75)
    assert (found.edge_precision, found.edge_recall) == (0.5, 0.5)
    assert (found.ancestor_precision, found.ancestor_recall) == pytest.approx((1, 4 / 5))


def test_a_term_finds_its_gold_label_whatever_its_apostrophe(scored):
    found = scored("extension", [("Darwin's finches", "Animals", 1)])
    assert (found.unknown, found.edge_f1) == (0, 1)


def test_gold_data_without_the_terms_is_refused(scored):
    with pytest.raises(KgtoolError, match="no parent for any term"):
        scored("taxonomy", [("Dragons", "Myths", 1)])
