"""Catalogue records in binary MARC (ISO 2709), in UTF-8 or MARC-8, whatever their leader claims."""

import codecs
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.files import opened
from kgtool.formats.input_file import stated_encoding
from kgtool.formats.records.marc_fields import Field
from kgtool.formats.records.marc_records import MarcRecord

_END_OF_RECORD, _END_OF_FIELD = b"\x1d", b"\x1e"
_MAX_RECORD_BYTES = 99_999
_PADDING = b" \t\r\n\x1a\0" + codecs.BOM_UTF8
# Bytes that MARC-8's Latin set leaves unassigned, and an accent with no letter to stand on.
_NOT_MARC8 = re.compile(rb"[\xaf\xbb\xbe\xbf\xc9-\xdf\xfc\xfd\xff]|[\xe0-\xfe][\x1e\x1f]")
# MARC 21's way to put any character into a MARC-8 record.
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{4,6});")


def binary_chunks(path: Path) -> Iterator[bytes]:
    """The file cut after each record's end mark, so that one wrong length does not lose the rest."""
    with opened(path) as file:
        rest = b""
        while block := file.read(2**20):
            *whole, rest = (rest + block).split(_END_OF_RECORD)
            yield from (chunk + _END_OF_RECORD for chunk in whole)
            if len(rest) > _MAX_RECORD_BYTES:
                raise InputError(path, "this is not binary MARC: a record is over its limit of 99,999 bytes")
        if rest:
            yield rest


def unpadded(chunk: bytes) -> bytes:
    return chunk.lstrip(_PADDING)


def is_unicode(record: bytes) -> bool:
    """Many systems write UTF-8 and leave the leader at MARC-8, whose accents never make valid UTF-8."""
    return record[9:10] == b"a" or (
        not record.isascii() and record.decode(errors="ignore").encode() == record
    )


def read_binary_marc(path: Path) -> Iterator[MarcRecord | InputError]:
    for number, record in enumerate(filter(None, map(unpadded, binary_chunks(path))), 1):
        if number == 1 and not record[12:17].isdigit():
            remedy = "If it is MARC as text, such as MarcEdit's .mrk, save it as .mrc or MARCXML."
            raise InputError(path, "this is not binary MARC: it starts with no leader", remedy=remedy)
        encoding = stated_encoding(path) or ("utf-8" if is_unicode(record) else None)
        try:
            yield _decoded(record, encoding)
        except UnicodeError as error:
            cause = f"record {number} is {error}"
            if isinstance(error, UnicodeDecodeError):
                cause = f"record {number} is not in {encoding.upper() if encoding else 'MARC-8 or UTF-8'}"
            yield InputError(path, cause, remedy="Export the records in UTF-8, or name their --encoding.")
        except ValueError as error:
            remedy = "Export it again: binary MARC does not survive a text editor or a change of encoding."
            yield InputError(path, f"record {number} is damaged or cut short ({error})", remedy=remedy)


def _decoded(data: bytes, encoding: str | None) -> MarcRecord:
    """Without an encoding, as MARC-8. pymarc's reader would garble a recoded record, and log raw bytes."""
    from pymarc import marc8_to_unicode

    def plain(text: bytes) -> str:
        if encoding:
            return text.decode(encoding).strip()
        return _REFERENCE.sub(_character, marc8_to_unicode(text, hide_utf8_warnings=True)).strip()

    raw = list(_raw_fields(data))
    # pymarc would put a space for each such byte. After an escape, they may belong to another script.
    if not encoding and b"\x1b" not in data and _NOT_MARC8.search(data):
        raise UnicodeError("not in MARC-8 or UTF-8")
    control, fields = {}, []
    for tag, content in raw:
        if tag.isdecimal() and tag < "010":
            control[tag] = content.decode(encoding or "latin-1")
        else:
            indicators, *parts = content.split(b"\x1f")
            subfields = [(chr(part[0]), plain(part[1:])) for part in parts if part]
            fields.append(Field(tag, indicators.decode("latin-1").ljust(2)[:2], subfields))
    record = MarcRecord(data[:24].decode("latin-1"), control, fields)
    if record.is_unimarc and not encoding and not data.isascii():
        raise UnicodeError("UNIMARC in another character set than UTF-8")
    return record


def _raw_fields(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Each field's tag and content. The length in the leader does not matter, if the directory fits."""
    if not data[12:17].isdigit() or not 37 <= (base := int(data[12:17])) < len(data) or (base - 25) % 12:
        raise ValueError("it has no leader and directory")
    for at in range(24, base - 1, 12):
        length, offset = data[at + 3 : at + 7], data[at + 7 : at + 12]
        end = base + int(offset) + int(length) if (length + offset).isdigit() and int(length) else 0
        if data[end - 1 : end] != _END_OF_FIELD:
            raise ValueError("its fields are not where its directory says")
        yield data[at : at + 3].decode("latin-1"), data[base + int(offset) : end - 1]


def _character(reference: re.Match[str]) -> str:
    code = int(reference[1], 16)
    return reference[0] if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF else chr(code)
