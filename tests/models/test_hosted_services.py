from types import SimpleNamespace

import pytest

import kgtool
from kgtool.errors import ModelError
from kgtool.models.spec import open_llm
from kgtool.subjects import LlmOptions, Record
from tests.model_fixtures import SMALL_ENCODER
from tests.models.hosted_services import OFFENSIVE, SERVICES, azure, hosting, openrouter, prompt_of, said


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda _: None))


def relations(spec, terms, strategy):
    answers = kgtool.relations.classify(
        [("Flora", each) for each in terms], llm=spec, strategy=strategy
    ).answers
    return [each.relation or each.evidence for each in answers]


def sampled(spec, titles):
    options = {"llm": spec, "llm_options": LlmOptions(samples=2), "encoder": SMALL_ENCODER}
    results = kgtool.subjects.suggest([Record(each, "") for each in titles], vocab="sky", **options).results()
    return [[hit.label for hit in each.suggestions if "2 of 2 sampled" in hit.evidence] for each in results]


def extracted(spec, folder, text):
    (folder / "article.txt").write_text(text)
    found = kgtool.mentions.extract(folder / "article.txt", llm=spec, retrieval="random")
    return [each.text for document in found.documents() for each in document.mentions], found.skipped


@pytest.mark.parametrize("service", SERVICES)
def test_each_service_classifies_suggests_and_extracts(service, sky, tmp_path):
    with hosting(service) as host:
        for strategy in (None, "one-way"):
            assert relations(host.spec, ["Mosses", "Lichens"], strategy) == ["broader"] * 2
        assert sampled(host.spec, ["Dirty snowballs"]) == [["Comets"]]
        assert extracted(host.spec, tmp_path, "Data were analysed with SPSS.") == (["SPSS"], [])


@pytest.mark.parametrize("service", [azure, openrouter])
def test_a_filtered_prompt_skips_only_its_item(service, sky, tmp_path, caplog):
    with hosting(service) as host:
        for strategy in (None, "one-way"):
            filtered, other = relations(host.spec, [OFFENSIVE, "Mosses"], strategy)
            assert "content filter" in filtered and other == "broader"
        assert sampled(host.spec, [OFFENSIVE, "Dirty snowballs"]) == [[], ["Comets"]]
        assert "content filter" in caplog.text
        text = f"Data on {OFFENSIVE} were analysed with SPSS. The other data were analysed with SPSS."
        mentions, [skipped] = extracted(host.spec, tmp_path, text)
        assert mentions == ["SPSS"] and "content filter" in skipped


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(said("Statement 5. may hold, or", "length"), "cut off at"), (said(None, "content_filter"), "filter")],
)
def test_a_job_without_a_usable_reply_fails_and_names_the_cause(reply, cause, sky, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("subject,object\na,b\n")
    (tmp_path / "records.csv").write_text("id,title\n1,Dirty snowballs\n")
    (tmp_path / "article.txt").write_text("Data were analysed with SPSS.")
    jobs = [
        (1, "relations", "classify", tmp_path / "pairs.csv", "--strategy", "two-way"),
        (2, "relations", "classify", tmp_path / "pairs.csv"),
        (2, "subjects", "suggest", tmp_path / "records.csv", "--vocab", "sky", "--encoder", SMALL_ENCODER),
        (1, "mentions", "extract", tmp_path / "article.txt", "--retrieval", "random"),
    ]
    with hosting(lambda *_: reply) as host:
        for status, *command in jobs:
            assert cause in cli(*command, "--llm", host.spec, status=status).stderr


def test_a_key_that_is_refused_with_403_stops_the_job():
    refusal = 403, {"error": "Key limit exceeded"}
    with hosting(lambda asked, _: said("Yes") if prompt_of(asked) == "Say yes." else refusal) as host:
        with pytest.raises(ModelError, match=r"Key limit exceeded.*KGTOOL_API_KEY"):
            open_llm(host.spec).generate(["Name a moss."], max_tokens=9)
        host.service = lambda *_: refusal
        with pytest.raises(ModelError, match="KGTOOL_API_KEY"):
            open_llm(host.spec)


def test_replies_that_name_no_subject_are_no_result(sky):
    with hosting(lambda *_: said("Lovely weather.")) as host, pytest.raises(ModelError, match="no subject"):
        sampled(host.spec, ["Dirty snowballs"])
