import shutil
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest

import kgtool
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import write_results
from kgtool.mentions import Mention, Settings
from kgtool.mentions.learning.conventions import Conventions
from kgtool.mentions.learning.estimators import fit_crf
from kgtool.mentions.lexicon import Lexicon, count_roles, known_software
from kgtool.mentions.linking import name_forms
from kgtool.mentions.tagger import NO_TARGET, TAGS, Mark, Sentence, best_marks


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


def test_an_encoder_from_the_hub_is_kept_as_an_adapter_and_checked(
    corpus, tiny_encoder, tmp_path, monkeypatch
):
    from safetensors.torch import load_file, save_file

    from kgtool.mentions import encoder
    from kgtool.models import model_files

    base = Path(shutil.copytree(tiny_encoder, tmp_path / "base"))
    kgtool.mentions.train(corpus, model=str(tmp_path / "whole"), encoder=tiny_encoder, epochs=3)
    for module in (encoder, model_files):
        monkeypatch.setattr(module, "find_folder", lambda _: (base, "commit"))
    kgtool.mentions.train(corpus, model=str(tmp_path / "adapter"), encoder="owner/tiny", epochs=3)
    files = list((tmp_path / "adapter/encoder").iterdir())
    assert {each.name for each in files} == {"adapter_config.json", "adapter_model.safetensors", "base.json"}
    assert not any(str(tmp_path).encode() in each.read_bytes() for each in files)
    sentence = Sentence.of("We used SPSS", (0, 12))
    [whole], [adapted] = (
        Settings(model=str(tmp_path / name)).open().model.encoder.scores([sentence])
        for name in ("whole", "adapter")
    )
    assert adapted == pytest.approx(whole, abs=0.1)
    weights = base / "model.safetensors"
    save_file({name: each + 1 for name, each in load_file(weights).items()}, weights)
    with pytest.raises(kgtool.KgtoolError, match="other weights"):
        Settings(model=str(tmp_path / "adapter")).open()


@pytest.mark.parametrize(
    ("marked", "names"),
    [
        ("GraphPad Prism", ["Prism"]),
        ("Review Manager (RevMan)", ["Review Manager"]),
        ("R package called gemtc", ["R", "gemtc"]),
        ("custom Perl scripts", ["Perl"]),
        ("Image Lab", ["Image Lab"]),
    ],
)
def test_a_corpus_of_names_is_recut_as_the_annotated_one_is(marked, names):
    marks = [Mark(0, 1, "Developer"), Mark(1, 2, "Application"), Mark(3, 4, "OperatingSystem")]
    conventions = Conventions([Sentence(["GraphPad", "Prism", "for", "Windows"], [False] * 4, marks)] * 10)
    text = f"{marked} on Windows"
    recut = conventions.recut(
        Sentence.of(text, (0, len(text)), [Mention(0, len(marked), marked, "Application", "Usage")])
    )
    assert [" ".join(recut.name(each)) for each in recut.marks if each.is_software] == [*names, "Windows"]
    assert (recut.targets()[:, 1:] == NO_TARGET).all()
