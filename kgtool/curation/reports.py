"""Findings and figures as plain values, small enough for a page."""

from dataclasses import dataclass

import numpy as np
from pyoxigraph import Store

from kgtool.checks.checking import check
from kgtool.checks.findings import Cause
from kgtool.curation.browsing import node_from
from kgtool.curation.queue import Queue, Selection
from kgtool.evaluation.steps import GOLD, RUN, fill
from kgtool.graphs.opening import open_graph
from kgtool.namespaces import KG
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph

THRESHOLDS = [step / 20 for step in range(20)]

_FINDINGS_SHOWN = 100
_CONCEPTS_SHOWN = 12


@dataclass(frozen=True)
class FindingRow:
    message: str
    #: The IRI and label of the first few concepts at fault.
    concepts: list[tuple[str, str]]
    causes: tuple[Cause, ...]


@dataclass(frozen=True)
class FindingGroup:
    check: str
    severity: str
    title: str
    remedy: str
    total: int
    first: list[FindingRow]


@dataclass(frozen=True)
class Precision:
    threshold: float
    #: How many of the judged proposals score at least that, and the share of them that is right.
    judged: int
    precision: float


def grouped_findings(name: str, run: str | None, store: str) -> tuple[str, list[FindingGroup]]:
    """What `check` finds in a source, or what a run would add: the headline, and each check's share."""
    report = check(name, with_run=run, store=store)
    with open_graph(name, store=store) as opened:
        proposed = opened.run_graph(run or "")

        def label(iri: str) -> str:
            node = node_from(iri)
            new = (
                proposed.literals(node, KG.newLabel)
                if proposed and not opened.curated.describes(node)
                else []
            )
            return new[0].value if new else opened.curated.label(node)

        return report.headline(), [
            FindingGroup(
                rule.check,
                str(severity),
                rule.title,
                rule.remedy,
                len(findings),
                [
                    FindingRow(
                        each.message,
                        [(iri, label(iri)) for iri in each.focus[:_CONCEPTS_SHOWN] if iri[0] not in '"<'],
                        each.causes[:_CONCEPTS_SHOWN],
                    )
                    for each in findings[:_FINDINGS_SHOWN]
                ],
            )
            for severity, rule, findings in report.groups()
        ]


def score_histogram(queue: Queue) -> dict[str, list[int]]:
    """For each status, how many proposals score from each threshold up to the next."""
    steps = np.searchsorted(THRESHOLDS, queue.scores, "right") - 1
    scored = ~np.isnan(queue.scores)
    return {
        status: np.bincount(
            steps[queue.selected(Selection(status=status)) & scored].clip(0), minlength=len(THRESHOLDS)
        ).tolist()
        for status in ("accepted", "rejected", "pending")
    }


def precision_curve(right: list[int], wrong: list[int]) -> list[Precision]:
    """From counts between each threshold and the next."""
    sums = ((threshold, sum(right[step:]), sum(wrong[step:])) for step, threshold in enumerate(THRESHOLDS))
    return [
        Precision(at, hits + misses, hits / (hits + misses)) for at, hits, misses in sums if hits + misses
    ]


def pair_precision(run: str, gold: str, store: str) -> list[Precision]:
    """Of a run's scored answers to the pairs of a stored gold list."""
    counts = {outcome: [0] * len(THRESHOLDS) for outcome in (True, False)}
    database = Store()
    with StoreFolder(store).read() as snapshot:
        for name, graph in ((run, RUN), (gold, GOLD)):
            fill(database, graph, snapshot.graph(snapshot.catalogue.entry(name)).match())
    for score, right in Graph(database).select("evaluation/pair-scores", run=RUN.value, gold=GOLD.value):
        step = max(int(np.searchsorted(THRESHOLDS, float(score.value), "right")) - 1, 0)
        counts[right.value == "true"][step] += 1
    return precision_curve(counts[True], counts[False])
