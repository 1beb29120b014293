"""The pages about the store as a whole, and exporting."""

from contextlib import ExitStack
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from kgtool.curation.exporting import export
from kgtool.querying.asking import packaged_queries
from kgtool.store.scratch import scratch_folder
from kgtool.web.rendering import render
from kgtool.web.service import Served

router = APIRouter()


@router.get("/")
def overview(request: Request, service: Served) -> Response:
    return render(request, "overview.html", entries=list(service.folder.catalogue().entries.values()))


@router.get("/query")
def query(request: Request, service: Served) -> Response:
    graphs = [each for each in service.folder.catalogue().entries.values() if each.kind != "model"]
    examples = {name: path.read_text(encoding="utf-8") for name, path in packaged_queries().items()}
    return render(
        request, "query.html", graphs=graphs, examples=examples, seconds=service.query_limits.seconds
    )


@router.get("/docs")
def reference(request: Request) -> Response:
    return render(request, "reference.html", api=request.app.openapi())


@router.get("/export/{name}")
async def download(
    name: str,
    request: Request,
    service: Served,
    format: Literal["ttl", "rdf", "jsonld", "nt", "xlsx", "csv"] = "ttl",
) -> Response:
    service.entry(name, "source")
    with ExitStack() as kept:
        path = kept.enter_context(scratch_folder()) / f"export.{format}"
        await service.report(request, partial(export, name, path, store=service.folder.path))
        discard = kept.pop_all().close
    return FileResponse(path, filename=f"{name}-curated.{format}", background=BackgroundTask(discard))
