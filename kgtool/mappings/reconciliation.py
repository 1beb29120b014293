"""The `reconcile` verb: a column of names, matched to a vocabulary's concepts."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from kgtool.errors import InputError
from kgtool.formats.cells import LostCell
from kgtool.formats.input_file import as_path
from kgtool.formats.language_tags import checked_tag
from kgtool.formats.table_writer import TABLE_EXTENSIONS, Cell, write_table
from kgtool.formats.tables import Grid, TableFile, header_key, split_rows
from kgtool.graphs.inputs import GraphInput, PathLike, as_stated
from kgtool.graphs.open_graph import open_graph
from kgtool.graphs.outputs import check_output
from kgtool.mappings.concepts import concepts_of
from kgtool.mappings.lookup import NameIndex
from kgtool.store.folder import StorePath

_ADDED = ("match_iri", "match_label", "match_score")


@dataclass(frozen=True)
class Reconciliation:
    header: list[str]
    rows: list[list[Cell]]
    matched: int


def reconcile(
    table: PathLike,
    *,
    vocab: GraphInput,
    column: str,
    output: PathLike | None = None,
    language: str | None = None,
    from_format: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Reconciliation:
    """The table in its order, with `match_iri`, `match_label` and `match_score` added to each row.

    They are empty where nothing fits, or several concepts fit equally. Nothing is stored.
    """
    path, language = as_path(as_stated(table, from_format, encoding)), language and checked_tag(language)
    if output:
        check_output(output, TABLE_EXTENSIONS, inputs=[table, vocab])
    header, rows, place = _read(path, column)
    with open_graph(vocab, store=store, language=language) as opened:
        index = NameIndex(concepts_of(opened))

    @cache
    def match(text: str) -> tuple[Cell, Cell, Cell]:
        if not (found := index.match(text, language)):
            return "", "", None
        return found.concept.iri, found.concept.label(language or found.language), found.score

    # A table that was reconciled before keeps those columns, under other names.
    while set(header) & set(_ADDED):
        header = [f"earlier_{name}" if name.replace("earlier_", "") in _ADDED else name for name in header]
    matched: list[list[Cell]] = [[*row, *match(row[place])] for row in rows]
    if output:
        write_table(Path(output), [*header, *_ADDED], matched)
    return Reconciliation([*header, *_ADDED], matched, sum(bool(row[-3]) for row in matched))


def _read(path: Path, column: str) -> tuple[list[str], list[list[str]], int]:
    """The header, the rows at its width, and the column's place."""
    file, key = TableFile(path), header_key(column)
    table = file.find(lambda name: column if name == column else None, bool) or file.find(
        lambda name: column if key and header_key(name) == key else None, bool
    )
    if table is None:
        raise file.missing_header(column)
    grid = table.grid
    if grid.sheet is None and len(table.header) == 1:  # A plain list, in which a comma is text.
        grid = Grid(partial(split_rows, path, file.text or "", "\t"))
    rows = []
    for line, cells in (each for each in grid.rows() if each[0] > table.header_line):
        if grid.sheet is None and any(cells[len(table.header) :]):
            cause = f"the row has {len(cells)} cells, but the header has {len(table.header)}"
            raise InputError(
                path, cause, line=line, remedy="Put quotes around text that contains the separator."
            )
        rows.append([each.stored if isinstance(each, LostCell) else each for each in cells])
    width = max(map(len, [table.header, *rows]))
    header, *rows = ([*cells, *[""] * (width - len(cells))] for cells in [table.header, *rows])
    return header, rows, table.columns[column]
