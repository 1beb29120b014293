"""Annif's REST API. Each stored subject model is a project."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qsl

from anyio import to_thread
from fastapi import APIRouter, Body, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from kgtool.curation import review
from kgtool.formats.records.record import Record, subject_key
from kgtool.formats.records.results import Result, Suggestion
from kgtool.store.catalogue import Entry
from kgtool.version import __version__
from kgtool.web.service import Served, Service

if TYPE_CHECKING:
    from kgtool.subjects.model import SubjectModel
    from kgtool.subjects.vocabulary import Subjects

router = APIRouter(prefix="/v1", tags=["Subjects, as Annif suggests them"])

_FIELDS = ("title", "language", "type")
# Two calls at once would choose the same name for their records.
_LEARNING = threading.Lock()


class Options(BaseModel):
    limit: int = Field(10, ge=0, description="The most subjects to give for a text.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to give.")
    language: str = Field("", description="The language of the labels.")


class Text(Options):
    text: str
    metadata_title: str = ""
    metadata_language: str = ""
    metadata_type: str = ""


_FORM_BODY = {"content": {"application/x-www-form-urlencoded": {"schema": Text.model_json_schema()}}}


class Document(BaseModel):
    text: str
    document_id: str | None = None
    metadata: dict[str, str] = Field({}, description="`title`, `language` and `type` are read.")

    @property
    def record(self) -> Record:
        title, language, kind = (self.metadata.get(field, "") for field in _FIELDS)
        return Record(title, self.text, language, kind)


class GivenSubject(BaseModel):
    uri: str


class IndexedDocument(Document):
    subjects: list[GivenSubject] = Field(min_length=1)


class UnknownText(BaseModel):
    text: str = Field(min_length=1)
    languages: list[str] = Field(min_length=1, max_length=5)


class Documents(BaseModel):
    documents: list[Document] = Field(max_length=32)


class Subject(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Suggestions(BaseModel):
    results: list[Subject]


class DocumentSuggestions(Suggestions):
    document_id: str | None


@router.get("/")
async def information() -> dict[str, str]:
    """Name the server and its version."""
    return {"title": "Annif REST API of kgtool", "version": __version__}


@router.get("/projects")
async def list_projects(service: Served) -> dict[str, list[dict[str, Any]]]:
    """List the store's subject models."""
    entries = service.folder.catalogue().entries.values()
    return {"projects": [_project(each) for each in entries if is_project(each)]}


def is_project(entry: Entry) -> bool:
    # A language model's adapter is too slow to answer a request.
    return (entry.kind, entry.content) == ("model", "subjects") and entry.provenance.get("profile") != "lora"


@router.get("/projects/{project_id}")
async def show_project(project_id: str, service: Served) -> dict[str, Any]:
    """Describe one subject model."""
    return _project(service.entry(project_id, "model", "subjects"))


@router.post("/projects/{project_id}/suggest", openapi_extra={"requestBody": _FORM_BODY})
async def suggest(project_id: str, request: Request, service: Served) -> Suggestions:
    """Suggest subjects for a text, best first."""
    # Not FastAPI's `Form`, which takes an empty text for a missing one.
    fields = parse_qsl((await request.body()).decode(), keep_blank_values=True)
    try:
        form = Text.model_validate(dict(fields))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    record = Record(form.metadata_title, form.text, form.metadata_language, form.metadata_type)
    [results] = await _suggested(service, project_id, [record], form)
    return Suggestions(results=results)


@router.post("/projects/{project_id}/suggest-batch")
async def suggest_batch(
    project_id: str, batch: Documents, options: Annotated[Options, Query()], service: Served
) -> list[DocumentSuggestions]:
    """Suggest subjects for up to 32 texts."""
    found = await _suggested(service, project_id, [each.record for each in batch.documents], options)
    return [
        DocumentSuggestions(document_id=document.document_id, results=results)
        for document, results in zip(batch.documents, found, strict=True)
    ]


