"""Reviewing in a spreadsheet that goes out and comes back."""

import re
from collections import defaultdict
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Literal as OneOf

from kgtool.curation.decisions import Choice, Outcome, decide
from kgtool.curation.proposal_filters import Order, Selection
from kgtool.curation.proposal_list import ProposalRow, listed, optional_columns
from kgtool.curation.run_decisions import corrected, dependants_of
from kgtool.curation.session import OpenRun, ReviewSession, for_one_command
from kgtool.errors import InputError, KgtoolError
from kgtool.formats.input_file import as_path
from kgtool.formats.table_writer import TABLE_EXTENSIONS, Cell, write_table
from kgtool.formats.tables import Row, read_table
from kgtool.graphs.inputs import PathLike, as_stated
from kgtool.graphs.outputs import check_output
from kgtool.namespaces import KG, RDF, SKOS
from kgtool.store.decisions import Action, reviewer
from kgtool.store.folder import StorePath
from kgtool.store.graph import Node
from kgtool.tasks.proposals import Proposal
from kgtool.terms import folded
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import Status
from kgtool.vocabulary.labels import definition_of, roles_of
from kgtool.vocabulary.links import parents

_STATEMENT = ["subject", "relation", "object"]
_HEADER = [
    "decision",
    *_STATEMENT,
    "instead",
    "score",
    "term",
    "path",
    "definition",
    "notes",
    "evidence",
    "reason",
    "id",
]
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(["accept", "accepted", "a", "yes", "y"], "accept"),
    **dict.fromkeys(["reject", "rejected", "r", "no", "n"], "reject"),
}
_ID = re.compile(r"(?P<run>[^/]+)/(?P<number>\d+)/(?P<stamp>\w+)(?P<seen>[par])")
#: Spreadsheet programs are slow to open a longer drop-down.
_MOST_CHOICES = 20_000
_LONGEST_PATH, _LONGEST_DEFINITION = 12, 1000


def sheet(
    run: str,
    output: PathLike,
    *,
    status: Status | OneOf["all"] = "pending",
    above: float | None = None,
    below: float | None = None,
    expected_f1: float | None = None,
    finding: str | None = None,
    order: Order = "highest",
    limit: int | None = None,
    store: StorePath = None,
) -> int:
    """Write the proposals that `list_proposals` gives, with an empty decision column. Returns their count."""
    selection = Selection(status=status, above=above, below=below, expected_f1=expected_f1, order=order)
    check_output(output, TABLE_EXTENSIONS)
    if Path(output).exists() and not _is_blank_sheet(Path(output)):
        raise KgtoolError(f"{output} holds decisions or other data. Choose another name, or delete it first.")
    with closing(ReviewSession(store)) as session, session.reading():
        rows, opened = listed(session, run, selection, finding, limit), session.run(run)
        # An editor chooses among a term's candidates, or a record's subjects, so those stand together.
        together = defaultdict(list)
        for proposal, row in rows:
            together[proposal.change.lead.subject].append((proposal, row))
        answers = opened.task.answers(opened.reader, opened.vocabulary)
        further = optional_columns([row for _, row in rows])
        cells = (
            [*_cells(proposal, row, opened, answers), *(getattr(row, name) for name in further)]
            for proposal, row in chain(*together.values())
        )
        choices = {"decision": ["accept", "reject"]}
        if answers and Path(output).suffix.lower() == ".xlsx":
            choices["instead"] = _concept_names(answers, opened.language)
        write_table(Path(output), _HEADER + further, cells, choices=choices)
    return len(rows)


def apply(
    file: PathLike,
    *,
    skip_conflicts: bool = False,
    who: str | None = None,
    encoding: str | None = None,
    store: StorePath = None,
) -> Outcome:
    """Log a sheet's decisions, all or none. Rows may be sorted, deleted or left undecided."""
    path = as_path(as_stated(file, None, encoding))
    rows = [
        (row, *_identify(path, row)) for row in _rows(path) if row.cells["decision"] or row.cells["instead"]
    ]
    if not rows:
        raise InputError(
            path, "no row has a decision", remedy="Write accept or reject in the decision column."
        )
    run, who = rows[0][1], reviewer(who)
    with for_one_command(store) as session, session.deciding():
        opened = session.run(run)
        proposals = {each.number: each for each in opened.proposals([number for _, _, number, *_ in rows])}
        choices: list[Choice] = []
        for row, row_run, number, stamp, seen in rows:
            try:
                if (row_run, stamp) != (run, opened.entry.stamp) or number not in proposals:
                    raise KgtoolError(
                        f"this row is not from the run that the store holds as {run!r}. "
                        "Keep one run to a sheet, or write a new one"
                    )
                choices += _choices(row, proposals[number], seen, opened, who)
            except KgtoolError as error:
                raise InputError(path, str(error), line=row.line) from None
        kept = {each.number for each in choices if (each.action, each.by) == ("accept", "number")}
        choices += dependants_of(opened, [each for each in proposals.values() if each.number not in kept], "")
        # A row's own decision goes before what another row's entails.
        choices = [each for each in choices if each.by == "number" or each.number not in proposals]
        return decide(session, opened.vocabulary, choices, who, skip_conflicts=skip_conflicts)


