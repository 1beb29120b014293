"""Browsing a curated vocabulary."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from kgtool.curation.concept_tree import Tree, node_from
from kgtool.curation.facts import HEADINGS, facts_of
from kgtool.curation.proposal_filters import Selection
from kgtool.curation.proposal_list import proposal_row
from kgtool.curation.tree_roots import outline_of
from kgtool.namespaces import DCTERMS, RDFS, SKOS
from kgtool.vocabulary.labels import best_label, labels_of
from kgtool.web.languages import language_for, languages_of
from kgtool.web.service import Served, Service
from kgtool.web.templating import render

router = APIRouter()

Start = Annotated[int, Query(ge=0)]

#: Stands for the parent of the deprecated concepts that have no place.
_RETIRED = "deprecated"
_BRANCHES = 200
_PROPOSALS = 20
_NOT_OFFERED = (RDFS.label, DCTERMS.isReplacedBy, DCTERMS.replaces)
_LINKS = (SKOS.broader, SKOS.narrower, SKOS.related)


@router.get("/vocabularies/{name}")
def vocabulary_page(name: str, request: Request, service: Served, run: str = "") -> Response:
    properties = [
        (each.value, words, each in _LINKS) for each, words in HEADINGS.items() if each not in _NOT_OFFERED
    ]
    return render(request, "vocabulary.html", properties=properties, **setting(service, name, run))


@router.get("/parts/vocabularies/{name}/languages")
def languages(name: str, request: Request, service: Served, run: str = "") -> Response:
    with service.reading(name, "source") as session:
        graph = session.vocabulary(name)
        offered, chosen = languages_of(graph), language_for(request, graph, _language_of(service, name, run))
    return render(request, "parts/languages.html", offered=offered, chosen=chosen)


@router.get("/parts/vocabularies/{name}/level")
def level(
    name: str,
    request: Request,
    service: Served,
    run: str = "",
    parent: str = "",
    start: Start = 0,
    only: str = "",
) -> Response:
    """`only` gives one branch, for a concept that lies beyond those that are shown."""
    with _tree(request, service, name, run) as tree:
        if parent in ("", _RETIRED):
            tops, retired = tree.tops()
            found, retired = (retired, {}) if parent else (tops, retired)
        else:
            found, retired = tree.children(node_from(parent)), {}
        if only:
            found = {node: found[node] for node in [node_from(only)] if node in found}
        branches = tree.branches(found, start, _BRANCHES)
    shown: dict[str, Any] = {"parent": parent, "end": start + len(branches), "total": len(found)}
    return render(
        request, "parts/level.html", branches=branches, retired=0 if only or start else len(retired), **shown
    )


@router.get("/parts/vocabularies/{name}/search")
def search(
    name: str, text: str, request: Request, service: Served, run: str = "", start: Start = 0
) -> Response:
    with _tree(request, service, name, run) as tree:
        hits, is_whole = tree.search(text)
        matches = tree.matches(hits[start : start + _BRANCHES])
    shown: dict[str, Any] = {"start": start, "total": len(hits), "is_whole": is_whole}
    return render(request, "parts/matches.html", matches=matches, text=text, **shown)


@router.get("/parts/vocabularies/{name}/concept")
def concept(name: str, iri: str, request: Request, service: Served, run: str = "") -> Response:
    node, proposals = node_from(iri), []
    with _tree(request, service, name, run) as tree:
        if not (tree.is_concept(node) or tree.graph.has(node) or tree.graph.has(None, None, node)):
            raise HTTPException(404, f"{name} does not have the concept {iri}.")
        if run:
            opened = service.session.run(run)
            numbers = service.session.queue(run).page(Selection(status="all", about=node), _PROPOSALS).numbers
            proposals = [
                proposal_row(each, opened, language=tree.language) for each in opened.proposals(numbers)
            ]
        lineage, from_top = tree.lineage(node)
        preferred = labels_of(tree.graph, node, SKOS.prefLabel)
        shown: dict[str, Any] = {
            "label_language": (best_label(preferred, tree.language).language or "") if preferred else "",
            "lineage": lineage,
            "from_top": from_top,
            "place": [_RETIRED] * tree.is_retired(node) + [each.iri for each in lineage if from_top],
            "replacements": list(map(tree.branch, tree.replacements(node))),
            "groups": facts_of(tree, node),
            "language": tree.language or "",
            "is_stated": tree.graph.has(node),
        }
    return render(request, "parts/concept.html", name=name, run=run, proposals=proposals, **shown)


def setting(service: Service, name: str, run: str) -> dict[str, Any]:
    """The source, the finished runs about it, and the one of them that was asked for."""
    target, entries = service.entry(name, "source"), service.folder.catalogue().entries.values()
    runs = {each.name: each for each in entries if each.target == name and each.state == "complete"}
    if run and run not in runs:
        raise HTTPException(404, f"The store has no finished run {run!r} about {name!r}.")
    return {"target": target, "runs": list(runs), "run": runs.get(run)}


def _language_of(service: Service, name: str, run: str) -> str | None:
    entry = setting(service, name, run)["run"]
    return entry.provenance.get("language") if entry else None


@contextmanager
def _tree(request: Request, service: Service, name: str, run: str) -> Iterator[Tree]:
    otherwise, opening = _language_of(service, name, run), (run or name, "run" if run else "source")
    with service.reading(*opening) as session:
        graph = session.vocabulary(name)
    outline_of(graph)  # Slow at first for a large vocabulary, so not while others wait for the session.
    with service.reading(*opening) as session:
        graph = session.vocabulary(name)
        queue = session.queue(run) if run else None
        yield Tree(graph, outline_of(graph), queue, language_for(request, graph, otherwise))
