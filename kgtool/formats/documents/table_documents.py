"""A table or a data frame with a document in each row, under the headers that records have."""

from collections.abc import Iterator
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.documents.document import Document
from kgtool.formats.documents.plain_text import text_document
from kgtool.formats.files import head
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.table_records import read_record_table


def read_table_documents(path: Path, left_out: Repairs) -> Iterator[Document]:
    if b"intention" in (header := head(path).partition(b"\n")[0]) and b"identity" in header:
        raise InputError(path, "this table lists mentions, and not texts", remedy="Give the .jsonl or RDF.")
    for number, record in enumerate(read_record_table(path, left_out), 1):
        if isinstance(record, InputError):
            raise record
        text = "\n\n".join(filter(None, (record.title, record.abstract)))
        yield text_document(
            text, f"{path}#{record.identifier or number}", doi=record.identifier, title=record.title
        )
