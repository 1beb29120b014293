"""PDFs that hold text."""

import re
from dataclasses import replace
from pathlib import Path

from kgtool.child_process import ChildError, Limits, in_child_process
from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import letters, stated_doi
from kgtool.formats.documents.pdf_pages import pdf_pages
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.files import read_bytes

# A small file can unpack to a page of millions of shapes, and PDFium ends a process that it cannot fit in.
_LIMITS = Limits(seconds=300, memory_bytes=2**30)
_SHORTEST_TITLE = 8
_LABELLED_DOI = re.compile(r"(?:\bdoi:? *|doi\.org/)(10\.\d{4,9}/[^\s,;]+)", re.IGNORECASE)
# PDFium joins a word that was hyphenated at the end of a line, and leaves one of these for the hyphen.
_BREAK = re.compile("[\ufffe\x02\xad]")


def read_pdf(path: Path) -> Document:
    try:
        read = in_child_process(pdf_pages, read_bytes(path), limits=_LIMITS, job="Its reader")
    except ChildError as error:
        raise InputError(path, str(error), remedy="Give its text, or GROBID's TEI.") from None
    if isinstance(read, str):
        raise InputError(
            path, f"the PDF cannot be opened: {read}", remedy="It may be damaged, or need a password."
        )
    pages, about, line_numbers, headline = read
    if not any(pages):
        raise InputError(path, "the PDF holds no text", remedy="If it is a scan, run OCR on it first.")
    text, front = _mended("\n\n".join(pages)), _mended(pages[0])
    stated = _LABELLED_DOI.search(" ".join(about.values()))
    doi = stated[1] if stated else stated_doi(front, within=len(front))
    title = about.get("Title", "")
    # Typesetters leave the names of their files there, whose few letters may stand on any page.
    if len(letters(title)) < _SHORTEST_TITLE or letters(title) not in letters(front):
        title = _mended(headline)
    document = text_document(text, str(path), doi=doi, title=" ".join(title.split()))
    blank = ", ".join(str(number) for number, page in enumerate(pages, 1) if not page)
    left_out = [("Line and page numbers", f"{line_numbers:,} numbers")] * bool(line_numbers)
    left_out += [("Pages without a text layer", f"page {blank}")] * bool(blank)
    return replace(document, left_out=(*document.left_out, *left_out))


def _mended(text: str) -> str:
    """A word is spelt as elsewhere in the text. Else the hyphen stays in an address, and before a capital."""
    words = {word.strip(".,;:()") for word in text.split()}

    def hyphen(found: re.Match[str]) -> str:
        before = re.split(r"[\s(]", text[max(0, found.start() - 100) : found.start()])[-1]
        after = re.split(r"[\s.,;:)]", text[found.end() : found.end() + 40])[0]
        if f"{before}-{after}" in words:
            return "-"
        return "-" * (before + after not in words and ("/" in before or not after[:1].islower()))

    return _BREAK.sub(hyphen, text)
