"""Files, folders and archives as a stream of documents. A bad file is named and skipped."""

import hashlib
import logging
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from pyoxigraph import Triple

from kgtool.errors import InputError
from kgtool.formats.documents.brat import NOTE_FILES, CorpusNotes, read_brat
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.duplicates import Twins
from kgtool.formats.documents.json_documents import holds_mentions, read_json_documents
from kgtool.formats.documents.nif import corpus_triples
from kgtool.formats.documents.plain_text import read_plain_text
from kgtool.formats.documents.somd import read_somd, somd_file, somd_split
from kgtool.formats.documents.table_documents import read_table_documents
from kgtool.formats.files import beside, check_filled, check_size, extension, head, opened
from kgtool.formats.folders import input_files, visible_files
from kgtool.formats.input_file import data_of, stated_format
from kgtool.formats.known_formats import FORMATS, extensions_of, format_of
from kgtool.formats.parsed_source import Reading, Repairs
from kgtool.store.scratch import scratch_folder
from kgtool.terms import encodable

_MAX_DOCUMENT_BYTES = 100 * 2**20
_MAX_ARCHIVE_BYTES = 4 * 2**30
_UNREAD_ARTICLES = (".doc", ".docx", ".html", ".rtf", ".odt")
_ARCHIVES = extensions_of("archive")

log = logging.getLogger(__name__)


def is_annotated(path: Path) -> bool:
    """Whether a file, folder or archive holds annotations in brat or the SOMD formats."""
    if path.is_dir():
        return any(file.name.lower().endswith((".ann", ".data.txt")) for file in visible_files(path))
    is_brat = path.suffix.lower() in (".txt", ".ann") and bool(beside(path, ".ann"))
    is_results = extension(path) == ".jsonl" and path.is_file() and holds_mentions(path)
    return is_brat or is_results or extension(path) in _ARCHIVES or somd_file(path, "labels") is not None


def read_articles(path: Path, kind: str) -> list[Document]:
    """Those of a `pdf` or `jats` file. Only then are their libraries imported."""
    check_filled(path)
    check_size(path, _MAX_DOCUMENT_BYTES)
    if kind == "pdf":
        from kgtool.formats.documents.pdf import read_pdf

        return [read_pdf(path)]
    from kgtool.formats.documents.xml_articles import read_xml_articles

    return read_xml_articles(path)


