"""Reviewing in a spreadsheet that goes out and comes back."""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Literal as OneOf

from kgtool.curation.deciding import Choice, Outcome, decide
from kgtool.curation.desk import for_one_command
from kgtool.curation.listing import list_proposals
from kgtool.curation.statements import in_words
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.table_writer import TABLE_EXTENSIONS, write_table
from kgtool.formats.tables import Row, read_table
from kgtool.graphs.concepts import folded
from kgtool.graphs.inputs import PathLike
from kgtool.graphs.outputs import check_output
from kgtool.graphs.proposals import Status
from kgtool.store.decisions import Action, reviewer
from kgtool.store.folder import StoreFolder, StorePath

_HEADER = ["decision", "subject", "relation", "object", "score", "notes", "evidence", "reason", "id"]
_STATEMENT = ["subject", "relation", "object"]
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(["accept", "accepted", "a", "yes", "y"], "accept"),
    **dict.fromkeys(["reject", "rejected", "r", "no", "n"], "reject"),
}
_ID = re.compile(r"(?P<run>[^/]+)/(?P<number>\d+)/(?P<stamp>\w+)(?P<seen>[par])")


def sheet(
    run: str,
    output: PathLike,
    *,
    status: Status | OneOf["all"] = "pending",
    above: float | None = None,
    below: float | None = None,
    finding: str | None = None,
    limit: int | None = None,
    store: StorePath = None,
) -> int:
    """Write the proposals that `list_proposals` gives, with an empty decision column. Returns their count."""
    check_output(output, TABLE_EXTENSIONS)
    if Path(output).exists() and not _is_blank_sheet(Path(output)):
        raise KgtoolError(f"{output} holds decisions or other data. Choose another name, or delete it first.")
    rows = list_proposals(
        run, status=status, above=above, below=below, finding=finding, limit=limit, store=store
    )
    # An editor chooses among a term's candidates, or a record's subjects, so those stand together.
    together = defaultdict(list)
    for row in rows:
        together[row.triple.partition(" ")[0]].append(row)
    stamp = StoreFolder(store).catalogue().entry(run).stamp
    write_table(
        Path(output),
        _HEADER,
        (
            [
                "",
                row.subject,
                row.relation,
                row.object,
                row.score,
                "; ".join(row.notes),
                row.evidence,
                "",
                row_id,
            ]
            for row in chain(*together.values())
            for row_id in [f"{run}/{row.number}/{stamp}{row.status[0]}"]
        ),
    )
    return len(rows)


def apply(
    file: PathLike, *, skip_conflicts: bool = False, who: str | None = None, store: StorePath = None
) -> Outcome:
    """Log a sheet's decisions, all or none. Rows may be sorted, deleted or left undecided."""
    path = Path(file)
    rows = [(row, *_identify(path, row)) for row in _decided_rows(path)]
    if not rows:
        raise InputError(
            path, "no row has a decision", remedy="Write accept or reject in the decision column."
        )
    run = rows[0][1]
    with for_one_command(store) as desk, desk.deciding():
        opened = desk.run(run)
        vocabulary = opened.vocabulary
        proposals = {each.number: each for each in opened.proposals([number for _, _, number, *_ in rows])}
        choices = []
        for row, row_run, number, stamp, seen in rows:
            if (row_run, stamp) != (run, opened.entry.stamp) or number not in proposals:
                cause = f"this row is not from the run that the store holds as {run!r}"
                raise InputError(
                    path, cause, line=row.line, remedy="Keep one run to a sheet, or write a new one."
                )
            words = in_words(proposals[number], vocabulary.concepts, opened.language)
            for column, word in zip(_STATEMENT, words, strict=True):
                if row.cells[column] and folded(row.cells[column]) != folded(word):
                    cause = f"the {column} is {row.cells[column]!r}, but proposal {number} has {word!r}"
                    remedy = "A sheet only accepts or rejects: restore or empty that cell."
                    raise InputError(path, cause, line=row.line, remedy=remedy)
            action = _ACTIONS.get(folded(row.cells["decision"]))
            if action is None:
                cause = f"{row.cells['decision']!r} is not a decision"
                raise InputError(
                    path, cause, line=row.line, remedy="Write accept or reject, or leave it empty."
                )
            if (status := proposals[number].status) not in ("pending", f"{action}ed") and status[0] != seen:
                last = vocabulary.resolver.last_word(proposals[number].key, vocabulary.edits.aliases)
                if last and (other := desk.log.in_force[last.decision].who) != reviewer(who):
                    cause = f"{other} has {status} proposal {number} since the sheet was written"
                    remedy = (
                        f"Empty that cell. To overrule them, use `kgtool review {action} {run} {number}`."
                    )
                    raise InputError(path, cause, line=row.line, remedy=remedy)
            choices.append(Choice(proposals[number], action, row.cells["reason"]))
        return decide(desk, vocabulary, choices, who, skip_conflicts=skip_conflicts)


def _decided_rows(path: Path) -> list[Row]:
    return [row for row in _rows(path) if row.cells["decision"]]


def _rows(path: Path) -> list[Row]:
    columns = {column: [column] for column in ("decision", "reason", "id", *_STATEMENT)}
    return list(read_table(path, columns, ["decision", "id"]))


def _is_blank_sheet(path: Path) -> bool:
    try:
        return not any(row.cells["decision"] or row.cells["reason"] for row in _rows(path))
    except InputError:
        return not path.stat().st_size


def _identify(path: Path, row: Row) -> tuple[str, int, str, str]:
    """The run, the number, the run's stamp, and the initial of the status when the sheet was written."""
    if not (match := _ID.fullmatch(row.cells["id"])):
        raise InputError(
            path, "this row has no valid id", line=row.line, remedy="Leave the id column as it was."
        )
    return match["run"], int(match["number"]), match["stamp"], match["seen"]
