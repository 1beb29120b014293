"""Building, extending and auditing taxonomies."""

from typing import TYPE_CHECKING

from kgtool.lazy import lazy_attributes

if TYPE_CHECKING:
    from kgtool.relations.taxonomy.audit_run import Audit, Suspicion, audit
    from kgtool.relations.taxonomy.build_run import Taxonomy, build
    from kgtool.relations.taxonomy.extension_run import Candidate, Extension, Placement, extend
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
    **dict.fromkeys(["Audit", "Suspicion", "audit"], "audit_run"),
    **dict.fromkeys(["Candidate", "Extension", "Placement", "extend"], "extension_run"),
    **dict.fromkeys(["Taxonomy", "build"], "build_run"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)
