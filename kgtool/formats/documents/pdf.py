"""PDFs that hold text."""

import re
from pathlib import Path

from kgtool.child_process import LimitError, Limits, in_child_process
from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import stated_doi
from kgtool.formats.documents.pdf_pages import pdf_pages
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.files import read_bytes

# A small file can unpack to a page of millions of shapes, and PDFium ends a process that it cannot fit in.
_LIMITS = Limits(seconds=300, memory_bytes=2**30)
_LABELLED_DOI = re.compile(r"(?:\bdoi:? *|doi\.org/)(10\.\d{4,9}/[^\s,;]+)", re.IGNORECASE)
# PDFium joins a word that was hyphenated at the end of a line, and leaves one of these for the hyphen.
_BREAK = re.compile("[\ufffe\x02\xad]")


def read_pdf(path: Path) -> Document:
    try:
        read = in_child_process(pdf_pages, read_bytes(path), limits=_LIMITS, job="Its reader")
    except LimitError as error:
        raise InputError(path, str(error), remedy="Give its text, or GROBID's TEI.") from None
    if isinstance(read, str):
        raise InputError(
            path, f"the PDF cannot be opened: {read}", remedy="It may be damaged, or need a password."
        )
    pages, about = read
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
