"""Failures as RFC 9457 problem details, which is also the form that Annif's clients expect."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from kgtool.child_process import LimitError
from kgtool.curation.decisions import IntegrityError
from kgtool.curation.run_decisions import OvertakenError
from kgtool.errors import KgtoolError, StoreError
from kgtool.store.scratch import is_disk_full
from kgtool.terms import encodable
from kgtool.web.messages import for_page

EXPECTED = (HTTPException, RequestValidationError, KgtoolError, UnicodeError)


def problem(status: int, detail: str) -> JSONResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(body, status, media_type="application/problem+json")


def explained(error: Exception) -> tuple[int, str]:
    """The status and message for one of the `EXPECTED` errors."""
    match error:
        case HTTPException():
            status, detail = error.status_code, error.detail
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            status, detail = 400, "; ".join(faults)
        case IntegrityError() | OvertakenError():
            status, detail = 409, str(error)
        case LimitError():
            status, detail = 503, str(error)
        case UnicodeError():
            status, detail = 400, "The request is not valid UTF-8 text."
        case StoreError() if is_disk_full(error):
            status, detail = 507, str(error)
        case _:
            status, detail = 400, str(error)
    # JSON can spell half a character, and a message may quote it.
    return status, encodable(for_page(detail))
