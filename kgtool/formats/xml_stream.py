"""XML read piece by piece, with lxml, which refuses truncated files and entity bombs as Oxigraph does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from lxml import etree

from kgtool.errors import InputError
from kgtool.formats.files import MAX_LINE_BYTES, head, opened, opened_as_utf8
from kgtool.formats.input_file import stated_encoding


def xml_events(path: Path, *events: str, tag: str | None = None) -> Iterator[tuple[str, Any]]:
    """`iterparse` that reads no other file and no address, and raises `InputError`."""
    encoding = stated_encoding(path)
    with opened_as_utf8(path) if encoding else opened(path) as file:
        try:
            yield from etree.iterparse(
                _ShortTags(path, file),
                events=events,
                tag=tag,
                encoding=encoding and "utf-8",
                resolve_entities="internal",
                no_network=True,
                remove_comments=True,
                remove_pis=True,
            )
        except etree.XMLSyntaxError as error:
            raise explained(error, path) from error


def explained(error: etree.XMLSyntaxError, path: Path) -> Exception:
    if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
        return MemoryError()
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
        remedy = "If the file was cut short, copy or download it again."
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


def marc_elements(path: Path) -> Iterator[Any]:
    """Each MARC record, which is freed after its turn. Other XML gives none, and is not read."""
    if b"record" in head(path):
        for _, element in xml_events(path, "end", tag="{*}record"):
            # OAI-PMH and SRU wrap each MARC record in a `record` of their own, which has no fields.
            if element.find("{*}datafield") is not None:
                yield element
            discard(element)


def root_tag(path: Path) -> str:
    return str(next(xml_events(path, "start"))[1].tag)


def discard(element: Any) -> None:
    """Free a finished element and everything before it."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
