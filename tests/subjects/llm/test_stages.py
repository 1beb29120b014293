"""Every stage through the command, with real models."""

import json
from pathlib import Path

import pytest

import kgtool
from kgtool.errors import KgtoolError
from kgtool.store.folder import StoreFolder
from kgtool.subjects import LlmOptions, Record
from kgtool.subjects.indexer import Settings
from tests.model_fixtures import SMALL_ENCODER, find_llama_server, serving

pytest.importorskip("trl", reason="trl, the train extra, is not installed")

#: No title holds its subject's name, so only a model that has learnt them can tell.
TITLES = {
    "red notebook": "Optik",
    "long winter": "Segeln",
    "seven letters": "Weinbau",
    "old house": "Imkerei",
}
RECORDS = [Record(title, subjects=(subject,)) for title, subject in TITLES.items()]
QUICK = {"epochs": 8, "learning_rate": 4e-3, "batch_size": 4, "accumulation": 1, "rank": 8}


@pytest.fixture(scope="module")
def tuned(library, tiny_model, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("tuned") / "adapter")
    kgtool.subjects.finetune(
        RECORDS * 4, vocab=library.vocab, model=folder, llm=tiny_model, stages=["supervised"], settings=QUICK
    )
    return folder


def firsts(**settings):
    options = LlmOptions(samples=5, order="steps", extract=False)
    indexer = Settings(llm_options=options, encoder=SMALL_ENCODER, **settings).open()
    return [each.suggestions[0].label for each in indexer.index(RECORDS)]


def test_the_whole_sequence_runs_and_each_stage_lowers_its_loss(
    library, cli, small_model, tiny_model, tmp_path
):
    rows = [{"title": title, "subjects": [subject]} for title, subject in TITLES.items()]
    corpus = library.write_lines(tmp_path / "corpus.jsonl", rows * 4)
    given = corpus, "--vocab", library.vocab
    writing = "--count", 1, "--abstract-words", 2, "--min-grade", 1, "--as", "made-up"
    cli("subjects", "synthesize", *given, "--llm", small_model, *writing)
    settings = QUICK | {"supervised.epochs": 2, "dpo.epochs": 3, "dpo.learning_rate": 1e-3}
    tuning = [f"--set={name}={value}" for name, value in settings.items()]
    tuning += "--llm", tiny_model, "--synthetic", "made-up", "--model", "tuned", "--format", "json"
    stages = json.loads(cli("subjects", "finetune", *given, *tuning).stdout)["stages"]
    assert [each["stage"] for each in stages] == ["knowledge", "supervised", "dpo"]
    assert all(each["last_loss"] < each["first_loss"] for each in stages) and stages[1]["examples"] == 17
    asking = (
        "--model",
        "tuned",
        "--encoder",
        SMALL_ENCODER,
        "--samples",
        3,
        "--rerank",
        "all",
        "--rerank-depth",
        3,
    )
    found = json.loads(cli("subjects", "suggest", corpus, *asking, "--limit", 5, "--format", "json").stdout)
    assert all(len({hit["uri"] for hit in each["results"]}) == 5 for each in found["records"])
    entries = StoreFolder(None).catalogue().entries
    assert entries[found["run"]].provenance["adapter_revision"] == entries["tuned"].digest
    assert entries["tuned"].provenance["synthetic_records"] == "1"


def test_the_adapter_suggests_what_it_was_taught_and_its_base_model_does_not(library, tuned, tiny_model):
    assert firsts(model=tuned) == list(TITLES.values()) != firsts(vocab=library.vocab, llm=tiny_model)


def test_an_adapter_can_stand_beside_a_trained_model_but_not_in_its_place(library, tuned):
    assert firsts(model=library.model, llm=tuned) == list(TITLES.values())
    with pytest.raises(KgtoolError, match="is a language model's adapter"):
        kgtool.subjects.open_model(tuned)


def test_the_adapter_runs_on_llama_cpp_and_behind_its_server(tuned, tiny_model, tmp_path):
    pytest.importorskip("llama_cpp", reason="llama-cpp-python, the llm extra, is not installed")
    from tests.gguf_conversion import convert_to_gguf

    convert_to_gguf(Path(tiny_model), base := tmp_path / "base.gguf")
    assert firsts(model=tuned, llm=str(base)) == list(TITLES.values())
    if not find_llama_server():
        pytest.skip("llama-server is neither on PATH nor named by LLAMA_SERVER")
    with serving(base, "--threads", "1", "--lora", str(Path(tuned, "adapter.gguf"))) as server:
        assert firsts(model=tuned, llm=server) == list(TITLES.values())


def test_a_result_depends_neither_on_its_batch_nor_on_the_cache(tuned, monkeypatch, tmp_path):
    options = LlmOptions(samples=8, temperature=2, extract=False)
    indexer = Settings(model=tuned, llm_options=options, encoder=SMALL_ENCODER).open()
    records = [Record(f"a book of {count} {'long ' * count}letters") for count in range(12)]
    together = indexer.index(records)
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path))
    assert [indexer.index([record])[0] for record in records[::4]] == together[::4]


def test_a_newer_vocabulary_overrules_what_the_adapter_has_learnt(library, tuned, tmp_path):
    newer = library.write_vocabulary(tmp_path / "newer.ttl", deprecated=["Optik"])
    found = firsts(model=tuned, vocab=newer)
    assert found[0] != "Optik" and found[1:] == list(TITLES.values())[1:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stages": ["dpo"]}, "dpo needs supervised"),
        ({"settings": {"sft.epochs": 1}}, "names no stage"),
        ({"settings": {"dpo.rank": 8}}, "one adapter"),
        ({"settings": {"epochs": 0.5}}, "whole number"),
        ({"settings": {"learning_rate": 0}}, "above 0"),
    ],
)
def test_a_wrong_plan_is_refused_before_any_model_is_opened(library, options, message):
    with pytest.raises(KgtoolError, match=message):
        kgtool.subjects.finetune(RECORDS, vocab=library.vocab, model="tuned", llm="no such model", **options)
