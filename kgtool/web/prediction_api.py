"""Classifying pairs and finding software mentions, as JSON. Nothing is stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from kgtool import terms
from kgtool.relations.verdicts import PairClassifier, check_terms
from kgtool.web.service import Served

if TYPE_CHECKING:
    from kgtool.mentions import Extractor

router = APIRouter(prefix="/api", tags=["Pairs and mentions"])

_MODEL = Field(None, description="A model in the store. By default, the server's own.")


class Pair(BaseModel):
    subject: str
    object: str


class Pairs(BaseModel):
    pairs: list[Pair] = Field(max_length=1000)
    model: str | None = _MODEL
    language: str = Field("en", description="Chooses among the built-in models.")


class Answer(Pair):
    relation: terms.Relation | None = Field(description="`broader` means that the subject is the parent.")
    score: float | None
    evidence: str


class Answers(BaseModel):
    answers: list[Answer]


class Text(BaseModel):
    text: str = Field(max_length=2_000_000)
    model: str | None = _MODEL


class Mentions(BaseModel):
    mentions: list[dict[str, Any]] = Field(
        description="As `mentions extract` writes them. Offsets count characters."
    )
    relations: list[dict[str, Any]]


@router.post("/pairs")
async def classify_pairs(asked: Pairs, service: Served) -> Answers:
    """Say how the two topics of each pair are related."""
    pairs = [
        terms.Pair(terms.clean_term(each.subject), terms.clean_term(each.object)) for each in asked.pairs
    ]
    check_terms(pairs)
    "".join(pair.subject + pair.object for pair in pairs).encode()
    entry = service.entry(asked.model, "model", "relations") if asked.model is not None else None
    verdicts = await service.models.pairs(entry, asked.language).ask(_classify, pairs) if pairs else []
    return Answers(
        answers=[
            Answer(**dict(pair), relation=verdict.relation, score=verdict.score, evidence=verdict.evidence)
            for pair, verdict in zip(asked.pairs, verdicts, strict=True)
        ]
    )


@router.post("/mentions")
async def extract_mentions(asked: Text, service: Served) -> Mentions:
    """Find the software that a plain text mentions, with its versions, developers and other details."""
    entry = service.entry(asked.model, "model", "mentions") if asked.model is not None else None
    [found] = await service.models.mentions(entry).ask(_extract, [asked.text])
    return Mentions(**found)


def _classify(classifier: PairClassifier, pairs: Sequence[terms.Pair], _: None) -> Sequence[Any]:
    return classifier.classify(pairs)


def _extract(extractor: "Extractor", texts: Sequence[str], _: None) -> list[Any]:
    return [extractor.extract_text(text).as_json() for text in texts]
