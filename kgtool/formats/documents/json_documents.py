"""Documents with their mentions, read back from the JSON Lines that `mentions extract` writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document, Mention, MentionRelation
from kgtool.formats.documents.identities import document_iri, year_in
from kgtool.formats.documents.labels import RELATION_PROPERTIES, split_label
from kgtool.formats.files import MAX_LINE_BYTES, head
from kgtool.formats.json_files import json_values
from kgtool.terms import encodable

_START = re.compile(rb'\s*\{\s*"document"\s*:[^\n]*"mentions"\s*:')


def holds_mentions(path: Path) -> bool:
    return bool(_START.match(head(path)))


def read_json_documents(path: Path) -> Iterator[Document]:
    """Their text is the sentences that have mentions, at their true offsets."""
    for line, value in json_values(path):
        if isinstance(value, InputError):
            raise value
        try:
            yield _document(value)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"this is not a document as `mentions extract` writes it ({error})"
            raise InputError(path, cause, line=line) from error


def _document(value: Any) -> Document:
    sentences = {each["sentence_start"]: encodable(each["sentence"]) for each in value["mentions"]}
    text, spans = "", []
    for start, sentence in sorted(sentences.items()):
        if not len(text) <= start <= 10 * MAX_LINE_BYTES:
            raise ValueError(f"no sentence can start at {start}")
        text += "\n" * (start - len(text)) + sentence
        spans.append((start, len(text)))
    mentions = tuple(_mention(each, text) for each in value["mentions"])
    relations = tuple(
        MentionRelation(each["type"], each["source"], each["target"], each.get("score"))
        for each in value.get("relations", ())
    )
    for each in relations:
        if each.type not in RELATION_PROPERTIES or not all(
            isinstance(end, int) and 0 <= end < len(mentions) for end in (each.source, each.target)
        ):
            raise ValueError(f"{each.type!r} from {each.source} to {each.target} is no relation")
    identifier = value["id"]
    return Document(
        name=encodable(value["document"]),
        iri=document_iri(text, doi=identifier)
        if identifier.startswith("10.")
        else NamedNode(identifier).value,
        title=encodable(value.get("title") or ""),
        year=year_in(str(value.get("year"))),
        journal=encodable(value.get("journal") or ""),
        text=text,
        sentences=tuple(spans),
        mentions=mentions,
        relations=relations,
        annotated=True,
    ).keeping(lambda _: True)


def _mention(value: Any, text: str) -> Mention:
    start, end = value["start"], value["end"]
    if not 0 <= start < end <= len(text) or text[start:end] != value["text"]:
        raise ValueError(f"the offsets do not select {value['text']!r}")
    kind, intention = split_label("_".join(filter(None, (value["type"], value.get("intention")))))
    identity = NamedNode(value["identity"]).value if value.get("identity") else ""
    program = encodable(value.get("program") or "")
    return Mention(start, end, text[start:end], kind, intention, identity, program, value.get("score"))
