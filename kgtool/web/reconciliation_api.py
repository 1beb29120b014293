"""The Reconciliation Service API 0.2, by which OpenRefine matches names to a stored vocabulary."""

from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from kgtool.graphs.open_graph import open_graph
from kgtool.mappings.concepts import Concept, concepts_of
from kgtool.mappings.lookup import MATCH, NameIndex
from kgtool.namespaces import SKOS
from kgtool.terms import namespace_of
from kgtool.version import __version__
from kgtool.web.service import Served, Service
from kgtool.web.templating import address, render_alone

router = APIRouter(prefix="/reconcile/{vocab}", tags=["Reconciliation, as OpenRefine asks for it"])

_TYPES = [{"id": SKOS.Concept.value, "name": "Concept"}]
_MOST_QUERIES, _MOST_CANDIDATES, _SUGGESTIONS = 10_000, 100, 20


class NameQuery(BaseModel, coerce_numbers_to_str=True):
    query: str | None = None
    limit: float | None = Field(None, ge=0)


_BATCH = TypeAdapter(Annotated[dict[str, NameQuery], Field(max_length=_MOST_QUERIES)])


@router.get("")
def describe_service(
    vocab: str, request: Request, service: Served, queries: str = "", language: str = ""
) -> dict[str, Any]:
    """Give the service's manifest, or with `queries`, their candidates."""
    if queries:
        return reconcile(vocab, service, queries, language)
    concepts = _index(service, vocab).concepts
    # OpenRefine adds its own parameters to these addresses, and shows some in frames, so the key is a folder.
    base = f"{str(request.base_url).rstrip('/')}{address('reconcile', vocab, request.state.lookup_key)}"
    return {
        "versions": ["0.2"],
        "name": f"{vocab} (kgtool)",
        "serviceVersion": __version__,
        "identifierSpace": namespace_of(concepts[len(concepts) // 2].iri),
        "schemaSpace": SKOS.iri,
        "defaultTypes": _TYPES,
        "view": {"url": base + "/preview?id={{id}}"},
        "preview": {"url": base + "/preview?id={{id}}", "width": 420, "height": 180},
        "suggest": {"entity": {"service_url": base, "service_path": "/suggest"}},
    }


@router.post("")
def reconcile(
    vocab: str, service: Served, queries: Annotated[str, Form()], language: str = ""
) -> dict[str, Any]:
    """Give the candidates for each name of a batch, best first, with scores from 0 to 100."""
    try:
        batch = _BATCH.validate_json(queries)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    index = _index(service, vocab)

    def candidates(asked: NameQuery) -> list[dict[str, Any]]:
        limit = int(min(5 if asked.limit is None else asked.limit, _MOST_CANDIDATES))
        return [
            _entity(index, each.concept, language or each.language)
            | {"score": round(100 * each.score, 1), "match": each.score >= MATCH, "type": _TYPES}
            for each in index.candidates(asked.query or "", language, limit)
        ]

    return {key: {"result": candidates(asked)} for key, asked in batch.items()}


@router.get("/{key}/suggest")
def suggest_concepts(
    vocab: str, key: str, service: Served, prefix: str = "", cursor: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> dict[str, Any]:
    """Complete the start of a name. The manifest has the `key`."""
    index = _index(service, vocab)
    found = islice(index.completions(prefix), cursor, cursor + _SUGGESTIONS)
    return {"result": [_entity(index, each.concept, each.language) | {"notable": _TYPES} for each in found]}


@router.get("/{key}/preview")
def preview_concept(
    vocab: str, key: str, service: Served, iri: Annotated[str, Query(alias="id")]
) -> Response:
    """Show one concept, as a small page for a frame."""
    index = _index(service, vocab)
    if iri not in index.by_iri:
        raise HTTPException(404, f"{vocab} has no concept {iri!r}.")
    concept = index.by_iri[iri]
    return render_alone(
        "preview.html", concept=concept, parents=[index.concepts[each] for each in concept.parents]
    )


def _entity(index: NameIndex, concept: Concept, language: str) -> dict[str, Any]:
    parents = ", ".join(index.concepts[each].label(language) for each in concept.parents)
    description = "; ".join(filter(None, [parents and f"Under {parents}", concept.definition[:200]]))
    return {"id": concept.iri, "name": concept.label(language), "description": description}


def _index(service: Service, vocab: str) -> NameIndex:
    entry = service.entry(vocab, "source", "graph")
    with service.session.reading():
        log = service.session.log
        decided = next((at for at in range(len(log.events), 0, -1) if log.events[at - 1].target == vocab), 0)
        version = entry.digest, log.journal.path.name, decided
    return _indexed(service.folder.path.absolute(), vocab, version)


@lru_cache(4)
def _indexed(store: Path, vocab: str, version: object) -> NameIndex:
    with open_graph(vocab, store=store) as opened:
        return NameIndex(concepts_of(opened))