def _cells(proposal: Proposal, row: ProposalRow, run: OpenRun, answers: CuratedGraph | None) -> list[Cell]:
    path = definition = ""
    lead = proposal.change.lead
    # The run may spell a concept's IRI as its vocabulary does, and the proposal as records do.
    spelt = run.reader.graph.subjects(KG.denotes, lead.object) if answers is not run.vocabulary else []
    candidates = (lead.object, *spelt, lead.subject)
    if answers and (
        concept := next(
            (each for each in candidates if isinstance(each, Node) and roles_of(answers, each)), None
        )
    ):
        path = " > ".join(answers.label(each, run.language) for each in reversed(_lineage(answers, concept)))
        definition = definition_of(answers, concept, run.language)[:_LONGEST_DEFINITION]
    notes = [f"typed as {text}" for text in proposal.typed[1:] if text and text != row.object]
    row_id = f"{run.entry.name}/{row.number}/{run.entry.stamp}{row.status[0]}"
    statement = row.subject, row.relation, row.object
    return [
        "",
        *statement,
        "",
        row.score and round(row.score, 4),
        proposal.typed[0],
        path,
        definition,
        "; ".join([*row.notes, *notes]),
        row.evidence,
        "",
        row_id,
    ]


def _lineage(graph: CuratedGraph, concept: Node) -> list[Node]:
    way = [concept]
    while len(way) < _LONGEST_PATH and (above := set(parents(graph, way[-1])) - set(way)):
        way.append(min(above, key=str))
    return way


def _concept_names(graph: CuratedGraph, language: str | None) -> list[str]:
    if len(stated := graph.index.concepts()) > _MOST_CHOICES:
        return []
    concepts = {*stated, *(each.subject for each in graph.added_like(None, RDF.type, SKOS.Concept))}
    live = (each for each in concepts if graph.describes(each) and not graph.is_deprecated(each))
    return sorted({graph.label(each, language) for each in live}, key=lambda name: (name.casefold(), name))


def _choices(row: Row, proposal: Proposal, seen: str, run: OpenRun, who: str) -> list[Choice]:
    graph, cells, number = run.vocabulary, row.cells, proposal.number
    lead, words = proposal.change.lead, proposal.words(graph, run.language)
    for column, word, end in zip(_STATEMENT, words, lead, strict=True):
        if cells[column] in ("", word):
            continue
        # A concept may have been renamed since.
        names = [word, *proposal.typed, *(label.value for label in roles_of(graph, end))]
        if folded(cells[column]) not in map(folded, names):
            raise KgtoolError(
                f"the {column} is {cells[column]!r}, but proposal {number} has {word!r}. "
                "Restore or empty that cell. Another parent, subject or match goes under `instead`"
            )
    action = _ACTIONS.get(folded(cells["decision"]) or "accept")
    if action is None:
        raise KgtoolError(
            f"{cells['decision']!r} is not a decision. Write accept or reject, or leave it empty"
        )
    status, meant = proposal.status, "rejected" if cells["instead"] else f"{action}ed"
    is_overtaken = status not in ("pending", meant) and status[0] != seen
    if is_overtaken and (last := graph.decision_on(proposal.change)) and last.who != who:
        raise KgtoolError(
            f"{last.who} has {status} proposal {number} since the sheet was written. Empty that cell. "
            f"To overrule them, use `kgtool review {action} {run.entry.name} {number}`"
        )
    if cells["instead"]:
        return corrected(run, proposal, cells["instead"], cells["reason"])
    return [Choice(proposal.change, action, cells["reason"], proposal)]


def _rows(path: Path) -> list[Row]:
    columns = {column: [column] for column in ("decision", "instead", "reason", "id", *_STATEMENT)}
    return list(read_table(path, columns, ["decision", "id"]))


def _is_blank_sheet(path: Path) -> bool:
    try:
        return not any(row.cells[name] for row in _rows(path) for name in ("decision", "instead", "reason"))
    except InputError:
        return not path.stat().st_size


def _identify(path: Path, row: Row) -> tuple[str, int, str, str]:
    """The run, the number, the run's stamp, and the initial of the status when the sheet was written."""
    if not (match := _ID.fullmatch(row.cells["id"])):
        raise InputError(
            path, "this row has no valid id", line=row.line, remedy="Leave the id column as it was."
        )
    return match["run"], int(match["number"]), match["stamp"], match["seen"]
