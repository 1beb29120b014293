"""Templates, in which every value is escaped."""

from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from kgtool.version import __version__


def address(*parts: object, **query: object) -> str:
    path = "/" + "/".join(quote(str(part), safe="") for part in parts)
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _score(score: float | None, digits: int = 2) -> str:
    return "" if score is None else f"{score:.{digits}f}"


_TEMPLATES = Environment(
    loader=PackageLoader("kgtool.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"address": address, "version": __version__}
_TEMPLATES.filters |= {
    "thousands": "{:,}".format,
    "score": _score,
    "moment": lambda time: time[:16].replace("T", " ") + " UTC",
}


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    service = request.app.state.service
    who = getattr(request.state, "user", "") or service.who
    page = _TEMPLATES.get_template(template)
    return HTMLResponse(page.render(store=service.folder.path.absolute().name, who=who, **values), status)
