import numpy as np
import pytest

from kgtool.relations.head import INVERSES
from kgtool.relations.pair_features import PairFeatures
from kgtool.relations.screen import fit_screen


def random_clues(count, seed):
    generator = np.random.default_rng(seed)
    return PairFeatures(*(generator.normal(size=(count, 2, width)).astype(np.float32) for width in (48, 5)))


def swapped(clues):
    return PairFeatures(clues.vectors[:, ::-1], clues.measures[:, ::-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_order_within_a_pair_changes_only_the_direction(seed):
    clues, labels, asked = random_clues(80, seed), np.arange(80) % 4, random_clues(70, 9)
    screen = fit_screen(clues, labels, [()] * 80)[0]
    assert screen.leanings(swapped(asked)) == pytest.approx(screen.leanings(asked) * [1, 1, 1, -1])
    mirrored = fit_screen(swapped(clues), np.take(INVERSES, labels), [()] * 80)[0]
    assert mirrored.leanings(asked) == pytest.approx(screen.leanings(asked), abs=0.01)


def test_a_held_out_direction_owes_nothing_to_the_pairs_that_share_its_terms():
    clues, labels = random_clues(80, 0), np.arange(80) % 4
    terms = [("a", "b"), ("b", "c"), *[()] * 78]
    before = fit_screen(clues, labels, terms)[1]
    labels[:2] = labels[1::-1].copy()
    after = fit_screen(clues, labels, terms)[1]
    assert after[:2] == pytest.approx(before[:2], abs=1e-4)
    assert after[2:] != pytest.approx(before[2:], abs=1e-4)
