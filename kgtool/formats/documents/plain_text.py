"""Articles as plain text, where only the layout tells the DOI and the reference list."""

from pathlib import Path

from kgtool.formats.documents.document import Document
from kgtool.formats.documents.identities import document_iri, stated_doi
from kgtool.formats.documents.paratext import mined_sentences, reference_lists
from kgtool.formats.files import read_text

#: A DOI further on is more likely another work's.
FRONT_MATTER = 2000


def read_plain_text(path: Path) -> Document:
    """Offsets count the file's characters, with both of a CRLF and without a byte-order mark."""
    return text_document(read_text(path, as_written=True), str(path))


def text_document(text: str, name: str = "", *, doi: str = "", title: str = "") -> Document:
    references = reference_lists(text)
    doi = doi or stated_doi(text[: references[0][0] if references else None], within=FRONT_MATTER)
    sentences, left_out = mined_sentences(text, references)
    iri = document_iri(text, doi=doi, file_name=Path(name).name)
    return Document(name=name, iri=iri, title=title, text=text, sentences=sentences, left_out=left_out)
