"""Suggested subjects in files: Annif's JSON Lines in and out, tables, and the shared task's folders."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pyoxigraph import NamedNode

from kgtool.errors import InputError, KgtoolError
from kgtool.formats.cells import visible
from kgtool.formats.file_sets import new_folder
from kgtool.formats.files import extension, read_text
from kgtool.formats.gnd import gnd_node
from kgtool.formats.json_files import json_values, write_json_lines
from kgtool.formats.parsed_source import Repairs
from kgtool.formats.records.json_records import annif_record
from kgtool.formats.records.record import Record, subject_term
from kgtool.formats.table_writer import TABLE_EXTENSIONS, Cell, write_table
from kgtool.formats.tables import Row, read_table
from kgtool.namespaces import GND

RESULT_EXTENSIONS = (".jsonl", *TABLE_EXTENSIONS)
_COLUMNS = ("document_id", "title", "rank", "uri", "label", "score", "evidence", "notation", "expected_f1")

log = logging.getLogger(__name__)


class Suggestion(NamedTuple):
    uri: str
    label: str
    score: float
    evidence: str = ""


@dataclass(frozen=True, slots=True)
class Result:
    record: Record
    #: Best first.
    suggestions: list[Suggestion]
    #: By IRI, for the suggested subjects that have one.
    notations: Mapping[str, str] = field(default_factory=dict)
    #: Of the suggestions, where their list is best cut. None unless the scores are probabilities.
    expected_f1: float | None = None
    #: The sum of all candidates' scores, listed or not. It is not stored.
    expected_count: float = field(default=0.0, compare=False, repr=False)

    @property
    def document_id(self) -> str:
        return self.record.identifier or self.record.iri

    def as_json(self) -> dict[str, Any]:
        results = [
            {"uri": uri, "label": label, "score": score, "evidence": why, "notation": self.notations.get(uri)}
            for uri, label, score, why in self.suggestions
        ]
        return {"document_id": self.document_id, "results": results, "expected_f1": self.expected_f1}


def write_results(path: Path, results: Iterable[Result]) -> None:
    """JSON Lines or a table, as the extension says; a name without one is a submission folder."""
    if not path.suffix:
        _write_submission(path, results)
        log.info("A submission leaves out the labels, scores and evidence.")
    elif extension(path) == ".jsonl":
        write_json_lines(path, (result.as_json() for result in results))
    else:
        left_out = Repairs()
        write_table(path, _COLUMNS, _rows(results, left_out))
        left_out.tell(log.warning)


def _rows(results: Iterable[Result], left_out: Repairs) -> Iterator[tuple[Cell, ...]]:
    for result in results:
        if not result.suggestions:
            left_out.note("Records without a suggestion, which have no row", result.document_id)
        about = result.document_id, result.record.title
        for rank, each in enumerate(result.suggestions, 1):
            yield *about, rank, *each, result.notations.get(each.uri, ""), result.expected_f1


def _write_submission(folder: Path, results: Iterable[Result]) -> None:
    """`Book/de/3A1772257079.json` for the record `…/TIBKAT%3A1772257079`."""
    with new_folder(folder) as draft:
        for result in results:
            name = result.document_id.rpartition("TIBKAT%")[2]
            steps = result.record.type or "unknown", result.record.language or "unknown", name
            *cell, stem = (quote(step, safe="").replace(".", "%2E") for step in steps)
            file = Path(draft, *cell, f"{stem}.json")
            if file.exists():
                raise KgtoolError(f"Two records have the id {result.document_id}, and would share a file.")
            nodes = [(gnd_node(each.uri), each.uri) for each in result.suggestions]
            subjects = [node.value.replace(GND, "gnd:") if node else uri for node, uri in nodes]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"dcterms:subject": subjects}, indent=2) + "\n", encoding="utf-8")


def read_annif_results(path: Path) -> Iterator[Result]:
    """What `annif index` wrote: JSON Lines, or a `.annif` file beside each text. Or our own table."""
    if extension(path) in TABLE_EXTENSIONS:
        rows_of: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in read_table(path, {name: [name] for name in _COLUMNS}, ["document_id", "uri", "score"]):
            rows_of[row.cells["document_id"], row.cells["title"]].append(row)
        for (identifier, title), own in rows_of.items():
            yield _result(Record(title, identifier=identifier), own, path, own[0].cells["expected_f1"])
        return
    if path.is_dir():
        for file in sorted(path.rglob("*.annif")):
            text = file.with_suffix(".txt")
            record = Record(abstract=read_text(text) if text.is_file() else "", identifier=str(text))
            rows = [line.split("\t") for line in read_text(file).split("\n")]
            hits = [
                (
                    line,
                    {
                        "uri": row[0],
                        "label": "".join(row[1:2]),
                        "notation": "".join(row[2:-1]),
                        "score": row[-1],
                    },
                )
                for line, row in enumerate(rows, 1)
                if "".join(row).strip()
            ]
            yield _result(record, hits, file)
        return
    for line, value in json_values(path):
        if isinstance(value, InputError):
            raise value
        if not isinstance(value, dict) or not isinstance(value.get("results"), list):
            remedy = "Give the JSON Lines that `annif index` wrote."
            raise InputError(path, 'the line has no list of "results"', line=line, remedy=remedy)
        described = annif_record({"text": "", **value}, path, line)
        assert isinstance(described, Record)
        yield _result(described, [(line, hit) for hit in value["results"]], path, value.get("expected_f1"))


def _result(
    record: Record, hits: Sequence[tuple[int | None, Any]], path: Path, expected: Any = None
) -> Result:
    """Each hit comes with its line."""
    notations = {}
    found: dict[str, Suggestion] = {}
    for line, hit in hits:
        uri, label, evidence, notation = (
            visible(str(hit.get(key) or "")) if isinstance(hit, dict) else ""
            for key in ("uri", "label", "evidence", "notation")
        )
        if not isinstance(node := subject_term(uri), NamedNode):
            raise InputError(path, f"a result has {uri!r} in place of a subject's IRI", line=line)
        if notation:
            notations[node.value] = notation
        score = _number(hit.get("score"), "score", path, line)
        found.setdefault(node.value, Suggestion(node.value, label, score, evidence))
    expected_f1 = None if expected in (None, "") else _number(expected, "expected_f1", path, None)
    return Result(record, sorted(found.values(), key=lambda each: -each.score), notations, expected_f1)


def _number(value: object, name: str, path: Path, line: int | None) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(str(value).replace(",", "."))):
            return number
    raise InputError(path, f"the {name} {value!r} is not a number", line=line)
