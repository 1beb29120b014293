import json

import pytest

import kgtool
from kgtool.errors import KgtoolError, ModelError
from kgtool.relations.cascade_training import Example
from kgtool.relations.tuned import held_out_apart
from kgtool.store.folder import StoreFolder
from kgtool.terms import Pair, Relation

pytest.importorskip("trl", reason="trl, the train extra, is not installed")

#: A term's ending gives its relation away. Said four times, even the tiny model is sure to learn it.
ENDINGS = {
    Relation.BROADER: (" whole", " part"),
    Relation.SAME_AS: (" again", " again"),
    Relation.OTHER: (" stone", " stone"),
}


def pairs(numbers):
    return [
        Pair(f"a{n}{first * 4}", f"b{n}{second * 4}", relation)
        for n in numbers
        for relation, (first, second) in ENDINGS.items()
    ]


def test_an_adapter_learns_pairs_and_classifies_new_ones_with_its_provenance(tiny_model, small_model, store):
    settings = {"epochs": 6, "learning_rate": 4e-3}
    report = kgtool.relations.train(
        [pairs(range(40))], model="tuned", llm=tiny_model, lora=True, settings=settings
    )
    tuning = json.loads(StoreFolder(store).catalogue().entry("tuned").provenance["lora"])
    assert tuning["last_loss"] < tuning["first_loss"] / 2 and report.pairs == 96 and report.macro_f1 > 0.6
    new = pairs(range(50, 60))
    result = kgtool.relations.classify(new, model="tuned")
    assert (
        sum(answer.relation == pair.relation for answer, pair in zip(result.answers, new, strict=True)) > 18
    )
    assert (result.run.provenance["strategy"], result.run.provenance["trained_model"]) == ("lora", "tuned")
    with pytest.raises(ModelError, match="other weights"):
        kgtool.relations.classify(new, model="tuned", llm=small_model)


def test_no_term_of_a_vocabulary_is_both_learnt_and_held_out():
    chain = [Example(Pair(f"t{n}", f"t{n + 1}", Relation.BROADER), settled=True) for n in range(50)]
    learnt, held_out = (
        {term for each in part for term in (each.pair.subject, each.pair.object)}
        for part in held_out_apart(chain)
    )
    assert len(held_out) == 11 and len(learnt) == 40 and not learnt & held_out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"epochs": 2}}, "Give both"),
        ({"lora": True, "probe_pairs": 10}, "no probe"),
        ({"lora": True, "settings": {"epoch": 2}}, "no setting 'epoch'"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, message):
    with pytest.raises(KgtoolError, match=message):
        kgtool.relations.train([pairs(range(30))], model="tuned", **options)
