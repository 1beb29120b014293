"""The table of formats: how each is named, told, read and written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from kgtool.errors import KgtoolError
from kgtool.formats.files import extension, head
from kgtool.formats.input_file import stated_format

#: What a file can hold. A `source` is RDF, or a vocabulary or pair list that becomes RDF.
Use = Literal["source", "rdf", "table", "list", "records", "documents", "archive"]

_XML_START = re.compile(rb"\s*<(?:[?!]|[\w.-]+(?::[\w.-]+)?\s+[\w:.-]+\s*=|[\w.-]+>\s*<[\w.-]+[ >])")
_XML_ROOT = re.compile(rb"(?:[^<]++|<!--.*?-->|<[?!][^<>]*+>?)*+<([^>]*)", re.DOTALL)
_RDF_ROOT = re.compile(rb"\Ardf:|\A(?:[\w.-]+:)?RDF\b|\srdf:about|22-rdf-syntax-ns#")
_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_TURTLE_START = re.compile(
    rb"(?:\s|#[^\n]*+)*+(?:@?(?i:prefix)\s+[\w.-]*:\s*<|@?(?i:base)\s+<|<[^\s>]*> +(?:<|a\s))"
)
_MARC_START = re.compile(rb"\s*\d{5}[a-z ]{3}..22\d{5}")
# RIS, PubMed and Web of Science, below any lines that name the database.
_TAGGED_START = re.compile(
    rb"(?:[^\r\n]*+[\r\n]++){0,9}?(?:TY  ?- \w|PMID- \d|PT [A-Z] *[\r\n]+[A-Z][A-Z\d] )"
)
_PDF_START = re.compile(rb"\s*%PDF-")
_ALIGNMENT_START = re.compile(rb"(?s)\A\s*<.*?/heterogeneity/alignment.*?<(?:\w+:)?Alignment\b")
_SSSOM_START = re.compile(rb"(?:\"?#[^\n]*\n)*?(?:# *curie_map:|[^#\n]*\bsubject_id\t[^\n]*\bpredicate_id\b)")


def _is_rdf_xml(start: bytes) -> object:
    # The `rdf:RDF` wrapper is optional around a single description.
    return _XML_START.match(start) and (root := _XML_ROOT.match(start)) and _RDF_ROOT.search(root[1])


def _is_gnd_json(start: bytes) -> bool:
    return start.lstrip().startswith(b"[") and b'"Code"' in start and b'"@id"' not in start


@dataclass(frozen=True)
class Format:
    #: As `--from` takes it.
    name: str
    #: Those of `Use`, between spaces.
    uses: str
    #: Between spaces. A lone dot stands for a name without an extension.
    extensions: str = ""
    #: Whether a file's first bytes are unmistakably of this format.
    recognise: Callable[[bytes], object] | None = None
    #: As `module:function` under `kgtool.formats`, so that no command waits for another format's libraries.
    reader: str = ""
    writer: str = ""

    def serves(self, use: Use) -> bool:
        return use in self.uses.split()

    @property
    def suffixes(self) -> list[str]:
        return [each.rstrip(".") for each in self.extensions.split()]

    def read(self, *arguments: object) -> Any:
        return resolve_name(f"kgtool.formats.{self.reader}")(*arguments)

    def write(self, *arguments: object) -> Any:
        return resolve_name(f"kgtool.formats.{self.writer}")(*arguments)


_RDF, _TABLE = "rdf_sources:read_rdf", "table_sources:read_table_source"
_TABLE_USES, _TABLE_OUT = "source table records documents", "table_writer:write_table"
# fmt: off
#: Of two formats that could be a file's, the first is taken.
FORMATS = {each.name: each for each in (
    Format("turtle", "source rdf", ".ttl .turtle .n3", _TURTLE_START.match, _RDF, "rdf_writer:turtle_lines"),
    Format("ntriples", "source rdf", ".nt", _TURTLE_START.match, _RDF, "rdf_writer:ntriples_lines"),
    Format("nquads", "source rdf", ".nq", _TURTLE_START.match, _RDF),
    Format("trig", "source rdf", ".trig", _TURTLE_START.match, _RDF),
    Format("alignment", "source", "", _ALIGNMENT_START.search, "alignments:read_alignment"),
    Format("rdfxml", "source rdf", ".rdf .xml .owl .rdfs .skos", _is_rdf_xml, _RDF,
           "rdf_xml_writer:rdf_xml_lines"),
    Format("marcxml", "source records", ".xml .marcxml", _XML_START.match,
           "marc_authorities:read_authorities"),
    Format("gnd-json", "source", "", _is_gnd_json, "gnd:read_gnd_json"),
    Format("jsonld", "source rdf records", ".jsonld .json", _JSON_START.match, _RDF,
           "rdf_writer:jsonld_lines"),
    Format("jsonl", "records documents", ".jsonl .ndjson", _JSON_START.match),
    Format("marc", "records", ".mrc .marc .iso2709", _MARC_START.match),
    Format("ris", "records", ".ris .nbib .ciw", _TAGGED_START.match),
    Format("jats", "records documents", ".xml .nxml .jats .tei", _XML_START.match),
    Format("pdf", "records documents", ".pdf", _PDF_START.match),
    Format("csv", _TABLE_USES, ".csv", None, _TABLE, _TABLE_OUT),
    Format("tsv", _TABLE_USES, ".tsv", None, _TABLE, _TABLE_OUT),
    Format("xlsx", _TABLE_USES, ".xlsx", None, _TABLE, _TABLE_OUT),
    Format("workbook", _TABLE_USES, ".xlsm .xls .ods", None, _TABLE),
    Format("tar", "archive", ".tar .tgz"),
    Format("text", "source list records documents", ".txt .text .tab .lst .list .", None, _TABLE),
    Format("markdown", "source list documents", ".md .markdown", None, _TABLE),
    Format("sssom", "source", "", _SSSOM_START.match, "sssom:read_sssom"),
    # What a table or a text holds. Unless it is stated, its header tells, or else its first rows.
    Format("pairs", "source", reader=_TABLE),
    Format("vocabulary", "source", reader=_TABLE),
    Format("thesaurus", "source", reader=_TABLE),
    Format("annif-subjects", "source", reader=_TABLE),
    Format("outline", "source list", reader=_TABLE),
    Format("terms", "source list", reader=_TABLE),
)}
# fmt: on


def format_named(name: str) -> Format:
    """By its name, or by one of its extensions."""
    key = name.lower().lstrip(".").replace("/", "")
    named = [each for each in FORMATS.values() if key.replace("-", "") == each.name.replace("-", "")]
    if found := named or [each for each in FORMATS.values() if f".{key}" in each.suffixes]:
        return found[0]
    raise KgtoolError(f"There is no format {name!r}. Choose one of {', '.join(FORMATS)}.")


def extensions_of(use: Use, *, written: bool = False) -> dict[str, Format]:
    """The first format of that use for each extension."""
    found: dict[str, Format] = {}
    for each in FORMATS.values():
        if each.serves(use) and (each.writer or not written):
            found |= {suffix: each for suffix in each.suffixes if suffix not in found}
    return found


def format_of(path: Path, use: Use = "source") -> Format | None:
    """As stated; else by content where that is unmistakable, since `.owl` or `.txt` may hold anything."""
    if stated := stated_format(path):
        return FORMATS[stated]
    usable = [each for each in FORMATS.values() if each.serves(use)]
    named = [each for each in usable if extension(path) in each.suffixes]
    if FORMATS["tsv"] in named and use == "source" and _SSSOM_START.match(head(path)):
        return FORMATS["sssom"]
    if not named or named[0].serves("table"):
        return next(iter(named), None)
    start = head(path)
    alike = [each for each in usable if each.recognise and each.recognise(start)]
    if not alike:
        return named[-1]
    # Several syntaxes start as Turtle does, and only the extension tells those apart.
    return next((each for each in named if each.recognise == alike[0].recognise), alike[0])


def is_of(path: Path, use: Use) -> bool:
    return bool((found := format_of(path)) and found.serves(use))
