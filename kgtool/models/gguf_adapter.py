"""Writes a LoRA adapter as llama.cpp reads it."""

from pathlib import Path
from typing import Any

import gguf
from safetensors.numpy import load_file

from kgtool.models.protocol import Floats

_ARCHITECTURES = {"llama": "LLAMA", "mistral": "LLAMA", "qwen2": "QWEN2", "qwen3": "QWEN3"}


def write_gguf_adapter(weights: Path, alpha: float, config: Any, target: Path) -> None:
    """Writes nothing for a family of models whose layout in llama.cpp we do not know."""
    if config.model_type not in _ARCHITECTURES:
        return
    architecture = gguf.MODEL_ARCH[_ARCHITECTURES[config.model_type]]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    for name, matrix in sorted(load_file(weights).items()):
        module, factor, _ = name.removeprefix("base_model.model.").rsplit(".", 2)
        if factor == "lora_B" and architecture == gguf.MODEL_ARCH.LLAMA:
            matrix = in_rotary_order(matrix, module, config.num_attention_heads, config.num_key_value_heads)
        writer.add_tensor(f"{names.get_name(module)}.weight.{factor.lower()}", matrix)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def in_rotary_order(matrix: Floats, module: str, query_heads: int, key_heads: int) -> Floats:
    """In a Llama, llama.cpp rotates neighbouring channels, and transformers the two halves of a head."""
    heads = {"q_proj": query_heads, "k_proj": key_heads}.get(module.rpartition(".")[2])
    return (
        matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)
        if heads
        else matrix
    )
