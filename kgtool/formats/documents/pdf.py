"""PDFs that hold text, read by PDFium."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import stated_doi
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.files import read_bytes

# PDFium may not be called from two threads at once, even on different files.
_PDFIUM = threading.Lock()
_LABELLED_DOI = re.compile(r"(?:\bdoi:? *|doi\.org/)(10\.\d{4,9}/[^\s,;]+)", re.IGNORECASE)
_CAPTION = re.compile(r"(?:Fig(?:ure|\.)?|Table) ?S?\d+ ?[.:|]")
# PDFium joins a word that was hyphenated at the end of a line, and leaves one of these for the hyphen.
_BREAK = re.compile("[\ufffe\x02\xad]")
#: Lines further apart than so many times the usual distance belong to different blocks.
_BLOCK_GAP = 1.45


def read_pdf(path: Path) -> Document:
    data = read_bytes(path)
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pdf:
            pages = ["".join(_lines(page)).strip() for page in pdf]
            about = pdf.get_metadata_dict()
    except pypdfium2.PdfiumError as error:
        remedy = "It may be damaged, or need a password."
        raise InputError(path, f"the PDF cannot be opened: {error}", remedy=remedy) from error
    if not any(pages):
        raise InputError(path, "the PDF holds no text", remedy="If it is a scan, run OCR on it first.")
    text = _mended("\n\n".join(pages))
    stated = _LABELLED_DOI.search(" ".join(about.values()))
    doi = stated[1] if stated else stated_doi(_mended(pages[0]), within=len(pages[0]))
    return text_document(text, str(path), doi=doi, title=" ".join(about.get("Title", "").split()))


def _mended(text: str) -> str:
    """The hyphen stays in an address, before a capital or a digit, and where the text also has it."""
    compounds = {word.strip(".,;:()") for word in text.split() if "-" in word}

    def hyphen(found: re.Match[str]) -> str:
        before = re.split(r"[\s(]", text[max(0, found.start() - 100) : found.start()])[-1]
        after = re.split(r"[\s.,;:)]", text[found.end() : found.end() + 40])[0]
        return "-" * ("/" in before or not after[:1].islower() or f"{before}-{after}" in compounds)

    return _BREAK.sub(hyphen, text)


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
