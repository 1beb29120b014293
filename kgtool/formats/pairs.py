"""Lists of term pairs, with or without gold labels."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.errors import InputError
from kgtool.formats.cells import score_in
from kgtool.formats.tables import Table, TableFile, header_key
from kgtool.formats.term_columns import column_name
from kgtool.namespaces import KG, RDF
from kgtool.terms import Pair, Relation, clean_term, describe_term, term_node

_SIDES = ("term", "topic", "concept")
_SCORES = ("score", "confidence")
_COLUMNS = {
    "subject": ("subject", "first", "source", *(side + mark for side in _SIDES for mark in "a1")),
    "object": ("object", "second", "target", *(side + mark for side in _SIDES for mark in "b2")),
    # A file with gold labels beside predictions is read as gold.
    "relation": (
        *("original label", "gold label", "gold", "true label"),
        *("relation", "relationship", "relation type", "predicate", "label", "class"),
    ),
}
_LABELS: dict[str, Relation | None] = {
    **{header_key(relation): relation for relation in Relation},
    "synonym": Relation.SAME_AS,
    "unparsed": None,
    "": None,
}

log = logging.getLogger(__name__)


def read_pairs(path: Path) -> list[Pair]:
    """The pairs in a CSV, TSV or xlsx file, in its order, duplicates included."""
    file = TableFile(path)
    table = find_pairs(file)
    if table is None:
        raise file.missing_header("subject, object")
    if unread := [each for each in table.unread_columns() if header_key(each) not in _SCORES]:
        log.warning("%s: Columns not read: %s (%s)", path, len(unread), ", ".join(map(repr, unread)))
    if above := table.above():
        log.warning("%s: Rows above the pairs left out: %s", path, len(above))
    return pairs_in(table)


def read_scores(path: Path) -> list[float | None]:
    """Each pair's score, if the list has such a column."""
    table = TableFile(path).find_named(_COLUMNS | {"score": _SCORES}, ("subject", "object", "score"))
    return [score_in(cells["score"], path, line) for line, cells in table.rows()] if table else []


def find_pairs(file: TableFile) -> Table | None:
    return file.find_named(_COLUMNS, ("subject", "object")) or file.find_headless(list(_COLUMNS), _is_pair)


def is_relation(text: str) -> bool:
    return _LABELS.get(header_key(text)) is not None


def _is_pair(cells: list[str]) -> bool:
    # `term, parent, synonym` is the header of a vocabulary.
    return len(cells) > 2 and is_relation(cells[2]) and not any(map(column_name, cells[:2]))


def pairs_in(table: Table) -> list[Pair]:
    pairs = []
    for line, cells in table.rows():
        for side in ("subject", "object"):
            if not cells[side]:
                remedy = "Fill it in or delete the row."
                raise InputError(table.path, f"the {side} is empty", line=line, remedy=remedy)
        label = cells.get("relation", "")
        if header_key(label) not in _LABELS:
            remedy = f"Use one of {', '.join(Relation)}, or leave it empty. Quote terms that contain commas."
            raise InputError(table.path, f"{label!r} is not a relation", line=line, remedy=remedy)
        pairs.append(
            Pair(clean_term(cells["subject"]), clean_term(cells["object"]), _LABELS[header_key(label)])
        )
    if not pairs:
        raise InputError(table.path, "there are no pairs below the header", line=table.header_line)
    return pairs


def pair_triples(pairs: Iterable[Pair]) -> Iterator[Triple]:
    """One `kg:Pair` a row, and each term described once."""
    described = set()
    for position, pair in enumerate(pairs):
        row = NamedNode(f"urn:kgtool:pair:{position}")
        yield Triple(row, RDF.type, KG.Pair)
        yield Triple(row, KG.position, Literal(position))
        for side, text in ((KG.first, pair.subject), (KG.second, pair.object)):
            yield Triple(row, side, term_node(text))
            if text not in described:
                described.add(text)
                yield from describe_term(text)
        if pair.relation:
            yield Triple(row, KG.relation, Literal(pair.relation.value))
