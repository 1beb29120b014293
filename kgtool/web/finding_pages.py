"""What `check` finds, with the way to each concept and to each repair."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from kgtool.curation.concept_tree import Browser, node_from
from kgtool.curation.reports import FindingGroup, grouped_findings
from kgtool.store.decisions import logged_bytes
from kgtool.tasks import TASKS, task_named
from kgtool.web.languages import language_for
from kgtool.web.service import Served, Service
from kgtool.web.templating import render
from kgtool.web.vocabulary_pages import setting

router = APIRouter()

_OF_A_KIND = 50


@router.get("/vocabularies/{name}/findings")
def findings_page(name: str, request: Request, service: Served, run: str = "") -> Response:
    return render(request, "findings.html", **setting(service, name, run))


@router.get("/parts/vocabularies/{name}/findings")
async def findings(
    name: str,
    request: Request,
    service: Served,
    run: str = "",
    group: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """The first findings of each kind, or further ones of one `group`."""
    shown = setting(service, name, run)
    # Repairs add no findings, so beside them stand those that they would mend.
    added_by = run if run and not task_named(shown["run"].content).mends else None
    catalogue = service.folder.catalogue()
    state = name, added_by, catalogue.version, catalogue.journal, logged_bytes(service.folder)
    if (report := service.last_findings.get(state)) is None:
        report = await service.report(request, grouped_findings, name, added_by, str(service.folder.path))
        service.last_findings = {state: report}
    headline, groups = report
    groups = [each for each in groups if group in ("", each.key)]
    labels = await run_in_threadpool(_labels, request, service, name, added_by, groups, start)
    part: dict[str, Any] = {"start": start, "end": start + _OF_A_KIND, "continued": group}
    mending = [form for task in map(task_named, TASKS) if task.mends for form in task.jobs]
    return render(
        request,
        "parts/findings.html",
        headline=headline,
        groups=groups,
        labels=labels,
        mending=mending,
        **part,
        **shown,
    )


def _labels(
    request: Request, service: Service, name: str, run: str | None, groups: list[FindingGroup], start: int
) -> dict[str, str]:
    iris = {iri for each in groups for row in each.rows[start : start + _OF_A_KIND] for iri in row.concepts}
    with service.reading(run or name, "run" if run else "source") as session:
        graph = session.vocabulary(name)
        browser = Browser(graph, session.queue(run) if run else None, language_for(request, graph))
        return {iri: browser.label(node_from(iri)) for iri in iris}
