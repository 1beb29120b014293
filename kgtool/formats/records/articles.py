"""Articles in PDF, JATS and TEI as records, without their reference lists and licences."""

from collections.abc import Iterator
from pathlib import Path

from kgtool.formats.documents.document import Document
from kgtool.formats.files import check_size
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.record import Record
from kgtool.formats.records.table_records import listed_subjects


def read_pdf_record(path: Path, left_out: Repairs) -> Iterator[Record]:
    from kgtool.formats.documents.pdf import read_pdf
    from kgtool.formats.documents.reader import MAX_DOCUMENT_BYTES

    check_size(path, MAX_DOCUMENT_BYTES)
    yield _record(read_pdf(path), listed_subjects(path), left_out)


def read_article_records(path: Path, left_out: Repairs) -> Iterator[Record]:
    from kgtool.formats.documents.reader import MAX_DOCUMENT_BYTES
    from kgtool.formats.documents.xml_articles import read_xml_articles

    check_size(path, MAX_DOCUMENT_BYTES)
    documents = read_xml_articles(path)
    subjects = listed_subjects(path) if len(documents) == 1 else ()
    return (_record(document, subjects, left_out) for document in documents)


def _record(document: Document, subjects: tuple[str, ...], left_out: Repairs) -> Record:
    for part, extent in document.left_out:
        left_out.note(f"{part}, not read", f"{Path(document.name).name}: {extent}")
    text = "\n".join(" ".join(document.text[start:end].split()) for start, end in document.sentences)
    text = text.removeprefix(document.title).lstrip()
    return Record(document.title, text, subjects=subjects, identifier=document.name)
