"""Subject indexing: training on a catalogue, and suggesting subjects with their evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion
from kgtool.subjects.exchange import export_marc, export_results, import_results
from kgtool.subjects.llm.options import LlmOptions
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.model_files import OpenModel, open_model
from kgtool.subjects.suggesting import Suggested, suggest
from kgtool.subjects.training import Training, train

if TYPE_CHECKING:
    from kgtool.subjects.llm.finetuning import Finetuning, finetune
    from kgtool.subjects.llm.synthesis import Synthesis, synthesize

_LAZY = {
    "Finetuning": "finetuning",
    "finetune": "finetuning",
    "Synthesis": "synthesis",
    "synthesize": "synthesis",
}

__all__ = [
    "Finetuning",
    "LlmOptions",
    "OpenModel",
    "Record",
    "Result",
    "SubjectModel",
    "Suggested",
    "Suggestion",
    "Synthesis",
    "Training",
    "export_marc",
    "export_results",
    "finetune",
    "import_results",
    "open_model",
    "suggest",
    "synthesize",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.llm.{_LAZY[name]}"), name)
