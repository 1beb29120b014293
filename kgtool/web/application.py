"""The server's addresses, put together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from kgtool.version import __version__
from kgtool.web import (
    annif_api,
    downloads,
    edit_api,
    finding_pages,
    history_pages,
    job_pages,
    prediction_api,
    reconciliation_api,
    review_api,
    run_pages,
    sparql,
    store_pages,
    vocabulary_pages,
)
from kgtool.web.access_control import Gate, Token
from kgtool.web.origins import AllowedOrigins
from kgtool.web.problems import EXPECTED, explained, problem
from kgtool.web.service import Service
from kgtool.web.templating import render


def create_application(service: Service, token: Token) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    # FastAPI's own pages of documentation load their scripts from the network.
    application = FastAPI(
        title="kgtool", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    application.state.service = service
    for api in (annif_api, sparql, prediction_api, reconciliation_api, review_api, edit_api):
        application.include_router(api.router)
    for pages in (
        store_pages,
        job_pages,
        run_pages,
        vocabulary_pages,
        finding_pages,
        history_pages,
        downloads,
    ):
        application.include_router(pages.router, include_in_schema=False)
    # Windows' registry may call these plain text, and a browser would then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    application.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in EXPECTED:
        application.add_exception_handler(kind, _answer_failure)
    application.add_middleware(Gate, token=token)
    application.add_middleware(AllowedOrigins, origins=service.origins)
    return application


async def _answer_failure(request: Request, error: Exception) -> Response:
    status, detail = explained(error)
    if request.headers.get("sec-fetch-dest") == "document":
        return render(request, "failure.html", status=status, detail=detail)
    return problem(status, detail)
