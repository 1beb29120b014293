"""What stands around a vocabulary's table in the layouts of SKOS Play, VocExcel and BioPortal."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pyoxigraph import NamedNode

from kgtool.formats.cells import LostCell
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.tables import Grid, NumberedCells, Table, TableFile, header_key
from kgtool.formats.term_columns import NOTE_COLUMNS, REPEATABLE, column_name, is_iri, kind_of
from kgtool.formats.term_headers import cells_of
from kgtool.namespaces import DCTERMS, PREFIXES

_KNOWN_PREFIXES = PREFIXES | {"dct": DCTERMS.iri, "dc": "http://purl.org/dc/elements/1.1/"}
_PREFIX = re.compile(r"(?:@?prefix )?([a-z][\w.-]*):? <?((?:https?://|urn:)[^\s>]*)>?(?: .*)?", re.I | re.S)
_SCHEME_KEY = re.compile("scheme|vocab|thesaur")
_TITLE_KEY = re.compile(r"(?:dc\w*|skos|rdfs)?(?:title|preferredlabel|preflabel|label)([a-z]{2})?")
_PROPERTY = re.compile(r"([a-z][\w-]*):(\w+)(@[\w-]+)?(?:\(.*\))?")
#: The reader works these out, or would need more than a cell for them.
_NOT_STATED = re.compile(r"skosxl:|skos:(?:inScheme|topConceptOf|hasTopConcept|member)")


@dataclass
class Template:
    #: The table of concepts, and any that say more of them.
    tables: list[Table]
    prefixes: dict[str, str] = field(default_factory=lambda: dict(_KNOWN_PREFIXES))
    #: The property of each column that is headed by a prefixed name, such as `dct:source`.
    properties: dict[str, NamedNode] = field(default_factory=dict)
    scheme: str | None = None
    title: str | None = None
    #: Between the values of a cell, where the layout prescribes that.
    separator: str = ""
    #: The rows above the header, and the other sheets, that have been read.
    lines: set[int] = field(default_factory=set)
    sheets: set[str | None] = field(default_factory=set)

    def separator_of(self, header: str) -> str:
        stated = re.search(r"separator\s*=\s*[\"']([^\"']+)", header)
        # Opentheso puts `##` between notes, in which any other separator is text.
        is_note = header.startswith("skos:") and kind_of(column_name(header) or "") in NOTE_COLUMNS
        return stated[1] if stated else self.separator or "##" * is_note


def read_template(file: TableFile, table: Table, repairs: Repairs) -> Template:
    template = Template([table])
    for line, cells in table.above():
        if _take_setting(template, cells, is_first=line == 1):
            template.lines.add(line)
    keys = set(map(header_key, table.header))
    if {"classid", "preferredlabel"} <= keys:
        template.separator = "|"
    elif {"concepturi", "conceptiri"} & keys and any(
        re.search(r"\*$|Vocab [UI]RI", each) for each in table.header
    ):
        template.separator = ","
        template.tables = [_concept_rows(table, repairs)]
    for grid in file.grids:
        if grid.sheet and grid is not table.grid:
            _take_sheet(template, grid, table, repairs)
    for at, header in enumerate(table.header):
        name = _PROPERTY.fullmatch(header)
        if name and name[1] in template.prefixes and at not in table.columns.values():
            column = f"property {at}{name[3] or ''}"
            wider = replace(template.tables[0], columns=template.tables[0].columns | {column: at})
            if not _NOT_STATED.match(header) and not any(
                isinstance(c, LostCell) for c in cells_of(wider, column)
            ):
                with suppress(ValueError):
                    template.properties[kind_of(column)] = NamedNode(template.prefixes[name[1]] + name[2])
                    template.tables[0] = wider
    return template


def _take_setting(template: Template, cells: list[str], *, is_first: bool = False) -> bool:
    """Whether a row declares a prefix, or gives the scheme's IRI or title."""
    key, value = header_key(cells[0]), cells[1] if len(cells) > 1 else ""
    if key.startswith("prefix") and (prefix := _PREFIX.fullmatch(" ".join(filter(None, cells)))):
        template.prefixes[prefix[1]] = prefix[2]
    elif is_iri(value) and not template.scheme and (is_first or _SCHEME_KEY.search(key)) and " " not in value:
        template.scheme = value
    elif value and template.scheme and not template.title and _TITLE_KEY.fullmatch(key):
        template.title = value + "".join(cells[0].partition("@")[1:])
    else:
        return False
    return True


def _take_sheet(template: Template, grid: Grid, table: Table, repairs: Repairs) -> None:
    name = header_key(grid.sheet or "")
    if name.startswith("prefix"):
        for _, cells in grid.rows():
            _take_setting(template, cells if header_key(cells[0]) == "prefix" else ["prefix", *cells])
    elif name == "conceptscheme":
        for _, cells in grid.rows():
            if not _take_setting(template, cells) and any(cells[1:2]) and cells[0] != "Property":
                repairs.note("Details of the scheme left out", cells[0])
    elif name.startswith("additionalconcept"):
        for line, header in grid.top():
            columns = {kind: at for at, cell in enumerate(header) if (kind := column_name(cell))}
            if "iri" in columns and any(kind in REPEATABLE for kind in columns):
                template.tables.append(_concept_rows(Table(table.path, grid, line, header, columns), repairs))
                break
        else:
            return
    else:
        return
    template.sheets.add(grid.sheet)


def _concept_rows(table: Table, repairs: Repairs) -> Table:
    """VocExcel explains the columns in the row below the header, and once kept collections further down."""

    def rows() -> Iterator[NumberedCells]:
        rest = table.grid.rows()
        for line, cells in rest:
            if header_key(cells[0]) in ("collectionuri", "collectioniri"):
                break
            if line == table.header_line + 1 and (not cells[0] or cells[0].count(" ") > 2):
                repairs.note("Rows of instructions left out", " ".join(cells).strip())
            else:
                yield line, cells
        for _, cells in rest:
            repairs.note("Collections left out", cells[0])

    return replace(table, grid=Grid(rows, table.grid.sheet))
