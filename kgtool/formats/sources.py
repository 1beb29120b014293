"""Any input as RDF: chooses the reader for each file, and joins several files into one source."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from pyoxigraph import Triple

from kgtool.errors import InputError
from kgtool.formats.contents import CONTENT_MARKS, recognised
from kgtool.formats.documents.reader import DocumentReader, is_annotated
from kgtool.formats.files import check_filled, extension, holds_any
from kgtool.formats.folders import input_files
from kgtool.formats.input_file import stated_format
from kgtool.formats.iris import checked_base
from kgtool.formats.known_formats import FORMATS, format_of, is_of
from kgtool.formats.language_tags import checked_tag
from kgtool.formats.pairs import pair_triples
from kgtool.formats.parsed_source import Reading
from kgtool.formats.records.reader import RecordReader, holds_records
from kgtool.formats.schemes import Conversion
from kgtool.formats.table_sources import has_vocabulary_header
from kgtool.terms import Pair

_Part = Iterator[Triple] | list[Pair]


def read_source(
    paths: Sequence[Path],
    *,
    language: str | None = None,
    base: str | None = None,
    context: Path | None = None,
) -> Reading:
    """Files, and the files in folders, as one source.

    RDF comes through as written; IEEE, GND, tables and lists become SKOS. `language` tags their labels (by
    default `en`, and `de` for the GND). `base` starts the IRIs that they lack, and resolves relative IRIs.
    `context` is a local copy of the JSON-LD context that a file names by its address. Bibliographic records
    become Dublin Core, and documents annotated with software mentions become NIF.
    """
    stated = FORMATS.get(stated_format(paths[0]) or "") if paths else None
    if paths and (not stated or stated.serves("documents")) and is_annotated(paths[0]):
        return DocumentReader(paths).as_source()
    if (not stated or stated.serves("records")) and holds_records(paths) and not _has_terms(paths[0]):
        return RecordReader(paths, language=language).as_source()
    conversion = Conversion(language and checked_tag(language), base and checked_base(base), context)
    files = conversion.files = _files(paths, conversion)
    reading = Reading("graph", "", (), [], conversion.prefixes, conversion.language_tags, conversion.implied)
    # Tables come last, since they may add to concepts that the other files describe.
    parts = ((path, _read_file(path, conversion, reading)) for path in sorted(files, key=_is_table))
    first = next(parts)
    listed = isinstance(first[1], list)
    reading.triples = _joined(chain([first], parts), listed, conversion, reading)
    if listed:
        reading.content = "pairs"
    elif holds_any(filter(None, [*(file for file in files if is_of(file, "rdf")), context]), *CONTENT_MARKS):
        return recognised(reading)
    return reading


def is_rdf(path: Path) -> bool:
    """For commands that take records or pairs, whose own readers know none of these syntaxes."""
    if not (path.is_file() and is_of(path, "rdf")):
        return False
    return format_of(path) is not FORMATS["jsonld"] or holds_any([path], *CONTENT_MARKS)


def _is_table(path: Path) -> bool:
    return bool((found := format_of(path)) and found.reader == FORMATS["csv"].reader)


def _has_terms(path: Path) -> bool:
    """A vocabulary's header goes before the guess that rows of text and IRIs are records."""
    return path.is_file() and _is_table(path) and has_vocabulary_header(path)


def _joined(
    parts: Iterable[tuple[Path, _Part]], listed: bool, conversion: Conversion, reading: Reading
) -> Iterator[Triple]:
    pairs, has_tables = [], any(map(_is_table, conversion.files))
    for path, part in parts:
        if isinstance(part, list) != listed:
            cause = "pair lists and vocabularies cannot be one source"
            raise InputError(path, cause, remedy="Load them under different names.")
        if isinstance(part, list):
            pairs += part
        elif (first := next(part, None)) is None:
            raise InputError(path, "the file holds no statements")
        elif _is_table(path) or not has_tables:
            yield first
            yield from part
        else:
            for triple in chain([first], part):
                conversion.take_note(triple)
                yield triple
    yield from pair_triples(pairs)
    for scheme in conversion.schemes.values():
        yield from scheme.finish()
    reading.repairs += conversion.repairs.sentences()


def _files(paths: Sequence[Path], conversion: Conversion) -> list[Path]:
    def choose(folder: Path, files: list[Path]) -> list[Path]:
        context = conversion.context
        inside = [file for file in files if not (context and file.resolve() == context.resolve())]
        # Any text reads as a list of terms, so in a folder a README would turn into concepts.
        data = {
            file: None
            for file in inside
            if (found := format_of(file)) and (stated_format(file) or not found.serves("list"))
        }
        if not data:
            remedy = "Name plain-text lists one by one."
            raise InputError(folder, "the folder holds no RDF, table, JSON or XML file", remedy=remedy)
        for file in inside:
            if file not in data:
                conversion.repairs.name("Files in the folder left out", str(file.relative_to(folder)))
        return list(data)

    return input_files(paths, choose)


def _read_file(path: Path, conversion: Conversion, reading: Reading) -> _Part:
    found = format_of(path)
    if found is None:
        remedy = "kgtool reads RDF, MARCXML, GND JSON, .csv, .tsv, .xlsx and .txt. Name one with --from."
        raise InputError(path, f"the extension {extension(path)} names no known format", remedy=remedy)
    if not found.serves("source"):
        raise InputError(path, f"{found.name} cannot be stored as a source")
    check_filled(path)
    read: tuple[str, _Part] = found.read(path, conversion)
    name, part = read
    if name not in reading.format.split(", "):
        reading.format += f", {name}" if reading.format else name
    return part
