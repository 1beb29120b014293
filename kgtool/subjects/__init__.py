"""Subject indexing: training on a catalogue, and suggesting subjects with their evidence."""

from kgtool.formats.records.record import Record
from kgtool.formats.records.results import Result, Suggestion
from kgtool.subjects.exchange import export_marc, export_results, import_results
from kgtool.subjects.model import SubjectModel
from kgtool.subjects.model_files import OpenModel, open_model
from kgtool.subjects.suggesting import Suggested, suggest
from kgtool.subjects.training import Training, train

__all__ = [
    "OpenModel",
    "Record",
    "Result",
    "SubjectModel",
    "Suggested",
    "Suggestion",
    "Training",
    "export_marc",
    "export_results",
    "import_results",
    "open_model",
    "suggest",
    "train",
]
