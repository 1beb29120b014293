"""What differs between kinds of run. All other code asks a run's task, and names none."""

from functools import cache
from pkgutil import resolve_name

from kgtool.tasks.protocol import Task

#: By the name that a run records. Each is imported when a run first needs it.
TASKS = {
    "relations": "relations:Pairs",
    "taxonomy": "relations:Taxonomy",
    "extension": "relations:Extension",
    "audit": "relations:Audit",
    "alignment": "mappings:Mappings",
    "subjects": "subjects:Subjects",
    "mentions": "mentions:Mentions",
    "repairs": "repairs:Repairs",
}


@cache
def task_named(name: str) -> Task:
    """Any other run holds plain statements about concepts."""
    task: Task = resolve_name(f"kgtool.tasks.{TASKS.get(name, 'protocol:Task')}")()
    return task
