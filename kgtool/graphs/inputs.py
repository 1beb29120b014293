"""Inputs that are not in the store: files, and `rdflib.Graph` objects."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from pyoxigraph import RdfFormat, Triple, parse, serialize

from kgtool.errors import KgtoolError
from kgtool.formats.reading import Reading

if TYPE_CHECKING:
    import rdflib

PathLike: TypeAlias = str | os.PathLike[str]
#: A stored name, a file, or a graph in memory.
GraphInput: TypeAlias = "PathLike | rdflib.Graph"


def is_rdflib(value: object) -> TypeGuard["rdflib.Graph"]:
    # Whoever has such a graph has imported rdflib; nobody else should wait for it.
    return "rdflib" in sys.modules and isinstance(value, sys.modules["rdflib"].Graph)


def one_or_more(given: Any) -> list[Any]:
    """Where several names, files or graphs may be given, one alone is not taken for a list of its parts."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str) and not is_rdflib(given)
    return list(given) if is_several else [given]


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
    if isinstance(source, str | os.PathLike):
        return [Path(source)]
    return [Path(path) for path in source] if isinstance(source, Sequence) else []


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
