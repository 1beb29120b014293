import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from kgtool.errors import ModelError
from kgtool.formats.pairs import read_pairs
from kgtool.relations import probe
from kgtool.relations.head import RELATIONS, Head
from kgtool.relations.probe import ReadingClassifier, logits_classifier, packaged_pairs
from kgtool.relations.rebuild import built_in_examples
from kgtool.relations.short_prompt import PREFIX, plain_term, suffix
from kgtool.relations.strategies import open_classifier
from kgtool.relations.trained import built_in_model
from kgtool.store.models import MANIFEST
from kgtool.terms import Pair, Relation

BROADER, NARROWER, SAME_AS, OTHER = Relation

UNSEEN = [
    Pair("Furniture", "Office chairs", BROADER),
    Pair("Sorting networks", "Bitonic sorting networks", BROADER),
    Pair("Espresso", "Coffee drinks", NARROWER),
    Pair("Salmon", "Fish", NARROWER),
    Pair("Bicycle", "Bicycles", SAME_AS),
    Pair("Harbour pilots", "Harbor pilots", SAME_AS),
    Pair("Volcanoes", "Spreadsheets", OTHER),
    Pair("Dental floss", "Radio telescopes", OTHER),
]


def swapped(pairs):
    return [Pair(pair.object, pair.subject) for pair in pairs]


