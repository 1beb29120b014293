"""The graph algorithms give what the shapes' own queries give, and their paths are real."""

import random
from itertools import pairwise

import pytest
import rustworkx as rx
from pyoxigraph import Store

from kgtool.checks.faults import find_faults
from kgtool.checks.hierarchy import Hierarchy
from kgtool.checks.neighbourhood import PATHS
from kgtool.checks.node_labels import Names
from kgtool.checks.paths import PathChecks
from kgtool.namespaces import SKOS

BY_ALGORITHM = list(PathChecks(Store(), Names(Store())).by_name)
PROPERTIES = {"broader": 8, "narrower": 4, "related": 4, "exactMatch": 2} | dict.fromkeys(
    ["broaderTransitive", "narrowerTransitive", "broadMatch", "narrowMatch", "relatedMatch", "topConceptOf"],
    0.6,
)


def random_vocabulary(seed):
    chance = random.Random(seed)
    lines = []
    for part, size in enumerate([chance.randint(3, 8), chance.randint(2, 3)]):
        for name in chance.choices(
            list(PROPERTIES), list(PROPERTIES.values()), k=chance.randint(size - 1, 2 * size)
        ):
            lines.append(f":c{part}{chance.randrange(size)} skos:{name} :c{part}{chance.randrange(size)} .")
    return "\n".join(lines)


def test_the_algorithms_agree_with_the_shapes_under_pyshacl(both_engines):
    seen = set()
    for seed in range(15):
        ours, theirs = both_engines(random_vocabulary(seed), BY_ALGORITHM)
        assert ours == theirs, seed
        seen |= {check for check, *_ in ours}
    assert seen == set(BY_ALGORITHM)


@pytest.mark.parametrize("seed", range(60))
def test_reachability_and_paths_match_a_plain_search(seed):
    chance = random.Random(seed)
    edges = {tuple(sorted(chance.sample(range(30), 2))) for _ in range(chance.randint(20, 70))}
    edges |= {(chance.randrange(30), chance.randrange(30)) for _ in range(seed % 4)}
    nodes = [f"<urn:{chance.random()}>" for _ in range(30)]
    hierarchy = Hierarchy({(nodes[child], nodes[parent]): SKOS.broader for child, parent in edges})
    plain = rx.PyDiGraph()
    plain.extend_from_edge_list(sorted(edges))
    for low in {child for child, _ in edges}:
        ancestors = rx.descendants(plain, low) | {low}
        assert {high for high in range(30) if hierarchy.is_under(nodes[low], nodes[high])} == ancestors
        for high in ancestors:
            path = [nodes.index(node) for node in hierarchy.climb(nodes[low], nodes[high])]
            assert (path[0], path[-1]) == (low, high)
            assert set(pairwise(path)) <= edges


def test_a_chain_deeper_than_pythons_stack_is_checked_and_its_path_shortened(graph_of):
    chain = "".join(f":c{number} skos:broader :c{number + 1} ." for number in range(3000))
    [clash] = find_faults(graph_of(chain + ":c0 skos:related :c3000 ."), only=PATHS)
    assert clash.message.endswith("<https://example.org/c7> → … → <https://example.org/c3000>")
    assert len(list(clash.involved())) == 3001


def test_a_group_beyond_the_stated_size_is_no_stray_cluster(both_engines):
    def star(name, size):
        return "".join(f":{name} skos:narrower :{name}{number} ." for number in range(size - 1))

    ours, theirs = both_engines(star("a", 300) + star("b", 301) + star("c", 700), ["disconnected-cluster"])
    assert (
        ours == theirs == {("disconnected-cluster", "https://example.org/a", None, "https://example.org/a")}
    )
