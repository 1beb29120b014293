"""Turn language-model predictions into a curated knowledge graph.

The verbs of the command line are the functions of this package. Each takes `store=`, raises `KgtoolError`
where the command would exit with status 2, and logs its progress to the `kgtool` logger.
"""

from typing import TYPE_CHECKING

from kgtool.errors import EndpointError, InputError, KgtoolError, ModelError, ResultsPending, StoreError
from kgtool.lazy import lazy_attributes
from kgtool.version import __version__

if TYPE_CHECKING:
    from kgtool import datasets, mappings, mentions, relations, subjects
    from kgtool.checks.validation import check
    from kgtool.curation import edit, review
    from kgtool.curation.diffs import diff
    from kgtool.curation.exports import export, export_graph
    from kgtool.curation.file_proposals import propose
    from kgtool.curation.loads import load
    from kgtool.curation.publication import publish
    from kgtool.demonstration import demo
    from kgtool.graphs.administration import backup, drop, list_graphs, restore, show
    from kgtool.mappings.reconciliation import reconcile
    from kgtool.querying.user_queries import query
    from kgtool.relations import taxonomy
    from kgtool.tasks.scores import evaluate
    from kgtool.web.server import serve

__all__ = [
    "EndpointError",
    "InputError",
    "KgtoolError",
    "ModelError",
    "ResultsPending",
    "StoreError",
    "__version__",
    "backup",
    "check",
    "datasets",
    "demo",
    "diff",
    "drop",
    "edit",
    "evaluate",
    "export",
    "export_graph",
    "list_graphs",
    "load",
    "mappings",
    "mentions",
    "propose",
    "publish",
    "query",
    "reconcile",
    "relations",
    "restore",
    "review",
    "serve",
    "show",
    "subjects",
    "taxonomy",
]

# Imported on first use, so that no command waits for another's libraries.
_MODULES = {
    "datasets": "datasets",
    "mappings": "mappings",
    "mentions": "mentions",
    "relations": "relations",
    "review": "curation.review",
    "subjects": "subjects",
    "taxonomy": "relations.taxonomy",
    "check": "checks.validation",
    "demo": "demonstration",
    "diff": "curation.diffs",
    "edit": "curation.edit",
    "evaluate": "tasks.scores",
    "propose": "curation.file_proposals",
    "load": "curation.loads",
    "publish": "curation.publication",
    "query": "querying.user_queries",
    "reconcile": "mappings.reconciliation",
    "serve": "web.server",
    **dict.fromkeys(["export", "export_graph"], "curation.exports"),
    **dict.fromkeys(["backup", "drop", "list_graphs", "restore", "show"], "graphs.administration"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(__name__, _MODULES)

    def __dir__() -> list[str]:
        return __all__
