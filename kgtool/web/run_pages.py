"""A run's review queue, and its provenance and scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from kgtool.curation.cards import RunView
from kgtool.curation.concept_tree import node_from
from kgtool.curation.reports import THRESHOLDS, Precision, pair_precision, precision_curve, score_histogram
from kgtool.namespaces import KG
from kgtool.store.run_reader import RunReader
from kgtool.tasks import task_named
from kgtool.tasks.scores import evaluate
from kgtool.web.languages import language_for
from kgtool.web.messages import for_page
from kgtool.web.review_api import Filters, listing_of
from kgtool.web.service import Served, Service
from kgtool.web.templating import render

router = APIRouter()


@router.get("/runs/{name}")
def run_page(name: str, request: Request, service: Served, gold: str = "") -> Response:
    run, entries = service.entry(name, "run"), service.folder.catalogue().entries
    task = task_named(run.content)
    golds = [each.name for each in entries.values() if (each.kind, each.content) == ("source", task.gold)]
    if task.gold == "graph" and not task.has_tree:
        golds = [each for each in golds if each != run.target]
    return render(request, "run.html", run=run, target=entries.get(run.target), golds=golds, gold=gold)


@router.get("/runs/{name}/review")
def review_page(
    name: str, filters: Annotated[Filters, Query()], request: Request, service: Served
) -> Response:
    run, catalogue = service.entry(name, "run"), service.folder.catalogue()
    task = task_named(run.content)
    with service.folder.read() as snapshot:
        reader = RunReader(snapshot, name)
        shown: dict[str, Any] = {
            "remarks": task.remarks(reader),
            "answers": task.vocabulary(reader),
            "task": task,
            "has_scores": reader.graph.has(None, KG.score),
            "has_expected_f1": reader.graph.has(None, KG.expectedF1),
        }
    return render(
        request, "review.html", run=run, target=catalogue.entries.get(run.target), filters=filters, **shown
    )


@router.get("/parts/runs/{name}/rows")
def rows(name: str, filters: Annotated[Filters, Query()], request: Request, service: Served) -> Response:
    with _view(name, request, service) as view:
        listing = listing_of(view.run, view.queue, filters, view.row)
        relations = {each.value: view.run.task.relation(each) for each in view.queue.predicates()}
        about = filters.about and view.browser.label(node_from(filters.about))
    return render(request, "parts/rows.html", listing=listing, relations=relations, about=about)


@router.get("/parts/runs/{name}/proposals/{number}")
def proposal(name: str, number: int, request: Request, service: Served) -> Response:
    with _view(name, request, service) as view:
        shown = view.card(number)
    return render(request, "parts/card.html", run=view.run.entry, card=shown)


@router.get("/parts/runs/{name}/scores")
def scores(name: str, request: Request, service: Served) -> Response:
    with service.reading(name) as session:
        histogram, counts = score_histogram(session.queue(name)), session.queue(name).counts()
    curve = precision_curve(histogram["accepted"], histogram["rejected"])
    return render(
        request, "parts/scores.html", histogram=histogram, counts=counts, curve=curve, steps=THRESHOLDS
    )


@router.get("/parts/runs/{name}/evaluation")
async def evaluation(name: str, gold: str, request: Request, service: Served) -> Response:
    run, store = service.entry(name, "run"), str(service.folder.path)
    service.entry(gold, "source")
    warnings: list[str] = []
    [scored] = await service.report(
        request, partial(evaluate, name, gold=gold, store=store), warnings=warnings
    )
    if task_named(run.content).gold == "pairs":
        curve = await service.report(request, pair_precision, name, gold, store)
    else:
        rows = (row for row in getattr(scored, "thresholds", ()) if row.suggestions)
        curve = [Precision(row.threshold, row.suggestions, row.precision) for row in rows]
    return render(
        request,
        "parts/evaluation.html",
        scored=asdict(scored),
        curve=curve,
        gold=gold,
        warnings=[*map(for_page, warnings)],
    )


@contextmanager
def _view(name: str, request: Request, service: Service) -> Iterator[RunView]:
    with service.reading(name) as session:
        answers = (run := session.run(name)).task.vocabulary(run.reader)
    if answers:
        service.prepare(answers, "source")
    with service.session.reading():
        yield RunView(service.session, name, partial(language_for, request))
