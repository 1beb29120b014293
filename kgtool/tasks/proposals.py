"""A run's predictions as proposals to a curated graph."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pyoxigraph import Literal, NamedNode

from kgtool.namespaces import KG
from kgtool.store.catalogue import now
from kgtool.store.changes import Change
from kgtool.store.graph import Term, text_of
from kgtool.store.predictions import Prediction
from kgtool.store.run_reader import RunReader
from kgtool.store.runs import statement_node
from kgtool.tasks import task_named
from kgtool.tasks.protocol import Words
from kgtool.vocabulary.compiler import apply_change
from kgtool.vocabulary.curated_graph import CuratedGraph
from kgtool.vocabulary.decision_keys import Status, change_key, status_of
from kgtool.vocabulary.labels import tagged
from kgtool.vocabulary.term_matching import StaleError

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Proposal:
    change: Change
    run: str
    task: str
    number: int
    score: float | None
    evidence: str
    status: Status
    #: A runner-up answer, which is only accepted by choice and never for its score.
    alternative: bool
    #: Why earlier decisions keep it from being accepted in bulk, if they do.
    overruled: str = ""
    #: The statement's subject and object as they were typed, where they were.
    typed: tuple[str, str]
    #: The terms that named several concepts when they were predicted.
    ambiguous: Mapping[Term, str] = field(default_factory=dict)

    @property
    def statement(self) -> NamedNode:
        return statement_node(self.run, self.number)

    @property
    def obstacle(self) -> str:
        return next((f"{text!r} is a label of several concepts" for text in self.ambiguous.values()), "")

    def words(self, graph: CuratedGraph, language: str | None = None) -> Words:
        subject, relation, value = in_words(self.change, self.task, graph, language, self.ambiguous)
        if all(self.typed) and self.change.lead.subject == self.change.lead.object:
            subject, value = self.typed
        return subject, relation, value


def read_proposals(
    run: RunReader, graph: CuratedGraph, numbers: Collection[int] | None = None
) -> list[Proposal]:
    """All in order, or those with these numbers."""
    return [
        _proposal(number, each, run, graph) for number, each in run.predictions(numbers) if each.is_proposal
    ]


def in_words(
    change: Change,
    task: str,
    graph: CuratedGraph,
    language: str | None = None,
    names: Mapping[Term, str] = {},
) -> Words:
    def name(term: Term) -> str:
        if isinstance(term, Literal):
            return tagged(term)
        label = change.new_label(term)
        return (
            label.value
            if label
            else names.get(term) or change.names.get(text_of(term)) or graph.label(term, language)
        )

    if change.words:
        subject, relation, value = change.words
        return subject, relation, value
    return task_named(task).words(change, name)


def in_turn(items: Sequence[Item], attempt: Callable[[Item], str]) -> list[tuple[Item, str]]:
    """Gives the items that `attempt` had a reason against. One may wait for another, so it tries again."""
    while True:
        failed = [(item, reason) for item in items if (reason := attempt(item))]
        if len(failed) in (0, len(items)):
            return failed
        items = [item for item, _ in failed]


def suppose_accepted(graph: CuratedGraph, proposals: Iterable[Proposal]) -> dict[int, Proposal]:
    """Apply what `review accept --all` could, in `graph.supposing`. Gives them by their steps' numbers."""
    applied: dict[int, Proposal] = {}

    def attempt(proposal: Proposal) -> str:
        if change_key(graph, proposal.change) in graph.rulings:
            return ""
        number = graph.steps[-1].number + 1 if graph.steps else 1
        try:
            apply_change(graph, proposal.change, number, now())
        except StaleError as error:
            return str(error)
        applied[number] = proposal
        return ""

    in_turn(
        [each for each in proposals if not (each.alternative or each.obstacle or each.overruled)], attempt
    )
    return applied


def _proposal(number: int, prediction: Prediction, run: RunReader, graph: CuratedGraph) -> Proposal:
    task = task_named(run.entry.content)
    change = task.change(number, prediction, run, graph)
    status = status_of(graph.rulings.get(change_key(graph, change))) if graph.rulings else "pending"
    ends = prediction.triple.subject, prediction.triple.object
    subject, value = (text_of(text) if (text := run.value(end, KG.text)) else "" for end in ends)
    return Proposal(
        change=change,
        run=run.name,
        task=run.entry.content,
        number=number,
        score=prediction.score,
        evidence=prediction.evidence,
        status=status,
        overruled=task.overruled(change, graph) if graph.rulings and status == "pending" else "",
        alternative=bool(prediction.detail(KG.alternative)),
        typed=(subject, value),
        ambiguous={
            end: text
            for end, text in zip(ends, (subject, value), strict=True)
            if text and not run.value(end, KG.denotes)
        },
    )
