"""Inputs that are not in the store: files, and `rdflib.Graph` objects."""

import codecs
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, TypeVar

from pyoxigraph import RdfFormat, Triple, parse, serialize

from kgtool.errors import KgtoolError
from kgtool.formats.input_file import as_path, input_file
from kgtool.formats.parsed_source import Reading

if TYPE_CHECKING:
    import rdflib

PathLike: TypeAlias = str | os.PathLike[str]
#: A stored name, a file, or a graph in memory.
GraphInput: TypeAlias = "PathLike | rdflib.Graph"
_Given = TypeVar("_Given")


def is_rdflib(value: object) -> TypeGuard["rdflib.Graph"]:
    # Whoever has such a graph has imported rdflib; nobody else should wait for it.
    return "rdflib" in sys.modules and isinstance(value, sys.modules["rdflib"].Graph)


def one_or_more(given: Any) -> list[Any]:
    """Where several names, files or graphs may be given, one alone is not taken for a list of its parts."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str) and not is_rdflib(given)
    each = list(given) if is_several and not _is_frame(given) else [given]
    return [_as_file(one) for one in each]


def as_stated(given: _Given, from_format: str | None = None, encoding: str | None = None) -> _Given:
    """A command's input with its `--from` and `--encoding`. A data frame becomes a table file in memory."""
    if not (from_format or encoding):
        return _as_file(given)  # type: ignore[no-any-return]
    from kgtool.formats.known_formats import format_named

    name = from_format and format_named(from_format).name
    try:
        encoding = codecs.lookup(encoding).name if encoding and "a".encode(encoding) else None
    except LookupError:
        raise KgtoolError(f"There is no encoding {encoding!r}. Try cp1252, latin-1 or mac-roman.") from None
    files = one_or_more(given)
    for each in files:
        if not isinstance(each, str | os.PathLike) or not as_path(each).exists():
            shown = each if isinstance(each, str | os.PathLike) else type(each).__name__
            raise KgtoolError(f"{shown}: there is no such file, and --from and --encoding are for files.")
    files = [input_file(each, name, encoding) for each in files]
    return files if isinstance(given, list | tuple) else files[0]  # type: ignore[return-value]


def _is_frame(value: object) -> bool:
    return any(each.__name__ == "DataFrame" for each in type(value).__mro__)


def _as_file(value: Any) -> Any:
    if not _is_frame(value):
        return value
    from kgtool.formats.data_frames import frame_file

    return frame_file(value)


def read_input(
    source: "GraphInput | Sequence[PathLike]",
    *,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
) -> Reading:
    if is_rdflib(source):
        from kgtool.formats.contents import recognised

        prefixes = {prefix: str(iri) for prefix, iri in source.namespaces()}
        return recognised(Reading("graph", "rdflib", _from_rdflib(source), prefixes=prefixes))
    from kgtool.formats.sources import read_source

    return read_source(
        paths_of(source), language=language, base=base, context=Path(context) if context else None
    )


def paths_of(source: "GraphInput | Sequence[PathLike]") -> list[Path]:
    is_named = isinstance(source, os.PathLike | Sequence) or _is_frame(source)
    return [as_path(path) for path in one_or_more(source)] if is_named else []


def _from_rdflib(graph: "rdflib.Graph") -> list[Triple]:
    try:
        # Sorted, because rdflib's order differs from one process to the next.
        lines = sorted(graph.serialize(format="nt", encoding="utf-8").split(b"\n"))
        return [quad.triple for quad in parse(b"\n".join(lines), RdfFormat.N_TRIPLES)]
    except Exception as error:  # rdflib raises a bare Exception for an invalid IRI
        raise KgtoolError(f"The rdflib graph is not valid RDF: {error}") from error


def to_rdflib(triples: Sequence[Triple], prefixes: dict[str, str]) -> "rdflib.Graph":
    import rdflib

    graph = rdflib.Graph()
    for prefix, iri in prefixes.items():
        graph.bind(prefix, iri)
    # rdflib respells literals as it parses them, and offers only this global switch.
    normalize, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False
    try:
        return graph.parse(data=serialize(triples, format=RdfFormat.N_TRIPLES), format="nt")
    finally:
        rdflib.NORMALIZE_LITERALS = normalize
