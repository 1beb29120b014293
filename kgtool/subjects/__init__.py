"""Subject indexing: training on a catalogue, and suggesting subjects with their evidence."""

from typing import TYPE_CHECKING

from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion
from kgtool.lazy import lazy_attributes
from kgtool.subjects.exchange import export, import_results
from kgtool.subjects.llm.options import LlmOptions
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.model_files import OpenModel, open_model
from kgtool.subjects.suggesting import Suggested, suggest
from kgtool.subjects.training import Training, train

if TYPE_CHECKING:
    from kgtool.subjects.llm.finetuning import Finetuning, finetune
    from kgtool.subjects.llm.synthesis import Synthesis, synthesize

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
    "export",
    "finetune",
    "import_results",
    "open_model",
    "suggest",
    "synthesize",
    "train",
]

_MODULES = {
    **dict.fromkeys(["Finetuning", "finetune"], "llm.finetuning"),
    **dict.fromkeys(["Synthesis", "synthesize"], "llm.synthesis"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
