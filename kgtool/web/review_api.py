"""Listing proposals and deciding on them, as JSON. The review page decides through here too."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, BeforeValidator, Field

from kgtool.curation.concept_tree import node_from
from kgtool.curation.decisions import Outcome
from kgtool.curation.proposal_filters import Order, Selection
from kgtool.curation.proposal_list import ProposalRow, proposal_row
from kgtool.curation.review_queue import Queue
from kgtool.curation.run_decisions import decide_run
from kgtool.curation.session import OpenRun
from kgtool.curation.versions import undo_decisions
from kgtool.tasks.proposals import Proposal
from kgtool.vocabulary.decision_keys import Status
from kgtool.web.service import Served, Service

router = APIRouter(prefix="/api", tags=["Review"])

_RECEIPTS_KEPT = 10_000
_LINES_TOLD = 10

Score = Annotated[float, Field(ge=0, le=1)]
Number = Annotated[int, Field(ge=1, lt=2**53)]
# A form sends its empty fields too.
_OPTIONAL = BeforeValidator(lambda value: None if value == "" else value)


class Filters(BaseModel):
    status: Status | Literal["all"] = "pending"
    above: Annotated[Score | None, _OPTIONAL] = Field(
        None, description="Only those that score at least this."
    )
    below: Annotated[Score | None, _OPTIONAL] = Field(None, description="Only those that score less.")
    expected_f1: Annotated[Score | None, _OPTIONAL] = Field(
        None, description="Only records that expect at least this."
    )
    relation: str = Field("", description="Only those with this property's IRI.")
    about: str = Field("", description="Only those that name this IRI.")
    number: Annotated[Number | None, _OPTIONAL] = Field(None, description="Only this one.")
    order: Order = "highest"
    after: Number | None = Field(None, description="The last proposal of the previous page.")
    before: Number | None = Field(None, description="The first proposal of the next page.")
    size: int = Field(25, ge=1, le=500)

    def selection(self) -> Selection:
        return Selection(
            status=self.status,
            above=self.above,
            below=self.below,
            expected_f1=self.expected_f1,
            predicate=node_from(self.relation) if self.relation else None,
            about=node_from(self.about) if self.about else None,
            numbers=[self.number] if self.number else None,
            order=self.order,
        )


class Listing(BaseModel):
    proposals: list[ProposalRow]
    total: int = Field(description="How many proposals pass the filters.")
    offset: int
    counts: dict[Status, int]
    stamp: str


class Signed(BaseModel):
    who: str = Field("", max_length=200)
    why: str = Field("", max_length=2000)
    receipt: str = Field(
        "", max_length=100, description="Any unique text, by which it can be undone if the answer is lost."
    )


class Deciding(Signed):
    action: Literal["accept", "reject"]
    numbers: list[Number] = []
    threshold: Score | None = Field(None, description="Accepts from this score on, or rejects below it.")
    expected_f1: Score | None = Field(None, description="Decides only records that expect at least this.")
    everything: bool = Field(False, description="All that are pending, but no runner-up is accepted.")
    instead: str | None = Field(
        None, description="The parent, subject or match to accept in place of its own."
    )
    also: str | None = Field(None, description="Software to add, in the words of the mention's sentence.")
    skip_conflicts: bool = False
    seen_as: Status | None = Field(None, description="Refuse if somebody has decided otherwise since.")
    stamp: str | None = Field(None, description="Refuse if this is no longer the run that was listed.")


class Undoing(Signed):
    decisions: list[Number] = Field([], description="Numbers in the log. By default, your last batch.")
    batch: Number | None = None
    of_receipt: str = Field("", description="In place of a batch, the receipt that it was sent with.")


class Logged(BaseModel):
    decided: int
    batch: int | None = Field(description="The log's number for the first of the decisions.")
    skipped: dict[int, str] = Field(description="The proposals that stay pending, with the reason.")
    undone: list[str] = Field(description="In words, the first of the decisions that an undo undid.")
    revised: list[str] = Field(description="The first of the other decisions that now do something else.")


class Decided(Logged):
    counts: dict[Status, int]


@router.get("/runs/{run}/proposals")
def list_proposals(run: str, filters: Annotated[Filters, Query()], service: Served) -> Listing:
    """List a page of a run's proposals."""
    with service.reading(run) as session:
        opened = session.run(run)
        return listing_of(opened, session.queue(run), filters, partial(proposal_row, run=opened))


def listing_of(
    run: OpenRun, queue: Queue, filters: Filters, row: Callable[[Proposal], ProposalRow]
) -> Listing:
    page = queue.page(filters.selection(), filters.size, after=filters.after, before=filters.before)
    rows = list(map(row, run.proposals(page.numbers)))
    return Listing(
        proposals=rows, total=page.total, offset=page.offset, counts=queue.counts(), stamp=run.entry.stamp
    )


@router.get("/runs/{run}/due")
def count_due(
    run: str,
    action: Literal["accept", "reject"],
    service: Served,
    threshold: Score | None = None,
    expected_f1: Score | None = None,
) -> int:
    """Count the pending proposals that a threshold would decide; without any, all."""
    with service.reading(run) as session:
        return len(session.queue(run).due(action, threshold, expected_f1))


@router.post("/runs/{run}/decisions")
def decide(run: str, asked: Deciding, request: Request, service: Served) -> Decided:
    """Accept or reject proposals. They are on the disk when the answer comes; with status 409, none is."""
    service.prepare(run, "run")
    options: dict[str, Any] = asked.model_dump(exclude={"receipt"}) | {
        "who": reviewer_of(asked, request, service)
    }
    outcome = decide_run(service.session, run, **options)
    done = logged(outcome, asked, service)
    with service.session.reading():
        counts = service.session.queue(run).counts()
    return Decided(**dict(done), counts=counts)


@router.post("/undo")
def undo(asked: Undoing, request: Request, service: Served) -> Logged:
    """Cancel decisions."""
    who, batch = reviewer_of(asked, request, service), asked.batch
    if asked.of_receipt and not (batch := service.receipts.get(asked.of_receipt)):
        is_known = asked.of_receipt in service.receipts
        raise HTTPException(
            404, "It changed nothing." if is_known else "The server has no note of it. See the history."
        )
    return logged(
        undo_decisions(service.session, asked.decisions, batch=batch, who=who, why=asked.why), asked, service
    )


def reviewer_of(asked: Signed, request: Request, service: Service) -> str:
    return asked.who.strip() or getattr(request.state, "user", "") or service.who


def logged(outcome: Outcome, asked: Signed, service: Service) -> Logged:
    batch = outcome.decisions[0].batch if outcome.decisions else None
    if asked.receipt:
        service.receipts.setdefault(asked.receipt, batch)
        if len(service.receipts) > 2 * _RECEIPTS_KEPT:
            service.receipts = dict(list(service.receipts.items())[-_RECEIPTS_KEPT:])
    return Logged(
        decided=len(outcome.decisions),
        batch=batch,
        skipped=dict(outcome.skipped),
        undone=list(outcome.undone[:_LINES_TOLD]),
        revised=list(outcome.revised[:_LINES_TOLD]),
    )
