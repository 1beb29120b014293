"""Whatever the commands export, as a download."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from kgtool.errors import KgtoolError
from kgtool.formats.files import extension
from kgtool.store.scratch import scratch_folder
from kgtool.tasks.forms import downloads_of
from kgtool.web.filled_forms import keywords_of
from kgtool.web.form_calls import write_download
from kgtool.web.service import Served
from kgtool.web.templating import download_headers
from kgtool.web.uploads import Uploads

router = APIRouter()


@router.api_route("/export/{name}", methods=["GET", "POST"])
async def download(name: str, request: Request, service: Served, format: str = "ttl") -> Response:
    entry = service.folder.catalogue().entries.get(name)
    if entry is None or not (offered := {each.name: each for each in downloads_of(entry)}):
        raise HTTPException(404, f"The store has no source or finished run named {name!r}.")
    if (form := offered.get(format)) is None:
        raise KgtoolError(f"The format must be one of {', '.join(offered)}.")
    warnings: list[str] = []
    with ExitStack() as kept:
        uploads = Uploads(kept.enter_context(scratch_folder()))
        keywords = await keywords_of(form, request, service, uploads)
        # A copy of an uploaded file keeps its format.
        suffix = next((extension(each) for each in keywords.values() if isinstance(each, Path)), "")
        output = uploads.folder / form.saves.format(name=name, suffix=suffix)
        try:
            path = await service.report(
                request, partial(write_download, form, name, output, keywords), warnings=warnings
            )
        except KgtoolError as error:
            error.args = (uploads.worded(form, str(error)),)
            raise
        discard = kept.pop_all().close
    told = download_headers(path.name, [uploads.worded(form, each) for each in warnings])
    return FileResponse(path, headers=told, filename=path.name, background=BackgroundTask(discard))
