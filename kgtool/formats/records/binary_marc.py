"""Catalogue records in binary MARC (ISO 2709), in UTF-8 or MARC-8, whatever their leader claims."""

import codecs
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.files import opened
from kgtool.formats.records.marc_records import Field, MarcRecord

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


def is_padding(chunk: bytes) -> bool:
    return not unpadded(chunk)


def is_unicode(record: bytes) -> bool:
    """Many systems write UTF-8 and leave the leader at MARC-8, whose accents never make valid UTF-8."""
    return record[9:10] == b"a" or (not record.isascii() and _is_utf8(record))


def _is_utf8(record: bytes) -> bool:
    return record.decode(errors="ignore").encode() == record


def read_binary_marc(path: Path) -> Iterator[MarcRecord | InputError]:
    import pymarc

    for number, record in enumerate(filter(None, map(unpadded, binary_chunks(path))), 1):
        if number == 1 and not record[12:17].isdigit():
            remedy = "If it is MARC as text, such as MarcEdit's .mrk, save it as .mrc or MARCXML."
            raise InputError(path, "this is not binary MARC: it starts with no leader", remedy=remedy)
        try:
            yield _decoded(record)
        except UnicodeError:
            cause = f"record {number} is not in {'UTF-8' if record[9:10] == b'a' else 'MARC-8 or UTF-8'}"
            yield InputError(path, cause, remedy="Export the records in UTF-8.")
        except (pymarc.exceptions.PymarcException, ValueError, IndexError) as error:
            yield InputError(path, f"record {number} is damaged or cut short ({error})")


def _decoded(data: bytes) -> MarcRecord:
    import pymarc

    _check_directory(data)
    unicode = is_unicode(data)
    # pymarc would put a space for each such byte. After an escape, they may belong to another script.
    if not unicode and b"\x1b" not in data and _NOT_MARC8.search(data):
        raise UnicodeError
    # The directory fits, so the length in the leader does not matter.
    record = pymarc.Record(b"00000" + data[5:], force_utf8=unicode, hide_utf8_warnings=True)

    def plain(text: str) -> str:
        return (text if unicode else _REFERENCE.sub(_character, text)).strip()

    control = {field.tag: field.data or "" for field in record.fields if field.control_field}
    fields = [
        Field(
            field.tag,
            "".join(field.indicators or ()),
            [(code, plain(text)) for code, text in field.subfields],
        )
        for field in record.fields
        if not field.control_field
    ]
    return MarcRecord(str(record.leader), control, fields)


def _check_directory(data: bytes) -> None:
    """pymarc cuts where the directory says, so a record that an editor has recoded would be garbled."""
    if not data[12:17].isdigit():
        raise ValueError("it has no leader")
    base = int(data[12:17])
    for at in range(24, base - 1, 12):
        length, offset = data[at + 3 : at + 7], data[at + 7 : at + 12]
        end = base + int(offset) + int(length) if (length + offset).isdigit() and offset else 0
        if data[end - 1 : end] != _END_OF_FIELD:
            raise ValueError("its fields are not where its directory says")


def _character(reference: re.Match[str]) -> str:
    code = int(reference[1], 16)
    return reference[0] if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF else chr(code)
