"""The text of a PDF's pages, as PDFium reads it. Each file gets a process, which imports little else."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double
from itertools import groupby
from statistics import mode

import pypdfium2
from pypdfium2 import raw

from kgtool.formats.documents.page_layout import Word, headline, line_numbers, page_text

# A word also ends at the mark that PDFium leaves for a hyphen at the end of a line.
_WORD = re.compile(r"[^\s\0\x02\ufffe]+[\x02\ufffe]?")
_DIGIT = re.compile(r"\d")


def pdf_pages(data: bytes) -> tuple[list[str], dict[str, str], int, str] | str:
    """Each page's text, the metadata, the count of line numbers and the headline; or PDFium's complaint."""
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            pages, about = [list(_words(page)) for page in pdf], pdf.get_metadata_dict()
    except pypdfium2.PdfiumError as error:
        return str(error)
    numbers = line_numbers(pages)
    texts = [page_text([word for word in words if word not in numbers]) for words in pages]
    return texts, about, len(numbers), headline(pages[0] if pages else [])


def _words(page: pypdfium2.PdfPage) -> Iterator[Word]:
    with closing(page), closing(_upright_text(page)) as characters:
        # One by one, since the page's whole text counts otherwise than the characters' places do.
        codes = (raw.FPDFText_GetUnicode(characters.raw, at) for at in range(characters.count_chars()))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        left, bottom, right, top = page.get_bbox()
        for found in _WORD.finditer(text):
            # Printers' marks lie beyond the part of the page that is shown.
            origin = _origin(characters, found.start())
            if not (left <= origin.real <= right and bottom <= origin.imag <= top):
                continue
            # Sideways text is measured as if the page were turned.
            turn = 1j ** _quarter_turns(characters, found.start())
            places = range(*found.span()) if _DIGIT.search(found[0]) else [found.start()]
            baselines = (((_origin(characters, at) * turn).imag, at) for at in places)
            starts = [next(group) for _, group in groupby(baselines, lambda each: round(each[0], 1))]
            for (baseline, start), end in zip(
                starts, [*(at for _, at in starts[1:]), found.end()], strict=True
            ):
                first, last = (_corners(characters, at, turn) for at in (start, end - 1))
                yield Word(
                    text[start:end].encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
                    left=min(each.real for each in first),
                    right=max(each.real for each in last),
                    baseline=baseline,
                    height=abs((first[0] - first[1]).imag),
                    glued=start > found.start(),
                )


def _upright_text(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    """PDFium orders words as the page is shown, so it is turned the way that most of its text runs."""
    characters = page.get_textpage()
    turns = [_quarter_turns(characters, at) for at in range(0, characters.count_chars(), 20)]
    if not turns or (rotation := -90 * mode(turns) % 360) == page.get_rotation():
        return characters
    characters.close()
    page.set_rotation(rotation)
    return page.get_textpage()


def _quarter_turns(characters: pypdfium2.PdfTextPage, at: int) -> int:
    return round(float(raw.FPDFText_GetCharAngle(characters.raw, at)) / (math.pi / 2)) % 4


def _origin(characters: pypdfium2.PdfTextPage, at: int) -> complex:
    x, y = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(characters.raw, at, x, y)
    return complex(x.value, y.value)


def _corners(characters: pypdfium2.PdfTextPage, at: int, turn: complex) -> tuple[complex, complex]:
    left, bottom, right, top = characters.get_charbox(at, loose=True)
    return complex(left, bottom) * turn, complex(right, top) * turn
