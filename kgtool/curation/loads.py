"""The `load` verb."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.files import extension
from kgtool.formats.known_formats import format_of
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated, one_or_more, paths_of, read_input
from kgtool.graphs.staged_sources import staged_source
from kgtool.store.catalogue import Catalogue, Entry, check_name
from kgtool.store.decisions import hold_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.snapshots import Draft
from kgtool.store.sources import Source, put_source

log = logging.getLogger(__name__)


def load(
    source: "GraphInput | Sequence[PathLike]",
    *,
    name: str,
    replace: bool = False,
    undo_conflicts: bool = False,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
    graphs: Sequence[str] = (),
    timeout: float | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Entry:
    """Store files, folders, an `rdflib.Graph` or an endpoint's graph as one source, whole or not at all.

    `language` and `base` give labels a language and concepts IRIs where the input has none of its own.
    `context` is a local copy of the JSON-LD context that the input names. `graphs` are the IRIs of an
    endpoint's graphs; by default, its default graph. `timeout` is how many seconds it may be silent.
    Decisions about a replaced source apply to its new version. One that they would break is refused, unless
    `undo_conflicts` lets those decisions go.
    """
    source = as_stated(source, from_format, encoding)
    folder = StoreFolder(store)
    folder.check_writable()
    if undo_conflicts and not replace:
        raise KgtoolError("--undo-conflicts is for a new version of a source. Give --replace too.")
    _check_free(folder.catalogue(), name, replace)
    graphs = one_or_more(graphs)
    if address := _address(source):
        if language or base or context:
            raise KgtoolError("--language, --base and --context are for reading files, not an endpoint.")
        from kgtool.remote.remote_graph import open_endpoint, read_graph

        reading, paths = read_graph(open_endpoint(address, graphs, timeout)), []
    elif graphs or timeout:
        raise KgtoolError("--graph and --timeout are for a SPARQL endpoint, and no endpoint was given.")
    else:
        reading, paths = read_input(source, language=language, base=base, context=context), paths_of(source)
    new = staged_source(reading, name, paths)
    with folder.write() as draft:
        _check_free(draft.catalogue, name, replace)
        _refuse_own_export(draft, new.entry, paths)
        told = _put_version(draft, new, undo_conflicts)
    for line in told:
        log.warning("%s", line)
    return new.entry


def _refuse_own_export(draft: Draft, new: Entry, paths: Sequence[Path]) -> None:
    """A sheet holds only part of a vocabulary, and the decisions that it absorbed would be lost too."""
    old = draft.catalogue.entries.get(new.name)
    if not (
        old
        and paths
        and 2 * new.triples < old.triples
        and (found := format_of(paths[0]))
        and found.serves("table")
    ):
        return
    from kgtool.curation.edited_exports import find_sheet
    from kgtool.vocabulary.curated_graph import CuratedGraph

    if not all(each.endswith(extension(paths[0])) for each in old.files) and find_sheet(
        paths[0], CuratedGraph(draft.graph(old))
    ):
        raise StoreError(
            f"{paths[0].name} is a sheet of {old.name}, with {new.triples:,} of its {old.triples:,} "
            "statements, so nothing was replaced. To bring in its changes, propose it (in the browser: "
            "Propose from a file). Or load it under another name."
        )


def _put_version(draft: Draft, new: Source, undo_conflicts: bool) -> list[str]:
    """Store a source. Gives what that did to the decisions about it, in words."""
    put_source(draft, new)
    logged = hold_decisions(draft)
    if not logged.about(new.entry.name):
        return []
    from kgtool.curation.versions import rebase_onto

    return rebase_onto(draft, new.entry.name, logged, undo_conflicts=undo_conflicts)


def _address(source: "GraphInput | Sequence[PathLike]") -> str | None:
    given = source if isinstance(source, list | tuple) else [source]
    addresses = [each for each in given if isinstance(each, str) and each.startswith(("http://", "https://"))]
    if addresses and len(given) > 1:
        raise KgtoolError("An endpoint is a source of its own. Load it apart from the other inputs.")
    return addresses[0] if addresses else None


def _check_free(catalogue: Catalogue, name: str, replace: bool) -> None:
    check_name(name)
    if entry := catalogue.entries.get(name):
        if entry.kind != "source":
            raise StoreError(f"{name!r} is the name of a {entry.kind}. Choose another, or drop that.")
        if not replace:
            raise StoreError(f"The store already holds {name!r}. Choose another name, or use --replace.")
