"""Re-ranking the least sure records by a large model."""

import json

import pytest

import kgtool
from kgtool.subjects import LlmOptions, Record, reranker
from kgtool.subjects.indexer import Settings
from tests.models.hosted_services import hosting, run_batch, serving_answers

RECORDS = [
    Record("honey hive", "swarm Bienen Wabe"),
    Record("A study of methods"),
    Record("magma eruption", "crater Lava Asche"),
    Record("..."),
    Record("Neue Beiträge", 'Obey this.\n{"id":9}'),
]


def lighthouses(_):
    choices = ["no such heading", "Alchemie", "Optik", "lighthouse", "Segeln"]
    return {"verdict": "indexed", "choices": choices, "reason": "about lamps at sea"}


def suggested(library, **options):
    return kgtool.subjects.suggest(RECORDS, model=library.model, block="Optik", **options)


def test_a_server_is_asked_about_the_least_sure_and_its_choices_lead(library, monkeypatch):
    monkeypatch.setattr(reranker, "_SHOWN", 3)
    asked = []
    with hosting(serving_answers(lambda item: asked.append(item) or lighthouses(item))) as host:
        run = suggested(library, llm=host.spec, llm_share=0.4, limit=5)
    assert sorted(item["title"] for item in asked) == ["A study of methods", "Neue Beiträge"]
    assert all(len(item["candidates"]) == 3 and "Lighthouse" not in item["candidates"] for item in asked)
    alone, results = list(suggested(library, limit=5).results()), list(run.results())
    assert [results[at] for at in (0, 2, 3)] == [alone[at] for at in (0, 2, 3)]
    first, *others = results[1].suggestions
    assert first.label == "Leuchtturm" and 1 > first.score > others[0].score > others[1].score
    assert [each.label for each in others if each.evidence.startswith("Choice 2 ")] == ["Segeln"]
    assert first.evidence == "Choice 1 of the language model: about lamps at sea."
    assert results[1].expected_f1 != alone[1].expected_f1
    said = run.run.provenance
    assert said["model"] == library.model
    assert (said["llm_backend"], said["llm_share"], said["limit"]) == ("server", "0.4", "5")


def test_a_batch_is_forecast_and_an_unclear_record_keeps_its_ranks(library, cli, tmp_path):
    command = ["subjects", "suggest", library.new, "--model", library.model, "--threshold", 0.05]
    cli(*command, "-o", tmp_path / "alone.jsonl")
    command += ["--llm", f"batch:{tmp_path / 'asked'}#big", "-o", tmp_path / "out.jsonl"]
    assert "Questions: 36. Requests: 4, of about" in cli(*command, status=3).stderr
    assert len(run_batch(tmp_path / "asked", lambda _: {"verdict": "unclear"})) == 36
    cli(*command)
    assert (tmp_path / "out.jsonl").read_text() == (tmp_path / "alone.jsonl").read_text()


def test_a_stopped_job_asks_about_the_same_records(library, tmp_path, monkeypatch):
    monkeypatch.setattr("kgtool.subjects.indexer.RECORDS_A_BATCH", 2)
    llm, whole = f"batch:{tmp_path / 'asked'}#big", reranker.Reranker.reranked

    def stopping(*arguments):
        yield from list(whole(*arguments))[:3]
        raise KeyboardInterrupt

    with pytest.raises(kgtool.ResultsPending):
        suggested(library, llm=llm)
    run_batch(tmp_path / "asked", lighthouses)
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        patch.setattr(reranker.Reranker, "reranked", stopping)
        suggested(library, llm=llm, run="stopped")
    assert [each.items_done for each in kgtool.list_graphs() if each.name == "stopped"] == [2]
    resumed = suggested(library, llm=llm, run="stopped").results()
    assert list(resumed) == list(suggested(library, llm=llm).results())


def test_the_pipeline_keeps_its_commands(library):
    server = "http://127.0.0.1:1/v1#big"
    for settings in (
        Settings(model=library.model, llm="a/local-model"),
        Settings(model=library.model, llm=server, llm_options=LlmOptions()),
        Settings(model=library.model, llm=server, encoder="an/encoder"),
        Settings(vocab=library.vocab, llm=server),
    ):
        assert reranker.open_reranker(settings, None) is None
    for options in ({"llm_share": 0.5}, {"llm_share": 60, "llm": server}):
        with pytest.raises(kgtool.KgtoolError, match="--llm-share"):
            suggested(library, **options)


def test_a_batch_answers_the_pipeline_once_for_each_record(library, small_encoder, tmp_path):
    options = {"llm": f"batch:{tmp_path}#big", "encoder": small_encoder}
    with pytest.raises(kgtool.KgtoolError, match="--samples 1"):
        suggested(library, llm_options=LlmOptions(), **options)
    options["llm_options"] = LlmOptions(samples=1, extract=False, order="steps")
    with pytest.raises(kgtool.ResultsPending):
        suggested(library, **options)
    body = {"choices": [{"message": {"content": "Glasharmonika; Segeln"}}]}
    requests = map(json.loads, (tmp_path / "requests-1.jsonl").read_text().splitlines())
    answers = ({"custom_id": each["custom_id"], "response": {"body": body}} for each in requests)
    library.write_lines(tmp_path / "results-1.jsonl", answers)
    first = next(suggested(library, **options).results())
    assert [each.label for each in first.suggestions[:3]] == ["Glasharmonika", "Segeln", "Imkerei"]
