"""Records in JSON: Annif's documents, one a line or one a file, and TIBKAT's JSON-LD."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kgtool.errors import InputError
from kgtool.formats.json_files import json_values, listed
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.record import Record
from kgtool.namespaces import OLD_GND
from kgtool.terms import encodable

_TASK_FOLDER = re.compile(r"/(Article|Book|Conference|Report|Thesis)/([a-z]{2})$")
_TEXT_KEYS = {"text", "title", "abstract", "metadata"}
_KEYS = {*_TEXT_KEYS, "language", "type", "subjects", "document_id", "id"}
_TIBKAT_KEYS = {"@id", "@type", "@context", "title", "abstract", "language", "dcterms:subject"}
_UNREAD = "JSON fields not read"


def read_json_records(path: Path, left_out: Repairs) -> Iterator[Record | InputError]:
    for line, value in json_values(path):
        if isinstance(value, dict) and ("@graph" in value or "@id" in value):
            yield from _tibkat_records(value, path, left_out)
        elif isinstance(value, InputError):
            yield value
        else:
            if isinstance(record := annif_record(value, path, line), Record):
                for key in _unread_keys(value):
                    left_out.name(_UNREAD, encodable(key))
            yield record


def _unread_keys(value: dict[str, Any]) -> Iterator[str]:
    metadata = value.get("metadata")
    inner = metadata if isinstance(metadata, dict) else {}
    yield from (key for key in value if key not in _KEYS)
    yield from (f"metadata.{key}" for key in inner if key not in ("title", "abstract", "language", "type"))
    if value.get("text") and (value | inner).get("abstract") not in (None, "", value["text"]):
        yield "abstract"


def annif_record(value: Any, path: Path, line: int | None) -> Record | InputError:
    if not isinstance(value, dict) or not _TEXT_KEYS & value.keys():
        remedy = 'A record is an object with "text", or with "title" and "abstract".'
        return InputError(path, "this is not a record", line=line, remedy=remedy)
    metadata = value.get("metadata")
    fields = {**value, **metadata} if isinstance(metadata, dict) else value
    subjects = (
        each.get("uri") or each.get("label") if isinstance(each, dict) else each
        for each in listed(value.get("subjects"))
    )
    return Record(
        title=_text(fields.get("title")),
        abstract=_text(value.get("text")) or _text(fields.get("abstract")),
        language=_first(fields.get("language")),
        type=_first(fields.get("type")),
        subjects=tuple(map(_text, subjects)),
        identifier=_text(value.get("document_id", value.get("id"))),
    )


def _tibkat_records(document: dict[str, Any], path: Path, left_out: Repairs) -> Iterator[Record]:
    """Reads nothing else: `subject` and the `sameAs` nodes would give the gold subjects away."""
    nodes = [node for node in listed(document.get("@graph", document)) if isinstance(node, dict)]
    titled = [node for node in nodes if "title" in node or "abstract" in node]
    if not titled:
        raise InputError(path, "this JSON-LD has no node with a title or an abstract")
    for node in titled:
        for key in sorted(node.keys() - _TIBKAT_KEYS):
            left_out.name(_UNREAD, encodable(key))
        subjects = map(_text, listed(node.get("dcterms:subject")))
        types = [_text(each).rpartition(":")[2].rpartition("/")[2] for each in listed(node.get("@type"))]
        languages = [_text(each).rpartition("/")[2] for each in listed(node.get("language"))]
        # Where a record says otherwise, the shared task goes by the folder that it lies in: `Book/de/`.
        if cell := _TASK_FOLDER.search(path.absolute().parent.as_posix()):
            types, languages = [cell[1]], [cell[2]]
        yield Record(
            title=_text(node.get("title")),
            abstract=_text(node.get("abstract")),
            language=_first(languages),
            type=_first(types),
            subjects=tuple(OLD_GND + each[4:] if each.startswith("gnd:") else each for each in subjects),
            identifier=_text(node.get("@id")),
        )


def _first(value: Any) -> str:
    return _text(listed(value)[:1])


def _text(value: Any) -> str:
    parts = (
        each.get("@value", each.get("@id")) if isinstance(each, dict) else each for each in listed(value)
    )
    return encodable("\n".join(str(part) for part in parts if isinstance(part, str | int)))
