"""Subject indexing: training on a catalogue, and suggesting subjects with their evidence."""

from typing import TYPE_CHECKING

from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion
from kgtool.lazy import lazy_attributes
from kgtool.subjects.llm.options import LlmOptions

if TYPE_CHECKING:
    from kgtool.subjects.exchange import export, import_results
    from kgtool.subjects.harvests import Harvest, harvest
    from kgtool.subjects.llm.finetuning import Finetuning, finetune
    from kgtool.subjects.llm.synthesis import Synthesis, synthesize
    from kgtool.subjects.model import SubjectModel
    from kgtool.subjects.model_files import OpenModel, open_model
    from kgtool.subjects.suggestion_run import Suggested, suggest
    from kgtool.subjects.training import Training, train

__all__ = [
    "Finetuning",
    "Harvest",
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
    "harvest",
    "import_results",
    "open_model",
    "suggest",
    "synthesize",
    "train",
]

_MODULES = {
    "SubjectModel": "model",
    **dict.fromkeys(["export", "import_results"], "exchange"),
    **dict.fromkeys(["Harvest", "harvest"], "harvests"),
    **dict.fromkeys(["OpenModel", "open_model"], "model_files"),
    **dict.fromkeys(["Suggested", "suggest"], "suggestion_run"),
    **dict.fromkeys(["Training", "train"], "training"),
    **dict.fromkeys(["Finetuning", "finetune"], "llm.finetuning"),
    **dict.fromkeys(["Synthesis", "synthesize"], "llm.synthesis"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
