"""Converts a SmolLM2 checkpoint to q8_0 GGUF. llama.cpp's own converter is in no installable package."""

import json
import os
from pathlib import Path

import gguf
from safetensors import safe_open

from kgtool.models.gguf_adapter import in_rotary_order


def convert_to_gguf(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    draft = target.with_suffix(f".{os.getpid()}.draft")
    writer = gguf.GGUFWriter(draft, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, folder)
    _add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def _add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = config["num_attention_heads"], config["num_key_value_heads"]
    with safe_open(folder / "model.safetensors", "pt") as checkpoint:
        for name in checkpoint.keys():  # noqa: SIM118
            weights = checkpoint.get_tensor(name).float().numpy()
            weights = in_rotary_order(weights, name.removesuffix(".weight"), *heads)
            kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
            new_name = names.get_name(name, try_suffixes=[".weight"])
            writer.add_tensor(new_name, gguf.quantize(weights, kind), raw_dtype=kind)
