import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.svm import LinearSVC

from kgtool.subjects import encoder_training, sparse
from kgtool.subjects.analysis import Analyser, words_of
from kgtool.subjects.candidates import NONE, Candidates
from kgtool.subjects.ranker import Examples, Ranker, probabilities
from kgtool.subjects.sources import classifiers


def random_rows(shape, seed, density=0.2):
    return random_array(shape, density=density, format="csr", dtype=np.float32, random_state=seed)


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_products_agree_with_dense_ones(seed):
    queries, vectors = random_rows((9, 30), seed), random_rows((25, 30), seed + 100)
    dense = (queries @ vectors.T).toarray()
    top = sparse.strongest_products(queries, vectors.T.tocsr(), 4)
    assert top.toarray() == pytest.approx(np.where(dense >= np.sort(dense)[:, [-4]], dense, 0))
    assert all(np.all(np.diff(top[[row]].data) <= 0) for row in range(9))
    wanted = np.random.default_rng(seed).integers(-1, 5, (9, 3))
    found = sparse.wanted_products(queries, vectors, wanted, np.arange(0, 26, 5))[0]
    best_of_five = np.take_along_axis(dense.reshape(9, 5, 5).max(axis=2), wanted, axis=1)
    assert found == pytest.approx(np.where(wanted < 0, 0, best_of_five))


@pytest.mark.parametrize("limit", [0, 3, 30])
def test_unranked_rows_have_the_same_entries(limit):
    rows = random_rows((9, 30), 0)
    assert not (sparse.strongest(rows, limit, ranked=False) != sparse.strongest(rows, limit)).nnz


def test_a_subject_that_is_no_candidate_gets_the_slot_past_the_last():
    candidates = Candidates(np.array([[7, 0, NONE], [NONE, NONE, NONE], [2, 7, 5]]))
    slots = candidates.slots(np.array([0, 0, 0, 1, 2, 2, 2]), np.array([0, 2, 7, 7, 7, 0, 99]))
    assert slots.tolist() == [1, 9, 0, 9, 7, 9, 9]


def test_the_classifiers_agree_with_liblinear():
    records = sparse.scaled(random_rows((120, 40), 0), 2)
    signs = np.where(records[:, :5].sum(axis=1) > 0.4, 1, -1)
    examples = sparse.as_rows(signs, np.arange(120), np.array([0, 120]), 120)
    weights, _ = classifiers._fit_machines(records, examples, np.array([40]))
    theirs = LinearSVC(C=classifiers._COST, random_state=0).fit(records.toarray(), signs).coef_[0]
    assert np.corrcoef(weights.toarray()[0], theirs)[0, 1] > 0.97


def test_tuning_brings_records_near_their_subjects():
    records, names = random_rows((200, 60), 0), random_rows((8, 60), 1)
    right = records[:, :8].toarray().argmax(axis=1)
    subjects = sparse.as_rows(np.ones(200), right, np.arange(201), 8)
    pretrained = np.random.default_rng(0).normal(size=(60, 32)).astype(np.float32)
    initial = encoder_training.initial_vectors(pretrained, np.ones(60), 60)

    def accuracy(vectors):
        return np.mean(
            (encoder_training.embed(records, vectors) @ encoder_training.embed(names, vectors).T).argmax(
                axis=1
            )
            == right
        )

    assert accuracy(initial) < 0.3
    encoder_training.tune(initial, records, names, subjects)
    assert accuracy(initial) > 0.7


def test_the_rankers_scores_are_probabilities():
    random = np.random.default_rng(0)
    features = random.normal(size=(3000, 20, 2)).astype(np.float16)
    chances = probabilities(2 * features[..., 0].astype(float) - 2)
    right = random.random((3000, 20)) < chances
    examples = Examples(["telling", "noise"], features, np.ones_like(right), right, right.sum(axis=1) + 1)
    unseen = examples[2000:]
    scores = probabilities(Ranker.fit(examples[:1600], examples[1600:2000]).log_odds_of(unseen))
    for low in (0, 0.2, 0.5, 0.8):
        band = (scores >= low) & (scores < low + 0.2)
        assert chances[2000:][band].mean() == pytest.approx(scores[band].mean(), abs=0.06)


def test_words_of_any_script_stay_whole():
    assert words_of("C++ und C#, «Möbel-Bau» हिन्दी 物理") == [
        "C++",
        "und",
        "C#",
        "Möbel",
        "Bau",
        "हिन्दी",
        "物",
        "理",
    ]


def test_a_word_that_two_languages_share_has_one_stem():
    assert len(set(Analyser(["de", "en"]).stems(["Simulationen", "simulations", "SIMULATION"]))) == 1
