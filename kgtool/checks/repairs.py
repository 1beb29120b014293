"""Fixes for findings, as proposals to review. They are safe to accept singly or all together.

A score of 1 means that nothing is lost; a lower one, that an editor should choose.
"""

from collections.abc import Callable, Iterator, Sequence

from pyoxigraph import Literal, NamedNode, Store, Triple

from kgtool.checks.cycles import closing_cycles
from kgtool.checks.faults import find_faults
from kgtool.checks.findings import Finding
from kgtool.graphs.concepts import Concepts
from kgtool.graphs.proposals import Proposal, canonical
from kgtool.namespaces import SKOS, SKOSXL
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change, Prediction

_CERTAIN, _LIKELY, _A_GUESS = 1.0, 0.8, 0.5
#: The proposals, accepted or pending, that brought in a triple.
Origins = Callable[[Triple], Sequence[Proposal]]


def propose_repairs(findings: Sequence[Finding], graph: Store, origins: Origins) -> list[Prediction]:
    """One proposal a statement, for the findings that have a mechanical fix."""
    repairs = _Repairs(graph, origins)
    proposed: dict[Triple, Prediction] = {}
    for finding in findings:
        if repair := repairs.by_check.get(finding.check):
            for prediction in repair(finding):
                proposed.setdefault(canonical(prediction.triple), prediction)
    return list(proposed.values())


class _Repairs:
    def __init__(self, graph: Store, origins: Origins) -> None:
        self._graph, self._origins = Graph(graph), origins
        # Also those that are waived or old, and so not among the findings to repair.
        errors = find_faults(graph, errors_only=True)
        self._on_cycles = {
            link for each in errors if each.check == "hierarchy-cycle" for link in each.triples
        }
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
            weakest = self._weakest(link)
            # Of the source's own links, cut one whose child keeps a place in the hierarchy.
            child: Term = link.subject
            tied = self._graph.objects(child, SKOS.broader) + [
                each.subject for each in self._graph.match(None, SKOS.narrower, child)
            ]
            placed = any(parent not in members for parent in tied) or self._graph.has(
                child, SKOS.topConceptOf
            )
            return _strength(weakest), not placed

        for link in closing_cycles(sorted(finding.triples, key=strength, reverse=True)):
            if weakest := self._weakest(link):
                yield _removal(weakest.changes[0].triple, finding, _LIKELY, "Its weakest prediction")
            else:
                yield _removal(
                    link, finding, _CERTAIN if link.subject == link.object else _A_GUESS, "One of its links"
                )

    def _drop_link(self, finding: Finding, score: float) -> Iterator[Prediction]:
        [link] = finding.triples
        reasons = list(finding.trace()) if finding.trace and (self._on_cycles or finding.causes) else []
        if not self._on_cycles.isdisjoint(reasons):
            return  # Once the cycle is cut, this link may be needed.
        if any(origin.status == "pending" for reason in reasons for origin in self._origins(reason)):
            # The fault rests on a prediction that may yet be rejected.
            if not any(origin.status == "pending" for origin in self._origins(link)):
                return
            score = min(score, _LIKELY)
        if all(origin.key.triple == canonical(link) for origin in self._origins(link)):
            yield _removal(link, finding, score)

    def _demote_labels(self, finding: Finding) -> Iterator[Prediction]:
        def claim(triple: Triple) -> tuple[bool, bool, int, str]:
            predicted, repeated = bool(self._origins(triple)), bool(self._in_lesser_role(triple))
            return predicted, repeated, len(str(triple.object)), str(triple.object)

        for triple in sorted(finding.triples, key=claim)[1:]:
            stated = self._statements(triple, "prefLabel")
            demoted = [
                Change(Triple(each.subject, (SKOS if each == triple else SKOSXL).altLabel, each.object))
                for each in ([] if self._in_lesser_role(triple) else stated)
            ]
            yield from _label_removal(stated, demoted, finding, _A_GUESS)

    def _drop_label(self, finding: Finding) -> Iterator[Prediction]:
        concept: Term = finding.triples[0].subject
        label: Term = finding.triples[0].object
        rivals = {
            each.value
            for each in Concepts(self._graph).labels_of(concept, "prefLabel")
            if isinstance(label, Literal) and isinstance(each, Literal) and each.language == label.language
        }
        if len(rivals) > 1 and label.value in rivals:
            return  # The preferred label may be demoted, and the text must stay in one role.
        for triple in finding.triples:
            role = triple.predicate.value.removeprefix(SKOS.iri)
            yield from _label_removal(self._statements(triple, role), [], finding, _CERTAIN)

    def _weakest(self, link: Triple) -> Proposal | None:
        return min(self._origins(link), key=_strength, default=None)

    def _in_lesser_role(self, triple: Triple) -> list[Triple]:
        return self._statements(triple, "altLabel") + self._statements(triple, "hiddenLabel")

    def _statements(self, triple: Triple, role: str) -> list[Triple]:
        """What gives a concept this text in a role: a plain statement, SKOS-XL ones, or both."""
        nodes = [each.subject for each in self._graph.match(None, SKOSXL.literalForm, triple.object)]
        forms = [Triple(triple.subject, SKOS[role], triple.object)]
        forms += [Triple(triple.subject, SKOSXL[role], node) for node in nodes]
        return [form for form in forms if form in self._graph]


def _strength(origin: Proposal | None) -> float:
    """A pending prediction gives way to an accepted one, and that to the source."""
    if origin is None:
        return 4
    return (origin.score or 0) + (0 if origin.status == "pending" else 2)


def _removal(triple: Triple, finding: Finding, score: float, which: str = "") -> Prediction:
    evidence = f"{finding.check}: {finding.message}." + (f" {which} is cut." if which else "")
    return Prediction(triple, score=score, evidence=evidence, removes=True)


def _label_removal(
    stated: list[Triple], added: list[Change], finding: Finding, score: float
) -> Iterator[Prediction]:
    # A decision must outlive the file, and a blank node has no name that does.
    if all(
        isinstance(each.subject, NamedNode) and isinstance(each.object, NamedNode | Literal)
        for each in stated
    ):
        companions = (*(Change(each, removes=True) for each in stated[1:]), *added)
        evidence = f"{finding.check}: {finding.message}." + (
            " This one becomes an altLabel." if added else ""
        )
        yield Prediction(stated[0], score=score, evidence=evidence, removes=True, companions=companions)
