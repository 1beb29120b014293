import ast
from pathlib import Path

import kgtool
from kgtool.tasks import TASKS

#: From the bottom up. A part imports only itself, and those in the layers before its own.
LAYERS = [
    "errors version namespaces packaged lazy interpreter parallel progress forms reachability",
    "terms deprecation executor child_process",
    "store cluster",
    "formats models",
    "remote vocabulary",
    "graphs",
    "evaluation",
    "tasks",
    "checks",
    "mappings",
    "querying datasets relations subjects mentions",
    "curation",
    "demonstration web",
    "cli",
    "__init__ __main__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def test_imports_point_one_way():
    package, upward = Path(kgtool.__file__).parent, []
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("kgtool."):
                other = node.module.split(".")[1]
                if other != part and LEVELS[other] >= LEVELS[part]:
                    upward.append(f"{path.relative_to(package)} imports {node.module}")
    assert upward == []


def test_generic_code_names_no_task():
    package = Path(kgtool.__file__).parent
    named = [
        f"{path.relative_to(package)}, line {node.lineno}"
        for part in ("store", "vocabulary", "graphs", "curation")
        for path in (package / part).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in TASKS
    ]
    assert named == []
