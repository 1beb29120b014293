from dataclasses import replace

import numpy as np

from kgtool.relations.taxonomy.features import FeatureExtractor
from kgtool.relations.taxonomy.index import ConceptIndex


def test_a_leaf_is_described_the_same_whichever_parent_it_has(shop, encoder):
    leaf, parent = shop.links[0]
    moved = replace(shop, links=[(leaf, parent + 1), *shop.links[1:]])
    both = np.array([[parent, parent + 1]])
    first, second = (
        FeatureExtractor(ConceptIndex(each, encoder)).concepts(np.array([leaf]), also=both).values[:, -2:]
        for each in (shop, moved)
    )
    assert np.allclose(first, second, atol=2e-3)
