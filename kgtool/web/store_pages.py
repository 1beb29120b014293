"""The pages about the store as a whole, and exporting."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from kgtool.curation.exporting import export
from kgtool.querying.asking import packaged_queries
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
    path = Path(mkdtemp(prefix="kgtool-"), f"export.{format}")
    discard = partial(shutil.rmtree, path.parent, ignore_errors=True)
    try:
        await service.report(request, partial(export, name, path, store=service.folder.path))
    except BaseException:
        discard()
        raise
    return FileResponse(path, filename=f"{name}-curated.{format}", background=BackgroundTask(discard))
