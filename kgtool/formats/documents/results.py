"""Documents with their mentions as JSON Lines, a table, brat or the SOMD files."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path

from kgtool.errors import KgtoolError
from kgtool.formats.documents.brat import write_brat
from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.labels import RELATION_PROPERTIES
from kgtool.formats.documents.somd import write_somd
from kgtool.formats.file_sets import check_new_folder, new_folder
from kgtool.formats.files import extension
from kgtool.formats.json_files import write_json_lines
from kgtool.formats.table_writer import TABLE_EXTENSIONS, Cell, write_table

_FOLDER_WRITERS = {".brat": write_brat, ".somd": write_somd}
FOLDER_EXTENSIONS = tuple(_FOLDER_WRITERS)
RESULT_EXTENSIONS = (".jsonl", *TABLE_EXTENSIONS, *FOLDER_EXTENSIONS)

_LEFT_OUT = {
    ".jsonl": "the sentences without mentions",
    ".brat": "the scores",
    ".somd": "the documents' ids and ends, the spacing, the programs' identities and the scores",
}
_LEFT_OUT_OF_TABLES = (
    "the sentences without software and the offsets of attributes, and cannot be loaded back"
)

log = logging.getLogger(__name__)

COLUMNS = [
    *("document", "id", "start", "end", "text", "type", "intention", "program", "identity", "score"),
    *(name.removesuffix("_of").lower() for name in RELATION_PROPERTIES),
    "sentence",
]


def check_results_name(path: Path) -> None:
    if extension(path) not in RESULT_EXTENSIONS:
        raise KgtoolError(f"{path}: the name must end in {', '.join(RESULT_EXTENSIONS)}.")
    if extension(path) in FOLDER_EXTENSIONS:
        check_new_folder(path)


def write_results(path: Path, documents: Iterable[Document]) -> None:
    """Whole or not at all. A name that ends in `.brat` or `.somd` is a folder."""
    check_results_name(path)
    kind, rest = extension(path), iter(documents)
    if (first := next(rest, None)) is None:
        raise KgtoolError(f"There are no documents to write to {path}.")
    documents = map(_reported, chain([first], rest))
    if kind in _FOLDER_WRITERS:
        with new_folder(path) as draft:
            _FOLDER_WRITERS[kind](draft, documents)
    elif kind == ".jsonl":
        write_json_lines(path, map(Document.as_json, documents))
    else:
        write_table(path, COLUMNS, (row for document in documents for row in software_rows(document)))
    log.info("%s leaves out %s.", path.name, _LEFT_OUT.get(kind, _LEFT_OUT_OF_TABLES))


def _reported(document: Document) -> Document:
    for problem in document.problems:
        log.warning("Skipped %s", problem)
    return document


def software_rows(document: Document) -> Iterator[list[Cell]]:
    """A row for each mention of software, with its attributes in columns."""
    described: dict[tuple[int, str], list[str]] = {}
    for relation in document.relations:
        described.setdefault((relation.target, relation.type), []).append(
            document.mentions[relation.source].text
        )
    for (start, end), positions in document.by_sentence():
        for position in positions:
            if (each := document.mentions[position]).is_software:
                yield [
                    *(document.name, document.id, each.start, each.end, each.text, each.type),
                    *(each.intention, each.program, each.identity, each.score),
                    *("; ".join(described.get((position, name), ())) for name in RELATION_PROPERTIES),
                    document.text[start:end],
                ]


def compacted(document: Document) -> Document:
    """Its sentences alone, one a line, with the offsets moved to match."""
    lines = [document.text[start:end] for start, end in document.sentences]
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def moved(mention: Mention) -> Mention:
        number = document.sentence_number(mention.start)
        shift = starts[number] - document.sentences[number][0]
        return replace(mention, start=mention.start + shift, end=mention.end + shift)

    return replace(
        document,
        text="".join(f"{line}\n" for line in lines),
        sentences=tuple((start, start + len(line)) for start, line in zip(starts, lines, strict=False)),
        mentions=tuple(map(moved, document.mentions)),
    )
