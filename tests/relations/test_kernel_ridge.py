import numpy as np
import pytest

from kgtool.relations.head import INVERSES
from kgtool.relations.kernel_ridge import fit_ridge
from kgtool.relations.pair_features import PairFeatures


def random_features(count, seed):
    generator = np.random.default_rng(seed)
    return PairFeatures(*(generator.normal(size=(count, 2, width)).astype(np.float32) for width in (48, 5)))


def swapped(features):
    return PairFeatures(features.vectors[:, ::-1], features.measures[:, ::-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_order_within_a_pair_changes_only_the_direction(seed):
    features, labels, asked = random_features(80, seed), np.arange(80) % 4, random_features(70, 9)
    ridge = fit_ridge(features, labels, [()] * 80)[0]
    assert ridge.scores(swapped(asked)) == pytest.approx(ridge.scores(asked) * [1, 1, 1, -1])
    mirrored = fit_ridge(swapped(features), np.take(INVERSES, labels), [()] * 80)[0]
    assert mirrored.scores(asked) == pytest.approx(ridge.scores(asked), abs=0.01)


def test_a_held_out_direction_owes_nothing_to_the_pairs_that_share_its_terms():
    features, labels = random_features(80, 0), np.arange(80) % 4
    terms = [("a", "b"), ("b", "c"), *[()] * 78]
    before = fit_ridge(features, labels, terms)[1]
    labels[:2] = labels[1::-1].copy()
    after = fit_ridge(features, labels, terms)[1]
    assert after[:2] == pytest.approx(before[:2], abs=1e-4)
    assert after[2:] != pytest.approx(before[2:], abs=1e-4)
