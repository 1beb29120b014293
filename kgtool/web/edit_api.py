"""An editor's own changes, as JSON. The concept pane makes them through here."""

from dataclasses import replace
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import Field
from pyoxigraph import RdfFormat, parse

from kgtool.curation import edit_changes
from kgtool.curation.edit import edit_at
from kgtool.curation.history import statement_of
from kgtool.curation.run_decisions import OvertakenError
from kgtool.errors import KgtoolError
from kgtool.store.changes import Change
from kgtool.store.decisions import Action
from kgtool.store.predictions import Operation
from kgtool.vocabulary.labels import holds
from kgtool.vocabulary.rebase import StoredVocabulary
from kgtool.web.review_api import Logged, Signed, logged, reviewer_of
from kgtool.web.service import Served

router = APIRouter(prefix="/api", tags=["Review"])


class Editing(Signed):
    act: Literal["add", "rename", "move", "merge", "deprecate", "state", "retract"]
    concept: str = Field("", description="Its IRI, a label or its notation.")
    other: str = Field("", description="The parent, the concept to merge into, or the replacement.")
    leaves: list[str] = Field([], description="For a move, the parents that it leaves.")
    predicate: str = ""
    text: str = Field("", description="The label, or the statement's value.")
    language: str = ""
    iri: str = Field("", description="For a new concept. By default, the vocabulary's next.")
    statement: str = Field("", description="In N-Triples: the one to retract, or that a new one replaces.")


class Edited(Logged):
    words: str
    concepts: list[str] = Field(description="The IRIs of the concepts that were made.")


@router.post("/vocabularies/{name}/edits")
def edit(name: str, asked: Editing, request: Request, service: Served) -> Edited:
    """Change a vocabulary, as `kgtool edit` and `review retract` do."""
    service.prepare(name, "source")
    who = reviewer_of(asked, request, service)
    action: Action = "retract" if asked.act == "retract" else "edit"
    outcome = edit_at(service.session, name, partial(_change, asked), who, asked.why, action)
    done = logged(outcome, asked, service)
    with service.session.reading():
        words = "; ".join(statement_of(each, service.session.vocabulary(name)) for each in outcome.decisions)
    return Edited(**dict(done), words=words, concepts=list(outcome.concepts))


def _change(asked: Editing, graph: StoredVocabulary) -> Change:
    concept, other, text, language = asked.concept, asked.other, asked.text, asked.language.strip() or None
    match asked.act:
        case "add":
            return edit_changes.addition(
                graph, text, [other] * bool(other), asked.iri.strip() or None, language
            )
        case "rename":
            return edit_changes.renaming(graph, concept, text, language)
        case "move":
            return edit_changes.moving(graph, concept, other, asked.leaves)
        case "merge":
            return edit_changes.merging(graph, concept, other)
        case "deprecate":
            return edit_changes.deprecation(graph, concept, other or None)
        case "retract":
            return Change((_removal(graph, asked.statement),))
    change = edit_changes.statement(graph, concept, asked.predicate, other or text, language)
    if asked.statement and (removal := _removal(graph, asked.statement)).triple != change.lead:
        return replace(change, operations=(*change.operations, removal))
    return change


def _removal(graph: StoredVocabulary, statement: str) -> Operation:
    try:
        [quad] = parse(f"{statement.rstrip('. ')} .", RdfFormat.N_TRIPLES)
    except (SyntaxError, ValueError):
        raise KgtoolError("Give one statement, in N-Triples.") from None
    if not holds(graph, quad.triple):
        raise OvertakenError("The vocabulary no longer has that statement.")
    return Operation(quad.triple, True)
