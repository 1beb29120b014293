"""XML read piece by piece, with lxml, which refuses truncated files and entity bombs as Oxigraph does not."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from kgtool.errors import InputError
from kgtool.formats.files import opened


def xml_events(path: Path, *events: str, tag: str | None = None) -> Iterator[tuple[str, Any]]:
    """`iterparse` that reads no other file and no address, and raises `InputError`."""
    with opened(path) as file:
        try:
            yield from etree.iterparse(
                file,
                events=events,
                tag=tag,
                resolve_entities="internal",
                no_network=True,
                remove_comments=True,
                remove_pis=True,
            )
        except etree.XMLSyntaxError as error:
            if "entit" in error.msg.lower():
                remedy = "Entities must be declared in the file itself, and may not grow without bound."
            else:
                remedy = "If the file was cut short, copy or download it again."
            cause = f"the XML is not well-formed: {error.msg}"
            raise InputError(path, cause, line=error.lineno, remedy=remedy) from error


def root_tag(path: Path) -> str:
    return str(next(xml_events(path, "start"))[1].tag)


def discard(element: Any) -> None:
    """Free a finished element and everything before it."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
