import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

from kgtool.errors import ModelError
from kgtool.models.int8 import Int8Linear
from kgtool.models.protocol import FINAL_LAYER
from kgtool.models.spec import open_llm
from kgtool.models.transformers_backend import TransformersModel, best_hardware

PREFIX = "Kinds of things:\n- oak : tree\n- trout : fish\n-"
SUFFIXES = [" sparrow :", " house sparrow :", " house fly :", " granite :"]
OPTIONS = [" bird", " insect", " rock"]

needs_int8 = pytest.mark.skipif(
    best_hardware()[1] != "int8", reason="this machine does not use 8-bit products"
)


def plain_outputs(model, tokenizer):
    with torch.no_grad():
        texts = [tokenizer(PREFIX + suffix, return_tensors="pt").input_ids for suffix in SUFFIXES]
        return [model(tokens, output_hidden_states=True) for tokens in texts]


def plain_scores(outputs, tokenizer):
    options = [tokenizer.encode(option)[0] for option in OPTIONS]
    return np.array([output.logits[0, -1, options].log_softmax(0) for output in outputs])


def cosines(first, second):
    return (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


@pytest.fixture(scope="module")
def tokenizer(small_model):
    return AutoTokenizer.from_pretrained(small_model)


@pytest.fixture(scope="module")
def reference(small_model, tokenizer):
    return plain_outputs(AutoModelForCausalLM.from_pretrained(small_model, dtype=torch.float32), tokenizer)


def states_of(outputs, layer):
    return np.array([output.hidden_states[layer][0, -1] for output in outputs])


def test_the_token_tree_gives_what_plain_transformers_gives(small_model, tokenizer, reference):
    model = TransformersModel(small_model, precision="float32")
    states = model.hidden_states(PREFIX, SUFFIXES, [3, 8])
    np.testing.assert_allclose(states[:, 0], states_of(reference, 3), atol=1e-3)
    np.testing.assert_allclose(states[:, 1], states_of(reference, 8), atol=1e-3)
    scores = model.score_options(PREFIX, SUFFIXES, OPTIONS)
    np.testing.assert_allclose(scores, plain_scores(reference, tokenizer), atol=1e-3)


@pytest.mark.parametrize("precision", [pytest.param("int8", marks=needs_int8), "bfloat16"])
def test_lower_precisions_stay_close_to_float32(small_model, reference, precision):
    states = TransformersModel(small_model, precision=precision).hidden_states(PREFIX, SUFFIXES, [14])
    assert cosines(states[:, 0], states_of(reference, 14)).min() > 0.99


@needs_int8
def test_integer_products_do_not_saturate():
    torch.manual_seed(0)
    linear = torch.nn.Linear(64, 8)
    # One channel of each block spreads into equal values, which all land at the end of the integer range.
    linear.weight.data.zero_()[:, ::32] = 1
    layer = Int8Linear(linear)
    with torch.no_grad():
        layer(torch.ones(4, 64))
        layer.exact = False
        torch.testing.assert_close(layer(linear.weight[:2]), linear(linear.weight[:2]))


def test_a_batch_of_replies_equals_replies_made_singly(small_model):
    model = TransformersModel(small_model)
    prompts = ["Name a colour.", "Name a large animal that lives in the sea, please."]
    assert model.generate(prompts, max_tokens=6) == [model.generate([p], max_tokens=6)[0] for p in prompts]


def test_an_architecture_without_tree_support_is_read_whole(tmp_path, tokenizer):
    torch.manual_seed(0)
    gpt2 = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), n_embd=32, n_layer=2, n_head=2)).eval()
    gpt2.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="tokenizer"):
        open_llm(str(tmp_path)).hidden_states(PREFIX, SUFFIXES, [1])
    tokenizer.save_pretrained(tmp_path)
    model, expected = TransformersModel(str(tmp_path), precision="float32"), plain_outputs(gpt2, tokenizer)
    np.testing.assert_allclose(
        model.hidden_states(PREFIX, SUFFIXES, [1])[:, 0], states_of(expected, 1), atol=1e-4
    )
    scores = model.score_options(PREFIX, SUFFIXES, OPTIONS)
    np.testing.assert_allclose(scores, plain_scores(expected, tokenizer), atol=1e-4)


def test_a_lora_adapter_is_applied_and_shows_in_the_provenance(tmp_path, small_model, tokenizer, reference):
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(0)
    base = AutoModelForCausalLM.from_pretrained(small_model, dtype=torch.float32)
    adapted = get_peft_model(base, LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path)
    model = TransformersModel(str(tmp_path), precision="float32")
    states = model.hidden_states(PREFIX, SUFFIXES, [4])[:, 0]
    np.testing.assert_allclose(states, states_of(plain_outputs(adapted, tokenizer), 4), atol=1e-3)
    assert np.abs(states - states_of(reference, 4)).max() > 0.1
    assert model.provenance["weights"] != TransformersModel(small_model).provenance["weights"]


def test_llama_cpp_gives_the_final_state_that_transformers_gives(small_gguf, reference):
    states = open_llm(small_gguf).hidden_states(PREFIX, SUFFIXES, [FINAL_LAYER])
    assert cosines(states[:, 0], states_of(reference, -1)).min() > 0.99


def test_llama_cpp_can_read_texts_whole_as_recurrent_models_need(small_gguf, reference, monkeypatch):
    monkeypatch.setattr("llama_cpp.llama_model_is_recurrent", lambda _: True)
    states = open_llm(small_gguf).hidden_states(PREFIX, SUFFIXES, [FINAL_LAYER])
    assert cosines(states[:, 0], states_of(reference, -1)).min() > 0.99


def test_llama_cpp_prints_nothing(small_gguf, capfd):
    open_llm(small_gguf).hidden_states(PREFIX, SUFFIXES, [FINAL_LAYER])
    assert capfd.readouterr() == ("", "")


def test_a_damaged_gguf_file_is_named(small_gguf, tmp_path):
    with open(small_gguf, "rb") as whole:  # noqa: PTH123
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    with pytest.raises(ModelError, match=r"cut\.gguf cannot be loaded"):
        open_llm(str(tmp_path / "cut.gguf")).score_options(PREFIX, SUFFIXES, OPTIONS)


def test_damaged_weights_are_named(tmp_path, tokenizer):
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    (tmp_path / "model.safetensors").write_text("<html>Please log in</html>")
    with pytest.raises(ModelError, match="cannot be loaded"):
        open_llm(str(tmp_path)).score_options(PREFIX, SUFFIXES, OPTIONS)
