"""A source's decisions, and what they add up to."""

from functools import partial
from itertools import groupby, islice
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from kgtool.curation.diffs import diff
from kgtool.curation.history import log_rows
from kgtool.curation.release_notes import sections
from kgtool.web.service import Served
from kgtool.web.templating import render
from kgtool.web.vocabulary_pages import setting

router = APIRouter()

Number = Annotated[int, Query(ge=0)]

_BATCHES = 30
_OF_A_BATCH = 8
_OF_ONE_BATCH = 200
_NOTES_OF_A_KIND = 300


@router.get("/vocabularies/{name}/history")
def history_page(name: str, request: Request, service: Served, run: str = "") -> Response:
    return render(request, "history.html", **setting(service, name, run))


@router.get("/parts/vocabularies/{name}/history")
def history(
    name: str, request: Request, service: Served, before: Number = 0, batch: Number = 0, start: Number = 0
) -> Response:
    """The batches before a decision, newest first; or else a further part of one batch."""
    with service.reading(name, "source") as session:
        log, graph = session.log, session.vocabulary(name)
        own = (
            each for each in reversed(log.entries[: before - 1 if before else None]) if each.target == name
        )
        grouped = groupby(own, lambda each: each.batch)
        found = (list(made)[::-1] for first, made in grouped if batch in (0, first))
        *batches, older = [*islice(found, _BATCHES + 1), None][: _BATCHES + 1]
        shown = [each[start : start + (_OF_ONE_BATCH if batch else _OF_A_BATCH)] for each in batches if each]
        # An undo is told by the decision that it undid.
        told = [log.entries[(each.undoes or each.number) - 1] for part in shown for each in part]
        rows = iter(log_rows(graph, log, told))
        listed = [
            {
                "first": whole[0],
                "total": len(whole),
                "in_force": sum(each.number in log.in_force for each in whole),
                "rows": [(each, next(rows)) for each in part],
            }
            for whole, part in zip(filter(None, batches), shown, strict=True)
        ]
    older_than = older[-1].number + 1 if older else 0
    return render(
        request, "parts/history.html", batches=listed, older=older_than, continued=batch, start=start
    )


@router.get("/parts/vocabularies/{name}/changes")
async def changes(name: str, request: Request, service: Served) -> Response:
    service.entry(name, "source")
    differences = await service.report(request, partial(diff, name, store=service.folder.path))
    return render(
        request, "parts/changes.html", name=name, notes=sections(differences), most=_NOTES_OF_A_KIND
    )
