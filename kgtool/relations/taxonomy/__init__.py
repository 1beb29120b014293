"""Building, extending and auditing taxonomies."""

from typing import TYPE_CHECKING

from kgtool.lazy import lazy_attributes

if TYPE_CHECKING:
    from kgtool.relations.taxonomy.auditing import Audit, Suspicion, audit
    from kgtool.relations.taxonomy.building import Taxonomy, build
    from kgtool.relations.taxonomy.extending import Candidate, Extension, Placement, extend
    from kgtool.relations.taxonomy.training import TrainingReport, train

__all__ = [
    "Audit",
    "Candidate",
    "Extension",
    "Placement",
    "Suspicion",
    "Taxonomy",
    "TrainingReport",
    "audit",
    "build",
    "extend",
    "train",
]

_MODULES = {
    **dict.fromkeys(["TrainingReport", "train"], "training"),
    **dict.fromkeys(["Audit", "Suspicion", "audit"], "auditing"),
    **dict.fromkeys(["Candidate", "Extension", "Placement", "extend"], "extending"),
    **dict.fromkeys(["Taxonomy", "build"], "building"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
