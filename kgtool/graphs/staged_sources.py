"""Inputs as sources. One that a job brings along is stored with that job's run, and not before."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import KgtoolError, StoreError
from kgtool.formats.parsed_source import Reading
from kgtool.graphs.inputs import GraphInput, paths_of, read_input
from kgtool.graphs.stored_names import stored_entry
from kgtool.namespaces import RDF, SKOS
from kgtool.store.catalogue import Catalogue, Entry, name_from
from kgtool.store.folder import StoreFolder
from kgtool.store.sources import Source, stage
from kgtool.terms import encodable

log = logging.getLogger(__name__)


def vocabulary_source(
    vocabulary: GraphInput,
    folder: StoreFolder,
    *,
    language: str | None = None,
    base: str | None = None,
    name: str = "",
) -> Source:
    """The source that a run will target. A file goes by its own name, unless it is stored already."""
    catalogue = folder.catalogue()
    if entry := stored_entry(vocabulary, folder):
        source = Source(entry)
    else:
        paths = paths_of(vocabulary)
        name = name or (name_from(paths[0].name) if paths else "vocabulary")
        new = staged_source(read_input(vocabulary, language=language, base=base), name, paths)
        source = stored_already(new, catalogue) or new
        for repair in new.entry.repairs if source is new else ():
            log.warning("%s: %s", name, repair)
    name = source.entry.name
    if (source.entry.kind, source.entry.content) != ("source", "graph"):
        raise KgtoolError(f"{name!r} is not a vocabulary.")
    if source.staged and name in catalogue.entries:
        raise StoreError(
            f"The store holds something else as {name!r}. Load the vocabulary first, with "
            f"`--as {name} --replace` if it is a new version, and give its name here."
        )
    return source


def empty_vocabulary(name: str, base: str, language: str, folder: StoreFolder) -> Source:
    """A target for a run that has none: that of an earlier run, or else a new one."""
    if name in folder.catalogue().entries:
        return vocabulary_source(name, folder)
    scheme = NamedNode(base.rstrip("/#:") if base.startswith("urn:") else base)
    triples = [
        Triple(scheme, RDF.type, SKOS.ConceptScheme),
        Triple(scheme, SKOS.prefLabel, Literal(name, language=language)),
    ]
    return staged_source(Reading("graph", "empty scheme", triples), name, [])


def stored_already(new: Source, catalogue: Catalogue) -> Source | None:
    """The stored source with the same triples; of several, the one with the same name."""
    same = [each for each in catalogue.entries.values() if each.digest == new.entry.digest]
    return Source(next((each for each in same if each.name == new.entry.name), same[0])) if same else None


def staged_source(reading: Reading, name: str, paths: Sequence[Path]) -> Source:
    staged = stage(reading.triples, name)
    entry = Entry(
        name=name,
        kind="source",
        content=reading.content,
        digest=staged.digest,
        triples=staged.triples,
        format=reading.format,
        files=[encodable(path.name) for path in paths],
        repairs=reading.repairs,
        prefixes=reading.prefixes,
        language_tags=reading.language_tags,
    )
    return Source(entry, staged)
