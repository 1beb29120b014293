"""What the hierarchy and the pieces of names tell the ranker, and how the ranker learns."""

import numpy as np
import pytest

from kgtool.subjects import Record, open_model, ranker, train
from kgtool.subjects.corpus import Query
from tests.model_fixtures import SMALL_ENCODER

#: With a cycle, as real vocabularies have them.
PARENTS = {"Bees": "Insects", "Wasps": "Insects", "Insects": "Animals", "Owls": "Animals", "Animals": "Owls"}
WORDS = {"Bees": "honey hive", "Wasps": "paper nest", "Steel girders": "rivet span"}


def trained(tmp_path, **options):
    lines = ["@prefix : <urn:x:> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> ."]
    names = [*PARENTS, "Steel girders", "Steel drums"]
    lines += [f':{name.split()[-1]} a skos:Concept ; skos:prefLabel "{name}"@en .' for name in names]
    lines += [f":{child} skos:broader :{parent} ." for child, parent in PARENTS.items()]
    (tmp_path / "vocabulary.ttl").write_text("\n".join(lines))
    records = [Record(f"{words} {n}", subjects=(name,)) for name, words in WORDS.items() for n in range(12)]
    train(records, vocab=tmp_path / "vocabulary.ttl", model="m", **options)
    return open_model("m").model


def feature(model, title, name):
    inquiry = model.inquire(Query([Record(title)], model.lexicon))
    values = zip(
        inquiry.candidates.subjects[0], inquiry.features[0, :, inquiry.names.index(name)], strict=True
    )
    return {model.lexicon.subjects.label(number)[0]: value for number, value in values if number >= 0}


def test_an_acronym_is_found_by_its_letters_and_not_by_its_stem(tmp_path):
    (tmp_path / "v.txt").write_text("HIV\nLED\nBees\n")
    model = open_model(None, vocab=tmp_path / "v.txt", encoder=SMALL_ENCODER).model
    query = Query([Record("Hives, a hive, hiv, LEDs and a bee")], model.lexicon)
    assert [query.words[start] for start in model.lexicon.names.find(query).starts] == ["hiv", "LEDs", "bee"]


def test_a_broader_concept_without_records_is_suggested_through_its_children(tmp_path):
    model = trained(tmp_path, profile="fast")
    found = {each.label: each.evidence for each in model.suggest([Record("honey hive")])[0].suggestions}
    assert next(iter(found)) == "Bees"
    assert found["Insects"] == "It is the broader concept of a likely subject."
    siblings = feature(model, "honey hive honey nest", "hierarchy: siblings")
    assert siblings["Wasps"] > siblings["Bees"] > siblings["Insects"] == 0


def test_a_name_that_is_half_in_the_title_matches_less_than_a_whole_one(tmp_path):
    model = trained(tmp_path, encoder=SMALL_ENCODER)
    matches = feature(model, "Girders of steel", "piece matches: title, to the power of 3")
    assert matches["Steel girders"] == pytest.approx(1, abs=1e-3)
    assert 0.9 > matches["Steel drums"] > matches["Owls"]


def test_the_rankers_gradients_are_those_of_its_loss():
    random = np.random.default_rng(0)
    shapes = [(3, 5), (5,), (5, 4), (5, 4), (4,), (4,), (1,)]
    layers = [random.normal(size=shape) for shape in shapes]
    present = np.arange(14) < np.array([[14], [9]])
    features, right = random.normal(size=(2, 14, 3)).astype(np.float32), random.random((2, 14)) < 0.3
    batch = ranker.Examples(["fused", "a", "b"], features, present, right & present, np.array([6, 5]))

    def loss():
        odds = np.where(present, ranker.Ranker(batch.names, layers).log_odds(batch.names, features), -30)
        shares = odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)
        ranking = -((shares * batch.right).sum(axis=1) / batch.subjects).mean()
        return 0.7 * ranking + 0.3 * (np.logaddexp(0, odds) - batch.right * odds).sum() / 11

    for layer, slope in zip(layers, ranker._gradients(layers, batch), strict=True):
        before, step = loss(), 1e-6 * random.normal(size=layer.shape)
        layer += step
        assert loss() - before == pytest.approx((slope * step).sum(), rel=1e-2)
