import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.graphs.concepts import Concepts
from kgtool.graphs.links import UPWARD, Links, StoredLinks
from kgtool.namespaces import SKOS, SKOSXL
from kgtool.store.graph import Graph, quads

NODES = [NamedNode(f"urn:node:{number}") for number in range(5)]
PROPERTIES = [SKOS.broader, SKOS.narrower, SKOS.narrowMatch, SKOS.related]
triples = st.builds(Triple, *map(st.sampled_from, (NODES, PROPERTIES, [*NODES, Literal("text")])))


def graph_of(stated):
    database = Store()
    database.extend(quads(stated))
    return Graph(database)


@pytest.mark.parametrize("size", [0, 300, 10**9], ids=["read whole", "changing over", "looked up"])
@given(stated=st.lists(triples, max_size=15))
def test_links_are_the_same_however_they_are_read(size, stated):
    whole, stored = Links(UPWARD, stated), StoredLinks(UPWARD, graph_of(stated), size, lambda: stated)
    for node in NODES:
        assert set(stored.backward(node)) == set(whole.backward(node))
        assert set(stored.forward(node)) == set(whole.forward(node))
        assert [stored.triples(node, end) for end in NODES] == [whole.triples(node, end) for end in NODES]


def test_a_few_links_are_found_without_reading_the_source():
    stated = [Triple(NODES[0], SKOS.narrower, NODES[1])]
    stored = StoredLinks(UPWARD, graph_of(stated), 10**6, lambda: pytest.fail("The source was read."))
    assert list(stored.forward(NODES[1])) == [NODES[0]]


def test_every_kind_of_label_could_name_a_concept():
    stated = [
        Triple(NODES[0], SKOS.hiddenLabel, Literal("Red  Giants", language="en")),
        Triple(NODES[0], SKOSXL.altLabel, NODES[1]),
        Triple(NODES[1], SKOSXL.literalForm, Literal("Comets")),
    ]
    concepts = Concepts(graph_of(stated))
    assert [concepts.could_name(text) for text in ("red giants", "COMETS", "Stars")] == [True, True, False]
