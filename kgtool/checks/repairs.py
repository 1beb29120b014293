"""Fixes for findings, as proposals to review. They are safe to accept singly or all together.

A score of 1 means that nothing is lost; a lower one, that an editor should choose.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pyoxigraph import Triple

from kgtool.checks.cycles import closing_cycles
from kgtool.checks.faults import find_faults
from kgtool.checks.findings import Finding
from kgtool.checks.text_repairs import text_repairs
from kgtool.namespaces import KG, RDFS, SKOS
from kgtool.store.changes import Change
from kgtool.store.graph import in_memory
from kgtool.store.predictions import Operation, Prediction
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.labels import holds, labels_of
from kgtool.vocabulary.links import UPWARD, canonical, linked, parents, upward
from kgtool.vocabulary.verbatim import has_blank

_CERTAIN, _LIKELY, _A_GUESS = 1.0, 0.8, 0.5


class Origin(NamedTuple):
    """A change, accepted or pending, that brought in a triple."""

    change: Change
    score: float
    is_pending: bool


Origins = Callable[[Triple], Sequence[Origin]]


def propose_repairs(findings: Sequence[Finding], graph: CuratedGraph, origins: Origins) -> list[Prediction]:
    """One proposal a statement, for the findings that have a mechanical fix."""
    repairs = _Repairs(graph, origins)
    proposed: dict[Triple, Prediction] = {}
    for finding in findings:
        if repair := repairs.by_check.get(finding.check):
            for prediction in repair(finding):
                # A decision must outlive the file, and a blank node has no name that does.
                if not has_blank(prediction.triple):
                    proposed.setdefault(canonical(prediction.triple), prediction)
    return [*proposed.values(), *text_repairs(findings, graph, proposed)]


class _Repairs:
    def __init__(self, graph: CuratedGraph, origins: Origins) -> None:
        self._graph, self._origins = graph, origins
        # Also those that are waived or old, and so not among the findings to repair.
        hierarchy = in_memory(
            triple
            for predicate in (*upward(graph), RDFS.subPropertyOf)
            for triple in graph.match(None, predicate)
        )
        cycles = find_faults(hierarchy.database, only=["hierarchy-cycle"])
        self._on_cycles = {link for each in cycles for link in each.triples}
        self.by_check: dict[str, Callable[[Finding], Iterator[Prediction]]] = {
            "hierarchy-cycle": self._cut_cycles,
            "redundant-broader": lambda finding: self._drop_link(finding, _CERTAIN),
            "related-clash": lambda finding: self._drop_link(finding, _LIKELY),
            "self-relation": lambda finding: self._drop_link(finding, _CERTAIN),
            "double-preflabel": self._demote_labels,
            "label-clash": self._drop_label,
        }

    def _cut_cycles(self, finding: Finding) -> Iterator[Prediction]:
        """Cut each cycle at its weakest link."""
        members = {link.subject for link in finding.triples}

        def strength(link: Triple) -> tuple[float, bool]:
            # Of the source's own links, cut one whose child keeps a place in the hierarchy.
            others = set(parents(self._graph, link.subject)) - members
            return _strength(self._weakest(link)), not (
                others or linked(self._graph, link.subject, SKOS.topConceptOf)
            )

        for link in closing_cycles(sorted(finding.triples, key=strength, reverse=True)):
            if not (weakest := self._weakest(link)):
                score = _CERTAIN if link.subject == link.object else _A_GUESS
                yield _removal(link, finding, score, " One of its links is cut.")
                continue
            change = weakest.change
            is_own = weakest.is_pending and change.lead.predicate in UPWARD
            terms = (Triple(node, KG.newLabel, label) for node, label in change.new_terms.items() if is_own)
            removal = _removal(
                change.lead if is_own else link, finding, _LIKELY, " Its weakest prediction is cut."
            )
            yield replace(removal, context=tuple(terms))

    def _drop_link(self, finding: Finding, score: float) -> Iterator[Prediction]:
        [link] = finding.triples
        reasons = list(finding.trace()) if finding.trace and (self._on_cycles or finding.causes) else []
        if not self._on_cycles.isdisjoint(reasons):
            return  # Once the cycle is cut, this link may be needed.
        pending = [origin for origin in self._origins(link) if origin.is_pending]
        if any(origin.is_pending for reason in reasons for origin in self._origins(reason)):
            # The fault rests on a prediction that may yet be rejected.
            if not pending:
                return
            score = min(score, _LIKELY)
        if all(canonical(origin.change.lead) == canonical(link) for origin in pending):
            yield _removal(link, finding, score)

    def _demote_labels(self, finding: Finding) -> Iterator[Prediction]:
        def is_repeated(triple: Triple) -> bool:
            roles = (SKOS.altLabel, SKOS.hiddenLabel)
            return any(holds(self._graph, Triple(triple.subject, role, triple.object)) for role in roles)

        def claim(triple: Triple) -> tuple[bool, bool, int, str]:
            return (
                bool(self._origins(triple)),
                is_repeated(triple),
                len(str(triple.object)),
                str(triple.object),
            )

        for triple in sorted(finding.triples, key=claim)[1:]:
            if is_repeated(triple):
                yield _removal(triple, finding, _A_GUESS)
            else:
                demoted = Operation(Triple(triple.subject, SKOS.altLabel, triple.object))
                removal = _removal(triple, finding, _A_GUESS, " This one becomes an altLabel.")
                yield replace(removal, companions=(demoted,))

    def _drop_label(self, finding: Finding) -> Iterator[Prediction]:
        concept, label = finding.triples[0].subject, finding.triples[0].object
        preferred = labels_of(self._graph, concept, SKOS.prefLabel)
        rivals = [each for each in preferred if each.language == getattr(label, "language", None)]
        # If the preferred label may be demoted, the text must stay in one role.
        if not (len(rivals) > 1 and label in rivals):
            yield from (_removal(triple, finding, _CERTAIN) for triple in finding.triples)

    def _weakest(self, link: Triple) -> Origin | None:
        return min(self._origins(link), key=_strength, default=None)


def _strength(origin: Origin | None) -> float:
    """A pending prediction gives way to an accepted one, and that to the source."""
    return 4 if origin is None else origin.score + (0 if origin.is_pending else 2)


def _removal(triple: Triple, finding: Finding, score: float, more: str = "") -> Prediction:
    return Prediction(
        triple, score=score, evidence=f"{finding.check}: {finding.message}.{more}", removes=True
    )
