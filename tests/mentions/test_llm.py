import json

import numpy as np
import pytest

import kgtool
from kgtool.errors import ResultsPending
from kgtool.formats.documents.labels import ATTRIBUTES
from kgtool.mentions import Settings
from kgtool.mentions.llm import prompts, subtasks
from kgtool.mentions.tagger import Sentence

TEXT = "The mice were fed. Reads were aligned using Bowtie and then counted using HTSeq version 2.0 on Linux."


class Scripted:
    """Stands in for a language model, so that the test decides its answers."""

    def __init__(self):
        self.provenance, self.scores_options, self.prompts = {"model": "scripted", "revision": "1"}, True, []
        names = ("Bowtie", "Imagined", "htseq")
        self.software = json.dumps(
            {"mentions": [{"text": each, "type": "PlugIn", "intention": "Mention"} for each in names]}
        )

    def generate(self, prompts, *, max_tokens, schema):
        self.prompts += prompts
        if "answer" in schema["properties"]:
            return [json.dumps({"answer": schema["properties"]["answer"]["enum"][-1]})]
        wants_attributes = schema["properties"]["mentions"]["items"]["properties"]["type"]["enum"] == list(
            ATTRIBUTES
        )
        return [
            '{"mentions": [{"text": "2.0", "type": "Version"}]}' if wants_attributes else self.software
        ] * len(prompts)

    def score_options(self, prefix, suffixes, options):
        self.prompts += suffixes
        return np.log([[*[0.2 / (len(options) - 1)] * (len(options) - 1), 0.8]])


@pytest.fixture
def scripted(monkeypatch):
    model = Scripted()
    monkeypatch.setattr(subtasks, "open_llm", lambda *_, **__: model)
    return model


@pytest.mark.parametrize("has_probabilities", [True, False])
def test_answers_are_aligned_and_invented_spans_are_dropped_and_counted(
    scripted, tmp_path, has_probabilities
):
    scripted.scores_options = has_probabilities
    (tmp_path / "a.txt").write_text(TEXT)
    extracted = kgtool.mentions.extract(tmp_path / "a.txt", llm="x", retrieval="random", shots=2)
    [document] = extracted.documents()
    found = [(each.text, each.label) for each in document.mentions]
    assert found == [("Bowtie", "PlugIn_Mention"), ("HTSeq", "PlugIn_Mention"), ("2.0", "Version")]
    [relation] = document.relations
    assert (relation.type, relation.target, relation.score) == (
        "Version_of",
        1,
        0.8 if has_probabilities else None,
    )
    assert extracted.counts == {"invented spans": 1}
    assert not any("mice" in prompt for prompt in scripted.prompts)
    assert scripted.prompts[0].count("Sentence:") == 3


def test_an_unreadable_answer_loses_one_sentence_and_is_reported(scripted, articles):
    scripted.software = '{"mentions": [{"text": "SP'
    extracted = kgtool.mentions.extract(articles, llm="x", retrieval="random")
    assert (extracted.run.state, len(extracted.skipped)) == ("complete", 3)


@pytest.mark.parametrize(
    ("retrieval", "text", "shown"),
    [
        ("sentence", "We trimmed the reads and mapped them with STAR 2.7.", "Cutadapt"),
        ("entity", "We mapped the trimmed reads, and counted them using SPSS.", "SPSS"),
    ],
)
def test_the_most_alike_example_is_shown(scripted, retrieval, text, shown):
    Settings(llm="x", retrieval=retrieval, shots=1).open().extract_text(text)
    assert shown in scripted.prompts[0].rpartition("Sentence:")[0]


def test_relation_examples_share_the_signature_of_the_question(scripted):
    Settings(llm="x", retrieval="random", shots=3).open().extract_text(TEXT)
    [asked] = [each for each in scripted.prompts if '"2.0" is the version of' in each]
    assert all("is the version of" in example for example in asked.split("Sentence:")[1:])


def test_a_name_listed_twice_takes_both_its_places():
    text = "SAS (SAS 9)"
    reply = json.dumps({"mentions": [{"text": "SAS", "type": "Application", "intention": "Usage"}] * 3})
    marks, invented = prompts.aligned(reply, Sentence.of(text, (0, len(text))), attributes=False)
    assert ([mark.first for mark in marks], invented) == ([0, 2], 0)


@pytest.mark.parametrize("back_end", ["small_model", "llama_server"])
def test_a_real_model_chooses_among_the_allowed_relations(request, back_end, tmp_path):
    (tmp_path / "a.data.txt").write_text("SAS and R 4\n")
    (tmp_path / "a.info.txt").write_text("B-Application_Usage O B-ProgrammingEnvironment_Usage O\n")
    options = {"llm": request.getfixturevalue(back_end), "retrieval": "random", "shots": 1}
    extracted = kgtool.mentions.extract(tmp_path / "a.data.txt", given="software", **options)
    [document] = extracted.documents()
    assert not extracted.skipped
    assert all(0 < each.score <= 1 for each in document.relations if each.score is not None)
    assert [each.text for each in document.mentions if each.is_software] == ["SAS", "R"]
    assert extracted.run.provenance["prompt_hash"]


def test_a_batch_is_asked_in_a_round_for_each_subtask(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(TEXT.replace("Reads", f"Reads of {name}"))
    options = {"llm": f"batch:{tmp_path / 'asked'}#large", "retrieval": "random", "run": "run"}
    files, model = sorted(tmp_path.glob("*.txt")), Scripted()
    for number in (1, 2, 3):
        with pytest.raises(ResultsPending):
            kgtool.mentions.extract(files, **options)
        with (tmp_path / f"asked/results-{number}.jsonl").open("w") as results:
            for request in map(
                json.loads, (tmp_path / f"asked/requests-{number}.jsonl").read_text().splitlines()
            ):
                schema = request["body"]["response_format"]["json_schema"]["schema"]
                [reply] = ["B"] if number == 3 else model.generate([""], max_tokens=1, schema=schema)
                body = {"choices": [{"message": {"content": reply}}]}
                print(
                    json.dumps({"custom_id": request["custom_id"], "response": {"body": body}}), file=results
                )
    extracted = kgtool.mentions.extract(files, **options)
    assert (extracted.skipped, extracted.counts) == ([], {"invented spans": 2})
    for document in extracted.documents():
        assert [each.text for each in document.mentions] == ["Bowtie", "HTSeq", "2.0"]
        assert ("Version_of", 1) in [(each.type, each.target) for each in document.relations]
