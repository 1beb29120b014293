"""Any input as RDF: chooses the reader for each file, and joins several files into one source."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from pyoxigraph import RdfFormat, Triple

from kgtool.errors import InputError
from kgtool.formats import gnd, ieee
from kgtool.formats.contents import recognised
from kgtool.formats.documents.reading import DocumentReader, is_annotated
from kgtool.formats.files import extension, head
from kgtool.formats.folders import input_files
from kgtool.formats.iris import checked_base
from kgtool.formats.language_tags import checked_tag, unusual_spellings
from kgtool.formats.pairs import pair_triples
from kgtool.formats.rdf_reader import RdfFile
from kgtool.formats.reading import Reading
from kgtool.formats.records.reading import RecordReader, holds_records
from kgtool.formats.schemes import Conversion
from kgtool.formats.table_sources import read_table_source
from kgtool.namespaces import RDF
from kgtool.terms import Pair

_LINE_SYNTAXES = {
    ".ttl": RdfFormat.TURTLE,
    ".turtle": RdfFormat.TURTLE,
    ".n3": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
}
_XML = (".rdf", ".rdfs", ".owl", ".skos", ".xml", ".marcxml")
_JSON = (".json", ".jsonld")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_LISTS = (".txt", ".text", ".tab", ".lst", ".list", ".md", "")

_XML_START = re.compile(rb"\s*<(?:[?!]|[\w.-]+(?::[\w.-]+)?\s+[\w:.-]+\s*=|[\w.-]+>\s*<[\w.-]+[ >])")
_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_TURTLE_START = re.compile(
    rb"(?:\s|#[^\n]*+)*+(?:@?(?i:prefix)\s+[\w.-]*:\s*<|@?(?i:base)\s+<|<[^\s>]*> +(?:<|a\s))"
)
#: How many triples are looked at to tell IEEE's and the GND's RDF from SKOS.
_SAMPLE = 500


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
    if paths and is_annotated(paths[0]):
        return DocumentReader(paths).as_source()
    if holds_records(paths):
        return RecordReader(paths, language=language).as_source()
    conversion = Conversion(language and checked_tag(language), base and checked_base(base))
    files = _files(paths, context, conversion)
    conversion.several_files = len(files) > 1
    reading = Reading("graph", "", ())
    parts = (_read_file(path, number, context, conversion, reading) for number, path in enumerate(files))
    first = next(parts)
    listed = isinstance(first, list)
    reading.triples = _joined(zip(files, chain([first], parts), strict=True), listed, conversion, reading)
    if listed:
        reading.content = "pairs"
    return reading if listed else recognised(reading)


def is_rdf(path: Path) -> bool:
    """For commands that take records or pairs, whose own readers know none of these syntaxes."""
    family = _family(path) if path.is_file() else None
    if family == "json":
        return any(mark in head(path) for mark in (b"BibliographicResource", b"urn:kgtool:vocab:"))
    return family == "turtle" or (family == "xml" and RDF.iri.encode() in head(path) and _is_rdf_xml(path))


def _joined(
    parts: Iterable[tuple[Path, Iterator[Triple] | list[Pair]]],
    listed: bool,
    conversion: Conversion,
    reading: Reading,
) -> Iterator[Triple]:
    pairs = []
    for path, part in parts:
        if isinstance(part, list) != listed:
            cause = "pair lists and vocabularies cannot be one source"
            raise InputError(path, cause, remedy="Load them under different names.")
        if isinstance(part, list):
            pairs += part
        elif (first := next(part, None)) is None:
            raise InputError(path, "the file holds no statements")
        else:
            yield first
            yield from part
    yield from pair_triples(pairs)
    for scheme in conversion.schemes.values():
        yield from scheme.finish()
    reading.repairs += conversion.repairs.sentences()


def _files(paths: Sequence[Path], context: Path | None, conversion: Conversion) -> list[Path]:
    def choose(folder: Path, files: list[Path]) -> list[Path]:
        inside = [file for file in files if not (context and file.resolve() == context.resolve())]
        # Any text reads as a list of terms, so in a folder a README would turn into concepts.
        data = {file: None for file in inside if _family(file) not in ("list", None)}
        if not data:
            remedy = "Name plain-text lists one by one."
            raise InputError(folder, "the folder holds no RDF, table, JSON or XML file", remedy=remedy)
        for file in inside:
            if file not in data:
                conversion.repairs.note("Files in the folder left out", str(file.relative_to(folder)))
        return list(data)

    return input_files(paths, choose)


def _family(path: Path) -> str | None:
    """By content where that is unmistakable, since `.owl`, `.rdf` and `.txt` may hold anything."""
    kind = extension(path)
    if kind in _TABLES:
        return "table"
    if kind not in (*_LINE_SYNTAXES, *_XML, *_JSON, *_LISTS):
        return None
    if _XML_START.match(start := head(path)):
        return "xml"
    if _JSON_START.match(start) or kind in _JSON:
        return "json"
    if _TURTLE_START.match(start) or kind in _LINE_SYNTAXES:
        return "turtle"
    return "xml" if kind in _XML else "list"


def _read_file(
    path: Path, number: int, context: Path | None, conversion: Conversion, reading: Reading
) -> Iterator[Triple] | list[Pair]:
    family = _family(path)
    part: Iterator[Triple] | list[Pair]
    if family is None:
        remedy = "kgtool reads RDF, MARCXML, GND JSON, .csv, .tsv, .xlsx and .txt."
        raise InputError(path, f"the extension {extension(path)} names no known format", remedy=remedy)
    if not head(path):
        raise InputError(path, "the file is empty")
    if family in ("table", "list"):
        name, part = read_table_source(path, conversion)
    elif family == "json" and _is_gnd_json(head(path)):
        name, part = "GND JSON", gnd.gnd_json_triples(path, conversion)
    elif family == "xml" and not _is_rdf_xml(path):
        from kgtool.formats.marc_authorities import marc_triples

        name, part = "MARCXML", marc_triples(path, conversion)
    else:
        syntaxes = {"xml": RdfFormat.RDF_XML, "json": RdfFormat.JSON_LD}
        syntax = syntaxes.get(family) or _LINE_SYNTAXES.get(extension(path), RdfFormat.TURTLE)
        file = RdfFile(
            path, syntax, conversion.repairs, f"f{number}b", conversion.base, context, reading.prefixes
        )
        name, part = _read_rdf(file, conversion, reading)
    if name not in reading.format.split(", "):
        reading.format += f", {name}" if reading.format else name
    return part


def _read_rdf(file: RdfFile, conversion: Conversion, reading: Reading) -> tuple[str, Iterator[Triple]]:
    rest = file.triples()
    sample = list(islice(rest, _SAMPLE))
    triples = chain(sample, rest)
    if not sample and file.syntax == RdfFormat.JSON_LD:
        cause = "this JSON holds no JSON-LD statements, and is not a list of GND subjects"
        raise InputError(file.path, cause, remedy="If it needs a context, name one with --context FILE.")
    if ieee.is_ieee_rdf(sample):
        return "IEEE Thesaurus RDF", ieee.ieee_rdf_triples(triples, conversion)
    if gnd.is_gnd_rdf(sample):
        return "GND RDF", gnd.gnd_rdf_triples(triples, conversion)
    reading.language_tags.update(unusual_spellings(file.path, file.syntax))
    return file.syntax.name, triples


def _is_gnd_json(start: bytes) -> bool:
    return start.lstrip().startswith(b"[") and b'"Code"' in start and b'"@id"' not in start


def _is_rdf_xml(path: Path) -> bool:
    from kgtool.formats.xml_stream import root_tag

    # The `rdf:RDF` wrapper is optional around a single description.
    tag = root_tag(path)
    if tag.endswith("}Ontology") and b"ontologyIRI" in head(path):
        raise InputError(path, "this is OWL/XML, which is not RDF", remedy="Save it as RDF/XML or Turtle.")
    return tag.startswith(f"{{{RDF.iri}}}") or b"rdf:about" in head(path)