@router.post("/projects/{project_id}/learn", status_code=204)
async def learn(
    project_id: str,
    documents: Annotated[list[IndexedDocument], Body(min_length=1)],
    request: Request,
    service: Served,
) -> None:
    """Log these subjects as accepted, so that the next training in this store learns them."""
    from kgtool.subjects.exchange import record_given

    known, results = await _subjects(service, service.entry(project_id, "model", "subjects")), []
    for document in documents:
        if not (document.text + document.record.title).strip():
            raise HTTPException(400, "A document has no text.")
        suggestions = []
        for key in dict.fromkeys(subject_key(each.uri) for each in document.subjects):
            if (number := known.numbers.get(key)) is None:
                raise HTTPException(400, f"The project's vocabulary has no subject {key!r}.")
            suggestions.append(Suggestion(known.iris[number], known.label(number)[0], 1.0))
        results.append(known.with_notations(Result(document.record, suggestions)))
    who = getattr(request.state, "user", "") or service.who

    def keep() -> None:
        with _LEARNING:
            run = record_given(results, service.folder)
            review.accept(run.name, everything=True, who=who, store=service.folder.path)

    await to_thread.run_sync(keep)


@router.get("/vocabs")
async def list_vocabularies(service: Served) -> dict[str, list[dict[str, Any]]]:
    """List the vocabularies of the projects, as their models know them."""
    found = {}
    for entry in filter(is_project, service.folder.catalogue().entries.values()):
        name, subjects = _project(entry)["vocab"]["vocab_id"], await _subjects(service, entry)
        languages = sorted(filter(None, subjects.labels))
        found[name] = {"vocab_id": name, "languages": languages, "size": len(subjects), "loaded": True}
    return {"vocabs": list(found.values())}


@router.post("/detect-language")
def detect_language(asked: UnknownText) -> dict[str, list[dict[str, Any]]]:
    """Give the share of a text's words that each language has. Those that none has go under null."""
    from simplemma import langdetect

    try:
        shares = langdetect(asked.text, tuple(asked.languages))
    except ValueError as error:
        raise HTTPException(400, f"{error}.") from None
    return {"results": [{"language": None if tag == "unk" else tag, "score": share} for tag, share in shares]}


async def _subjects(service: Service, model: Entry) -> "Subjects":
    [subjects] = await service.models.subjects(model).ask(_subjects_of, [None])
    return subjects  # type: ignore[no-any-return]


def _subjects_of(model: "SubjectModel", asked: Sequence[None], _: None) -> list["Subjects"]:
    return [model.lexicon.subjects] * len(asked)


async def _suggested(service: Service, project: str, records: list[Record], options: Options) -> Any:
    model = service.models.subjects(service.entry(project, "model", "subjects"))
    for record in records:
        # Half a character would fail the other requests of its batch.
        f"{record.title}{record.abstract}{record.language}{record.type}".encode()
    return await model.ask(_suggest, records, (options.limit, options.threshold, options.language))


def _suggest(
    model: "SubjectModel", records: Sequence[Record], options: tuple[int, float, str]
) -> list[list[Subject]]:
    limit, threshold, language = options
    if language and language not in model.lexicon.subjects.labels:
        raise HTTPException(400, f"The vocabulary has no labels in the language {language!r}.")
    if not (limit and records):
        return [[] for _ in records]
    return [
        [
            Subject(uri=iri, label=label, notation=result.notations.get(iri), score=score)
            for iri, label, score, _ in result.suggestions
        ]
        for result in model.suggest(
            records, limit=limit, threshold=threshold, language=language, explain=False
        )
    ]


def _project(model: Entry) -> dict[str, Any]:
    languages = [tag for tag in model.provenance.get("stemmers", "").split(", ") if tag] or ["und"]
    vocabulary = model.provenance.get("vocabulary") or model.name
    return {
        "project_id": model.name,
        "name": model.name,
        "language": languages[0],
        "backend": {"backend_id": f"kgtool-{model.provenance.get('profile', '')}"},
        "vocab": {"vocab_id": vocabulary, "size": None, "loaded": True},
        "vocab_language": None,
        "is_trained": True,
        "modification_time": model.created,
        "metadata_fields": list(_FIELDS),
    }
