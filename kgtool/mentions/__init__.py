"""Software mentions: finding them in articles, and training a model to."""

from kgtool.formats.documents.document import Document, Mention, MentionRelation
from kgtool.mentions.extraction import Extracted, extract
from kgtool.mentions.extractor import Extractor, Settings
from kgtool.mentions.training import Training, train

__all__ = [
    "Document",
    "Extracted",
    "Extractor",
    "Mention",
    "MentionRelation",
    "Settings",
    "Training",
    "extract",
    "train",
]
