"""Proposals and past decisions, in words."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal as OneOf
from typing import get_args

from kgtool.checks.previews import run_findings
from kgtool.checks.shapes import packaged_rules
from kgtool.curation.desk import Desk, OpenRun
from kgtool.curation.queue import Selection
from kgtool.curation.statements import in_words
from kgtool.errors import KgtoolError
from kgtool.graphs.concepts import Concepts
from kgtool.graphs.opening import OpenGraph, open_target
from kgtool.graphs.proposals import Proposal, Status, both_directions
from kgtool.namespaces import DCTERMS, KG, SKOS
from kgtool.store.catalogue import graph_node
from kgtool.store.decisions import Decision, in_force, read_decisions
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.store.graph import Graph, Term
from kgtool.store.snapshots import Snapshot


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


@dataclass(frozen=True)
class LogRow:
    number: int
    action: str
    statement: str
    #: `in force`, `undone`, `superseded` by a later decision, or `suspended` with the reason.
    state: str
    vocabulary: str
    run: str
    who: str
    when: str
    why: str


def list_proposals(
    run: str,
    *,
    status: Status | OneOf["all"] = "pending",
    above: float | None = None,
    below: float | None = None,
    finding: str | None = None,
    limit: int | None = None,
    store: StorePath = None,
) -> list[ProposalRow]:
    """A run's proposals, highest score first. What was decided in any earlier run is no longer pending.

    `finding` keeps those that take part in a new finding of that check, or of `any`, when all pending
    proposals are accepted.
    """
    if status not in (*get_args(Status), "all"):
        raise KgtoolError(f"There is no status {status!r}. Choose {', '.join(get_args(Status))} or all.")
    findings = _findings(run, finding, store) if finding else {}
    selection = Selection(status=status, above=above, below=below, numbers=findings if finding else None)
    with closing(Desk(store)) as desk, desk.reading():
        opened = desk.run(run)
        return [
            proposal_row(each, opened, findings.get(each.number, []))
            for each in opened.proposals(desk.queue(run).page(selection, limit).numbers)
        ]


def proposal_row(proposal: Proposal, run: OpenRun, findings: Sequence[str] = ()) -> ProposalRow:
    vocabulary = run.vocabulary
    triple, removes = proposal.changes[0]
    notes = [proposal.obstacle] if proposal.obstacle else []
    if not vocabulary.concepts.deprecated.isdisjoint((triple.subject, triple.object)):
        notes.append("names a deprecated concept")
    if proposal.alternative:
        notes.append("runner-up")
    if triple.predicate != KG.noRelation:
        notes += [
            f"new: {label.value}"
            for node, label in proposal.new_concepts.items()
            if node not in vocabulary.resolver.new_concepts
        ]
    if triple.predicate == KG.synonym:
        if triple.subject == triple.object:
            notes.append("already one concept")
        elif not (proposal.new_concepts or proposal.obstacle):
            notes.append("merges two concepts, deprecating the second")
    elif not removes and any(form in vocabulary.source for form in both_directions(triple)):
        notes.append("already stated")
    subject, relation, value = in_words(proposal, vocabulary.concepts, run.language)
    return ProposalRow(
        proposal.number,
        proposal.score,
        subject,
        relation,
        value,
        proposal.status,
        proposal.evidence,
        [*notes, *findings],
        str(triple),
    )


def log(vocab: str | None = None, *, store: StorePath = None) -> list[LogRow]:
    """Every decision, or those about one vocabulary or made on one run, oldest first."""
    with StoreFolder(store).read() as snapshot:
        logged = read_decisions(snapshot)
        chosen = {each.number for each in logged if not vocab or vocab in (each.target, each.run)}
        decisions = [each for each in logged if each.number in chosen or each.undoes in chosen]
        if vocab and not decisions:
            snapshot.catalogue.entry(vocab)
        standing = {decision.number for decision in in_force(decisions)}
        targets = {each.target for each in decisions} & snapshot.catalogue.entries.keys()
        states = {
            proposal.decision: _state(proposal)
            for target in targets
            if snapshot.catalogue.entry(target).kind == "source"
            # An acceptance comes last, since it also stands as the rejection of its opposite.
            for proposal in sorted(
                OpenGraph(target, snapshot).resolver.decided.values(),
                key=lambda each: each.status == "accepted",
            )
        }
        rows = []
        for each in decisions:
            state = ""
            statement = f"decision {each.undoes}"
            if each.changes:
                concepts = Concepts(Graph(snapshot.database, graph_node(each.target)))
                names = _subject_names(each, snapshot)
                proposal = Proposal(changes=each.changes, new_concepts=each.new_concepts, names=names)
                statement = " ".join(in_words(proposal, concepts))
                state = states.get(each.number, "superseded") if each.number in standing else "undone"
            rows.append(
                LogRow(
                    each.number,
                    each.action,
                    statement,
                    state,
                    each.target,
                    each.run,
                    each.who,
                    each.when,
                    each.why,
                )
            )
        return rows


def _state(last_word: Proposal) -> str:
    is_suspended = last_word.status == "accepted" and last_word.obstacle
    return f"suspended: {last_word.obstacle}" if is_suspended else "in force"


def _subject_names(decision: Decision, snapshot: Snapshot) -> dict[Term, str]:
    """Records cite a subject by its IRI, and only the run that suggested it has its label."""
    _, predicate, subject = decision.changes[0].triple
    if predicate != DCTERMS.subject or not decision.run:
        return {}
    run = Graph(snapshot.database, graph_node(decision.run))
    spellings = [subject, *(each.subject for each in run.match(None, KG.denotes, subject))]
    labels = [label.value for each in spellings for label in run.objects(each, SKOS.prefLabel)]
    return {subject: labels[0]} if labels else {}


def _findings(run: str, check: str, store: StorePath) -> dict[int, list[str]]:
    if check != "any" and check not in packaged_rules():
        raise KgtoolError(
            f"There is no check {check!r}. Give 'any', or one of {', '.join(packaged_rules())}."
        )
    findings = defaultdict(list)
    with StoreFolder(store).read() as snapshot:
        found = run_findings(open_target(snapshot, run), run)
    for finding in found:
        if check in ("any", finding.check):
            for cause in finding.causes:
                findings[cause.number].append(f"{finding.check}: {finding.message}")
    return findings
