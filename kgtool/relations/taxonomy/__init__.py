"""Building, extending and auditing taxonomies."""

from kgtool.relations.taxonomy.auditing import Audit, Suspicion, audit
from kgtool.relations.taxonomy.building import Taxonomy, build
from kgtool.relations.taxonomy.extending import Candidate, Extension, Placement, extend
from kgtool.relations.taxonomy.training import train

__all__ = [
    "Audit",
    "Candidate",
    "Extension",
    "Placement",
    "Suspicion",
    "Taxonomy",
    "audit",
    "build",
    "extend",
    "train",
]
