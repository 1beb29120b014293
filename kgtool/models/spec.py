"""Turns the text given to `--llm` into a language model."""

from pathlib import Path

from kgtool.errors import ModelError
from kgtool.models.model_files import find_folder
from kgtool.models.protocol import LanguageModel

DEFAULT_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

#: The models of Aggarwal et al. (2024), at the paper's 8 bits. The repositories are those that it cites.
SHORT_NAMES = {
    "dolphin-mistral": "TheBloke/dolphin-2.1-mistral-7B-GGUF:*Q8_0.gguf",
    "dolphin-mistral-dpo": "TheBloke/dolphin-2.6-mistral-7B-dpo-laser-GGUF:*Q8_0.gguf",
    "dolphin-openorca": "TheBloke/Dolphin2.1-OpenOrca-7B-GGUF:*Q8_0.gguf",
    "openchat-gemma": "gguf/openchat-3.5-0106-gemma-GGUF:*[Qq]8_0.gguf",
    "solar": "TheBloke/SOLAR-10.7B-Instruct-v1.0-GGUF:*Q8_0.gguf",
    "llama-3": "lmstudio-community/Meta-Llama-3-8B-Instruct-GGUF:*Q8_0.gguf",
}


def is_server(spec: str) -> bool:
    return spec.strip().lower().startswith(("http://", "https://"))


def is_batch(spec: str) -> bool:
    return spec.strip().lower().startswith("batch:")


def open_llm(spec: str | None = None, *, adapter: Path | None = None) -> LanguageModel:
    """Finds the model, downloading it if need be. Weights are loaded when first used.

    `adapter` is the folder of a LoRA adapter to apply. A server has to be started with it.
    """
    spec = SHORT_NAMES.get(spec, spec).strip() if spec else DEFAULT_LLM
    if is_server(spec):
        from kgtool.models.server_backend import ServerModel

        return ServerModel(spec)
    if is_batch(spec):
        from kgtool.models.batch_backend import BatchModel

        if adapter:
            raise ModelError("A batch cannot apply an adapter.")
        return BatchModel(spec)
    if "://" in spec or "/v1#" in spec:
        # The text is not repeated, since an address may hold a password.
        raise ModelError("A model server is given as http://host/v1#model or https://host/v1#model.")
    if spec.lower().endswith(".gguf"):
        from kgtool.models.llama_cpp_backend import LlamaCppModel

        return LlamaCppModel(spec, adapter=adapter)
    find_folder(spec)  # Before PyTorch is imported, so that a missing model is reported at once.
    from kgtool.models.transformers_backend import TransformersModel

    return TransformersModel(spec, adapter=adapter)
