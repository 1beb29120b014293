"""The options that say which models suggest subjects."""

from dataclasses import dataclass

from kgtool.graphs.inputs import GraphInput
from kgtool.store.folder import StorePath
from kgtool.subjects.llm.options import LlmOptions


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    model: str | None = None
    vocab: "GraphInput | None" = None
    llm: str | None = None
    llm_options: LlmOptions | None = None
    encoder: str | None = None
    language: str | None = None
    store: StorePath = None
