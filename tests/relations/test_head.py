import numpy as np
import pytest

from kgtool.relations.head import RELATIONS, Head, balancing_weights, cross_fit


def noisy_pairs(count, seed):
    generator = np.random.default_rng(seed)
    labels = generator.integers(4, size=count)
    inverses = np.array([RELATIONS.index(relation.inverse) for relation in RELATIONS])[labels]
    features = generator.normal(size=(count, 2, 100))
    features[:, :, :4] += 1.3 * np.eye(4)[np.stack([labels, inverses], axis=1)]
    return features, labels


@pytest.fixture(scope="module")
def head():
    features, labels = noisy_pairs(400, seed=0)
    # So strong a penalty makes the raw head timid, and leaves the calibration something to do.
    return cross_fit(features, labels, balancing_weights(labels), strength=0.01)[0]


def test_confidence_matches_accuracy_on_new_pairs(head):
    features, labels = noisy_pairs(4000, seed=1)
    probabilities = head.probabilities(features)
    accuracy = (probabilities.argmax(axis=1) == labels).mean()
    assert accuracy > 0.6
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_swapping_the_directions_swaps_broader_and_narrower(head):
    features, _ = noisy_pairs(9, seed=2)
    np.testing.assert_allclose(
        head.probabilities(features[:, ::-1]), head.probabilities(features)[:, [1, 0, 2, 3]]
    )


def test_a_head_survives_saving_and_damage_is_noticed(head):
    assert Head.from_bytes(head.to_bytes()).digest == head.digest
    with pytest.raises(ValueError, match="not a head"):
        Head.from_bytes(head.to_bytes()[:-9])