@pytest.fixture(scope="module", autouse=True)
def fewer_packaged_pairs():
    """Fitting on all of them would take a minute for each back end."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probe, "packaged_pairs", lambda: packaged_pairs()[:48])
        yield


@pytest.fixture(
    scope="module",
    params=[
        ("small_model", "probe"),
        ("small_model", "logits"),
        ("small_gguf", "probe"),
        ("small_gguf", "logits"),
    ],
    ids="-".join,
)
def classifier(request):
    spec, strategy = request.param
    return open_classifier(llm=request.getfixturevalue(spec), strategy=strategy)


def test_swapping_the_terms_gives_exactly_the_inverse(classifier):
    pairs = [*UNSEEN, Pair("Tides", "Tides")]
    for verdict, inverse in zip(classifier.classify(pairs), classifier.classify(swapped(pairs)), strict=True):
        assert (inverse.relation, inverse.score) == (verdict.relation.inverse, verdict.score)
        assert inverse.probabilities == {r.inverse: p for r, p in verdict.probabilities.items()}
        assert sum(verdict.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_a_verdict_depends_neither_on_other_pairs_nor_on_capitals(classifier):
    for pair, verdict in zip(UNSEEN[::2], classifier.classify(UNSEEN)[::2], strict=True):
        [alone] = classifier.classify([Pair(pair.subject.upper(), pair.object.lower())])
        assert alone.probabilities == pytest.approx(verdict.probabilities, abs=1e-4)


def test_logits_on_a_server_is_invertible_too(llama_server):
    verdicts = open_classifier(llm=llama_server, strategy="logits").classify([*UNSEEN, *swapped(UNSEEN)])
    assert [v.relation.inverse for v in verdicts[: len(UNSEEN)]] == [
        v.relation for v in verdicts[len(UNSEEN) :]
    ]


def test_a_fitted_head_is_cached_and_a_damaged_one_is_fitted_again(small_gguf, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path))
    caplog.set_level("INFO", "kgtool")

    def run():
        caplog.clear()
        classifier = open_classifier(llm=small_gguf)
        assert caplog.messages == [], "nothing is loaded before the first pairs"
        return classifier.classify(UNSEEN), classifier.provenance, "held-out" in caplog.text

    verdicts, provenance, fitted = run()
    assert fitted and provenance["strategy"] == "probe"
    assert run() == (verdicts, provenance, False)
    [cached] = (tmp_path / "heads").iterdir()
    cached.write_bytes(b"damaged")
    assert run() == (verdicts, provenance, True)


def test_the_default_model_and_its_built_in_head_classify_unseen_pairs():
    classifier = open_classifier(strategy="probe")
    assert classifier.provenance["head"].startswith("built-in")
    assert [verdict.relation for verdict in classifier.classify(UNSEEN)] == [pair.relation for pair in UNSEEN]


def test_a_tie_is_inverted_too():
    indifferent = Head(np.zeros((1, 4)), np.zeros(4))
    classifier = ReadingClassifier(lambda pairs: np.zeros((len(pairs), 1)), indifferent, {})
    one, reverse, same = classifier.classify([Pair("a", "b"), Pair("b", "a"), Pair("a", "a")])
    assert {one.relation, reverse.relation} == {BROADER, NARROWER}
    assert same.relation == SAME_AS


def test_only_a_doubtful_pair_is_read_in_both_directions():
    logits = {"birds|owls": [9, 0, 0, 0], "ponds|eels": [1, 0, 0, 0], "eels|ponds": [0, 0, 0, 5]}

    def read(pairs):
        return np.array([logits.pop(f"{pair.subject}|{pair.object}") for pair in pairs])

    classifier = ReadingClassifier(read, Head(np.eye(4), np.zeros(4)), {}, sure_above=0.95)
    verdicts = classifier.classify([Pair("Owls", "Birds"), Pair("Ponds", "Eels")])
    assert [verdict.relation for verdict in verdicts] == [NARROWER, OTHER] and not logits


class LeansToBroader:
    """Knows every answer, yet always ranks the first option highest. It has none for zebras."""

    def __init__(self):
        self.provenance = {"backend": "scripted", "model": "leaning"}
        known = [*packaged_pairs(), *UNSEEN]
        known += [
            replace(back, relation=pair.relation.inverse)
            for pair, back in zip(known, swapped(known), strict=True)
        ]
        self.answers = {suffix(pair.subject, pair.object): RELATIONS.index(pair.relation) for pair in known}

    def score_options(self, prefix, suffixes, options):
        rows = [np.full(4, np.nan) if "zebra" in s else np.eye(4)[self.answers[s]] for s in suffixes]
        return np.array(rows) + np.array([5, 0, 1, 2])


def test_logits_removes_the_models_leaning_even_from_an_input_of_one_relation():
    classifier = logits_classifier(LeansToBroader())
    for relation in Relation:
        verdicts = classifier.classify([pair for pair in UNSEEN if pair.relation == relation])
        assert [verdict.relation for verdict in verdicts] == [relation] * 2
    assert classifier.classify([Pair("zebras", "mammals")])[0].relation is None


@pytest.mark.parametrize("strategy", ["probe", "two-way"])
@pytest.mark.parametrize(("term", "cause"), [("x" * 301, "too long"), (" ", "empty")])
def test_what_cannot_be_a_term_is_refused_before_the_model_loads(small_model, strategy, term, cause, caplog):
    caplog.set_level("INFO", "kgtool")
    classifier = open_classifier(llm=small_model, strategy=strategy)
    with pytest.raises(ModelError, match=cause):
        classifier.classify([Pair("a", term)])
    assert "Loading" not in caplog.text


def test_an_unknown_strategy_is_refused():
    with pytest.raises(ModelError, match="one of probe, judge, logits"):
        open_classifier(strategy="guess")


def test_a_term_cannot_add_a_field_or_a_line_to_the_prompt():
    assert suffix("a | b\n- c", "d") == " a / b - c | d :"


def test_no_term_of_the_test_set_is_trained_on_or_in_the_prompt(shared_data):
    def terms(pairs):
        return {plain_term(term) for pair in pairs for term in (pair.subject, pair.object)}

    examples = [Pair(*line[2:].split(" :")[0].split(" | ")) for line in PREFIX.splitlines()[1:-1]]
    trained = []
    for language in ("en", "de"):
        pairs = [example.pair for example in built_in_examples(shared_data, language)[0]]
        manifest = json.loads((built_in_model(language) / MANIFEST).read_bytes())
        assert manifest["provenance"]["examples"] == hashlib.sha256(repr(pairs).encode()).hexdigest()
        trained += pairs
    gold = terms(read_pairs(shared_data / "relation-pairs" / "IEEE-Rel-1K.csv"))
    assert not gold & terms([*trained, *packaged_pairs(), *examples])
