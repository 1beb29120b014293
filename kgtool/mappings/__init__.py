"""Mappings from one vocabulary to another, and from names to concepts."""

from typing import TYPE_CHECKING

from kgtool.lazy import lazy_attributes

if TYPE_CHECKING:
    from kgtool.mappings.alignment import align
    from kgtool.mappings.concepts import Concept, Name, read_concepts
    from kgtool.mappings.lookup import NameIndex
    from kgtool.mappings.runs import match

__all__ = ["Concept", "Name", "NameIndex", "align", "match", "read_concepts"]

# Imported on first use, so that looking names up does not wait for the classifiers' libraries.
_MODULES = {"align": "alignment", "NameIndex": "lookup", "match": "runs"}
_MODULES |= dict.fromkeys(["Concept", "Name", "read_concepts"], "concepts")

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
