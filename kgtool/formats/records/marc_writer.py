"""Amending MARC records in their files. No other byte changes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from xml.parsers import expat
from xml.sax.saxutils import escape

from kgtool.errors import InputError
from kgtool.formats.files import head, opened
from kgtool.formats.records.binary_marc import binary_chunks, is_unicode, unpadded
from kgtool.formats.records.marc_amendments import Amendment
from kgtool.formats.records.marc_fields import Field

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_INDICATOR = re.compile(rb"""(\sind([12])\s*=\s*["'])[^"']*""")


def _place(tags: Sequence[str], tag: str) -> int:
    """How many fields stand before a new one: all up to the last with a lower or the same tag."""
    return max((n for n, other in enumerate(tags, 1) if other.isdecimal() and other <= tag), default=0)


def amend_binary(path: Path, amendments: Iterator[Amendment], output: BinaryIO) -> None:
    """`amendments` has one for each record of the file in turn."""
    for chunk in binary_chunks(path):
        record = unpadded(chunk)
        output.write(chunk[: len(chunk) - len(record)])
        amendment = next(amendments) if record else Amendment()
        for place, indicators in amendment.renumbered.items():
            at = int(record[12:17]) + _directory(record)[_data_fields(record)[place]][1]
            if b"\x1f" not in record[at : at + 2]:
                record = record[:at] + indicators.encode("latin-1") + record[at + 2 :]
        for place in sorted(amendment.removed, reverse=True):
            record = _without_field(record, place)
        for each in amendment.added:
            record = _with_field(record, each, path)
        output.write(record)


def _with_field(record: bytes, new: Field, path: Path) -> bytes:
    """Done on the bytes: pymarc would drop empty subfields, and cannot write MARC-8."""
    text = new.indicators + "".join(f"\x1f{code}{value}" for code, value in new.subfields) + "\x1e"
    if not is_unicode(record):
        # MARC 21's lossless way to put any character into a MARC-8 record.
        text = re.sub(r"[^\x00-\x7f]", lambda match: f"&#x{ord(match[0]):04X};", text)
    data, base = text.encode(), int(record[12:17])
    entries = _directory(record)
    place = _place([start[:3].decode("ascii") for start, _ in entries], new.tag)
    offset = entries[place][1] if place < len(entries) else len(record) - base - 1
    if len(record) + 12 + len(data) > 99_999 or len(data) > 9_999:
        raise InputError(path, "a record would pass binary MARC's limit of size", remedy="Use MARCXML.")
    entries = [(start, at + len(data) * (at >= offset)) for start, at in entries]
    entries.insert(place, (b"%s%04d" % (new.tag.encode(), len(data)), offset))
    return _assembled(record, entries, record[base : base + offset] + data + record[base + offset :])


def _without_field(record: bytes, place: int) -> bytes:
    entries, base = _directory(record), int(record[12:17])
    start, offset = entries.pop(_data_fields(record)[place])
    length = int(start[3:])
    entries = [(start, at - length * (at > offset)) for start, at in entries]
    return _assembled(record, entries, record[base : base + offset] + record[base + offset + length :])


def _data_fields(record: bytes) -> list[int]:
    tags = (start[:3] for start, _ in _directory(record))
    return [place for place, tag in enumerate(tags) if not (tag.isdigit() and tag < b"010")]


def _directory(record: bytes) -> list[tuple[bytes, int]]:
    """Each field's tag and length, and its offset."""
    return [
        (record[at : at + 7], int(record[at + 7 : at + 12])) for at in range(24, int(record[12:17]) - 1, 12)
    ]


def _assembled(record: bytes, entries: Sequence[tuple[bytes, int]], fields: bytes) -> bytes:
    base = 24 + 12 * len(entries) + 1
    leader = b"%05d%s%05d%s" % (base + len(fields), record[5:12], base, record[17:24])
    return leader + b"".join(b"%s%05d" % entry for entry in entries) + b"\x1e" + fields


@dataclass
class _Layout:
    """Where a record's data fields stand in the file."""

    prefix: str = ""
    indent: str = ""
    tags: list[str] = field(default_factory=list)
    #: With the space before it.
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)


def amend_xml(path: Path, amendments: Iterator[Amendment], output: BinaryIO) -> None:
    """As `amend_binary`. The file must have been read as MARCXML before, which vets its entities."""
    encoding = declared[1].decode() if (declared := _DECLARED_ENCODING.match(head(path))) else "utf-8"
    with opened(path) as original:
        if b"\0" in original.read(4):
            raise InputError(
                path, "subjects cannot be added to MARCXML in UTF-16", remedy="Save it as UTF-8."
            )
        original.seek(0)
        for layout in _layouts(path):
            amendment = next(amendments)
            edits = [(layout.starts[place], layout.ends[place], b"") for place in amendment.removed]
            for place, indicators in amendment.renumbered.items():
                start, end, copied = layout.starts[place], layout.ends[place], original.tell()
                original.seek(start)
                edits.append((start, end, _with_indicators(original.read(end - start), indicators)))
                original.seek(copied)
            for each in amendment.added:
                before = _place(layout.tags, each.tag)
                offset = layout.ends[before - 1] if before else layout.starts[0]
                edits.append((offset, offset, _as_xml(each, layout).encode(encoding, "xmlcharrefreplace")))
            for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
                _copy(original, output, start)
                original.seek(end)
                output.write(text)
        _copy(original, output, 2**62)


def _with_indicators(element: bytes, indicators: str) -> bytes:
    return _INDICATOR.sub(lambda found: found[1] + indicators[int(found[2]) - 1].encode(), element, count=2)


def _copy(source: BinaryIO, output: BinaryIO, until: int) -> None:
    while block := source.read(min(2**20, until - source.tell())):
        output.write(block)


def _as_xml(new: Field, layout: _Layout) -> str:
    name, part = f"{layout.prefix}datafield", f"{layout.prefix}subfield"
    inner = layout.indent and layout.indent + "  "
    parts = "".join(f'{inner}<{part} code="{code}">{escape(text)}</{part}>' for code, text in new.subfields)
    attributes = f'tag="{new.tag}" ind1="{new.indicators[0]}" ind2="{new.indicators[1]}"'
    return f"{layout.indent}<{name} {attributes}>{parts}{layout.indent}</{name}>"


def _layouts(path: Path) -> Iterator[_Layout]:
    """With expat, since lxml does not tell at which byte an element stands."""
    parser = expat.ParserCreate()
    whole: list[_Layout] = []
    layout, open_names, space = _Layout(), [""], ""

    def passed(text: str = "") -> None:
        """A field ends where the next thing starts."""
        nonlocal space
        if len(layout.ends) < len(layout.tags) and open_names[-1] == "record":
            layout.ends.append(parser.CurrentByteIndex)
        space = space + text if text.isspace() else ""

    def start(name: str, attributes: dict[str, str]) -> None:
        before, local = space, name.rpartition(":")[2]
        passed()
        if local == "datafield" and open_names[-1] == "record":
            layout.tags.append(attributes.get("tag", ""))
            layout.starts.append(parser.CurrentByteIndex - (len(before) if before.isascii() else 0))
            layout.prefix, layout.indent = name.removesuffix(local), before
        open_names.append(local)

    def end(_: str) -> None:
        nonlocal layout
        passed()
        if open_names.pop() == "record" and layout.tags:
            whole.append(layout)
            layout = _Layout()

    parser.StartElementHandler, parser.EndElementHandler, parser.DefaultHandler = start, end, passed
    with opened(path) as file:
        while block := file.read(2**16):
            try:
                parser.Parse(block)
            except (expat.ExpatError, ValueError) as error:
                raise InputError(path, f"the XML cannot be added to: {error}") from error
            yield from whole
            whole.clear()
        parser.Parse(b"", True)
        yield from whole
