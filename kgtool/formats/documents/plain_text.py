"""Articles as plain text, where only the layout tells the DOI and the reference list."""

import re
from pathlib import Path

from kgtool.formats.documents.document import Document, Span
from kgtool.formats.documents.identities import document_iri, stated_doi
from kgtool.formats.documents.sentences import split_sentences
from kgtool.formats.files import read_text

#: A DOI further on is more likely another work's.
_FRONT_MATTER = 2000
_HEADING = r"[\r\n][ \t#*_]*+(?:[\dIVX]{1,4}\.? +)?(?=[A-Z])(?i:%s)[ \t:*_]*+(?=[\r\n])"
_REFERENCES = re.compile(
    _HEADING % r"references(?: and notes| cited)?|bibliography|(?:literature|works) cited|reference list"
)
# The line before is blank or ends a reference, since "Nature" may stand there before a line "Methods".
_AFTER_REFERENCES = re.compile(
    r"(?:[.)\d\n]|\r(?!\n))[ \t]{0,9}\r?"
    + _HEADING
    % (
        r"(?:appendix|appendices|supplement(?:al|ary)|supporting information|extended data|key resources)"
        r"\b[^\r\n,;]{0,60}|(?:online |materials and |star.?)?methods|method details|acknowledge?ments?"
        r"|(?:code|data|software)[a-z ]{0,20} availability(?: statement)?|availability of [a-z ]{4,30}"
        r"|experimental procedures|figure (?:legends|captions)"
    )
)
#: Before this share of the text, the heading is taken for a line of the table of contents.
_EARLIEST_REFERENCES = 0.1


def read_plain_text(path: Path) -> Document:
    """Offsets count the file's characters, with both of a CRLF and without a byte-order mark."""
    return text_document(read_text(path, as_written=True), str(path))


def text_document(text: str, name: str = "", *, doi: str = "", title: str = "") -> Document:
    mined = _outside_references(text)
    doi = doi or stated_doi(text[: mined[0][1]], within=_FRONT_MATTER)
    return Document(
        name=name,
        iri=document_iri(text, doi=doi, file_name=Path(name).name),
        title=title,
        text=text,
        sentences=tuple(span for start, end in mined for span in split_sentences(text, start, end)),
    )


def _outside_references(text: str) -> list[Span]:
    mined, start = [], 0
    while heading := _REFERENCES.search(text, max(start, int(len(text) * _EARLIEST_REFERENCES))):
        mined.append((start, heading.start()))
        resumed = _AFTER_REFERENCES.search(text, heading.end())
        start = resumed.start() + 1 if resumed else len(text)
    return [*mined, (start, len(text))]
