"""The pages about the store as a whole."""

from functools import partial

from fastapi import APIRouter, Request, Response

from kgtool.graphs.administration import drop, show
from kgtool.querying.user_queries import packaged_queries
from kgtool.tasks.forms import job_forms
from kgtool.web.annif_api import is_project
from kgtool.web.service import Served
from kgtool.web.templating import render

router = APIRouter()


@router.get("/")
def overview(request: Request, service: Served) -> Response:
    entries = list(service.folder.catalogue().entries.values())
    jobs = [each for each in list(service.jobs.all.values())[-5:] if each.state not in ("done", "cancelled")]
    projects = [each.name for each in entries if is_project(each)]
    return render(request, "overview.html", entries=entries, jobs=jobs, forms=job_forms(), projects=projects)


@router.get("/sources/{name}")
def load_report(name: str, request: Request, service: Served) -> Response:
    source = service.entry(name, "source")
    classes = show(name, store=service.folder.path).classes
    return render(request, "source.html", source=source, classes=classes, forms=job_forms())


@router.get("/models/{name}")
def model_page(name: str, request: Request, service: Served) -> Response:
    model = service.entry(name, "model")
    return render(request, "model.html", model=model, is_project=is_project(model))


@router.delete("/api/entries/{name}")
async def delete(name: str, request: Request, service: Served) -> None:
    await service.report(request, partial(drop, name, store=service.folder.path))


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
