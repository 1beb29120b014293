"""Templates, in which every value is escaped."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from kgtool.formats.vocabulary_page import property_in_words
from kgtool.tasks.forms import downloads_of, is_vocabulary
from kgtool.terms import encodable
from kgtool.version import __version__
from kgtool.web.uploads import MOST_FILES, UPLOAD_BYTES


def address(*parts: object, **query: object) -> str:
    path = "/" + "/".join(quote(str(part), safe="") for part in parts)
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def download_headers(name: str, warnings: Sequence[str] = ()) -> dict[str, str]:
    """What a page's script needs to save an answer, in no more room than a proxy allows a header."""
    shown = [each[:400] for each in warnings[:5]] + [f"And {len(warnings) - 5:,} more."] * (len(warnings) > 5)
    return {"Kgtool-Download": json.dumps({"name": name, "warnings": shown})}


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
_TEMPLATES.globals |= {
    "address": address,
    "downloads_of": downloads_of,
    "version": __version__,
    "upload_bytes": UPLOAD_BYTES,
    "most_files": MOST_FILES,
}
_TEMPLATES.tests["vocabulary"] = is_vocabulary
_TEMPLATES.filters |= {
    "thousands": "{:,}".format,
    "score": _score,
    "in_words": property_in_words,
    "moment": lambda time: time[:16].replace("T", " ") + " UTC",
}


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    service = request.app.state.service
    login = getattr(request.state, "user", "")
    frame = {
        "store": service.folder.path.absolute().name,
        "who": login or service.who,
        "signed_in": bool(login),
        "journal": service.folder.catalogue().journal,
    }
    return render_alone(template, status=status, has_llm=bool(service.llm), **frame, **values)


def render_alone(template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    """Without a word about the store."""
    return HTMLResponse(encodable(_TEMPLATES.get_template(template).render(**values)), status)
