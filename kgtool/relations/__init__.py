"""Relations between topics."""

from typing import TYPE_CHECKING

from kgtool.lazy import lazy_attributes
from kgtool.relations.classify import Answer, Classification, classify

if TYPE_CHECKING:
    from kgtool.relations.gold_sets import GoldSet, sample
    from kgtool.relations.training import Training, train

__all__ = ["Answer", "Classification", "GoldSet", "Training", "classify", "sample", "train"]

# Imported on first use: they bring in NumPy and the taxonomy package, which imports this one.
_MODULES = {"GoldSet": "gold_sets", "sample": "gold_sets", "Training": "training", "train": "training"}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
