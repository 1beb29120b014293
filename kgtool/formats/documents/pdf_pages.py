"""The text of a PDF's pages, as PDFium reads it. Each file gets a process, which imports little else."""

import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

_CAPTION = re.compile(r"(?:Fig(?:ure|\.)?|Table) ?S?\d+ ?[.:|]")
#: Lines further apart than so many times the usual distance belong to different blocks.
_BLOCK_GAP = 1.45


def pdf_pages(data: bytes) -> tuple[list[str], dict[str, str]] | str:
    """Each page's text and the file's metadata, or else PDFium's complaint."""
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            return ["".join(_lines(page)).strip() for page in pdf], pdf.get_metadata_dict()
    except pypdfium2.PdfiumError as error:
        return str(error)


def _lines(page: pypdfium2.PdfPage) -> Iterator[str]:
    """The page's lines, with a blank one before each caption and wherever the layout leaves a gap."""
    with closing(page), closing(page.get_textpage()) as characters:
        lines = list(re.finditer(r"[^\r\n]+", characters.get_text_range(errors="replace")))
        last = characters.count_chars() - 1
        heights = [
            [characters.get_charbox(min(at, last), loose=True)[1] for at in (line.start(), line.end() - 1)]
            for line in lines
        ]
    drops = [above[1] - below[0] for above, below in zip(heights[:1] + heights, heights, strict=False)]
    usual = sorted(drops)[len(drops) // 2] if drops else 0
    for line, drop in zip(lines, drops, strict=True):
        apart = drop > _BLOCK_GAP * usual > 0 or _CAPTION.match(line[0])
        yield ("\n\n" if apart else "\n") + line[0].replace("\0", "")
