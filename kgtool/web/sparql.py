"""The query operation of the SPARQL 1.1 Protocol."""

from collections.abc import Iterable
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from kgtool.querying.sparql_protocol import GRAPH_FORMATS, TABLE_FORMATS, Question
from kgtool.web.service import Served, Service
from kgtool.web.templating import download_headers

router = APIRouter(tags=["SPARQL"])

_FORM, _DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"
_READ_ONLY = "This endpoint is read-only."
_TEXT = {"type": "string"}
_PARAMETERS = [
    {"name": "query", "in": "query", "required": True, "schema": _TEXT},
    *(
        {"name": name, "in": "query", "schema": {"type": "array", "items": _TEXT}}
        for name in ("default-graph-uri", "named-graph-uri")
    ),
]
_BODIES = {_FORM: {"schema": {"type": "object", "properties": {"query": _TEXT}}}, _DIRECT: {"schema": _TEXT}}


@router.get("/sparql", openapi_extra={"parameters": _PARAMETERS})
async def query_by_get(request: Request, service: Served) -> Response:
    """Query the store. Each source and run is a named graph, and the default graph is their merge."""
    if not request.url.query and request.headers.get("sec-fetch-dest") == "document":
        return RedirectResponse("/query")
    return await _answer(request, _fields(request.scope["query_string"]), service)


@router.post("/sparql", openapi_extra={"requestBody": {"content": _BODIES}})
async def query_by_post(request: Request, service: Served) -> Response:
    """Query the store, with a form or with the query itself as the body."""
    fields, body = _fields(request.scope["query_string"]), await request.body()
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == _FORM:
        fields |= _fields(body)
    elif media_type == _DIRECT:
        fields["query"] = [body.decode("utf-8-sig")]
    elif media_type == "application/sparql-update":
        raise HTTPException(403, _READ_ONLY)
    else:
        raise HTTPException(415, f"Send {_FORM} or {_DIRECT}.")
    return await _answer(request, fields, service)


@router.post("/parts/query", include_in_schema=False)
async def query_from_page(request: Request, service: Served) -> Response:
    sent = {name: values[0] for name, values in _fields(await request.body()).items()}
    graph = service.folder.catalogue().entry(sent["graph"]) if "graph" in sent else None
    question = Question(
        text=sent.get("query", ""),
        stored=graph.name if graph else "",
        curated="curated" in sent,
        for_spreadsheet="download" in sent,
        table_type="text/csv" if "download" in sent else next(iter(TABLE_FORMATS)),
    )
    media_type, body = await service.query(request, question)
    name = "results.csv" if media_type == "text/csv" else "results.ttl"
    return Response(body, media_type=media_type, headers=download_headers(name))


async def _answer(request: Request, fields: dict[str, list[str]], service: Service) -> Response:
    if "update" in fields:
        raise HTTPException(403, _READ_ONLY)
    if len(fields.get("query", ())) != 1:
        raise HTTPException(400, "Give exactly one query.")
    accepted = request.headers.get("accept", "")
    media_type, body = await service.query(
        request,
        Question(
            text=fields["query"][0],
            default_graphs=fields.get("default-graph-uri", ()),
            named_graphs=fields.get("named-graph-uri", ()),
            table_type=_preferred(accepted, TABLE_FORMATS),
            graph_type=_preferred(accepted, GRAPH_FORMATS),
        ),
    )
    return Response(body, media_type=media_type, headers={"Vary": "Accept"})


def _fields(encoded: bytes) -> dict[str, list[str]]:
    return parse_qs(encoded.decode(), errors="strict")


def _preferred(accept: str, offered: Iterable[str]) -> str:
    """The type that the client rates highest; the first on offer if it rates none."""
    ratings: dict[str, tuple[float, int]] = {}
    for place, entry in enumerate(accept.lower().replace(" ", "").split(",")):
        name, *parameters = entry.split(";")
        quality = next((each[2:] for each in parameters if each.startswith("q=")), "1")
        ratings.setdefault(name, (float(quality) if quality.replace(".", "", 1).isdecimal() else 0, -place))

    def rating(media_type: str) -> tuple[float, int]:
        patterns = (media_type, f"{media_type.partition('/')[0]}/*", "*/*")
        return next((ratings[each] for each in patterns if each in ratings), (0, 0))

    return max(offered, key=rating)
