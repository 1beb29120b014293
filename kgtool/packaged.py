"""The files that ship with kgtool: ontologies, shapes, queries and examples."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent


def packaged_path(relative: str) -> Path:
    """The path of a packaged file or folder, such as `shapes` or `ontologies/kgtool.ttl`."""
    return _ROOT / relative


@cache
def packaged_query(name: str) -> str:
    """The text of `sparql/<name>.rq`."""
    return packaged_path(f"sparql/{name}.rq").read_text(encoding="utf-8")
