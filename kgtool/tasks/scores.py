"""The `evaluate` verb."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import GraphInput, as_stated, one_or_more
from kgtool.graphs.records import RecordsInput
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.run_reader import RunReader
from kgtool.tasks import task_named


def evaluate(
    runs: str | Sequence[str],
    *,
    gold: "GraphInput | RecordsInput",
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> list[Any]:
    """Score each finished run against a stored source or a file. A missing prediction counts as wrong."""
    gold, folder = as_stated(gold, from_format, encoding), StoreFolder(store)
    with folder.read() as snapshot:
        readers = [RunReader(snapshot, run) for run in one_or_more(runs)]
        contents = {run.entry.content for run in readers}
        if len(contents) > 1 and (apart := [each for each in contents if not task_named(each).has_tree]):
            raise KgtoolError(f"Runs of {max(apart)} can only be compared with each other.")
        alike = groupby(readers, lambda run: task_named(run.entry.content))
        return [scored for task, group in alike for scored in task.evaluate(list(group), gold, folder)]
