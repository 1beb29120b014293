"""Opening documents, whether they are files, NIF triples or a stored corpus."""

import hashlib
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.json_documents import holds_mentions
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.runs import graph_documents
from kgtool.formats.known_formats import is_of
from kgtool.graphs.inputs import PathLike, as_stated, paths_of
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.stored_names import stored_entry
from kgtool.store.folder import StoreFolder

#: A stored name, or files and folders.
DocumentsInput: TypeAlias = PathLike | Sequence[PathLike]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenDocuments:
    """They can be streamed more than once."""

    name: str
    stream: Callable[[], Iterator[Document]]
    digest: Callable[[], str]
    size: int
    files: list[Path] = field(default_factory=list)
    #: What was wrong with each file or line that was left out, once all have been read.
    skipped: Collection[str] = ()

    def __iter__(self) -> Iterator[Document]:
        return self.stream()


@contextmanager
def open_documents(
    documents: DocumentsInput, folder: StoreFolder, *, split: str | None = None, annotations: bool = True
) -> Iterator[OpenDocuments]:
    """A stored corpus comes in its curated graph. Without `annotations`, their files are not read."""
    documents = as_stated(documents)
    paths = paths_of(documents)
    if not paths:
        raise KgtoolError("No documents were given.")
    first = documents if isinstance(documents, str) or not isinstance(documents, Sequence) else documents[0]
    stored = len(paths) == 1 and stored_entry(first, folder, is_corpus=True)
    name = paths[0].absolute().name + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    if not stored and not all(map(_is_nif, paths)):
        with DocumentReader(paths, split=split, annotations=annotations) as reader:
            yield OpenDocuments(
                name, reader.__iter__, reader.digest, len(reader.files), reader.files, reader.skipped
            )
        return
    read: list[Document] = []
    for given in [first] if stored else paths:
        with open_graph(given, store=folder.path) as opened:
            read += graph_documents(opened.queryable())
    chosen = [replace(each, problems=()) for each in read if split in (None, each.split)]
    if not chosen:
        raise KgtoolError(f"{name} holds no NIF documents" + (f" of the split {split!r}." if split else "."))
    skipped = [problem for each in read if split in (None, each.split) for problem in each.problems]
    for problem in skipped:
        log.warning("Skipped %s", problem)
    digest = hashlib.sha256("".join(map(repr, chosen)).encode()).hexdigest()
    yield OpenDocuments(name, chosen.__iter__, lambda: digest, len(chosen), [] if stored else paths, skipped)


def _is_nif(path: Path) -> bool:
    try:
        return path.is_file() and is_of(path, "rdf") and not holds_mentions(path)
    except InputError:
        return False
