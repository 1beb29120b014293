"""The language in which a page names concepts."""

from fastapi import Request

from kgtool.terms import primary_language
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import PLAIN


def languages_of(graph: CuratedGraph) -> list[str]:
    """Those of the source's labels, commonest first, and then those that decisions have brought in."""
    labelling = tuple(f"{each} " for each in PLAIN) + ("#literalForm> ",)  # noqa: RUF005
    tagged = (
        line for line in graph.added if line[-1] not in '">' and any(each in line for each in labelling)
    )
    added = {line.rpartition('"@')[2] for line in tagged if '"@' in line}
    return list(filter(None, dict.fromkeys([*graph.conventions.languages, *sorted(added)])))


def language_for(request: Request, graph: CuratedGraph, otherwise: str | None = None) -> str | None:
    """The one that was chosen in this browser, or else the first of the browser's own that labels have."""
    offered = languages_of(graph)
    accepted = (each.partition(";")[0] for each in request.headers.get("accept-language", "").split(","))
    for wanted in (each.strip().lower() for each in (request.cookies.get("kgtool-language", ""), *accepted)):
        akin = [tag for tag in offered if wanted and primary_language(tag) == primary_language(wanted)]
        if akin:
            return wanted if wanted in akin and "kgtool-language" in request.cookies else akin[0]
    return otherwise or next(iter(offered), None)
