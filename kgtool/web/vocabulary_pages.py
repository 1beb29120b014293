"""Browsing a curated vocabulary, and its findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgtool.curation.browsing import Browser, node_from
from kgtool.curation.listing import proposal_row
from kgtool.curation.queue import Selection
from kgtool.curation.reports import grouped_findings
from kgtool.web.rendering import render
from kgtool.web.service import Served, Service

router = APIRouter()

_BRANCHES = 200
_MATCHES = 50
_PROPOSALS = 20


@router.get("/vocabularies/{name}")
def vocabulary_page(
    name: str, request: Request, service: Served, run: str = "", concept: str = ""
) -> Response:
    return render(request, "vocabulary.html", concept=concept, **_setting(service, name, run))


@router.get("/vocabularies/{name}/findings")
def findings_page(name: str, request: Request, service: Served, run: str = "") -> Response:
    return render(request, "findings.html", **_setting(service, name, run))


@router.get("/parts/vocabularies/{name}/level")
def level(
    name: str,
    request: Request,
    service: Served,
    run: str = "",
    parent: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    with _browser(service, name, run) as browser:
        branches, total = browser.level(node_from(parent) if parent else None, start, _BRANCHES)
    end = start + len(branches)
    return render(request, "parts/level.html", branches=branches, parent=parent, end=end, total=total)


@router.get("/parts/vocabularies/{name}/search")
def search(name: str, text: str, request: Request, service: Served, run: str = "") -> Response:
    with _browser(service, name, run) as browser:
        return render(request, "parts/matches.html", branches=browser.search(text, _MATCHES), text=text)


@router.get("/parts/vocabularies/{name}/concept")
def concept(name: str, iri: str, request: Request, service: Served, run: str = "") -> Response:
    node, proposals = node_from(iri), []
    with _browser(service, name, run) as browser:
        if run:
            opened = service.desk.run(run)
            numbers = service.desk.queue(run).page(Selection(status="all", about=node), _PROPOSALS).numbers
            proposals = [proposal_row(each, opened) for each in opened.proposals(numbers)]
        (lineage, from_top), parents, facts = (
            browser.lineage(node),
            browser.parents(node),
            browser.facts(node),
        )
    shown: dict[str, Any] = {
        "lineage": lineage,
        "from_top": from_top,
        "parents": parents,
        "facts": facts,
        "proposals": proposals,
    }
    return render(request, "parts/concept.html", name=name, run=run, **shown)


@router.get("/parts/vocabularies/{name}/findings")
async def findings(name: str, request: Request, service: Served, run: str = "") -> Response:
    setting = _setting(service, name, run)
    headline, groups = await service.report(
        request, grouped_findings, name, run or None, str(service.folder.path)
    )
    return render(request, "parts/findings.html", headline=headline, groups=groups, **setting)


def _setting(service: Service, name: str, run: str) -> dict[str, Any]:
    """The source, the finished runs about it, and the one of them that was asked for."""
    target, entries = service.entry(name, "source"), service.folder.catalogue().entries.values()
    runs = {each.name: each for each in entries if each.target == name and each.state == "complete"}
    if run and run not in runs:
        raise HTTPException(404, f"The store has no finished run {run!r} about {name!r}.")
    return {"target": target, "runs": list(runs), "run": runs.get(run)}


@contextmanager
def _browser(service: Service, name: str, run: str) -> Iterator[Browser]:
    entry = _setting(service, name, run)["run"]
    with service.reading(run or name, "run" if run else "source") as desk:
        language = entry.provenance.get("language") if entry else None
        yield Browser(desk.vocabulary(name), desk.queue(run) if run else None, language)