class DocumentReader(AbstractContextManager["DocumentReader"]):
    """Can be read more than once. With `split`, only a corpus's documents of that part are read."""

    def __init__(self, paths: Sequence[Path], *, split: str | None = None, annotations: bool = True) -> None:
        self._split, self._annotations = split, annotations
        self._scratch = ExitStack()
        self._archives: dict[Path, Path] = {}
        self._notes = cache(CorpusNotes)
        #: What was wrong with each file or line that was left out, once all have been read.
        self.skipped: dict[str, None] = {}
        #: What is left out by design, such as reference lists.
        self.left_out = Repairs()
        with self._scratch:
            found = input_files([self._unpacked(path) for path in paths], self._choose)
            self.files = list(dict.fromkeys(map(_text_file, found)))
            if split:
                self.files = [
                    file
                    for file in self.files
                    if split in (somd_split(file), self._notes(file.parent).split_of(file))
                ]
                if not self.files:
                    raise InputError(paths[0], f"no document belongs to the split {split!r}")
            self._scratch = self._scratch.pop_all()

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def __iter__(self) -> Iterator[Document]:
        for file in self.files:
            try:
                documents = self._read(file)
            except InputError as error:
                self._skip(str(error))
                continue
            for document in documents:
                for problem in document.problems:
                    self._skip(problem)
                name = self._shown(document.name)
                for part, extent in document.left_out:
                    self.left_out.note(f"{part}, not mined", f"{Path(name).name}: {extent}")
                if not document.text.strip():
                    self.left_out.note("Documents without text", Path(name).name)
                yield replace(document, name=name, problems=())
        self.left_out.tell(log.info)

    def digest(self) -> str:
        """Of the files' names and contents, annotations included."""
        digest = hashlib.sha256()
        for file in self.files:
            digest.update(self._shown(str(file)).encode() + b"\0")
            notes = (beside(file, ".ann"), somd_file(file, "info"), somd_file(file, "labels"))
            for part in filter(None, (file, *(notes if self._annotations else ()))):
                try:
                    with (
                        part.open("rb")
                        if part.is_file() and data_of(part) is None
                        else opened(part) as stream
                    ):
                        digest.update(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[arg-type]
                except (OSError, InputError):
                    digest.update(b"unreadable")
        return digest.hexdigest()

    def as_source(self) -> Reading:
        """The documents as NIF. A source loads whole, so a bad file is an error. A bad line is left out."""
        reading = Reading("graph", "annotated documents", ())

        def triples() -> Iterator[Triple]:
            with self:
                for document in chain.from_iterable(map(self._read, self.files)):
                    if document.annotated:
                        reading.repairs += [f"Left out {self._shown(each)}" for each in document.problems]
                        yield from corpus_triples(document)
                    else:
                        self.left_out.note(
                            "Documents without annotations, left out", self._shown(document.name)
                        )
                reading.repairs += self.left_out.sentences()

        reading.triples = triples()
        return reading

    def _read(self, file: Path) -> list[Document]:
        kind = _format_name(file)
        if kind == "jats":
            return read_articles(file, kind)
        if kind == "pdf":
            if not self._twins.covers(pdf := self._twins.identified(*read_articles(file, kind))):
                return [pdf]
            self.left_out.name("PDFs left out, as their XML is read", encodable(file.name))
            return []
        check_size(file, _MAX_DOCUMENT_BYTES)
        if kind == "jsonl":
            return list(read_json_documents(file))
        if kind and FORMATS[kind].serves("table"):
            return list(read_table_documents(file, self.left_out))
        if kind not in ("text", "markdown"):
            remedy = "kgtool reads articles as .txt, JATS or TEI .xml, and .pdf. Name a format with --from."
            cause = (
                f"{kind} is no format of articles"
                if kind
                else f"the extension {extension(file)} names no known format"
            )
            raise InputError(file, cause, remedy=remedy)
        if somd_file(file):
            return [read_somd(file, annotations=self._annotations)]
        standoff = beside(file, ".ann") if self._annotations else None
        document = read_brat(file, standoff) if standoff else read_plain_text(file)
        return [self._notes(file.parent).applied(document, file)]

    @cached_property
    def _twins(self) -> Twins:
        twins = Twins()
        for file in self.files:
            with suppress(InputError):
                if _format_name(file) == "jats":
                    twins.add(self._read(file))
        return twins

    def _skip(self, problem: str) -> None:
        if (problem := self._shown(problem)) not in self.skipped:
            self.skipped[problem] = None
            log.warning("Skipped %s", problem)

    def _choose(self, folder: Path, files: list[Path]) -> list[Path]:
        # Results and lists often lie beside their articles.
        named = extensions_of("documents").keys() - {"", *FORMATS["jsonl"].suffixes, *extensions_of("table")}
        chosen = [
            file
            for file in files
            if extension(file) in named
            or (stated_format(file) and extension(file) != ".ann" and file.name not in NOTE_FILES)
        ]
        if not chosen:
            raise InputError(self._shown(str(folder)), "there is no .txt, .xml, .nxml or .pdf file in it")
        stems = {file.with_suffix("") for file in chosen}
        for file in sorted({*files} - {*chosen}):
            if extension(file) in _UNREAD_ARTICLES and file.with_suffix("") not in stems:
                self._skip(str(InputError(file, "this format is not read", remedy="Save it as text or PDF.")))
            elif file.name not in NOTE_FILES and not (
                extension(file) == ".ann" and file.with_suffix("") in stems
            ):
                self.left_out.name("Files in the folder left out", encodable(str(file.relative_to(folder))))
        return chosen

    def _unpacked(self, path: Path) -> Path:
        if not path.is_file() or extension(path) not in _ARCHIVES:
            return path
        folder = self._scratch.enter_context(scratch_folder()) / "archive"
        folder.mkdir()
        self._archives[folder], size = path, 0
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    if (size := size + member.size + tarfile.BLOCKSIZE) > _MAX_ARCHIVE_BYTES:
                        raise InputError(
                            path, "it holds over 4 GiB", remedy="Unpack it, and give the folder."
                        )
                    if member.isfile():
                        archive.extract(member, folder, filter="data")
        except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
            raise InputError(path, f"the archive cannot be unpacked: {error}".partition("\n")[0]) from error
        return folder

    def _shown(self, text: str) -> str:
        """With an archive's name for the folder that it was unpacked in, and valid as Unicode."""
        for folder, archive in self._archives.items():
            text = text.replace(str(folder), str(archive))
        return encodable(text)


def _format_name(file: Path) -> str:
    found = format_of(file, "documents")
    if found is None:  # Downloads are often named by their DOI, whose end passes for an extension.
        alike = (FORMATS[name] for name in ("pdf", "jats") if extension(file) not in _UNREAD_ARTICLES)
        found = next((each for each in alike if each.recognise and each.recognise(head(file))), None)
    return found.name if found else ""


def _text_file(file: Path) -> Path:
    """Naming a file of annotations means the text that they are about."""
    if file.suffix.lower() == ".ann":
        return beside(file, ".txt") or file.with_suffix(".txt")
    return somd_file(file) or file
