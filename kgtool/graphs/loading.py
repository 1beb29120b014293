"""Loading inputs into the store."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.reading import Reading
from kgtool.graphs.inputs import GraphInput, PathLike, paths_of, read_input
from kgtool.namespaces import RDF, SKOS
from kgtool.store.catalogue import Catalogue, Entry, check_name, name_from
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.sources import Staged, put_source, stage

log = logging.getLogger(__name__)


def load(
    source: "GraphInput | Sequence[PathLike]",
    *,
    name: str,
    replace: bool = False,
    language: str | None = None,
    base: str | None = None,
    context: PathLike | None = None,
    graphs: Sequence[str] = (),
    store: StorePath = None,
) -> Entry:
    """Store files, folders, an `rdflib.Graph` or an endpoint's graph as one source, whole or not at all.

    `language` and `base` give labels a language and concepts IRIs where the input has none of its own.
    `context` is a local copy of the JSON-LD context that the input names. `graphs` are the IRIs of an
    endpoint's graphs; by default, its default graph. Decisions about a replaced source apply to its new
    version.
    """
    folder = StoreFolder(store)
    folder.check_writable()
    _check_free(folder.catalogue(), name, replace)
    graphs = [graphs] if isinstance(graphs, str) else graphs
    if address := _address(source):
        from kgtool.remote.reading import open_endpoint, read_graph

        reading, paths = read_graph(open_endpoint(address, graphs)), []
    elif graphs:
        raise KgtoolError("--graph names a graph of a SPARQL endpoint, and no endpoint was given.")
    else:
        reading, paths = read_input(source, language=language, base=base, context=context), paths_of(source)
    with staged_source(reading, name, paths) as (entry, staged), folder.write() as draft:
        _check_free(draft.catalogue, name, replace)
        put_source(draft, entry, staged)
    return entry


def stored_vocabulary(
    vocabulary: GraphInput, folder: StoreFolder, *, language: str | None = None, base: str | None = None
) -> Entry:
    """The source that a run will target. A file is loaded under its own name, unless it is stored already."""
    catalogue = folder.catalogue()
    if isinstance(vocabulary, str) and (vocabulary in catalogue.entries or not Path(vocabulary).exists()):
        entry = find_entry(catalogue, vocabulary)
    else:
        paths = paths_of(vocabulary)
        name = name_from(Path(paths[0].name.removesuffix(".gz")).stem) if paths else "vocabulary"
        reading = read_input(vocabulary, language=language, base=base)
        with staged_source(reading, name, paths) as (entry, staged):
            same = [each for each in catalogue.entries.values() if each.digest == entry.digest]
            if same:
                entry = next((each for each in same if each.name == name), same[0])
            elif entry.content == "graph":
                with folder.write() as draft:
                    if draft.catalogue.entries.get(name, entry).digest != entry.digest:
                        raise StoreError(
                            f"The store holds something else as {name!r}. Load the vocabulary first, with "
                            f"`--as {name} --replace` if it is a new version, and give its name here."
                        )
                    put_source(draft, entry, staged)
                log.info("Loaded the vocabulary as %s.", name)
    if (entry.kind, entry.content) != ("source", "graph"):
        raise KgtoolError(f"{entry.name!r} is not a vocabulary.")
    return entry


def empty_vocabulary(name: str, base: str, language: str, folder: StoreFolder) -> None:
    """Make a target for a run that has none, unless an earlier run did."""
    scheme = NamedNode(base.rstrip("/#:") if base.startswith("urn:") else base)
    triples = [
        Triple(scheme, RDF.type, SKOS.ConceptScheme),
        Triple(scheme, SKOS.prefLabel, Literal(name, language=language)),
    ]
    with (
        staged_source(Reading("graph", "empty scheme", triples), name, []) as (entry, staged),
        folder.write() as draft,
    ):
        if name not in draft.catalogue.entries:
            put_source(draft, entry, staged)


def find_entry(catalogue: Catalogue, name: str) -> Entry:
    """The entry for something that is not a file, with a message that allows for a mistyped path."""
    if name not in catalogue.entries and (Path(name).suffix or Path(name).name != name):
        raise KgtoolError(f"{name}: there is no such file.")
    return catalogue.entry(name)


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


@contextmanager
def staged_source(reading: Reading, name: str, paths: list[Path]) -> Iterator[tuple[Entry, Staged]]:
    with TemporaryDirectory(prefix="kgtool-") as scratch:
        staged = stage(reading.triples, Path(scratch, "source.nt.gz"), name)
        entry = Entry(
            name=name,
            kind="source",
            content=reading.content,
            digest=staged.digest,
            triples=staged.triples,
            format=reading.format,
            files=[path.name for path in paths],
            repairs=reading.repairs,
            prefixes=reading.prefixes,
            language_tags=reading.language_tags,
        )
        yield entry, staged
