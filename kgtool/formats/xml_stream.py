"""XML read piece by piece, with lxml, which refuses truncated files and entity bombs as Oxigraph does not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from kgtool.errors import InputError
from kgtool.formats.files import MAX_LINE_BYTES, opened, opened_as_utf8
from kgtool.formats.input_file import stated_encoding
from kgtool.formats.json_files import CORRECT_IT


def xml_events(path: Path, *events: str, tag: str | None = None) -> Iterator[tuple[str, Any]]:
    """`iterparse` that reads no other file."""
    from lxml.etree import iterparse

    with xml_file(path) as (file, options):
        yield from iterparse(_ShortTags(path, file), events, tag=tag, resolve_entities="internal", **options)


@contextmanager
def xml_file(path: Path) -> Iterator[tuple[BinaryIO, dict[str, Any]]]:
    """The file, and lxml's options to read it and no address. A fault in the XML is an `InputError`."""
    from lxml import etree

    encoding = stated_encoding(path) and "utf-8"
    with opened_as_utf8(path) if encoding else opened(path) as file:
        try:
            yield (
                file,
                {"encoding": encoding, "no_network": True, "remove_comments": True, "remove_pis": True},
            )
        except etree.XMLSyntaxError as error:
            is_memory = error.code == etree.ErrorTypes.ERR_NO_MEMORY
            raise (MemoryError() if is_memory else _explained(error, path)) from error


def _explained(error: Any, path: Path) -> InputError:
    cause = f"the XML is not well-formed: {error.msg}"
    if "XML_PARSE_HUGE" in error.msg:
        cause, remedy = "the XML is past the limits of 10 MB a text and 256 levels of nesting", ""
    elif "encoding" in error.msg:
        remedy = "Save the file as UTF-8."
    elif "only at the start" in error.msg:
        remedy = "Delete what stands before <?xml, and give each document a file."
    elif "entit" in error.msg.lower():
        remedy = "Entities must be declared in the file itself, and may not grow without bound."
    else:
        remedy = CORRECT_IT
    return InputError(path, cause, line=error.lineno, remedy=remedy)


@dataclass
class _ShortTags:
    """libxml2 holds a tag or a comment of any length before it applies its own limit."""

    path: Path
    file: BinaryIO
    since_mark: int = 0

    def read(self, size: int = -1) -> bytes:
        chunk = self.file.read(size)
        self.since_mark = 0 if b"<" in chunk else self.since_mark + len(chunk)
        if self.since_mark > MAX_LINE_BYTES:
            raise InputError(self.path, "one text or tag is over the limit of 10 MB")
        return chunk


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def discard(element: Any) -> None:
    """Free a finished element and everything before it."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
