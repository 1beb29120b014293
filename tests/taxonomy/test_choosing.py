from itertools import product

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgtool.relations.taxonomy.decoder import LEAST_SCORE, _best_forest, choose_links, group_synonyms

COUNT = 5
pairs = st.tuples(*[st.integers(0, COUNT - 1)] * 2).filter(lambda pair: pair[0] != pair[1])
scored = st.dictionaries(pairs, st.floats(LEAST_SCORE + 0.01, 1), max_size=14)
quick = settings(max_examples=60)


def is_acyclic(links):
    return networkx.is_directed_acyclic_graph(networkx.DiGraph(list(links)))


@quick
@given(scored)
def test_the_forest_is_as_good_as_any(scores):
    def worth(links):
        return sum(scores[link] - LEAST_SCORE for link in links)

    options = [[None, *(link for link in scores if link[0] == term)] for term in range(COUNT)]
    forests = ([link for link in choice if link] for choice in product(*options))
    found = _best_forest(COUNT, scores)
    assert is_acyclic(found)
    assert worth(found) == pytest.approx(max(map(worth, filter(is_acyclic, forests))))


@quick
@given(scored)
def test_the_choice_has_no_cycle_or_shortcut_and_accounts_for_every_strong_link(scores):
    choice = choose_links(COUNT, scores)
    graph = networkx.DiGraph(choice.kept)
    assert set(networkx.transitive_reduction(graph).edges) == set(choice.kept)
    assert {link for link in scores if scores[link] >= 0.5} <= {
        *choice.kept,
        *choice.cyclic,
        *choice.redundant,
    }
    assert all(networkx.has_path(graph, parent, child) for child, parent in choice.cyclic)
    assert all(networkx.is_path(graph, path) for path in choice.redundant.values())


def test_a_cycle_is_broken_where_the_whole_loses_least():
    choice = choose_links(3, {(0, 1): 0.9, (1, 0): 0.8, (0, 2): 0.45})
    assert choice.kept == [(0, 2), (1, 0)]
    assert choice.cyclic == {(0, 1): [1, 0]}


def test_a_second_parent_needs_strong_evidence():
    assert choose_links(4, {(0, 1): 0.9, (0, 2): 0.6, (0, 3): 0.4}).kept == [(0, 1), (0, 2)]


def test_synonyms_do_not_chain():
    assert group_synonyms(3, {(0, 1): 0.8, (1, 2): 0.9, (0, 2): 0.1}, 0.5) == [[0], [1, 2]]
    assert group_synonyms(3, {(0, 1): 0.8, (1, 2): 0.9, (0, 2): 0.6}, 0.5) == [[0, 1, 2]]
