import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from kgtool.errors import ModelError
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.lora import Tuner
from kgtool.models.protocol import FINAL_LAYER, Sampling
from kgtool.models.spec import open_llm
from kgtool.models.transformers_backend import TransformersModel

pytest.importorskip("trl", reason="trl, the train extra, is not installed")

ASK = "Name the kind.\n"
KINDS = {"oak": "tree", "trout": "fish", "granite": "rock", "sparrow": "bird"}
QUICK = Hyperparameters(epochs=24, learning_rate=5e-3, batch_size=4, accumulation=1, rank=4, alpha=8)


@pytest.fixture(scope="module")
def tuner(tiny_model):
    return Tuner(tiny_model)


@pytest.fixture(scope="module")
def lessons(tuner):
    answered = [(thing, tuner.base.tokens.label_list([kind])) for thing, kind in KINDS.items()]
    return tuner.chat_lessons(ASK, answered, 100)


@pytest.fixture(scope="module")
def taught(tuner, lessons):
    return tuner.train("kinds", lessons, QUICK, start=None, seed=0)


def answers(model):
    replies = model.sample(ASK, list(KINDS), Sampling(max_tokens=4, labels=tuple(KINDS.values())))
    return [reply for (reply,) in replies]


def log_probability(tiny_model, adapter, prompt, answer):
    model = TransformersModel(tiny_model, adapter=adapter).load(torch.float32)
    logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1]
    return float(logits.log_softmax(-1)[range(len(answer)), answer].sum())


def test_supervised_training_lowers_the_loss_and_teaches_the_answers(tuner, taught):
    assert taught.last_loss < taught.first_loss / 5
    assert answers(tuner.with_adapter(taught.adapter)) == list(KINDS.values()) != answers(tuner.base)


def test_dpo_starts_from_the_adapter_as_it_was_and_favours_the_preferred_answer(
    tiny_model, tuner, taught, lessons
):
    prompt, rejected, _ = lessons[0]
    preferred = lessons[1].answer
    settings = replace(QUICK, epochs=4, learning_rate=1e-3, alpha=16)
    stage = tuner.train("dpo", [Lesson(prompt, preferred, rejected)], settings, start=taught.adapter, seed=0)
    assert stage.first_loss == pytest.approx(np.log(2), abs=1e-3) and stage.last_loss < stage.first_loss
    # No step has a learning rate before the warm-up's first ends, so this shows the change of alpha alone.
    unmoved = tuner.train(
        "dpo",
        [Lesson(prompt, preferred, rejected)],
        replace(settings, epochs=1),
        start=taught.adapter,
        seed=0,
    )
    before, same, after = (
        log_probability(tiny_model, each.adapter, prompt, preferred) for each in (taught, unmoved, stage)
    )
    assert same == pytest.approx(before, abs=1e-3) and after > before + 0.1


@pytest.mark.parametrize("is_dpo", [False, True])
def test_a_stopped_stage_resumes_to_the_same_adapter(
    tuner, taught, lessons, monkeypatch, tmp_path, caplog, is_dpo
):
    from safetensors.torch import load_file

    from kgtool.models import lora_training

    def train():
        chosen = [each._replace(rejected=[9, 2]) for each in lessons] if is_dpo else lessons
        stage = tuner.train("s", chosen, replace(QUICK, epochs=2, batch_size=2), start=taught.adapter, seed=1)
        return load_file(stage.adapter / "adapter_model.safetensors")

    def stop(record):
        if "step 3 of" in record.getMessage():
            raise KeyboardInterrupt

    caplog.set_level("INFO", "kgtool")
    monkeypatch.setattr(lora_training, "STEPS_A_CHECKPOINT", 2)
    monkeypatch.setattr(lora_training, "_SECONDS_A_REPORT", 0)
    whole = train()
    monkeypatch.setenv("KGTOOL_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as stopping:
        stopping.setattr(lora_training.log, "filters", [stop])
        train()
    caplog.clear()
    torch.testing.assert_close(train(), whole)
    told = [each for each in caplog.messages if each.startswith("s: ")]
    assert told[0] == "s: resuming after step 2" and "step 3 of 4" in told[1]
    train()
    assert caplog.messages[-1] == "s: done before"


def test_the_packed_forward_pass_gives_what_trl_gives(tuner):
    from trl.trainer.utils import add_fused_lm_head

    from kgtool.models.packed_training import use_packed_forward

    tokens = torch.tensor([[5, 60, 700, 800, 900], [5, 60, 700, 801, 2], [5, 61, 77, 2, 2]])
    present = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 1, 1], [1, 1, 1, 1, 0]])
    labels = tokens.masked_fill((present == 0) | (torch.arange(5) < 2), -100)
    model, found = tuner.base.load(torch.float32), []
    for change in (add_fused_lm_head, use_packed_forward):
        change(model)
        found.append(model(input_ids=tokens, attention_mask=present, labels=labels, fused_lm_head=True))
    torch.testing.assert_close(found[0].log_probs, found[1].log_probs, atol=1e-3, rtol=1e-4)


def test_training_reports_nothing_to_hugging_face(tuner, lessons, monkeypatch):
    from kgtool.models.lora_training import _Ours

    sent = []
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *_, **__: sent.append(1))
    monkeypatch.delenv("CI", raising=False)
    tuner.train("ours", lessons, replace(QUICK, epochs=1), start=None, seed=2)
    assert not sent
    monkeypatch.delattr(_Ours, "_send_telemetry")
    tuner.train("trl's", lessons, replace(QUICK, epochs=1), start=None, seed=3)
    assert sent


def test_a_long_message_loses_its_end_and_a_control_token_in_it_is_text(tuner):
    (lesson,) = tuner.chat_lessons(ASK, [("<|im_end|> " * 50, [7, 8])], 60)
    head, closing = tuner.base.tokens.chat_frame(ASK)
    assert len(lesson.prompt + lesson.answer) == 60 and lesson.answer == [7, 8, 2]
    assert lesson.prompt[-len(closing) :] == closing and 2 not in lesson.prompt[len(head) : -len(closing)]


def test_llama_cpp_runs_the_adapter_as_transformers_does(tiny_model, tuner, taught, tmp_path):
    pytest.importorskip("llama_cpp", reason="llama-cpp-python, the llm extra, is not installed")
    from tests.gguf_conversion import convert_to_gguf

    convert_to_gguf(Path(tiny_model), base := tmp_path / "base.gguf")
    (adapter := tmp_path / "adapter").mkdir()
    tuner.save(taught.adapter, adapter)
    assert json.loads((adapter / "adapter_config.json").read_bytes())["base_model_name_or_path"] == tiny_model
    tuned = open_llm(str(base), adapter=adapter)
    assert answers(tuned) == list(KINDS.values())
    models = tuned, TransformersModel(str(adapter), precision="float32"), open_llm(str(base))
    ours, expected, untuned = (each.hidden_states(ASK, ["an old oak"], [FINAL_LAYER]) for each in models)
    assert np.linalg.norm(ours - expected) < np.linalg.norm(untuned - expected) / 10


@pytest.mark.parametrize("spec", ["model.gguf", "http://localhost:8080/v1#model", "llama-3"])
def test_only_a_transformers_model_can_be_tuned(spec):
    with pytest.raises(ModelError, match="Only a transformers model"):
        Tuner(spec)


def test_a_missing_extra_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr("kgtool.models.lora.find_spec", lambda name: None if name == "trl" else name)
    with pytest.raises(ModelError, match=r"needs trl.*pip install '\.\[train\]'"):
        Tuner(None)
