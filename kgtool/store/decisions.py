"""The log of review decisions. It only grows: an undo is a further entry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal as OneOf

from pyoxigraph import Literal, NamedNode, Triple

from kgtool.namespaces import KG, PROV, RDF, XSD
from kgtool.store.catalogue import DECISIONS, GRAPHS, graph_node, now
from kgtool.store.graph import Graph, Term
from kgtool.store.predictions import Change, reify
from kgtool.store.snapshots import Draft, Snapshot

Action = OneOf["accept", "reject", "retract", "undo"]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A decision holds its own copy of what was decided, so it outlives the run that proposed it."""

    action: Action
    target: str
    #: What was decided; the first change identifies it. An undo has none.
    changes: tuple[Change, ...] = ()
    #: The label of each concept in `changes` that the vocabulary did not have.
    new_concepts: Mapping[NamedNode, Literal] = field(default_factory=dict)
    who: str = ""
    why: str = ""
    when: str = field(default_factory=now)
    #: The IRI of the prediction that was decided on.
    prediction: str = ""
    undoes: int = 0
    number: int = 0
    #: The number of the first decision that the same command made.
    batch: int = 0

    @property
    def run(self) -> str:
        return self.prediction.removeprefix(GRAPHS).partition("#")[0]

    @property
    def node(self) -> NamedNode:
        return NamedNode(f"{DECISIONS.value}#{self.number}")


def in_force(decisions: Sequence[Decision]) -> list[Decision]:
    """The decisions that have not been undone, oldest first."""
    undone = {decision.undoes for decision in decisions}
    return [each for each in decisions if each.action != "undo" and each.number not in undone]


def read_decisions(snapshot: Snapshot) -> list[Decision]:
    """The whole log, oldest first."""
    graph = Graph(snapshot.database, DECISIONS)
    companions: dict[Term, list[Change]] = defaultdict(list)
    for row in graph.select("store/companions"):
        companions[row["lead"]].append(Change.from_row(row))
    new_concepts: dict[Term, dict[NamedNode, Literal]] = defaultdict(dict)
    for row in graph.select("store/new-concepts"):
        new_concepts[row["decision"]][row["concept"]] = row["label"]
    return [
        Decision(
            action=row["action"].value,
            target=row["target"].value.removeprefix(GRAPHS),
            changes=(Change.from_row(row), *companions.get(row["lead"], ())) if row["lead"] else (),
            new_concepts=new_concepts.get(row["decision"], {}),
            who=row["who"].value,
            why=row["why"].value if row["why"] else "",
            when=row["when"].value,
            prediction=row["prediction"].value if row["prediction"] else "",
            undoes=int(row["undoes"].value) if row["undoes"] else 0,
            number=int(row["number"].value),
            batch=int(row["batch"].value),
        )
        for row in graph.select("store/decisions")
    ]


def append_decisions(draft: Draft, decisions: Sequence[Decision], *, after: int) -> list[Decision]:
    """Log decisions as one batch, numbered from `after`, the length of the log."""
    numbered = [
        replace(decision, number=number, batch=after + 1)
        for number, decision in enumerate(decisions, after + 1)
    ]
    draft.add(DECISIONS, (triple for decision in numbered for triple in describe_decision(decision)))
    return numbered


def describe_decision(decision: Decision) -> Iterator[Triple]:
    node = decision.node
    yield Triple(node, RDF.type, KG.Decision)
    yield Triple(node, KG.number, Literal(decision.number))
    yield Triple(node, KG.batch, Literal(decision.batch))
    yield Triple(node, KG.action, Literal(decision.action))
    yield Triple(node, KG.target, graph_node(decision.target))
    yield Triple(node, KG.reviewer, Literal(decision.who))
    yield Triple(node, PROV.generatedAtTime, Literal(decision.when, datatype=XSD.dateTime))
    if decision.why:
        yield Triple(node, KG.reason, Literal(decision.why))
    if decision.prediction:
        yield Triple(node, PROV.wasDerivedFrom, NamedNode(decision.prediction))
    if decision.undoes:
        yield Triple(node, KG.undoes, NamedNode(f"{DECISIONS.value}#{decision.undoes}"))
    if decision.changes:
        statement = NamedNode(f"{node.value}-statement")
        yield Triple(node, KG.about, statement)
        yield from reify(statement, decision.changes)
    for place, (concept, label) in enumerate(decision.new_concepts.items(), 1):
        introduced = NamedNode(f"{node.value}-concept-{place}")
        yield Triple(node, KG.introduces, introduced)
        yield Triple(introduced, KG.denotes, concept)
        yield Triple(introduced, KG.newLabel, label)
