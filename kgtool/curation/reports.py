"""Findings and figures as plain values, small enough for a page."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from itertools import product

import numpy as np
from pyoxigraph import Store

from kgtool.checks.findings import Cause, Finding
from kgtool.checks.validation import check
from kgtool.curation.proposal_filters import Selection
from kgtool.curation.review_queue import Queue
from kgtool.curation.session import ReviewSession
from kgtool.evaluation.steps import GOLD, RUN, fill
from kgtool.store.folder import StoreFolder
from kgtool.store.graph import Graph
from kgtool.tasks import task_named
from kgtool.vocabulary.links import canonical

THRESHOLDS = [step / 20 for step in range(20)]

_CONCEPTS_SHOWN = 12


@dataclass(frozen=True)
class FindingRow:
    message: str
    #: The IRIs of the first few concepts at fault.
    concepts: list[str]
    #: The pending proposals that would cause it, and those that would mend it.
    causes: tuple[Cause, ...]
    repairs: list[Cause]


@dataclass(frozen=True)
class FindingGroup:
    check: str
    severity: str
    title: str
    remedy: str
    rows: list[FindingRow]

    @property
    def key(self) -> str:
        return f"{self.severity}-{self.check}"


@dataclass(frozen=True)
class Precision:
    threshold: float
    #: How many of the judged proposals score at least that, and the share of them that is right.
    judged: int
    precision: float


def grouped_findings(name: str, run: str | None, store: str) -> tuple[str, list[FindingGroup]]:
    """What `check` finds in a source, or what a run would add: the headline, and each check's share."""
    report = check(name, with_run=run, store=store)
    repairs = _pending_repairs(name, store)

    def row(finding: Finding) -> FindingRow:
        concepts = [iri for iri in finding.focus[:_CONCEPTS_SHOWN] if iri[0] not in '"<']
        keys = [
            *map(canonical, finding.triples),
            *(each.focus for each in finding.results if not finding.triples),
        ]
        mending = dict.fromkeys(each for key in keys for each in repairs.get((finding.check, key), ()))
        return FindingRow(
            finding.message, concepts, finding.causes[:_CONCEPTS_SHOWN], list(mending)[:_CONCEPTS_SHOWN]
        )

    return report.headline(), [
        FindingGroup(rule.check, str(severity), rule.title, rule.remedy, list(map(row, findings)))
        for severity, rule, findings in report.groups()
    ]


def _pending_repairs(name: str, store: str) -> dict[tuple[str, object], list[Cause]]:
    """By the check, with the statement that each takes out or with its concept. The latest run counts."""
    repairs: dict[tuple[str, object], list[Cause]] = {}
    with closing(ReviewSession(store)) as session, session.reading():
        runs = (
            each
            for each in session.catalogue.entries.values()
            if (each.target, each.state) == (name, "complete")
        )
        for run in (session.run(each.name) for each in runs if task_named(each.content).mends):
            own: dict[tuple[str, object], list[Cause]] = defaultdict(list)
            for proposal in (each for each in run.proposals() if each.status == "pending"):
                cause = Cause(
                    proposal.run, proposal.number, proposal.score, " ".join(proposal.words(run.vocabulary))
                )
                removed = (canonical(triple) for triple, removes in proposal.change.operations if removes)
                checks = proposal.evidence.partition(":")[0].split(", ")
                for key in product(checks, [*removed, proposal.change.lead.subject]):
                    own[key].append(cause)
            repairs |= own
    return repairs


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
