"""SSSOM/TSV: mappings in a table, below comments that hold its metadata as YAML."""

import hashlib
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from pyoxigraph import NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import score_in
from kgtool.formats.files import read_text, replacing_packed
from kgtool.formats.schemes import Conversion
from kgtool.formats.table_writer import write_delimited
from kgtool.formats.tables import TableFile
from kgtool.namespaces import PREFIXES
from kgtool.terms import namespace_of

_ENDS = ("subject_id", "predicate_id", "object_id")
_COLUMNS = (
    *("subject_id", "subject_label", "predicate_id", "predicate_modifier", "object_id", "object_label"),
    *("mapping_justification", "reviewer_label", "mapping_tool", "mapping_tool_version", "mapping_date"),
    *("confidence", "comment"),
)
#: SSSOM predeclares these.
_BUILT_IN = {prefix: PREFIXES[prefix] for prefix in ("owl", "rdf", "rdfs", "skos")} | {
    "semapv": "https://w3id.org/semapv/vocab/",
    "sssom": "https://w3id.org/sssom/",
}
_CUSTOMARY = {"oboInOwl": "http://www.geneontology.org/formats/oboInOwl#"}
_NO_TERM = NamedNode("https://w3id.org/sssom/NoTermFound")
_PREFIX = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


@dataclass(frozen=True, slots=True)
class Mapping:
    #: These three are IRIs.
    subject: str
    predicate: str
    object: str
    subject_label: str = ""
    object_label: str = ""
    confidence: float | None = None
    evidence: str = ""
    #: The version of kgtool that proposed it, if one did.
    version: str = ""
    reviewer: str = ""
    date: str = ""
    rejected: bool = False


def read_sssom(path: Path, conversion: Conversion) -> tuple[str, Iterator[Triple]]:
    return "SSSOM", (triple for triple, _ in sssom_rows(path, conversion))


def sssom_rows(path: Path, conversion: Conversion) -> Iterator[tuple[Triple, float | None]]:
    """Each mapping with its confidence."""
    text = read_text(path)
    comments = list(takewhile(lambda line: line.startswith(("#", '"#')), text.split("\n")))
    # A spreadsheet pads the comments with separators, and may quote them.
    lines = (line.rstrip("\t;,") for line in comments)
    block = "\n".join(line[2:-1].replace('""', '"') if line[0] == '"' else line[1:] for line in lines)
    try:
        prefixes = _CUSTOMARY | _BUILT_IN | dict((yaml.safe_load(block) or {}).get("curie_map") or {})
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        cause = f"the comments above the table are not SSSOM's YAML ({getattr(error, 'problem', error)})"
        raise InputError(path, cause) from error
    file = TableFile(path, "\n" * len(comments) + "".join(text.split("\n", len(comments))[len(comments) :]))
    table = file.find_named({name: [name] for name in (*_ENDS, "predicate_modifier", "confidence")}, _ENDS)
    if table is None:
        raise file.missing_header(", ".join(_ENDS))
    for column in (each for each in table.unread_columns() if each not in _COLUMNS):
        conversion.repairs.note("Columns not read", column)
    for line, cells in table.rows():
        subject, predicate, value = (_expanded(cells[name], prefixes, path, line) for name in _ENDS)
        if cells.get("predicate_modifier") or _NO_TERM in (subject, value):
            conversion.repairs.note("Rows left out, which say that there is no such mapping", f"line {line}")
        else:
            yield Triple(subject, predicate, value), score_in(cells.get("confidence"), path, line)


def write_sssom(path: Path, mappings: Sequence[Mapping], title: str, prefixes: dict[str, str]) -> None:
    """`prefixes` are used where they fit. Other namespaces are named after their addresses."""
    names = {iri: prefix for prefix, iri in prefixes.items() if _PREFIX.fullmatch(prefix)}
    used = {iri: prefix for prefix, iri in _BUILT_IN.items()}

    def curie(iri: str) -> str:
        space = namespace_of(iri)
        if space not in used:
            words = _PREFIX.findall(
                f"{urlsplit(space).hostname or ''}".split(".")[0] + " " + urlsplit(space).path
            )
            stem = names.get(space) or [*words[-1:], "ns"][0].rstrip("_")
            options = (f"{stem}{number if number > 1 else ''}" for number in count(1))
            used[space] = next(each for each in options if each not in used.values())
        return f"{used[space]}:{iri.removeprefix(space)}"

    rows = [
        (
            *(curie(each.subject), each.subject_label, curie(each.predicate), "Not" * each.rejected),
            *(curie(each.object), each.object_label, f"semapv:{_justification(each)}", each.reviewer),
            *("kgtool" * bool(each.version), each.version, each.date),
            *("" if each.confidence is None else f"{each.confidence:g}", each.evidence),
        )
        for each in mappings
    ]
    needed = (*_ENDS, "mapping_justification", "confidence")
    filled = [at for at, name in enumerate(_COLUMNS) if name in needed or any(row[at] for row in rows)]
    text = io.StringIO()
    header, *cells = ([" ".join(row[at].split()) for at in filled] for row in (_COLUMNS, *rows))
    write_delimited(text, header, cells, separator="\t")
    table = text.getvalue()
    metadata = {
        "curie_map": {prefix: iri for iri, prefix in used.items()},
        "mapping_set_id": f"urn:sha256:{hashlib.sha256(table.encode()).hexdigest()}",
        "mapping_set_title": title,
        "license": "https://w3id.org/sssom/license/unspecified",
    }
    comments = "".join(f"#{line}\n" for line in yaml.safe_dump(metadata, width=math.inf).splitlines())
    with replacing_packed(path) as file:
        file.write((comments + table).encode())


def _justification(mapping: Mapping) -> str:
    if mapping.reviewer:
        return "MappingReview" if mapping.version else "ManualMappingCuration"
    return "CompositeMatching" if mapping.version else "UnspecifiedMatching"


def _expanded(name: str, prefixes: dict[str, str], path: Path, line: int) -> NamedNode:
    prefix, colon, local = name.partition(":")
    if not colon:
        raise InputError(path, f"{name!r} stands where an id such as skos:exactMatch belongs", line=line)
    if prefix not in prefixes and prefix not in ("http", "https", "urn"):
        raise InputError(path, f"the curie_map has no prefix for {name!r}", line=line)
    try:
        return NamedNode(f"{prefixes[prefix]}{local}" if prefix in prefixes else name)
    except ValueError as error:
        raise InputError(path, f"{name!r} is not an IRI ({error})", line=line) from error
