"""Sources of candidate subjects, and of the features by which they are ranked."""

from collections.abc import Mapping
from typing import Protocol

from kgtool.subjects.arrays import Rows
from kgtool.subjects.candidates import Opinion
from kgtool.subjects.corpus import Query


class Source(Protocol):
    """A frozen dataclass of arrays, so that it can be saved, and shared between threads."""

    def consult(self, query: Query, earlier: Mapping[str, Rows]) -> Opinion:
        """`earlier` holds the proposals of the sources before this one."""
        ...
