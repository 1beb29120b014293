"""Articles as plain text, where only the layout tells the DOI and the reference list."""

import re
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document, Span
from kgtool.formats.documents.identities import document_iri
from kgtool.formats.documents.sentences import split_sentences
from kgtool.formats.files import read_text

#: A DOI further on is more likely another work's.
_FRONT_MATTER = 2000
_OWN_DOI = re.compile(
    r"^[ \t]*(?:doi:? *|(?:doi:? *)?https?://(?:dx\.)?doi\.org/)(10\.\d{4,9}/\S+)\s*?$",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = r"[\r\n][ \t#]*+(?:[\dIVX]{1,4}\.? +)?(?i:%s)"
_REFERENCES = re.compile(
    _HEADING % r"references(?: and notes| cited)?|bibliography|(?:literature|works) cited|reference list"
    + r"[ \t:]*+(?=[\r\n])"
)
_AFTER_REFERENCES = re.compile(
    _HEADING % r"appendix|appendices|supplementary|supporting information|acknowledge?ments?"
    r"|(?:online |materials and )?methods|figure (?:legends|captions)" + r"\b[^\r\n.]{0,60}(?=[\r\n])"
)
#: Before this share of the text, the heading is taken for a line of the table of contents.
_EARLIEST_REFERENCES = 0.1


def read_plain_text(path: Path) -> Document:
    """Offsets count the file's characters, with both of a CRLF and without a byte-order mark."""
    text = read_text(path, keep_line_ends=True)
    if "\0" in text:
        raise InputError(path, "this is not a text file", remedy="Give plain text, JATS, TEI or PDF.")
    return text_document(text, str(path))


def text_document(text: str, name: str = "", *, doi: str = "", title: str = "") -> Document:
    mined = _outside_references(text)
    if not doi and (found := _OWN_DOI.search(text, 0, mined[0][1])) and found.start() < _FRONT_MATTER:
        doi = found[1]
    return Document(
        name=name,
        iri=document_iri(text, doi=doi, file_name=Path(name).name),
        title=title,
        text=text,
        sentences=tuple(span for start, end in mined for span in split_sentences(text, start, end)),
    )


def _outside_references(text: str) -> list[Span]:
    headings = list(_REFERENCES.finditer(text, int(len(text) * _EARLIEST_REFERENCES)))
    if not headings:
        return [(0, len(text))]
    resumed = _AFTER_REFERENCES.search(text, headings[-1].end())
    return [(0, headings[-1].start()), (resumed.start() if resumed else len(text), len(text))]
