"""The text of a cell, and what spreadsheets do to it."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from kgtool.errors import InputError
from kgtool.terms import encodable, straightened

_ERROR_CODES = r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|SPILL!|NV|WERT!|BEZUG!)"
_ERROR_CODE = re.compile(_ERROR_CODES)
# Text that a spreadsheet would take for a formula or an error, behind any number of guarding apostrophes.
_NEEDS_GUARD = re.compile(rf"'*[\t\r]|['\s]*(?:[=+\-@]|{_ERROR_CODES}\s*$)")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")
# Terminal colours, control characters, and the invisible marks that come along with pasted text.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\ufeff]")


class LostCell(str):
    """A cell whose text the spreadsheet did not keep. The string says what is there in its place."""

    #: That itself, for a column that is only passed on.
    stored: str

    def __new__(cls, what: str, stored: str = "") -> "LostCell":
        cell = super().__new__(cls, what)
        cell.stored = stored
        return cell


def guarded(text: str) -> str:
    """Text for a CSV or TSV cell, behind an apostrophe where a spreadsheet would compute it."""
    return "'" + text if _NEEDS_GUARD.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    text = visible(text)
    if text.startswith("'") and _NEEDS_GUARD.match(text):
        return text[1:].strip()
    return LostCell(f"the spreadsheet error {text}", text) if _ERROR_CODE.fullmatch(text) else text


def score_in(cell: str | None, path: Path, line: int) -> float | None:
    if not cell:
        return None
    with suppress(ValueError):
        if 0 <= (score := float(cell.replace(",", "."))) <= 1:
            return score
    raise InputError(path, f"the score {cell!r} is no number from 0 to 1", line=line)


def loose_key(term: str) -> str:
    """What is left of a name that somebody typed again: no case, width, curly marks or closing stop."""
    return straightened(unicodedata.normalize("NFKC", term)).casefold().rstrip(".")


def visible(text: str) -> str:
    """Composed Unicode, without padding or invisible characters."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", encodable(text).replace("\r\n", "\n").replace("\r", "\n"))
    return unicodedata.normalize("NFC", text).strip()
