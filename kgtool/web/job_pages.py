"""Starting a job, watching it and cancelling it."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from kgtool.forms import Form
from kgtool.store.catalogue import Entry, name_from
from kgtool.store.scratch import scratch_folder
from kgtool.tasks.forms import LOAD, job_forms
from kgtool.web.filled_forms import keywords_of
from kgtool.web.form_calls import run_job
from kgtool.web.jobs import Job
from kgtool.web.service import Served, Service
from kgtool.web.templating import address, render
from kgtool.web.uploads import Uploads

router = APIRouter()


@router.get("/new/{name}")
def form_page(name: str, request: Request, service: Served) -> Response:
    entries = list(service.folder.catalogue().entries.values())
    return render(request, "form.html", form=_form(name), entries=entries, given=request.query_params)


@router.post("/api/jobs/{name}", status_code=202)
async def start(name: str, request: Request, service: Served) -> dict[str, str]:
    form = _form(name)
    with ExitStack() as held:
        uploads = Uploads(held.enter_context(scratch_folder()))
        keywords = await keywords_of(form, request, service, uploads)
        if form is LOAD:
            source = keywords["source"]
            keywords.setdefault("name", name_from((source[0] if isinstance(source, list) else source).name))
        job = service.jobs.start(
            form.title, partial(run_job, form, keywords), partial(uploads.worded, form), held.pop_all()
        )
    return {"id": job.id}


@router.get("/jobs/{key}")
def job_page(key: str, request: Request, service: Served) -> Response:
    return render(request, "job.html", job=_job(service, key))


@router.get("/api/jobs/{key}")
async def watch(key: str, service: Served) -> dict[str, Any]:
    job = _job(service, key)
    told = {
        name: getattr(job, name) for name in ("state", "lines", "warnings", "progress", "error", "seconds")
    }
    made = service.folder.catalogue().entries.get(job.made)
    return told | {"result": made and _page_of(made)}


@router.post("/api/jobs/{key}/cancel")
async def cancel(key: str, service: Served) -> None:
    service.jobs.cancel(_job(service, key))


def _form(name: str) -> Form:
    for form in job_forms():
        if form.name == name:
            return form
    raise HTTPException(404, f"There is no job named {name!r}.")


def _job(service: Service, key: str) -> Job:
    if key not in service.jobs.all:
        raise HTTPException(404, "The server knows no such job. It forgets them when it stops.")
    return service.jobs.all[key]


def _page_of(entry: Entry) -> str:
    return address(f"{entry.kind}s", entry.name, *["review"] * (entry.kind == "run"))
