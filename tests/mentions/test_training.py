import shutil

import numpy as np
import pycrfsuite
import pytest

import kgtool
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import write_results
from kgtool.mentions import Settings
from kgtool.mentions.learning.estimators import fit_crf
from kgtool.mentions.lexicon import Lexicon, count_roles, known_software
from kgtool.mentions.linking import name_forms
from kgtool.mentions.tagger import TAGS, Sentence, best_marks


def test_the_fast_profile_learns_all_three_subtasks(cli, corpus, tiny_encoder):
    cli("mentions", "train", corpus, "--model", "own", "--profile", "fast", "--encoder", tiny_encoder)
    for run, given, layer in (
        ("1", None, "names"),
        ("2", "software", "attributes"),
        ("3", "mentions", "relations"),
    ):
        kgtool.mentions.extract(corpus, model="own", given=given, run=run)
        [scores] = kgtool.evaluate(run, gold=corpus)
        assert scores.layers[layer].f1 > 0.7
        assert (scores.software_f1 is None) == bool(given)


def test_the_encoder_is_fine_tuned_saved_and_read_in_parts(corpus, tiny_encoder, tmp_path, monkeypatch):
    from kgtool.mentions.learning import fine_tuning

    monkeypatch.setattr(fine_tuning, "_RATES", (1e-3, 2e-2))
    kgtool.mentions.train(corpus, model=str(tmp_path / "model"), encoder=tiny_encoder, epochs=150)
    assert {file.suffix for file in (tmp_path / "model").rglob("*.*")} <= {
        ".json",
        ".gz",
        ".safetensors",
        ".txt",
        ".somd",
    }
    extractor = Settings(model=str(tmp_path / "model")).open()
    first = corpus.read_text().splitlines()[0]
    short, long = (Sentence.of(text, (0, len(text))) for text in (first, "[SEP] word " * 400))
    scores = extractor.model.encoder.scores([long, short])
    assert [len(each) for each in scores] == [len(long.words), len(short.words)]
    assert ("SPSS",) in map(short.name, best_marks(scores[1][:, : len(TAGS)]))
    assert "SPSS" in [each.text for each in extractor.extract_text(first).mentions]


def test_test_documents_and_bare_texts_are_never_trained_on(corpus, tiny_encoder, tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    for suffix in (".txt", ".ann"):
        shutil.copy(corpus.with_suffix(suffix), folder)
    (folder / "held.txt").write_text("We used Hiddenware.")
    (folder / "held.ann").write_text("T1\tApplication_Usage 8 18\tHiddenware\n")
    (folder / "bare.txt").write_text("We used Bareware.")
    (folder / "train_devel_test_split.json").write_text('{"test": ["held"]}')
    training = kgtool.mentions.train(folder, model=str(tmp_path / "m"), profile="fast", encoder=tiny_encoder)
    assert (training.documents, training.held_out) == (1, 1)
    assert {"Hiddenware", "Bareware"}.isdisjoint(
        Settings(model=str(tmp_path / "m")).open().model.lexicon.counts
    )
    assert not any("Hiddenware" in file.read_text() for file in (tmp_path / "m").rglob("*.txt"))
    with pytest.raises(kgtool.KgtoolError, match="no annotated software"):
        kgtool.mentions.train(folder, model="other", split="test")


def test_our_crf_gives_the_marginals_of_crfsuite(tmp_path):
    random = np.random.default_rng(0)
    data = [
        ([[f"w{word}", "bias"] for word in words], [TAGS[(word + at) % 3] for at, word in enumerate(words)])
        for words in (random.integers(5, size=size).tolist() for size in random.integers(1, 9, 40))
    ]
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0, "c2": 0.1, "max_iterations": 200, "feature.possible_transitions": True})
    for sentence in data:
        trainer.append(*sentence)
    trainer.train(str(tmp_path / "crf"))
    ours = fit_crf(data, sparsity=0, shrinkage=0.1, iterations=200).marginals(words for words, _ in data)
    with pycrfsuite.Tagger().open(str(tmp_path / "crf")) as tagger:
        for (words, _), marginals in zip(data, ours, strict=True):
            tagger.set(words)
            theirs = [[tagger.marginal(tag, at) for tag in TAGS[:3]] for at in range(len(words))]
            assert np.exp(marginals[:, :3]) == pytest.approx(np.array(theirs), abs=0.01)


def test_a_document_does_not_learn_its_own_names_from_the_lexicon():
    own, other = {("=zorblix", 1), ("=sas", 1)}, {("=sas", 1)}
    lexicon = Lexicon(count_roles([own, other]), {}, {})
    words = ["Zorblix", "and", "SAS"]
    assert [first for first, *_ in lexicon.names_in(words)] == [0, 2]
    assert [first for first, *_ in lexicon.without(own).names_in(words)] == [2]


def test_an_inside_tag_never_starts_a_mark():
    tags = np.full((2, len(TAGS)), -9, np.float32)
    tags[0, :2], tags[1, 2] = (-0.6, -0.8), 0
    assert [(mark.first, mark.stop) for mark in best_marks(tags)] == [(0, 2)]


def test_names_lose_their_makers_and_versions_but_not_their_signs():
    lexicon = Lexicon({}, {"earth": 1, "image": 1}, known_software())
    assert name_forms("IBM SPSS Statistics 25", lexicon)[-1] == "spss"
    names = ("C", "C++", "C#", "Primer3", "PRIMER", "Google Earth", "earth", "Image Software", "image")
    assert len({name_forms(name, lexicon)[-1] for name in names}) == len(names)


def test_somd_files_train_together_and_their_test_files_stay_out(corpus, tiny_encoder, tmp_path):
    with DocumentReader([corpus]) as reader:
        write_results(folder := tmp_path / "all.somd", reader)
    (folder / "x_test.data.txt").write_text("Hiddenware\n")
    (folder / "x_test.labels.txt").write_text("B-Application_Usage\n")
    assert kgtool.mentions.train(folder, model="own", profile="fast", encoder=tiny_encoder).held_out == 1
    kgtool.mentions.extract(corpus, model="own", given="mentions", run="run")
    assert kgtool.evaluate("run", gold=corpus)[0].relations_f1 > 0.9


def test_an_adapter_over_integers_has_the_gradients_and_the_merged_outputs_of_floats():
    import torch

    from kgtool.mentions.learning.adapters import Adapted
    from kgtool.models.int8 import Int8Linear
    from kgtool.models.transformers_backend import best_hardware

    if best_hardware()[1] != "int8":
        pytest.skip("this processor has no integer products")
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 96).requires_grad_(False), torch.randn(2, 5, 64, requires_grad=True)
    integers = Int8Linear(layer)
    integers(inputs.detach())
    integers.exact = False
    adapted = Adapted(layer, integers)
    torch.nn.init.normal_(adapted.up.weight, std=0.1)
    ours = adapted(inputs)
    adapted.merge_into(layer)
    pull, exact = torch.randn_like(ours), layer(inputs)
    assert torch.allclose(ours, exact, atol=0.05)
    assert torch.allclose(*(torch.autograd.grad(each, inputs, pull)[0] for each in (ours, exact)), atol=0.05)
