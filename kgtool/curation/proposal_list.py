"""A run's proposals, in words."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal as OneOf

from pyoxigraph import Literal

from kgtool.checks.breakage import CHANGE_RULES
from kgtool.checks.previews import previewing
from kgtool.checks.shapes import packaged_rules
from kgtool.curation.proposal_filters import Order, Selection
from kgtool.curation.session import OpenRun, ReviewSession
from kgtool.errors import KgtoolError
from kgtool.namespaces import KG, SKOS
from kgtool.store.folder import StorePath
from kgtool.store.graph import Node, text_of
from kgtool.tasks.proposals import Proposal
from kgtool.terms import folded
from kgtool.vocabulary.decision_keys import Status
from kgtool.vocabulary.labels import holds
from kgtool.vocabulary.links import canonical, parents
from kgtool.vocabulary.preconditions import Bound, bind
from kgtool.vocabulary.rebase import StoredVocabulary
from kgtool.vocabulary.term_matching import StaleError


@dataclass(frozen=True)
class ProposalRow:
    number: int
    score: float | None
    subject: str
    relation: str
    object: str
    status: Status
    evidence: str
    #: What else a reviewer should know: new concepts, ambiguity and, if asked for, findings.
    notes: list[str]
    #: The statement in N-Triples.
    triple: str
    #: Of the record, in a run of subjects.
    expected_f1: float | None = None
    #: The class number of its object, where the run has one.
    notation: str | None = None


def optional_columns(rows: Sequence[ProposalRow]) -> list[str]:
    return [
        name for name in ("expected_f1", "notation") if any(getattr(row, name) is not None for row in rows)
    ]


def list_proposals(
    run: str,
    *,
    status: Status | OneOf["all"] = "pending",
    above: float | None = None,
    below: float | None = None,
    expected_f1: float | None = None,
    finding: str | None = None,
    order: Order = "highest",
    limit: int | None = None,
    store: StorePath = None,
) -> list[ProposalRow]:
    """A run's proposals, highest score first. What was decided in any earlier run is no longer pending.

    `finding` keeps those that take part in a new finding of that check, or of `any`, when all pending
    proposals are accepted. `expected_f1` keeps the subjects of records that expect at least that.
    """
    selection = Selection(status=status, above=above, below=below, expected_f1=expected_f1, order=order)
    with closing(ReviewSession(store)) as session, session.reading():
        return [row for _, row in listed(session, run, selection, finding, limit)]


def listed(
    session: ReviewSession,
    run: str,
    selection: Selection,
    finding: str | None,
    limit: int | None,
) -> list[tuple[Proposal, ProposalRow]]:
    opened = session.run(run)
    findings = _findings(opened, finding) if finding else {}
    selection = replace(selection, numbers=findings if finding else None)
    proposals = opened.proposals(session.queue(run).page(selection, limit).numbers)
    return [(each, proposal_row(each, opened, findings.get(each.number, []))) for each in proposals]


def proposal_row(
    proposal: Proposal, run: OpenRun, findings: Sequence[str] = (), *, language: str | None = None
) -> ProposalRow:
    value = proposal.change.lead.object
    of_text = value.language if isinstance(value, Literal) else None
    words = proposal.words(run.vocabulary, language or of_text or run.language)
    notes = ["runner-up"] * proposal.alternative + [proposal.overruled] * bool(proposal.overruled)
    if proposal.obstacle:
        notes.insert(0, proposal.obstacle)
    elif proposal.status != "accepted" and run.task.has_tree:
        try:
            notes += _effects(proposal, bind(run.vocabulary, proposal.change), run.vocabulary)
        except StaleError as error:
            notes.insert(0, error.note())
    elif not proposal.change.removes and run.task.is_stated(
        proposal.change.lead,
        run.reader,
        run.vocabulary.source if proposal.status == "accepted" else run.vocabulary,
    ):
        notes.append("already stated")
    expected_f1 = run.reader.value(proposal.change.lead.subject, KG.expectedF1)
    notation = run.reader.value(value, SKOS.notation)
    return ProposalRow(
        proposal.number,
        proposal.score,
        *words,
        proposal.status,
        proposal.evidence,
        [*notes, *findings],
        str(proposal.change.lead),
        None if expected_f1 is None else float(text_of(expected_f1)),
        None if notation is None else text_of(notation),
    )


def _effects(proposal: Proposal, bound: Bound, graph: StoredVocabulary) -> list[str]:
    if not bound.operations or proposal.change.kind == "verbatim":
        return []
    (triple, removes), change = bound.operations[0], proposal.change
    ends = [end for end in (triple.subject, triple.object) if isinstance(end, Node)]
    notes = ["names a deprecated concept"] * any(map(graph.is_deprecated, ends))
    notes += [
        f"new: {label.value}"
        for node, label in change.new_terms.items()
        if bound.concepts.get(node, node) in bound.to_make or node not in bound.concepts
    ]
    if triple.predicate == SKOS.altLabel and isinstance(text := triple.object, Literal) and not removes:
        named = {each.concept for each in graph.labels(folded(text.value)) if each.preferred}
        notes += ["another concept has this name"] * bool(named - {triple.subject})
    if triple.predicate == KG.synonym and triple.subject == triple.object:
        notes.append("already one concept")
    elif triple.predicate == KG.synonym and not change.new_terms:
        notes.append("merges two concepts, deprecating the second")
    elif holds(graph, triple) != removes:
        notes.append("already gone" if removes else "already stated")
    elif (
        removes
        and (link := canonical(triple)).predicate == SKOS.broader
        and parents(graph, link.subject) == [link.object]
    ):
        notes.append("leaves it without a parent")
    return notes


def _findings(run: OpenRun, check: str) -> dict[int, list[str]]:
    if check != "any" and check not in (
        checks := [*packaged_rules(), *(each.check for each in CHANGE_RULES)]
    ):
        raise KgtoolError(f"There is no check {check!r}. Give 'any', or one of {', '.join(checks)}.")
    findings = defaultdict(list)
    with previewing(run.vocabulary, run.reader) as preview:
        for finding in preview.findings():
            for cause in finding.causes if check in ("any", finding.check) else ():
                findings[cause.number].append(f"{finding.check}: {finding.message}")
    return findings
